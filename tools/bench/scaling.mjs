// How the CartPole job scales with workers and episodes, and how soon a first visitor has a result.

import { launch, open, ROOT } from "../site/driver.mjs";
import { CARTPOLE, evaluateInPage, repeated } from "./episodes.mjs";
import { peakGrowth } from "./memory.mjs";
import { json, median, PYTHON, rounded, verdict } from "./report.mjs";

/** @typedef {Awaited<ReturnType<typeof launch>>} Site */

const STILL = /** @type {const} */ ({ reducedMotion: "reduce" });

/**
 * Takes turns between the two, so that a change in the machine's speed touches both.
 * @param {() => Promise<number>} first Gives seconds.
 * @param {() => Promise<number>} second
 * @returns {Promise<[number, string]>} The median ratio of the first to the second, and a description.
 */
async function compare(first, second) {
  const pairs = await repeated(async () => [await first(), await second()]);
  const ratios = pairs.map(([a, b]) => a / b);
  const [a, b] = [0, 1].map((side) => rounded(median(pairs.map((pair) => pair[side]))));
  const range = [Math.min, Math.max].map((end) => rounded(end(...ratios))).join(" to ");
  return [median(ratios), `${rounded(median(ratios))} × (${range}; ${a} s and ${b} s)`];
}

/** @param {() => unknown} work */
async function secondsOf(work) {
  const started = performance.now();
  await work();
  return (performance.now() - started) / 1000;
}

/**
 * With nothing cached, from the address to the results on the screen.
 * @param {Site} site
 */
async function coldVisit(site) {
  let started = 0;
  const page = await site.visit(STILL, () => {
    started = performance.now();
  });
  await open(page, [CARTPOLE]);
  await evaluateInPage(page, { episodes: 1000 });
  await page.locator(".summary tbody td").first().waitFor();
  const seconds = (performance.now() - started) / 1000;
  await page.close();
  return seconds;
}

/** From the idle first screen, through a million episodes, to their sorted list. */
async function millionEpisodeMegabytes() {
  const site = await launch();
  const page = await site.visit(STILL);
  const growth = await peakGrowth(site.browser, async () => {
    await open(page, [CARTPOLE]);
    await page.evaluate("episcope.evaluate({ episodes: 1e6, backend: 'cpu' }).then(() => {})");
    await page.getByRole("tab", { name: "Episodes" }).click();
    await page.getByText("1,000,000 episodes").waitFor();
    await page.waitForTimeout(1000);
  });
  await site.close();
  return growth;
}

process.chdir(ROOT);
const site = await launch();
const script = () => json(PYTHON, ["-m", "tools.bench.sb3_script", CARTPOLE, "CartPole-v1", "1000"]);
const [cold, coldText] = await compare(
  () => secondsOf(script),
  () => coldVisit(site),
);
verdict(cold >= 5, `a Python script against a cold visit: ${coldText}`, "at least 5 ×");

const page = await site.visit(STILL);
await open(page, [CARTPOLE]);
const run = (/** @type {number} */ episodes, /** @type {number} */ workers) => async () =>
  (await evaluateInPage(page, { episodes, workers })).seconds;
await run(5000, 2)();
const [gain, gainText] = await compare(run(20_000, 1), run(20_000, 2));
verdict(gain >= 1.8, `one worker's time against two's: ${gainText}`, "at least 1.8 ×");
const [cost, costText] = await compare(run(50_000, 2), run(5000, 2));
verdict(cost <= 10.5, `ten times the episodes: ${costText}`, "at most 10.5 ×");
await site.close();

if (process.platform === "linux") {
  const megabytes = await millionEpisodeMegabytes();
  verdict(
    megabytes < 300,
    `a million episodes: ${rounded(megabytes)} MB beyond the idle page`,
    "under 300 MB",
  );
}
