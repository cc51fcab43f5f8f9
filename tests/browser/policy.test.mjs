// The Policy tab, and the figures that compare two drivers.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import {
  assertClose,
  board,
  CONFORMANCE,
  call,
  changes,
  example,
  exportedSvg,
  fixture,
  open,
  REFERENCE,
  readJson,
  tree,
  type,
  useSite,
} from "./support.mjs";

const visit = useSite();
const STILL = { reducedMotion: "reduce" };
const { critics } = readJson(fixture("examination/expected.json"));
const recorded = (name) => critics.find((entry) => entry.path.endsWith(`/${name}.zip`));

test("critics give Stable-Baselines3's values, at a typed observation and along an imported episode", async () => {
  const page = await visit(STILL);
  const [sac, lstm] = [recorded("sac_Pendulum-v1"), recorded("ppo_lstm_PendulumNoVel-v1")];
  const rows = lstm.obs.map((row) => `${row},0,1`);
  const rollout = {
    name: "steps.csv",
    buffer: Buffer.from(["obs_0,obs_1,obs_2,action,reward", ...rows].join("\n")),
  };
  await open(page, [fixture(sac.path), fixture(lstm.path), rollout]);
  await call(page, "evaluate", { episodes: 2 });

  const { results } = await call(page, "examine", { source: "steps.csv", step: 2 });
  assertClose(
    results.map(({ finding }) => finding.course.value),
    [sac.value, lstm.value],
    1e-4,
    "values",
  );
  assert.equal(results[1].finding.value, results[1].finding.course.value[2]);
  await board(page, "Action at step 2").getByText("tanh of Gaussian").waitFor();

  const typed = await call(page, "examine", { observation: sac.obs[0] });
  assertClose(
    typed.results[0].finding.q_maps.map((map) => map.values),
    sac.q_curves,
    1e-4,
    "Q curves",
  );
  await board(page, "Q maps at the typed observation").getByText("qf1").waitFor();
  await assert.rejects(call(page, "examine", { samples: 0 }), /'samples' must be a whole number/);
});

test("the view follows the cursor, and its settings are checked", async () => {
  const page = await visit(STILL);
  await open(page, [fixture("policies/sb3/sac_Pendulum-v1.zip"), example("sac_Pendulum-v1.onnx")]);
  await call(page, "evaluate", { episodes: 4 });
  await page.getByRole("tab", { name: "Policy" }).click();
  await page.getByText("Its file holds no critic").waitFor();
  for (const [title, step] of [
    ["Action at", 30],
    ["Q maps", 60],
  ]) {
    await changes(board(page, title).locator("canvas").first(), () =>
      page.getByRole("slider", { name: "Step" }).fill(`${step}`),
    );
  }
  await board(page, "Action at step 60").waitFor();
  for (const title of ["Along the episode", "Estimate against return", "Value and action maps"])
    await board(page, title).waitFor();

  await type(page, "Observation", "1, 2, 3, 4");
  await page.getByText("'observation' must be a list of up to 3 numbers").first().waitFor();
  await type(page, "Observation", "1");
  await page.getByText("Observation 1, 0, 0").waitFor();
});

test("a critic that is dropped later joins the selected policy", async () => {
  const page = await visit(STILL);
  await open(page, [example("sac_Pendulum-v1.onnx")]);
  await open(page, [fixture("examination/sac_critic.onnx")]);
  await call(page, "evaluate", { episodes: 2 });
  const sac = recorded("sac_Pendulum-v1");
  const { results } = await call(page, "examine", { observation: sac.obs[0], criticActions: "unit" });
  assertClose(
    results[0].finding.q_maps.map((map) => map.values),
    sac.q_curves,
    1e-4,
    "Q curves",
  );
});

test("discrete policies show probabilities or Q-values, and one that does not fit says why", async () => {
  const page = await visit(STILL);
  const [ppo, dqn] = [recorded("ppo_CartPole-v1"), recorded("dqn_CartPole-v1")];
  await open(page, [fixture(ppo.path), fixture(dqn.path), example("sac_Pendulum-v1.onnx")]);
  await call(page, "evaluate", { episodes: 2 });
  const { results, errors } = await call(page, "examine", {
    source: "ppo_CartPole-v1.zip",
    observation: ppo.obs[1],
  });
  assertClose(results[0].finding.choices.probabilities, ppo.probabilities[1], 1e-4, "probabilities");
  assertClose(results[1].finding.choices.q_values, dqn.q_values[1], 1e-4, "Q-values");
  assert.match(errors[0], /does not fit CartPole-v1/);
  await page.getByRole("img", { name: "Q-value by action" }).waitFor();
  await page.locator(".policy-tab .error", { hasText: "does not fit" }).waitFor();
});

test("a maze agent's and a driver's own episodes show what they saw and what they chose", async () => {
  const page = await visit(STILL);
  await open(page, tree(fixture("mazes/runs/tiny_0"), "tiny_0"));
  await call(page, "evaluate", { episodes: 1, horizon: 9 });
  const [{ finding }] = (await call(page, "examine", { step: 5 })).results;
  assert.deepEqual(
    [finding.frame.size.width ** 2, finding.choices.labels[2]],
    [Math.floor(finding.observation.length / 3), "forward"],
  );

  await open(
    page,
    ["gaussian", "beta"].map((head) => example(`${head}_CarRacing-v3.onnx`)),
  );
  await call(page, "evaluate", { episodes: 1, horizon: 40 });
  const { results } = await call(page, "examine", { source: "beta_CarRacing-v3.onnx", step: 35 });
  assert.deepEqual(results.map(({ finding }) => finding.components[0].family).sort(), ["Beta", "Gaussian"]);
  assert.deepEqual(results[0].finding.frame, results[1].finding.frame);
  await changes(board(page, "Action at step").locator("canvas").first(), () =>
    page.getByRole("slider", { name: "Step" }).fill("5"),
  );
});

