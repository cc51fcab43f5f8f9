// What the benchmarks of whole evaluations share.

import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { ROOT } from "../site/driver.mjs";

/** @typedef {{ runner: string, batch?: number, steps_per_second: number[], mean_return?: number }} Timing */
/** @typedef {{ seconds: number, steps: number, mean: number }} Timed */

export const REPEATS = 3;

export const reference = resolve(ROOT, process.env.EPISCOPE_REFERENCE ?? "../shared/reference");
const zooPolicy = join(reference, "zoo/ppo/CartPole-v1_1/CartPole-v1.zip");
export const CARTPOLE =
  process.argv[2] ?? (existsSync(zooPolicy) ? zooPolicy : join(ROOT, "public/examples/ppo_CartPole-v1.zip"));

/**
 * From the request to the finished report.
 * @param {import("playwright-core").Page} page
 * @param {{ episodes: number, workers?: number | null }} options
 * @returns {Promise<Timed>}
 */
export function evaluateInPage(page, options) {
  return page.evaluate(`(async () => {
    const started = performance.now();
    const [{ lengths, summary }] = (await episcope.evaluate(${JSON.stringify({ backend: "cpu", ...options })})).results;
    const seconds = (performance.now() - started) / 1000;
    return { seconds, steps: lengths.reduce((sum, length) => sum + length), mean: summary.mean };
  })()`);
}

/**
 * @template T
 * @param {() => Promise<T>} measure
 */
export async function repeated(measure) {
  const all = [];
  for (let repeat = 0; repeat < REPEATS; repeat++) all.push(await measure());
  return all;
}

/**
 * @param {string} runner
 * @param {() => Promise<Timed>} evaluate
 * @returns {Promise<Timing>}
 */
export async function time(runner, evaluate) {
  const runs = await repeated(evaluate);
  return {
    runner,
    steps_per_second: runs.map(({ steps, seconds }) => steps / seconds),
    mean_return: runs[0].mean,
  };
}
