// HIU-SAC log directories: tasks, iterations, curves, Q maps and videos.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { basename, join } from "node:path";
import { test } from "node:test";
import {
  assertClose,
  board,
  CONFORMANCE,
  call,
  changes,
  downloaded,
  fixture,
  open,
  PROGRAM,
  REFERENCE,
  readJson,
  saved,
  tree,
  useSite,
} from "./support.mjs";

const visit = useSite({ webgpu: true });
const STILL = { reducedMotion: "reduce" };
const { runs } = readJson(fixture("examination/expected.json"));
const program = (...flags) => JSON.parse(execFileSync(PROGRAM, [...flags, "--json"], { stdio: "pipe" }));

function assertNear(actual, expected, tolerance, what) {
  const [ours, theirs] = [[actual].flat(9), [expected].flat(9)];
  const scaled = (values) => values.map((value, index) => value / (1 + Math.abs(theirs[index])));
  assertClose(scaled(ours), scaled(theirs), tolerance, what);
}

test("the example opens whole, and its matrix, curves and maps work by hand", async () => {
  const page = await visit(STILL);
  await page.getByRole("button", { name: /^Navigation/ }).click();
  const cells = page.locator(".task-matrix td button");
  await cells.nth(8).waitFor();
  await cells.nth(5).click();
  await page.locator(".task-matrix tr:nth-child(2) td:last-child [aria-pressed=true]").waitFor();

  await page.getByRole("tab", { name: "Episodes" }).click();
  await page.getByRole("img", { name: "sub-task 1 reward by step" }).waitFor();
  await board(page, "How the main policy mixes").locator("canvas").nth(1).waitFor();
  await page.locator("header summary", { hasText: "Export" }).click();
  await page.getByRole("button", { name: /^Episodes as/ }).click();
  const video = await downloaded(page, page.getByRole("dialog").getByRole("button", { name: "Video" }));
  assert.match(basename(video), /^last_itr_s000_task0_envtask1_rollout00\.(mp4|webm)$/);
  await page.keyboard.press("Escape");

  await page.getByRole("tab", { name: "Policy" }).click();
  await changes(board(page, "Q maps").locator("canvas").nth(2), () =>
    page.getByRole("slider", { name: "Step" }).fill("3"),
  );

  await page.getByRole("tab", { name: "Training" }).click();
  for (const title of ["Alpha", "Entropy", "Std Action 01"])
    await board(page, title).getByText("Sub-task 1").waitFor();
  // Iteration 25 is row 26 of 75, near the top of the main task's panel.
  const plot = board(page, "Average Return").locator("canvas").last();
  const { width } = await plot.boundingBox();
  await plot.click({ position: { x: 60 + (width - 74) * (0.037 + (0.926 * 26) / 75), y: 30 } });
  await page.getByRole("heading", { name: /^Tasks of .*itr_025/ }).waitFor();

  // A workspace keeps the critic, and which iterations belong to the log.
  const [workspace, other] = [await saved(page, "Save the workspace"), await visit(STILL)];
  await open(other, [workspace]);
  await other.getByRole("tab", { name: "Policy" }).click();
  await board(other, "Q maps").getByText("Sub-task 1").waitFor();
  await other.getByRole("tab", { name: "Training" }).click();
  await other.getByText("Click a ringed point").waitFor();
});

test("tasks are chosen alike by page options and by flags", async () => {
  const [page, folder] = [await visit(STILL), fixture("examination/three")];
  await open(page, tree(folder, "three"));
  const { results } = await call(page, "tasks", { episodes: 2 });
  assertNear(
    results[0].returns.map((row) => row.map(([mean]) => mean)),
    runs[0].returns,
    1e-4,
    "the matrix",
  );
  assert.deepEqual(program("tasks", folder, "--episodes", "2").results[0].returns, results[0].returns);

  const options = { episodes: 3, seed: 610, stochastic: true, policyTask: 1, envTask: "main" };
  const flags = [
    "--episodes",
    "3",
    "--seed",
    "610",
    "--stochastic",
    "--policy-task",
    "1",
    "--env-task",
    "-1",
  ];
  const [{ returns }] = (await call(page, "evaluate", options)).results;
  assert.deepEqual(program("eval", folder, ...flags).results[0].returns, returns);
  assertNear(
    (await call(page, "evaluate", { ...options, backend: "gpu" })).results[0].returns,
    returns,
    1e-4,
    "the GPU",
  );
  await call(page, "evaluate", options);
  const [ours] = (await call(page, "examine", { episode: 611, step: 4 })).results;
  assert.deepEqual(
    program("examine", folder, ...flags, "--episode", "611", "--step", "4").results[0].finding,
    ours.finding,
  );
});

