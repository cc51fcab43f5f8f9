import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import {
  assertClose,
  board,
  CONFORMANCE,
  call,
  fixture,
  inspect,
  mean,
  moreSettings,
  open,
  PROGRAM,
  REFERENCE,
  readJson,
  saved,
  scratch,
  tree,
  type,
  useSite,
} from "./support.mjs";

const visit = useSite();
const GOAL = join(REFERENCE, "mujoco/goal");
const FIXED = {
  env: ["Pendulum-v1"],
  episodes: 8,
  horizon: 30,
  goalIndices: [0, 1],
  goal: [1, 0],
  radius: 1.2,
  discount: 0.9,
};

function assertMetrics(metrics, expected, tolerance = 1e-5) {
  for (const [key, value] of Object.entries(expected).filter(([, value]) => typeof value === "number")) {
    assertClose(metrics[key.replace(/^env_/, "")], value, tolerance, key);
  }
}

async function metricsText(page) {
  await page.locator(".measures tbody td").first().waitFor();
  return page.locator(".measures tbody td").allInnerTexts();
}

const row = (page, key) => page.locator(".measures tr", { has: page.getByText(key, { exact: true }) });

test("a fixed goal is scored as in Python, and its link shows the same figures", async () => {
  const [page, expected] = [await visit(), readJson(fixture("goals/expected.json")).policies[1]];
  // Without its goal it fits no environment.
  await open(
    page,
    expected.files.map((name) => fixture(`goals/${name}`)),
  ).catch(() => {});
  const [result] = (await call(page, "evaluate", FIXED)).results;
  for (const [name, values] of Object.entries(expected.measures)) {
    assertClose(result.measures[name], values, 1e-4, name);
    assertClose(result.metrics[name], mean(values.filter((value) => value !== null)), 1e-4, name);
  }
  await moreSettings(page);
  assert.equal(await page.getByLabel("Radius").inputValue(), "1.2");
  const shown = await metricsText(page);
  const link = await call(page, "link");
  assert.ok(link.length < 2000);
  assert.deepEqual(await metricsText(await visit({}, undefined, link)), shown);
});

test("the discount is a setting on the screen, in any environment", async () => {
  const page = await visit();
  await open(page, [fixture("policies/sb3/ppo_CartPole-v1.zip")]);
  const [{ lengths }] = (await call(page, "evaluate", { episodes: 20 })).results;
  assert.equal(await page.locator(".measures").count(), 0);
  await moreSettings(page);
  await type(page, "Discount", "0.99");
  await page.getByRole("button", { name: "Run", exact: true }).click();
  const shown = Number(await row(page, "discounted_return").locator("b").innerText());
  assertClose(shown, mean(lengths.map((length) => (1 - 0.99 ** length) / 0.01)), 0.51, "every step pays 1");
  const table = readFileSync(await saved(page, "Summary as CSV"), "utf8");
  assert.match(table.split("\n")[0], /,discounted_return/);
});

test("shards of a run merge into its metrics", () => {
  const run = (...rest) => execFileSync(PROGRAM, rest, { encoding: "utf8", stdio: "pipe" });
  const job = [
    "eval",
    fixture("goals/flat.onnx"),
    "--env",
    "Pendulum-v1",
    "--goal-indices",
    "0,1",
    "--goal",
    "1,0",
  ];
  job.push("--episodes", "30", "--horizon", "20", "--json");
  const pieces = [0, 1].map((index) => join(scratch(), `${index}.json`));
  for (const [index, path] of pieces.entries()) writeFileSync(path, run(...job, "--shard", `${index}/2`));
  const [whole, merged] = [run(...job), run("merge", ...pieces, "--json")].map(
    (text) => JSON.parse(text).results[0],
  );
  assert.ok(whole.measures.steps_to_first_success.includes(null));
  for (const key of ["metrics", "measures", "scoring", "summary"]) assert.deepEqual(merged[key], whole[key]);
});

