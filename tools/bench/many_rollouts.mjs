// Rollouts that are many, interleaved or long: how opening and saving grow, and whether the page keeps answering.

import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { call, launch, open, ROOT } from "../site/driver.mjs";
import { repeated } from "./episodes.mjs";
import { median, PYTHON, rounded, verdict } from "./report.mjs";

/** @typedef {import("playwright-core").Page} Page */

const folder = mkdtempSync(join(tmpdir(), "episcope-bench-"));
process.on("exit", () => rmSync(folder, { recursive: true }));
execFileSync(PYTHON, [join(ROOT, "tools/bench/many_rollouts.py"), folder]);
const site = await launch();

/**
 * @template T
 * @param {(page: Page) => Promise<T>} work
 */
async function onFreshPage(work) {
  const page = await site.visit({ reducedMotion: "reduce" });
  page.setDefaultTimeout(300_000);
  await page.waitForTimeout(500);
  const result = await work(page);
  await page.context().close();
  return result;
}

/**
 * From the choice until they are shown and stored.
 * @param {Page} page
 * @param {string[]} names
 */
async function secondsToOpen(page, names) {
  await page.evaluate(`addEventListener("change", () => { window.started = performance.now(); }, true);
    window.done = new Promise((resolve) => new MutationObserver(() => {
      const isKept = document.querySelector(".sources > :last-child")?.textContent.startsWith("Kept in this browser.");
      if (isKept && document.querySelector(".summary td")) requestAnimationFrame(() => resolve(performance.now()));
    }).observe(document.body, { subtree: true, childList: true, characterData: true })); 0`);
  const paths = names.map((name) => join(folder, name));
  await page.locator("header input[type=file]").first().setInputFiles(paths);
  return Number(await page.evaluate("done.then((at) => (at - started) / 1000)"));
}

/** @param {number} count */
async function secondsForFiles(count) {
  const names = Array.from({ length: count }, (_, index) => `many/${index}.npz`);
  return median(await repeated(() => onFreshPage((page) => secondsToOpen(page, names))));
}

const [few, more, most] = [
  await secondsForFiles(100),
  await secondsForFiles(400),
  await secondsForFiles(2000),
];
console.log(`100, 400 and 2,000 files: ${[few, more, most].map(rounded).join(", ")} s`);
verdict(more <= 4.4 * few, `400 files: ${rounded(more / few)} × 100`, "at most 4.4 ×");
verdict(most <= 5.5 * more, `2,000 files: ${rounded(most / more)} × 400`, "at most 5.5 ×");

/** @param {string} name */
const secondsToSave = (name) =>
  onFreshPage(async (page) => {
    await secondsToOpen(page, [name]);
    const save = async () => {
      await page.getByText("Export", { exact: true }).click();
      const [started, download] = [performance.now(), page.waitForEvent("download")];
      await page.getByRole("button", { name: /^Save the workspace/ }).click();
      await download;
      return (performance.now() - started) / 1000;
    };
    return median(await repeated(save));
  });

for (const [layout, words] of [
  ["rows", "in turns"],
  ["axis", "along an axis"],
]) {
  const [ten, many] = [await secondsToSave(`${layout}_10.npz`), await secondsToSave(`${layout}_4096.npz`)];
  const measured = `saving 4,096 environments ${words}: ${rounded(many / ten)} × 10 (${rounded(many)} s)`;
  verdict(many <= 1.5 * ten, measured, "at most 1.5 ×");
}

/** @param {Page} page */
async function evaluateLongEpisodes(page) {
  await open(page, [join(ROOT, "public/examples/sac_Pendulum-v1.onnx")]);
  await call(page, "evaluate", { episodes: 2, horizon: 1_000_000 });
}

/** @type {[string, (page: Page) => Promise<unknown>][]} */
const LONG_EPISODES = [
  ["saved", (page) => secondsToOpen(page, ["long.npz"])],
  ["evaluated", evaluateLongEpisodes],
  [
    "beside a pinned episode",
    async (page) => {
      await evaluateLongEpisodes(page);
      await page.getByRole("tab", { name: "Episodes" }).click();
      await page.getByRole("button", { name: "Pin to compare" }).click();
      await page.getByRole("listbox").press("ArrowDown");
      await page.getByRole("heading", { name: "Actions side by side" }).waitFor();
    },
  ],
];
for (const [kind, prepare] of LONG_EPISODES) {
  const longest = await onFreshPage(async (page) => {
    // The browser reports only tasks of 50 ms or more.
    await page.evaluate(`window.tasks = [0];
      new PerformanceObserver((list) => tasks.push(...list.getEntries().map((task) => task.duration)))
        .observe({ type: "longtask" })`);
    await prepare(page);
    await page.getByRole("tab", { name: "Episodes" }).click();
    await page.locator(".position", { hasText: "/ 1000000" }).waitFor();
    await page.locator(".plots [aria-label^='share']").waitFor();
    for (let step = 0; step < 1_000_000; step += 25_000)
      await page.getByLabel("Step", { exact: true }).fill(String(step));
    await page.locator(".plots canvas").first().press("+");
    await page.waitForTimeout(1000);
    return Number(await page.evaluate("Math.max(...tasks)"));
  });
  const measured = `a million steps, ${kind}: the longest task is ${longest ? `${longest} ms` : "under 50 ms"}`;
  verdict(longest <= 100, measured, "at most 100 ms");
}
await site.close();
