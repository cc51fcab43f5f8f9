// Hopper with its policy: the program and the page against SB3's evaluate_policy on one core, then all workers, then memory.

import { availableParallelism } from "node:os";
import { join } from "node:path";
import { call, launch, open, PROGRAM, ROOT } from "../site/driver.mjs";
import { browserMegabytes } from "./memory.mjs";
import { json, median, PYTHON, rounded, verdict } from "./report.mjs";

const [EPISODES_PER_WORKER, REPEATS] = [16, 3];
const cores = Math.min(availableParallelism(), 16);

/**
 * @param {import("playwright-core").Page} page
 * @param {number} workers
 */
async function stepsPerSecond(page, workers) {
  const speeds = [];
  // The first run starts the workers, and is not counted.
  for (let repeat = 0; repeat <= REPEATS; repeat++) {
    const started = performance.now();
    /** @type {{ results: { lengths: number[] }[] }} */
    const { results } = await call(page, "evaluate", { episodes: EPISODES_PER_WORKER * workers, workers });
    speeds.push(
      results[0].lengths.reduce((sum, length) => sum + length) / ((performance.now() - started) / 1000),
    );
    await page.waitForTimeout(1000);
  }
  return median(speeds.slice(1));
}

function nativeStepsPerSecond() {
  const flags = [`--episodes=${EPISODES_PER_WORKER}`, "--workers=1", "--json"];
  /** @type {{ lengths: number[], seconds: number }} */
  const { lengths, seconds } = json(PROGRAM, ["eval", join(ROOT, "public/examples/hopper"), ...flags])
    .results[0];
  return lengths.reduce((sum, length) => sum + length) / seconds;
}

const baselines = json(PYTHON, ["-m", "tools.bench.mujoco_baselines"]);
const [single, batched] = [baselines.single, baselines.batched].map(median);
const native = median(Array.from({ length: REPEATS }, nativeStepsPerSecond));
verdict(
  native >= 3 * batched,
  `Native Hopper on one core: ${rounded(native)} steps/s, ${rounded(native / batched)} × evaluate_policy with 8 environments`,
  "at least 3 ×",
);
const site = await launch();
const page = await site.visit({ reducedMotion: "reduce" });
await open(
  page,
  ["ppo_Hopper-v5.zip", "vecnormalize.pkl"].map((name) => join(ROOT, "public/examples/hopper", name)),
);
const [one, all] = [await stepsPerSecond(page, 1), await stepsPerSecond(page, cores)];
console.log(
  `steps/s: page ${rounded(one)}, on ${cores} workers ${rounded(all)}; SB3 ${rounded(single)}, with 8 environments ${rounded(batched)}`,
);
verdict(one >= 2 * single, `Hopper on one core: ${rounded(one / single)} × evaluate_policy`, "at least 2 ×");
verdict(
  all >= 0.75 * cores * one,
  `${cores} workers: ${rounded(all / one)} × one`,
  `at least ${0.75 * cores} ×`,
);

const before = await browserMegabytes(site.browser);
await call(page, "evaluate", { episodes: 1000 });
await page.waitForTimeout(1000);
const growth = (await browserMegabytes(site.browser)) - before;
verdict(
  growth <= 0.05 * before,
  `1,000 episodes: ${Math.round(growth)} MB more than ${Math.round(before)} MB`,
  "within 5%",
);
await site.close();
