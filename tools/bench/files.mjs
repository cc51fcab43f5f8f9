// Large rollouts and logs in the page: memory, time against pandas, and the longest main-thread task.

import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { launch, ROOT } from "../site/driver.mjs";
import { peakGrowth } from "./memory.mjs";
import { json, median, PYTHON, rounded, verdict } from "./report.mjs";

/** @typedef {import("playwright-core").Page} Page */

const REPEATS = 5;
const folder = mkdtempSync(join(tmpdir(), "episcope-bench-"));
process.on("exit", () => rmSync(folder, { recursive: true }));
/** @type {number[]} */
const pandasSeconds = json(PYTHON, [join(ROOT, "tools/bench/large_files.py"), folder]);

/** The browser reports only tasks of 50 ms or more. */
let longestTask = 0;

/**
 * Runs `work` on the idle first screen of a new browser.
 * @template T
 * @param {(page: Page, browser: import("playwright-core").Browser) => Promise<T>} work
 */
async function onFreshPage(work) {
  const site = await launch();
  const page = await site.visit({ reducedMotion: "reduce" });
  await page.waitForTimeout(1000);
  await page.evaluate(`window.tasks = [0];
    new PerformanceObserver((list) => tasks.push(...list.getEntries().map((task) => task.duration)))
      .observe({ type: "longtask" })`);
  const result = await work(page, site.browser);
  longestTask = Math.max(longestTask, await page.evaluate("Math.max(...tasks)"));
  await site.close();
  return result;
}

/**
 * @param {Page} page
 * @param {string} name
 */
const choose = (page, name) =>
  page.locator("header input[type=file]").first().setInputFiles(join(folder, name));

/** @param {Page} page */
async function scrubEveryEpisode(page) {
  await page.locator(".frame[width='96']").waitFor();
  await page.getByRole("tab", { name: "Episodes" }).click();
  for (let episode = 0; episode < 37; episode++) {
    for (let step = 0; step < 1000; step += 40)
      await page.getByLabel("Step", { exact: true }).fill(String(step));
    await page.getByRole("listbox").press("ArrowDown");
  }
}

/**
 * From choosing the file, on the first screen, to the drawn return curve.
 * @param {number} rows
 */
async function secondsToPlot(rows) {
  const seconds = [];
  for (let repeat = 0; repeat < REPEATS; repeat++) {
    const time = async (/** @type {Page} */ page) => {
      await page.evaluate(`addEventListener("change", () => { window.started = performance.now(); }, true);
        window.drawn = new Promise((resolve) => new MutationObserver(() => {
          if (document.querySelector(".main-curve [aria-label*='return by']")) requestAnimationFrame(() => resolve(performance.now()));
        }).observe(document.body, { subtree: true, attributes: true, childList: true })); 0`);
      await choose(page, `${rows}.csv`);
      const elapsed = Number(await page.evaluate("drawn.then((at) => (at - started) / 1000)"));
      await page.waitForTimeout(1000);
      return elapsed;
    };
    seconds.push(await onFreshPage(time));
  }
  return median(seconds);
}

for (const name of process.platform === "linux" ? ["frames.npz", "frames.pt"] : []) {
  const megabytes = await onFreshPage((page, browser) =>
    peakGrowth(browser, () => choose(page, name).then(() => scrubEveryEpisode(page))),
  );
  verdict(
    megabytes < 400,
    `1 GB ${name}, opened and scrubbed: ${rounded(megabytes)} MB beyond the idle page`,
    "under 400 MB",
  );
}
const [short, long, pandas] = [
  await secondsToPlot(100_000),
  await secondsToPlot(1_000_000),
  median(pandasSeconds),
];
verdict(
  long <= 3 * pandas,
  `a million rows: ${rounded(long / pandas)} × pandas (${rounded(long)} s against ${rounded(pandas)} s)`,
  "at most 3 ×",
);
verdict(long <= 12 * short, `ten times the rows: ${rounded(long / short)} × the time`, "at most 12 ×");
verdict(
  longestTask <= 100,
  `longest main-thread task: ${longestTask ? `${longestTask} ms` : "under 50 ms"}`,
  "at most 100 ms",
);
