// LunarLander and BipedalWalker: one worker of the page against SB3's evaluate_policy in Gymnasium on one core.

import { join } from "node:path";
import { call, launch, open, ROOT } from "../site/driver.mjs";
import { json, median, PYTHON, rounded, verdict } from "./report.mjs";

const [EPISODES, PYTHON_EPISODES, REPEATS] = [128, 16, 3];
const JOBS = [
  { env: "LunarLander-v3", file: "tests/fixtures/bridge/ppo_LunarLander-v3.zip", target: 10 },
  { env: "BipedalWalker-v3", file: "tests/fixtures/box2d/ppo_BipedalWalker-v3.zip", target: 3 },
];

/** @param {import("playwright-core").Page} page */
async function stepsPerSecond(page) {
  const speeds = [];
  // The first run starts the worker, and is not counted.
  for (let repeat = 0; repeat <= REPEATS; repeat++) {
    const started = performance.now();
    /** @type {{ results: { lengths: number[] }[] }} */
    const { results } = await call(page, "evaluate", { episodes: EPISODES, workers: 1 });
    const steps = results[0].lengths.reduce((sum, length) => sum + length);
    speeds.push(steps / ((performance.now() - started) / 1000));
    await page.waitForTimeout(1000);
  }
  return median(speeds.slice(1));
}

const site = await launch();
for (const { env, file, target } of JOBS) {
  const path = join(ROOT, file);
  const flags = ["-m", "tools.bench.box2d_baselines", path, env, `${PYTHON_EPISODES}`, `${REPEATS}`];
  const baselines = json(PYTHON, flags);
  const [single, batched] = [baselines.single, baselines.batched].map(median);
  const page = await site.visit({ reducedMotion: "reduce" });
  await open(page, [path]);
  const inPage = await stepsPerSecond(page);
  await page.close();
  console.log(
    `steps/s: page ${rounded(inPage)}; SB3 ${rounded(single)}, with 8 environments ${rounded(batched)}`,
  );
  verdict(
    inPage >= target * single,
    `${env}: ${rounded(inPage / single)} × evaluate_policy`,
    `at least ${target} ×`,
  );
}
await site.close();
