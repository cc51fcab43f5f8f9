// An LSTM-256 maze agent and the stratified bootstrap, in Chromium and in Python, on the same inputs.

import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { call, launch, open } from "../site/driver.mjs";
import { json, median, PYTHON, rounded, verdict } from "./report.mjs";

const [EPISODES, REPEATS] = [512, 3];
const folder = mkdtempSync(join(tmpdir(), "episcope-bench-"));
const python = json(PYTHON, ["-m", "tools.bench.suite_baselines", folder]);
const site = await launch();
const page = await site.visit({ reducedMotion: "reduce" });

/**
 * The median time of a whole call, and its last reply.
 * @param {string} method
 * @param {object} options
 */
async function time(method, options) {
  const seconds = [];
  let reply;
  for (let repeat = 0; repeat < REPEATS; repeat++) {
    const started = performance.now();
    reply = await call(page, method, options);
    seconds.push((performance.now() - started) / 1000);
  }
  return { seconds: median(seconds), reply };
}

await open(page, [join(folder, "scores.csv")]);
await page.locator(".matrix").waitFor();
const bootstrap = await time("statistics", {});
if (Math.abs(bootstrap.reply.aggregates[0].iqm.value - python.iqm) > 1e-9)
  throw new Error("the two IQMs differ");

await open(page, [join(folder, "model.tar")]);
const { seconds, reply } = await time("evaluate", { maze: python.maze, episodes: EPISODES });
const speed = (reply.results[0].summary.mean_length * EPISODES) / seconds;
await site.close();
rmSync(folder, { recursive: true });

const [loop, resampling] = [speed / python.steps_per_second, python.bootstrap_seconds / bootstrap.seconds];
verdict(
  loop >= 10,
  `LSTM-256 in a maze: ${rounded(speed)} steps/s, ${rounded(loop)} × minigrid and torch at ${rounded(python.steps_per_second)}`,
  "10 ×",
);
verdict(
  resampling >= 20,
  `bootstrap: ${rounded(bootstrap.seconds)} s, ${rounded(resampling)} × as fast as rliable's ${rounded(python.bootstrap_seconds)} s`,
  "20 ×",
);
