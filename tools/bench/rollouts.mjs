// The CartPole job in Chromium, natively, and with Stable-Baselines3 and gymnax, on the same weights.

import { existsSync } from "node:fs";
import { cpus } from "node:os";
import { join, resolve } from "node:path";
import { call, launch, open, PROGRAM, ROOT } from "../site/driver.mjs";
import { peakGrowth } from "./memory.mjs";
import { json, median, PYTHON, rounded, verdict } from "./report.mjs";

/** @typedef {{ runner: string, batch?: number, steps_per_second: number[], mean_return: number }} Timing */
/** @typedef {{ results: { lengths: number[], summary: { mean: number } }[] }} Report */

const [EPISODES, REPEATS] = [20_000, 3];
const reference = resolve(ROOT, process.env.EPISCOPE_REFERENCE ?? "../shared/reference");
const zooPolicy = join(reference, "zoo/ppo/CartPole-v1_1/CartPole-v1.zip");
const policy =
  process.argv[2] ?? (existsSync(zooPolicy) ? zooPolicy : join(ROOT, "public/examples/ppo_CartPole-v1.zip"));

/**
 * Times whole calls, from the request to the finished report.
 * @param {string} runner
 * @param {() => Promise<Report>} evaluate
 * @returns {Promise<Timing>}
 */
async function time(runner, evaluate) {
  /** @type {Timing} */
  const timing = { runner, steps_per_second: [], mean_return: Number.NaN };
  for (let repeat = 0; repeat < REPEATS; repeat++) {
    const started = performance.now();
    const [{ lengths, summary }] = (await evaluate()).results;
    const steps = lengths.reduce((sum, length) => sum + length, 0);
    timing.steps_per_second.push(steps / ((performance.now() - started) / 1000));
    timing.mean_return = summary.mean;
  }
  return timing;
}

async function timePage() {
  const site = await launch();
  const page = await site.visit({ reducedMotion: "reduce" });
  await open(page, [policy]);
  const timing = await time("page, CPU", () =>
    call(page, "evaluate", { episodes: EPISODES, backend: "cpu" }),
  );
  await site.close();
  return timing;
}

/** From the idle first screen, through a million episodes, to their sorted list. */
async function millionEpisodeMegabytes() {
  const site = await launch();
  const page = await site.visit({ reducedMotion: "reduce" });
  const growth = await peakGrowth(site.browser, async () => {
    await open(page, [policy]);
    await page.evaluate("episcope.evaluate({ episodes: 1e6, backend: 'cpu' }).then(() => {})");
    await page.getByRole("tab", { name: "Episodes" }).click();
    await page.getByText("1,000,000 episodes").waitFor();
    await page.waitForTimeout(1000);
  });
  await site.close();
  return growth;
}

const flags = ["eval", policy, "--episodes", String(EPISODES), "--backend", "cpu", "--json"];
/** @type {Timing[]} */
const timings = [
  await timePage(),
  await time("command line, CPU", async () => json(PROGRAM, flags)),
  ...json(PYTHON, [join(ROOT, "tools/bench/baselines.py"), policy, "--repeats", String(REPEATS)]),
];

/** @param {string} runner */
const best = (runner) =>
  Math.max(
    ...timings.filter((timing) => timing.runner === runner).map((timing) => median(timing.steps_per_second)),
  );

console.log(`${cpus().length} cores, ${cpus()[0].model.trim()}; the median and range of ${REPEATS} runs`);
console.table(
  timings.map(({ runner, batch, steps_per_second: speeds, mean_return }) => ({
    runner: batch ? `${runner}, batch ${batch}` : runner,
    "steps/s": rounded(median(speeds)),
    range: `${rounded(Math.min(...speeds))} to ${rounded(Math.max(...speeds))}`,
    "× best gymnax": rounded(median(speeds) / best("gymnax")),
    "× best SB3": rounded(median(speeds) / best("sb3")),
    "mean return": rounded(mean_return),
  })),
);
const ratio = best("page, CPU") / best("gymnax");
verdict(ratio >= 0.25, `page against gymnax: ${rounded(ratio)} ×`, "at least 0.25 ×");
if (process.platform === "linux") {
  const megabytes = await millionEpisodeMegabytes();
  verdict(
    megabytes < 300,
    `a million episodes: ${rounded(megabytes)} MB beyond the idle page`,
    "under 300 MB",
  );
}
