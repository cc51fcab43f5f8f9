// Large rollouts and logs in the page: memory, time against pandas, and the longest main-thread task.

import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { launch, ROOT } from "../site/driver.mjs";
import { repeated } from "./episodes.mjs";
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
 * @param {boolean} [isExpected] Whether the page has seen the file dialog open, a second before.
 */
async function secondsToPlot(rows, isExpected = false) {
  const seconds = [];
  for (let repeat = 0; repeat < REPEATS; repeat++) {
    const time = async (/** @type {Page} */ page) => {
      await page.evaluate(`addEventListener("change", () => { window.started = performance.now(); }, true);
        window.drawn = new Promise((resolve) => new MutationObserver(() => {
          if (document.querySelector(".main-curve [aria-label*='return by']")) requestAnimationFrame(() => resolve(performance.now()));
        }).observe(document.body, { subtree: true, attributes: true, childList: true })); 0`);
      if (isExpected) {
        const dialog = page.waitForEvent("filechooser");
        await page.getByRole("button", { name: "Choose files" }).click();
        await page.waitForTimeout(1000);
        await (await dialog).setFiles(join(folder, `${rows}.csv`));
      } else await choose(page, `${rows}.csv`);
      const elapsed = Number(await page.evaluate("drawn.then((at) => (at - started) / 1000)"));
      await page.waitForTimeout(1000);
      return elapsed;
    };
    seconds.push(await onFreshPage(time));
  }
  return median(seconds);
}

/**
 * What it takes the browser to hand a file's bytes to a worker on each core.
 * @param {import("playwright-core").Browser} browser
 */
async function secondsToRead(browser) {
  const page = await browser.newPage();
  await page.setContent("<input type=file>");
  await page.locator("input").setInputFiles(join(folder, "1000000.csv"));
  const script =
    "onmessage = ({ data }) => postMessage(new FileReaderSync().readAsArrayBuffer(data).byteLength)";
  return Number(
    await page.evaluate(`(async () => {
      const [file] = document.querySelector("input").files, cores = navigator.hardwareConcurrency;
      const workers = Array.from({ length: cores }, () => new Worker(URL.createObjectURL(new Blob(["${script}"]))));
      const read = (size) => Promise.all(workers.map((worker, part) => new Promise((onmessage) => {
        Object.assign(worker, { onmessage }).postMessage(file.slice(part * size, (part + 1) * size));
      })));
      await read(1);
      const started = performance.now();
      await read(Math.ceil(file.size / cores));
      return (performance.now() - started) / 1000;
    })()`),
  );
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
const [expected, least, reading] = [
  await secondsToPlot(1_000_000, true),
  await secondsToPlot(1_000),
  median(await repeated(() => onFreshPage((_, browser) => secondsToRead(browser)))),
];
console.log(
  `       through the file dialog: ${rounded(expected / pandas)} × pandas (${rounded(expected)} s)`,
);
console.log(
  `       a thousand rows: ${rounded(least)} s; reading the million, without parsing: ${rounded(reading)} s`,
);
verdict(long <= 12 * short, `ten times the rows: ${rounded(long / short)} × the time`, "at most 12 ×");
verdict(
  longestTask <= 100,
  `longest main-thread task: ${longestTask ? `${longestTask} ms` : "under 50 ms"}`,
  "at most 100 ms",
);
