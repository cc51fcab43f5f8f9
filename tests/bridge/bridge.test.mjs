// The page, through the real bridge, against the same episodes played in Python.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { inflateRawSync } from "node:zlib";
import {
  assertClose,
  assertSummary,
  call,
  changes,
  downloaded,
  example,
  fixture,
  mean,
  open,
  saved,
  summaryText,
  tree,
} from "../browser/support.mjs";
import { chooseTab, frame, references, useBridge } from "./support.mjs";

const { serve, visitAt } = useBridge();
const { made, expected } = references();
const MAZES = ["MiniHack-Room-15x15-v0", "MiniHack-MazeWalk-9x9-v0"];

/** Runs a policy for as many episodes as Python did, and compares them. */
async function agrees(page, path, theirs, options = {}, tolerance = 1e-9) {
  await open(page, [path]);
  const report = await call(page, "evaluate", { episodes: theirs.returns.length, ...options });
  assertClose(report.results[0].returns, theirs.returns, tolerance, path);
  if (theirs.lengths) assert.deepEqual(report.results[0].lengths, theirs.lengths);
  return { ...report.results[0], warnings: report.warnings };
}

test("CartPole gives the built-in one's returns, with either Gym", async () => {
  const { page } = await serve("CartPole-v1", "own_envs:old_cartpole", "--copies", "7", "--processes", "2");
  await open(page, [example("ppo_CartPole-v1.zip")]);
  const env = ["CartPole-v1", "CartPole-v1@python"];
  // Holding each action makes the pole fall, at a step that depends on the seed.
  for (const options of [{ episodes: 8 }, { episodes: 100, seed: 5, stochastic: true, frameSkip: 3 }]) {
    const [ours, theirs] = (await call(page, "evaluate", { env, ...options })).results;
    assert.deepEqual([theirs.returns, theirs.terminated], [ours.returns, ours.terminated]);
    assert.ok(!options.stochastic || new Set(ours.returns).size > 10);
    assert.equal(theirs.made_with.gymnasium, "1.2.0");
  }
  await agrees(page, example("ppo_CartPole-v1.zip"), expected.old_cartpole, { env: "own_envs.old_cartpole" });
});