test("what is missing is named, and the rest works", async () => {
  const page = await visit(STILL);
  const files = tree(fixture("examination/reacher"), "reacher");
  const { warnings } = await open(page, files);
  assert.match(warnings.join(), /needs the PyBullet simulator/);
  const [{ finding }] = (await call(page, "examine", { actionX: 2, actionY: 0 })).results;
  assert.deepEqual(
    [finding.observation, finding.q_maps.map((map) => map.values.length)],
    [
      [-6, -6, 0, 0],
      [1600, 1600, 1600],
    ],
  );
  await page.getByRole("tab", { name: "Training" }).click();
  await page.getByText("The log has no column 'Entropy [U-01]'").waitFor();
  await assert.rejects(call(page, "evaluate", { checkpoint: 25 }), /no run has a checkpoint '25'/i);

  const bare = await open(
    page,
    files.filter(({ name }) => !name.includes("models")),
  );
  assert.match(bare.warnings.join(), /needs the PyBullet simulator/);
  await open(page, tree(fixture("examination/three"), "three"));
  await call(page, "evaluate", { episodes: 2, checkpoint: 0 });
  assert.match((await call(page, "examine")).warnings.join(), /there is no qf1.pt/);
});

test("conformance of traces, policy outputs and the Q grid", CONFORMANCE, async () => {
  const [page, folder] = [await visit(STILL), join(REFERENCE, "multitask")];
  for (const episode of readJson(join(folder, "navigation_traces.json")).episodes) {
    const { goal_reward, dynamics_sigma } = episode.env_params;
    // The page has noise of its own, so each step starts from the recorded state, and the recorded noise is added.
    for (const [step, action] of episode.actions.slice(0, 12).entries()) {
      const [x, y] = episode.states[step];
      const env = `navigation2d:init-x=${x}:init-y=${y}:init-sigma=0:dynamics-sigma=0:goal-reward=${goal_reward}:task=${episode.env_task ?? "main"}`;
      const { rewards, states } = await call(page, "play", { env, actions: [action] });
      assertNear(rewards[0], episode.rewards[step], 1e-5, "a reward");
      const noisy = states[1].map((value, axis) => value + dynamics_sigma * episode.noise[step][axis]);
      if ([...states[1], ...noisy].every((value) => Math.abs(value) < 7))
        assertNear(noisy, episode.states[step + 1], 1e-5, "a state");
    }
  }
  const expected = readJson(join(folder, "expected.json"));
  for (const [name, iterations] of Object.entries(expected.runs)) {
    await open(page, tree(join(folder, name), name));
    for (const [checkpoint, { policy, q_grid }] of Object.entries(iterations)) {
      await call(page, "evaluate", { episodes: 2, checkpoint });
      for (const [policyTask, { mean, std, action }] of Object.entries(policy)) {
        const [probed] = (await call(page, "probe", { observations: expected.probe_obs, policyTask }))
          .results;
        assertNear(
          [probed.outputs, probed.actions],
          [mean.map((row, index) => [row, std[index]]), action],
          1e-4,
          name,
        );
      }
      if (!q_grid) continue;
      const [{ finding }] = (await call(page, "examine", { observation: q_grid.obs })).results;
      assertNear(
        finding.q_maps.map((map) => map.values),
        [2, 0, 1].map((head) => q_grid.values[head]),
        1e-4,
        "the Q grid",
      );
    }
  }
});
