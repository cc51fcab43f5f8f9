// A failure that the page exports, played again in Gymnasium.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { BRIDGE_PYTHON } from "../../tools/site/bridge.mjs";
import { assertClose, call, example, fixture, open, scratch, useSite } from "../browser/support.mjs";

const visit = useSite();

const REPLAY = `
import json, sys
import stable_baselines3
from failure import FAILURE, replay

model = getattr(stable_baselines3, sys.argv[2]).load(sys.argv[1], device="cpu")
played = [replay(), replay(lambda observation: model.predict(observation, deterministic=True)[0])]
print(json.dumps([FAILURE["last_state"], [{**own, "observation": own["observation"].tolist()} for own in played]]))
`;

const CASES = [
  ["CartPole", example("ppo_CartPole-v1.zip"), "PPO", { push: 8, horizon: 100, budget: 5000 }],
  [
    "CartPole under all at once",
    example("ppo_CartPole-v1.zip"),
    "PPO",
    { push: 8, observationNoise: 0.02, delay: 1, vary: ["pole-mass=0.1:0.5", "force=8:12"], horizon: 100 },
  ],
  [
    "Pendulum",
    fixture("policies/sb3/sac_Pendulum-v1.zip"),
    "SAC",
    { push: 1, actionNoise: 0.5, delay: 2, vary: ["length=0.8:1.2"], below: -280, horizon: 30 },
  ],
  ["Acrobot", example("ppo_Acrobot-v1.zip"), "PPO", { push: 1, horizon: 60 }],
];

for (const [name, path, algorithm, options] of CASES) {
  test(`a failure on ${name} happens in Gymnasium too, from its actions and from the policy`, async () => {
    const [page, cwd] = [await visit(), scratch()];
    await open(page, [path]);
    const [search] = (await call(page, "stress", { budget: 500, export: true, ...options })).searches;
    const [failure] = search.failures;
    writeFileSync(join(cwd, "failure.py"), failure.export.text);
    const printed = execFileSync(BRIDGE_PYTHON, ["-c", REPLAY, path, algorithm], { cwd, encoding: "utf8" });
    const [lastState, played] = JSON.parse(printed);
    for (const { steps, terminated, observation, return: total } of played) {
      assert.equal(steps, failure.step);
      assert.equal(terminated, name.startsWith("CartPole"));
      assertClose(total, failure.return, 1e-2, "the return");
      assertClose(observation.at(-1), lastState.at(-1), 1e-3, "the last speed");
    }
  });
}
