// CarRacing on one core: in Chromium, natively, and in Gymnasium with torch. Then scrubbing a whole episode.

import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { call, launch, open, PROGRAM, ROOT } from "../site/driver.mjs";
import { json, median, PYTHON, rounded, verdict } from "./report.mjs";

const [EPISODES, HORIZON, REPEATS] = [8, 300, 3];
const JOBS = [
  { name: "crawler", file: "crawler_CarRacing-v3.onnx", work: "stepping and rendering", target: 15 },
  { name: "study", file: "study_CarRacing-v3.pt", work: "the study's network", target: 5 },
];

/** @param {() => Promise<{ results: { lengths: number[] }[] }>} evaluate */
async function stepsPerSecond(evaluate) {
  const speeds = [];
  for (let repeat = 0; repeat < REPEATS; repeat++) {
    const started = performance.now();
    const steps = (await evaluate()).results[0].lengths.reduce((sum, length) => sum + length, 0);
    speeds.push(steps / ((performance.now() - started) / 1000));
  }
  return median(speeds);
}

/**
 * Jumps about an episode, and times each jump until the policy's view has followed.
 * @param {import("playwright-core").Page} page
 * @returns {Promise<number[]>}
 */
async function scrubMilliseconds(page) {
  await open(page, [join(ROOT, "public/examples/beta_CarRacing-v3.onnx")]);
  // This track is just too long to finish in 1,000 steps.
  await call(page, "evaluate", { episodes: 1, seed: 19 });
  await page.getByRole("tab", { name: "Episodes" }).click();
  await page.locator(".slot canvas.frame[title]").waitFor();
  return page.evaluate(`(async () => {
    const [slider, canvas] = [".player input[type=range]", ".slot canvas.frame"].map((s) => document.querySelector(s));
    const times = [];
    for (let jump = 1; jump <= 100; jump++) {
      const [before, started] = [canvas.toDataURL(), performance.now()];
      slider.value = (jump * 617) % slider.max;
      slider.dispatchEvent(new Event("input", { bubbles: true }));
      do await new Promise(requestAnimationFrame);
      while (canvas.toDataURL() === before);
      times.push(performance.now() - started);
    }
    return times;
  })()`);
}

const folder = mkdtempSync(join(tmpdir(), "episcope-bench-"));
const baselines = json(PYTHON, ["-m", "tools.bench.racing_baselines", folder]);
const site = await launch();
const page = await site.visit({ reducedMotion: "reduce" });
for (const { name, file, work, target } of JOBS) {
  const options = {
    episodes: EPISODES,
    horizon: HORIZON,
    workers: 1,
    "pixel-scale": name === "study" ? "bytes" : "unit",
  };
  const flags = Object.entries(options).map(([option, value]) => `--${option}=${value}`);
  await open(page, [join(folder, file)]);
  // As in Python, loading is not timed: both the run's worker and the player's have the policy first.
  await call(page, "evaluate", { ...options, horizon: 2, workers: 2 });
  const inPage = await stepsPerSecond(() => call(page, "evaluate", options));
  const native = await stepsPerSecond(async () =>
    json(PROGRAM, ["eval", join(folder, file), "--json", ...flags]),
  );
  const python = median(baselines[name]);
  console.log(
    `steps/s: page ${rounded(inPage)}, command line ${rounded(native)}, Gymnasium ${rounded(python)}`,
  );
  verdict(
    inPage >= target * python,
    `${work}: ${rounded(inPage / python)} × Gymnasium`,
    `at least ${target} ×`,
  );
  if (name !== "study") continue;
  await call(page, "evaluate", { ...options, horizon: 2, workers: 2, runtime: "tract" });
  const gain = inPage / (await stepsPerSecond(() => call(page, "evaluate", options)));
  verdict(gain >= 1.5, `the kernels in the page: ${rounded(gain)} × tract`, "at least 1.5 ×");
}
const times = await scrubMilliseconds(page);
const measured = `a jump in an episode: ${rounded(median(times))} ms, and at worst ${rounded(Math.max(...times))} ms`;
verdict(median(times) <= 50, measured, "a median of at most 50 ms");
await site.close();
rmSync(folder, { recursive: true });