test("a recording is rescored in the inspector, and its plots open episodes", async () => {
  const page = await visit({ reducedMotion: "reduce" });
  await open(page, [fixture("goals/padded.npz")]);
  await row(page, "success_last_step").getByText("25", { exact: false }).first().waitFor();
  const [distances] = await board(page, "Goals of padded.npz").locator(".pane canvas").all();
  await distances.click();
  await page.getByRole("listbox", { name: "Episodes" }).waitFor();

  await page.getByRole("tab", { name: "Results" }).click();
  const goals = board(page, "Goals of padded.npz").locator(".pane canvas").nth(1);
  await goals.scrollIntoViewIfNeeded();
  // The one episode that succeeds is the only green mark.
  const findGreen = (canvas) => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const at = data.findIndex((red, i) => i % 4 === 0 && data[i + 3] > 100 && data[i + 1] > red + 60) / 4;
    const scale = canvas.clientWidth / canvas.width;
    return at >= 0 && { x: (at % canvas.width) * scale, y: Math.floor(at / canvas.width) * scale };
  };
  const position = await (await page.waitForFunction(findGreen, await goals.elementHandle())).jsonValue();
  await goals.click({ position });
  const successes = readJson(fixture("goals/expected.json")).recorded.success_last_step;
  const selected = page.getByRole("option", { selected: true }).locator("span").first();
  assert.equal(await selected.innerText(), String(successes.indexOf(1)));

  await page.getByRole("tab", { name: "Results" }).click();

  await inspect(page);
  await type(page, "Radius", "100");
  await row(page, "success_last_step").locator("b", { hasText: "100" }).waitFor();
  await assert.rejects(call(page, "inspect", { discount: 2 }), /'discount' must be a number from 0 to 1/);
});

test("the recordings of SMORe's protocols give its numbers", CONFORMANCE, async () => {
  const [page, expected] = [await visit(), readJson(join(GOAL, "expected.json"))];
  await open(
    page,
    Object.keys(expected).map((name) => join(GOAL, name)),
  );
  const check = async () => {
    const { files } = await call(page, "inspect");
    for (const [name, { compatible, additional }] of Object.entries(expected)) {
      assertMetrics(files[name].metrics, { ...compatible, ...additional });
    }
  };
  await check();
  const workspace = await saved(page, "Save the workspace");
  const shown = await metricsText(page);

  const { files } = await call(page, "inspect", { compatible: false });
  assertMetrics(files["half_cheetah_speed.npz"].metrics, expected["half_cheetah_speed.npz"].first_1000_steps);
  const other = await visit();
  await open(other, [workspace]);
  await other.locator(".measures thead th").nth(2).waitFor();
  assert.deepEqual(await metricsText(other), shown);
});

test("the zoo's TQC agent reaches its goals, with no setting touched", CONFORMANCE, async () => {
  const [page, folder] = [await visit(), join(REFERENCE, "mujoco/agents/tqc/FetchReach-v1_1")];
  const { measured, probes } = readJson(join(folder, "expected.json"));
  await open(
    page,
    tree(folder, "tqc").filter(({ name }) => !name.endsWith(".json")),
  );
  const { results, warnings } = await call(page, "evaluate", { episodes: 20 });
  assert.equal(results[0].env, "FetchReach-v4");
  assert.deepEqual(
    warnings.filter((warning) => !warning.includes("mujoco-py")),
    [],
  );
  assert.deepEqual(results[0].returns, measured.returns);
  assert.equal(results[0].metrics.success_rate, 1);

  const observations = probes.map(({ observation: all }) =>
    [all.achieved_goal, all.desired_goal, all.observation].flat(),
  );
  const [{ actions }] = (await call(page, "probe", { observations })).results;
  assertClose(
    actions,
    probes.map(({ action }) => action),
    1e-5,
    "actions",
  );

  const other = await visit({}, undefined, await call(page, "link", { policies: true }));
  assert.deepEqual((await call(other, "evaluate", { episodes: 20 })).results[0].metrics, results[0].metrics);
});

test("the Flax actor gives SMORe's numbers on FetchReach", CONFORMANCE, async () => {
  const [page, expected] = [await visit(), readJson(join(GOAL, "expected.json"))];
  await open(
    page,
    ["actor", "normalisation.json"].map((name) => join(GOAL, "flax-reach", name)),
  );
  const [result] = (await call(page, "evaluate", { episodes: 20 })).results;
  assert.equal(result.env, "FetchReach-v4");
  const { compatible, additional } = expected["fetch_reach.npz"];
  assertMetrics(result.metrics, { ...compatible, ...additional });

  const probes = readJson(join(GOAL, "flax-reach/probes.json"));
  const observations = probes.map((probe) => [...probe.observation, ...probe.desired_goal]);
  const [{ actions }] = (await call(page, "probe", { observations })).results;
  assertClose(
    actions,
    probes.map(({ action }) => action),
    1e-5,
    "actions",
  );

  // The noise is another stream than SMORe's, so only the mean compares.
  const [noisy] = (await call(page, "evaluate", { episodes: 60, actionNoise: 0.5 })).results;
  const theirs = expected["fetch_reach_noisy.npz"].additional.fraction_of_steps_at_goal;
  assertClose(noisy.metrics.fraction_of_steps_at_goal, theirs, 0.06, "with noise");
});
