// The Python package against the page and the native program, and the page that it opens.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { basename, join } from "node:path";
import { test } from "node:test";
import { BRIDGE_PYTHON, startServer } from "../../tools/site/bridge.mjs";
import {
  assertClose,
  CONFORMANCE,
  call,
  example,
  open,
  PROGRAM,
  REFERENCE,
  scratch,
  tree,
} from "../browser/support.mjs";
import { useBridge } from "./support.mjs";

const { visitAt } = useBridge();

const timeless = (json) =>
  JSON.parse(JSON.stringify(json, (key, value) => (key === "seconds" ? undefined : value)));
const printed = (program, words, cwd) =>
  timeless(JSON.parse(execFileSync(program, words, { cwd, maxBuffer: 1e9 })));

function apartFromIntervals(json) {
  const intervals = [];
  const rest = JSON.stringify(json, (key, value) =>
    key === "ci95" && value ? intervals.push(value) : value,
  );
  return { intervals, rest: JSON.parse(rest) };
}

const IN_PYTHON = `
import episcope, json, sys
print(json.dumps(getattr(episcope, sys.argv[1])(sys.argv[2], **json.loads(sys.argv[3])).json))`;

/** `path` is a file or a folder, which all three are given under the same name. */
async function assertSameJson(method, path, options) {
  const [name, cwd, page] = [basename(path), join(path, ".."), await visitAt("")];
  await open(page, /\.\w+$/.test(name) ? [path] : tree(path, name));
  const inPage = timeless(await call(page, method, options));
  const flag = ([key, value]) => `--${key.replaceAll("_", "-")}${value === true ? "" : `=${value}`}`;
  const command = method === "evaluate" ? "eval" : method;
  const native = printed(PROGRAM, [command, name, "--json", ...Object.entries(options).map(flag)], cwd);
  assert.deepEqual(
    printed(BRIDGE_PYTHON, ["-c", IN_PYTHON, method, name, JSON.stringify(options)], cwd),
    native,
  );
  const { statistics, ...shared } = native;
  // Student's t goes through the platform's own exp and ln.
  const [ours, theirs] = [inPage, shared].map(apartFromIntervals);
  assert.deepEqual(ours.rest, theirs.rest);
  assertClose(ours.intervals, theirs.intervals, 1e-9, "intervals");
  return native;
}

const EXACTLY = { backend: "cpu", arithmetic: "plain" };

test("the page, the command line and Python give the same JSON", async () => {
  const sampled = {
    env: ["CartPole-v1", "CartPole-v0"],
    episodes: 40,
    seed: 7,
    stochastic: true,
    frame_skip: 2,
  };
  const { results } = await assertSameJson("evaluate", example("ppo_CartPole-v1.zip"), {
    ...sampled,
    ...EXACTLY,
  });
  assert.ok(new Set(results[0].returns).size > 5);
  await assertSameJson("evaluate", example("sac_Pendulum-v1.onnx"), {
    episodes: 9,
    action_noise: 0.2,
    ...EXACTLY,
  });
  await assertSameJson("evaluate", example("mazes"), {
    env: "MultiGrid-Maze-v0",
    episodes: 5,
    horizon: 40,
    ...EXACTLY,
  });
  const search = { push: 40, horizon: 30, budget: 400, ...EXACTLY };
  await assertSameJson("stress", example("ppo_CartPole-v1.zip"), search);
  await assertSameJson("inspect", example("rollout_cartpole.npz"), { discount: 0.9 });
});

test("they do so for a policy of the RL Zoo with its statistics", CONFORMANCE, async () => {
  const { results } = await assertSameJson("evaluate", join(REFERENCE, "zoo/ppo/Acrobot-v1_1"), {
    episodes: 10,
    ...EXACTLY,
  });
  assert.equal(results[0].normalize, true);
});

async function viewed(context, ...words) {
  const server = await startServer("episcope", ["view", "--no-browser", ...words]);
  context.after(() => server.stop());
  return visitAt(server.url);
}

test("view opens a policy on a Python environment, and keeps its token out of the address", async (context) => {
  const page = await viewed(
    context,
    example("ppo_CartPole-v1.zip"),
    example("logs.zip"),
    "--env",
    "CartPole-v1",
  );
  await page
    .getByRole("row")
    .filter({ hasText: /ppo_CartPole-v1.*\d{3}/ })
    .first()
    .waitFor();
  const [result] = (await call(page, "evaluate", { episodes: 2 })).results;
  assert.equal(result.env, "CartPole-v1@python");
  assert.ok(Object.keys((await call(page, "inspect")).files).length > 1);
  assert.equal(new URL(page.url()).hash + new URL(page.url()).search, "");
});

test("view shows a result that Python has saved, even of an environment that is gone", async (context) => {
  const path = join(scratch(), "run.episcope");
  const script = `
import episcope, gymnasium, sys
episcope.evaluate(sys.argv[1], gymnasium.make("CartPole-v1", max_episode_steps=37), episodes=3).save(sys.argv[2])`;
  execFileSync(BRIDGE_PYTHON, ["-c", script, example("ppo_CartPole-v1.zip"), path]);
  const page = await viewed(context, path);
  await page
    .getByRole("row")
    .filter({ hasText: /ppo_CartPole-v1.*37/ })
    .first()
    .waitFor();
});