test("LunarLander gives SB3's returns, and plays, examines, exports and shares without the token", async () => {
  const { page, bridge } = await serve("LunarLander-v3");
  // SB3 sums in single precision.
  const result = await agrees(page, fixture("bridge/ppo_LunarLander-v3.zip"), expected.lander, {}, 1e-3);
  assert.deepEqual([result.env, result.warnings], ["LunarLander-v3@python", []]);
  await changes(await frame(page), () => page.getByLabel("Step", { exact: true }).fill("40"));
  assert.equal(await page.getByText("Re-simulated").count(), 0);
  const [{ finding }] = (await call(page, "examine", { episode: 3, step: 20 })).results;
  assert.deepEqual([finding.observation.length, finding.choices.probabilities.length], [8, 4]);

  await call(page, "evaluate", { episodes: 5, horizon: 12 });
  await frame(page);
  await page.locator("header summary", { hasText: "Export" }).click();
  await page.getByRole("button", { name: /^Episodes as/ }).click();
  const gif = readFileSync(
    await downloaded(page, page.getByRole("dialog").getByRole("button", { name: "GIF" })),
  );
  assert.deepEqual([gif.toString("latin1", 0, 3), gif.readUInt16LE(6)], ["GIF", 600]);
  await page.keyboard.press("Escape");

  await page.getByText("Kept in this browser.").waitFor();
  const link = await call(page, "link", { returns: true, policies: true, episode: true });
  const stored = await page.evaluate(async () => {
    const result = (request) =>
      new Promise((resolve) => request.addEventListener("success", () => resolve(request.result)));
    const database = await result(indexedDB.open("episcope:/"));
    const values = await result(database.transaction("workspace").objectStore("workspace").getAll());
    const texts = await Promise.all(values.flat().map((value) => new Response(value).text()));
    return [...texts, JSON.stringify(localStorage), document.cookie, location.href];
  });
  const linked = inflateRawSync(Buffer.from(link.split(/#e\d+\./)[1], "base64url").subarray(4));
  for (const content of [link, linked, readFileSync(await saved(page, "Save the workspace")), ...stored]) {
    assert.ok(!content.includes(bridge.token));
  }
  await assertSummary(await visitAt(link.slice(link.indexOf("#"))), await summaryText(page));
  await page.reload();
  await frame(page);
  await (await visitAt(bridge.url.split("#")[0])).getByText("lacks its token").waitFor();
});

test("an environment from a file: a dictionary, several choices, info and arguments", async () => {
  const { page } = await serve("own_envs.py:make_env", "--kwargs", "stride=0.09");
  const result = await agrees(page, made("homing.onnx"), expected.walk);
  assert.deepEqual(
    [result.env, result.metrics.success_rate, result.made_with.Arguments, result.warnings],
    ["own_envs.make_env", expected.walk.success_rate, "stride=0.09", []],
  );
  const [{ finding }] = (await call(page, "examine", { episode: 1, step: 0 })).results;
  assert.equal(finding.choice_groups.length, 2);
  await agrees(page, made("sb3_walk.zip"), expected.sb3_walk);
  await assert.rejects(call(page, "evaluate", { env: "own_envs.make_env:stride=1" }), /cannot set/);
  await assert.rejects(call(page, "evaluate", { env: "LunarLander-v3@python" }), /no environment/);
});

test("discrete observations, and pictures with or without preprocessing", async () => {
  const { page } = await serve("Taxi-v3", "own_envs:colour_spot", "own_envs:stacked_spot");
  await agrees(page, made("sb3_taxi.zip"), expected.sb3_taxi, { horizon: 100 });
  for (const name of ["colour_spot", "stacked_spot"]) {
    for (const kind of ["zip", "onnx"]) await agrees(page, made(`${name}.${kind}`), expected[name]);
  }
});

test("SB3's multi-discrete and multi-binary spaces, also after a reload", async () => {
  const { page } = await serve("own_envs:dials", "own_envs:dials_and_lamps");
  for (const name of ["dials", "dials_and_lamps"]) {
    await agrees(page, made(`${name}.zip`), expected[name]);
    await assert.rejects(call(page, "evaluate", { env: "CartPole-v1" }), /does not fit/);
    await call(page, "evaluate", { episodes: 2 });
    await page.getByText("Kept in this browser.").waitFor();
    await page.reload();
    await page.locator(".summary tbody td").first().waitFor();
    assert.deepEqual(
      (await call(page, "evaluate", { episodes: 6 })).results[0].returns,
      expected[name].returns,
    );
  }
});

test("the goal protocol takes score/success over is_success", async () => {
  const { page } = await serve("own_envs:reach");
  const { metrics } = await agrees(page, made("reaching.onnx"), expected.reach);
  assert.ok(expected.reach.success_rate > 0.5 && expected.reach.success_rate < 1);
  assert.equal(metrics["Test/success_rate"], expected.reach.success_rate);
  assertClose(
    metrics["Test/undiscounted_return"],
    mean(expected.reach.returns) + 50,
    1e-9,
    "steps at the goal",
  );
});

test("a multi-task log's parameters and sub-task become arguments", async () => {
  const { page } = await serve("own_envs:Pointer");
  const env_params = { costs: [1, 10], subtask: 1, robot: "arm", seed: 3, render: false };
  const variant = JSON.stringify({ env_name: "pointer", env_params, algo_params: { max_horizon: 4 } });
  const { questions } = await open(page, [
    ...tree(example("navigation/models/last_itr"), "log/models/last_itr"),
    { name: "log/variant.json", buffer: Buffer.from(variant) },
  ]);
  assert.match(questions[0].text, /do not reach own_envs.Pointer: robot/);
  const report = await call(page, "evaluate", { episodes: 2, unused: "ignore" });
  assert.deepEqual(report.results[0].returns, [-40, -40]);
  const [{ returns }] = (await call(page, "tasks", { episodes: 2 })).results;
  assert.deepEqual(
    returns[0].map(([mean]) => mean),
    [-44, -4, -40],
  );
});

test("a folder of MiniHack runs: torch's episodes, the solved rates and the CSV", async () => {
  const { page } = await serve(...MAZES);
  for (const env of MAZES) {
    await agrees(page, fixture("bridge/model.tar"), expected[env], { env, stochastic: false });
  }
  await open(page, [made("remembering.onnx")]);
  const observations = [3, 30, 7].map((value) => Array(27 + 21 * 79).fill(value));
  const [probe] = (await call(page, "probe", { env: MAZES[0], observations, sequential: true })).results;
  assert.deepEqual(probe.actions.flat(), expected.remembering);

  await open(page, tree(made("paired"), "paired"));
  const { results } = await call(page, "evaluate", { env: MAZES, episodes: 20 });
  assert.equal(results.length, 4);
  await page.locator("summary", { hasText: "Export table" }).click();
  const file = await downloaded(page, page.getByRole("button", { name: /each run/ }));
  const lines = readFileSync(file, "utf8").split("\r\n");
  const rows = Object.fromEntries(
    lines.map((line) => line.split(",")).map(([name, ...cells]) => [name, cells]),
  );
  for (const { env, run, returns, metrics, stochastic } of results) {
    const cell = (metric) => Number(rows[`${metric}:${env}`][run.at(-1)]);
    const solved = returns.filter((value) => value > 0).length / 20;
    assert.ok(stochastic && solved > 0);
    assert.deepEqual([metrics.solved_rate, cell("solved_rate")], [solved, solved]);
    assertClose(cell("test_returns"), mean(returns), 1e-6, env);
  }
  await chooseTab(page, "Episodes");
  await changes(await frame(page), () => page.getByLabel("Step", { exact: true }).fill("3"));
});

test("a PyBullet task", async () => {
  const { page } = await serve("pybullet_envs_gymnasium:HopperBulletEnv-v0");
  // Its actions are continuous, and the two networks round differently.
  const { warnings } = await agrees(page, made("hopper.zip"), expected.hopper, { horizon: 100 }, 0.02);
  assert.deepEqual(warnings, []);
  await frame(page);
});

test("what record writes opens on the plain site", async () => {
  const page = await visitAt("");
  for (const [name, returns] of Object.entries({
    maze: expected.recorded_maze,
    recorded: expected.recorded,
  })) {
    assert.deepEqual((await open(page, [made(`${name}.npz`)])).warnings, []);
    assertClose((await call(page, "inspect")).files[`${name}.npz`].returns, returns, 1e-9, name);
  }
  await frame(page);
});

test("an environment that does not reproduce says so, and can be recorded", async () => {
  const { page } = await serve("own_envs:Restless", "--copies", "2");
  await open(page, [made("homing.onnx")]);
  assert.match((await call(page, "evaluate", { episodes: 6 })).warnings.join(), /does not reproduce/);
  await page.getByText(/Re-simulated.*Record episodes/).waitFor();
  const { results } = await call(page, "evaluate", { episodes: 6, record: true });
  await changes(await frame(page), () => page.getByLabel("Step", { exact: true }).fill("5"));
  assert.equal(await page.getByText("Re-simulated").count(), 0);
  const [{ finding }] = (await call(page, "examine", { episode: 2, step: 99 })).results;
  assert.equal(finding.course.entropy.length, results[0].lengths[2] + 1);
});

test("an exception shows its traceback, and like a dropped connection keeps the finished episodes", async () => {
  const { page, bridge } = await serve("own_envs:Faulty", "own_envs:Slow", "--kwargs", "stride=0.09");
  await open(page, [made("homing.onnx")]);
  const assertKept = ({ results: [{ returns }], warnings }) => {
    assert.ok(returns.length > 0);
    const count = Math.min(returns.length, 40);
    assertClose(returns.slice(0, count), expected.walk.returns.slice(0, count), 1e-9, "the kept episodes");
    assert.match(warnings.join(), new RegExp(`first ${returns.length} of`));
  };
  assertKept(await call(page, "evaluate", { env: "own_envs.Faulty", episodes: 100 }));
  assert.match(await page.locator(".source pre").innerText(), /own_envs.py", line \d+.*<b>floor<\/b>/s);
  const link = await call(page, "link");
  assert.doesNotMatch(
    inflateRawSync(Buffer.from(link.split(/#e\d+\./)[1], "base64url").subarray(4)).toString(),
    /\.py/,
  );

  const running = call(page, "evaluate", { env: "own_envs.Slow", episodes: 100_000 });
  await page.getByText(/^[1-9][\d,]{2,} \/ 100,000/).waitFor();
  await bridge.stop("SIGKILL");
  const report = await running;
  assertKept(report);
  assert.match(report.errors.join(), /connection to the bridge was lost/);
  await page.locator(".summary tbody td").first().waitFor();
});