test("the player leaves the fields free, and another source keeps the seed", async () => {
  const page = await visit(STILL);
  await open(
    page,
    ["gaussian", "beta"].map((head) => example(`${head}_CarRacing-v3.onnx`)),
  );
  await call(page, "evaluate", { episodes: 2, horizon: 3 });
  await page.getByRole("tab", { name: "Policy" }).click();
  const fields = page.locator(".view-fields");
  await page.locator(".playhead .with-sight canvas.frame").waitFor();
  for (const width of [360, 1280, 1920]) {
    await page.setViewportSize({ width, height: 900 });
    const lowest = await page
      .locator(".playhead canvas")
      .evaluateAll((all) => Math.max(...all.map((canvas) => canvas.getBoundingClientRect().bottom)));
    assert.ok(lowest <= (await fields.boundingBox()).y, `at ${width} px`);
  }
  await fields.getByLabel("Samples", { exact: true }).waitFor({ state: "attached" });
  const shown = await fields.locator(".field:visible > span").allInnerTexts();
  assert.deepEqual(shown, ["Episode of", "Seed", "Step"]);

  await fields.getByLabel("Seed", { exact: true }).fill("7");
  await page.keyboard.press("Enter");
  await page.locator(".playhead .facts", { hasText: "seed 7" }).waitFor();
  const source = fields.getByLabel("Episode of");
  const other = source.locator("option:not(:checked)");
  const name = /\w+_CarRacing/.exec(await other.textContent())[0];
  await source.selectOption(await other.getAttribute("value"));
  await page.locator(".playhead .card-head", { hasText: name }).getByText("seed 7").waitFor();
});

test("conformance: the five figures of the Beta and Gaussian study", CONFORMANCE, async () => {
  const page = await visit(STILL);
  const path = (name) => join(REFERENCE, "car-racing", name);
  const expected = readJson(path("expected.json"));
  await open(
    page,
    ["policy_normal_random.pt", "policy_beta_random.pt", "rollout_normal_10.pt", "rollout_beta_101.pt"].map(
      path,
    ),
  );
  await call(page, "evaluate", { episodes: 1, horizon: 5 });

  for (const [position, step] of [0, 30, 71].entries()) {
    const { results } = await call(page, "examine", {
      source: "rollout_beta_101.pt",
      step,
      actionRange: 3,
      stretch: true,
    });
    const [normal, beta] = ["normal", "beta"].map((head) => expected[`policy_${head}_random`][position]);
    const pairs = (first, second) => first.map((value, index) => [value, second[index]]);
    assertClose(
      results.map(({ finding }) => [
        finding.value,
        finding.components.map((component) => component.parameters),
      ]),
      [
        [normal.value, pairs(normal.mean, normal.std)],
        [beta.value, pairs(beta.alpha, beta.beta)],
      ],
      1e-4,
      `step ${step}`,
    );
  }
  const count = (svg, text) => svg.split(text).length - 1;
  const exported = async (title, button = "Export all") =>
    readFileSync(await exportedSvg(page, title.getByRole("button", { name: button })), "utf8");
  const histograms = await exported(board(page, "Action at step 71"));
  assert.deepEqual(
    ["<image", "Turn left", "Turn right", "Brake", "Throttle"].map((text) => count(histograms, text)),
    [1, 1, 1, 1, 1],
  );
  assert.match(histograms, /font-family="serif"/);
  await page.locator(".view-fields summary").click();
  await page.getByLabel("Frame", { exact: true }).selectOption("none");
  await page.getByText("What the policies saw").waitFor({ state: "detached" });
  assert.equal(count(await exported(board(page, "Action at step 71")), "<image"), 0);

  await page.getByRole("tab", { name: "Episodes" }).click();
  await page.getByLabel("Pictures").selectOption("obs");
  await page.getByLabel("Colour map").selectOption("viridis");
  await page.getByLabel("Contact sheet").check();
  await type(page, "From step", "65");
  await page.getByLabel("Pixel axes").check();
  const sheet = await exported(page, "Export the sheet");
  assert.deepEqual([count(sheet, "<image"), count(sheet, "step 65"), count(sheet, "step 89")], [25, 1, 1]);

  await page.getByRole("button", { name: "Pin to compare" }).click();
  await page.getByLabel("Run", { exact: true }).selectOption({ index: 2 });
  await type(page, "Reward threshold", "900");
  await page.getByRole("slider", { name: "Step" }).fill("100");
  await board(page, "Scores and frames").getByText("step 100").waitFor();
  const scores = await exported(board(page, "Scores and frames"));
  assert.deepEqual([count(scores, "<image"), count(scores, "threshold 900")], [2, 1]);
  const steering = await exported(board(page, "Actions side by side"));
  assert.deepEqual([count(steering, "rollout_normal_10"), count(steering, "rollout_beta_101")], [1, 1]);
});
