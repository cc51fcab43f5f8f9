import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { test } from "node:test";
import {
  assertClose,
  CONFORMANCE,
  call,
  downloaded,
  fixture,
  moreSettings,
  open,
  PROGRAM,
  REFERENCE,
  readJson,
  scratch,
  tree,
  useSite,
} from "./support.mjs";

const visit = useSite();
const STILL = { reducedMotion: "reduce" };
const RUNS = tree(fixture("mazes/runs"), "runs");
const ENV = ["MultiGrid-MiniMaze-v0", "MiniGrid-SimpleCrossingS9N1-v0"];
const matrix = (page) => page.locator(".matrix table").innerText();

async function exported(page, entry) {
  await page.locator("summary", { hasText: "Export table" }).click();
  return downloaded(page, page.getByRole("button", { name: entry }));
}

test("the example gives a matrix whose cells open their episodes", async () => {
  const page = await visit(STILL);
  await page
    .getByRole("button", { name: /Maze suite/ })
    .first()
    .click();
  await page.locator(".strip button").nth(47).waitFor();
  await page.locator(".progress").waitFor({ state: "hidden" });
  assert.match(await matrix(page), /follower\s+3 runs\s+oracle\s+3 runs/);
  await page
    .locator(".matrix")
    .getByRole("button", { name: /^oracle_1: solved/ })
    .nth(1)
    .click();
  await page.locator(".player").getByText("oracle · run 1").waitFor();
  await page.getByRole("heading", { name: "oracle · run 1 on MultiGrid-Labyrinth-v0" }).waitFor();
});

test("a folder of runs gives the command line's statistics and result files, and a link keeps them", async () => {
  const page = await visit(STILL);
  assert.equal((await open(page, RUNS)).policies.length, 3);
  await call(page, "evaluate", { env: ENV, episodes: 60, prefix: "tiny" });
  const folder = scratch();
  const flags = ["--env", ENV.join(), "--episodes", "60", "--prefix", "tiny", "--results", folder, "--json"];
  const native = JSON.parse(
    execFileSync(PROGRAM, ["eval", fixture("mazes/runs"), ...flags], { stdio: "pipe" }),
  ).statistics;
  const ours = await call(page, "statistics");
  // Student's t goes through the platform's own exp and ln.
  const rounded = ({ cells, aggregates }) =>
    JSON.stringify([cells, aggregates], (_, value) => (typeof value === "number" ? value.toFixed(8) : value));
  assert.equal(rounded(ours), rounded(native));

  const file = await exported(page, /each run/);
  assert.equal(readFileSync(file, "utf8"), readFileSync(join(folder, basename(file)), "utf8"));
  assert.match(
    readFileSync(await exported(page, /each episode/), "utf8"),
    /^metric,0,.*,119\r\ntest_returns:/,
  );
  assert.match(
    readFileSync(await exported(page, /LaTeX/), "utf8"),
    /Environment & Method & .* & SD & Runs[\s\S]*MiniMaze-.* & tiny & /,
  );

  const other = await visit(STILL, undefined, await call(page, "link"));
  assert.equal(await matrix(other), await matrix(page));
});

test("the controls choose runs, checkpoints and the agent, and all checkpoints draw a curve", async () => {
  const page = await visit(STILL);
  await open(page, RUNS);
  await moreSettings(page);
  await page.getByLabel("Runs that match").fill("tiny_0");
  await page.getByLabel("Runs that match").press("Enter");
  await page.getByLabel("Checkpoint", { exact: true }).selectOption("all");
  await page
    .locator("aside")
    .getByLabel("Show tiny-plain_0/model.tar")
    .and(page.locator(":not(:checked)"))
    .first()
    .waitFor();
  await page.getByRole("button", { name: "Run", exact: true }).click();
  await page.getByRole("heading", { name: "Score against training time" }).waitFor();
  assert.deepEqual((await call(page, "statistics")).curves[0].steps, [5, 20]);

  const { results, errors } = await call(page, "evaluate", {
    prefix: "tiny",
    agent: "adversary_agent",
    episodes: 3,
  });
  assert.deepEqual(
    results.map(({ run, settings }) => [run, settings.agent]),
    [["tiny_0", "adversary_agent"]],
  );
  assert.match(errors[0], /tiny_1.*one of agent/);
  await assert.rejects(call(page, "evaluate", { prefix: "none" }), /No run has such a name/);
});

test("an unreadable checkpoint does not count as a seed, and a cancelled suite keeps its finished cells", async () => {
  const page = await visit(STILL);
  const cut = (file) =>
    file.name.endsWith("tiny_0/model.tar") ? { ...file, buffer: file.buffer.subarray(0, 5000) } : file;
  await open(page, RUNS.map(cut));
  const { results, errors } = await call(page, "evaluate", { prefix: "tiny", maxSeeds: 1, episodes: 3 });
  assert.deepEqual([results.map((result) => result.run), errors.length], [["tiny_1"], 1]);

  const env = ["CustomMaze-v0:layout=SG", "MultiGrid-LargeCorridor-v0"];
  const outcome = call(page, "evaluate", { runs: "tiny_*", env, episodes: 50_000 }).catch(
    (error) => error.message,
  );
  await page.locator(".cells .done").waitFor();
  assert.deepEqual(
    await page.locator(".cells i").evaluateAll((cells) => cells.map((cell) => cell.className)),
    ["failed", "done", "failed", "running"],
  );
  await page.getByRole("button", { name: "Cancel" }).click();
  assert.match(await outcome, /cancelled/);
  assert.match(await page.locator(".summary tbody tr").innerText(), /^tiny · seed 1\s+CustomMaze/);
});

test("the episodes in which two policies differ most play side by side", async () => {
  const page = await visit(STILL);
  await open(page, RUNS);
  const { results } = await call(page, "evaluate", { env: ENV[1], episodes: 80, prefix: "tiny" });
  const gaps = results[0].returns.map((value, seed) => Math.abs(value - results[1].returns[seed]));
  const seed = gaps.indexOf(Math.max(...gaps));
  await page
    .locator(".pair button")
    .first()
    .filter({ hasText: `seed ${seed} ` })
    .click();
  await page.locator(".slot").nth(1).getByText(`seed ${seed} `).waitFor();
  assert.match((await page.locator(".slot").allInnerTexts()).join(" "), /tiny · seed 0[\s\S]*tiny · seed 1/);
});

test("a state dict asks for its activation, and runs once it is told", async () => {
  const page = await visit(STILL);
  await open(page, [fixture("state_dicts/deep.safetensors")]);
  await page.locator(".question").getByText("does not say which activation").waitFor();
  await page.getByRole("button", { name: "ELU", exact: true }).click();
  await page.locator("tbody td").first().waitFor();
  const expected = readJson(fixture("state_dicts/expected.json")).cases.find(
    ({ file }) => file === "deep.safetensors",
  );
  await page.getByText("Kept in this browser.").waitFor();
  await page.reload();
  await page.locator("tbody td").first().waitFor();
  const { results } = await call(page, "probe", { observations: expected.observations });
  assertClose(results[0].outputs, expected.outputs, 1e-5, "outputs");
});

test("score tables give statistics with no policy, survive a reload, and export as one figure", async () => {
  const page = await visit(STILL);
  assert.deepEqual((await open(page, [fixture("scores/old.csv"), fixture("scores/new.csv")])).scores, [
    "old",
    "new",
  ]);
  const { aggregates } = await call(page, "statistics", { scoreRange: "0:2" });
  assertClose(
    aggregates[0].iqm.value,
    readJson(fixture("scores/expected.json")).methods[0].iqm[0] / 2,
    1e-9,
    "IQM",
  );
  const shown = await matrix(page);
  await page.getByText("Kept in this browser.").waitFor();
  await page.reload();
  assert.equal(await matrix(page), shown);
  assert.equal(await page.getByLabel("Range").inputValue(), "0:2");
  await page.getByRole("button", { name: "Export all" }).first().click();
  const svg = readFileSync(await downloaded(page, page.getByRole("button", { name: "SVG" })), "utf8");
  assert.match(svg, /IQM[\s\S]*normalised return[\s\S]*Optimality gap/);
});

test("conformance: rliable's aggregates, and the printed summary of a result file", CONFORMANCE, async () => {
  const page = await visit(STILL);
  const expected = readJson(join(REFERENCE, "statistics/expected.json"));
  await open(
    page,
    ["sac", "dreamerv3", "tdmpc2"].map((name) => join(REFERENCE, `statistics/${name}.csv`)),
  );
  const { aggregates, improvements } = await call(page, "statistics");
  const check = (ours, theirs, tolerance) => {
    assertClose(ours.value, theirs.value, 1e-9, "value");
    assertClose(ours.bootstrap, theirs.ci95, tolerance, "interval");
  };
  assert.deepEqual([aggregates.length, improvements.length], [3, 3]);
  for (const ours of aggregates) {
    for (const [key, theirs] of Object.entries(expected.algorithms[ours.method].aggregate))
      check(ours[key], theirs, 0.003);
  }
  for (const { method, over, probability } of improvements)
    check(probability, expected.probability_of_improvement[`${method}>${over}`], 0.01);

  await open(page, [join(REFERENCE, "mazes/results/mean.csv")]);
  await page.locator(".matrix").getByText("MultiGrid-Maze-v0").waitFor();
  const printed = readFileSync(join(REFERENCE, "mazes/results/mean-summary.txt"), "utf8").match(
    /(?<=: )\S+ \+\/- \S+/g,
  );
  const spreads = (await call(page, "statistics")).cells.flatMap((cell) => [
    cell.rate_over_runs,
    cell.return_over_runs,
  ]);
  assert.deepEqual(
    spreads.map(({ mean, std }) => `${mean.toFixed(2)} +/- ${std.toFixed(2)}`),
    printed,
  );
});
