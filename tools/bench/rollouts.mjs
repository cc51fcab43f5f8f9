// Three jobs in Chromium, natively, and with the usual libraries, on the same weights.

import { cpus } from "node:os";
import { join } from "node:path";
import { launch, open, PROGRAM, ROOT } from "../site/driver.mjs";
import { CARTPOLE, evaluateInPage, REPEATS, time } from "./episodes.mjs";
import { timeOrtWeb } from "./ort_web.mjs";
import { multiplyAddsPerSecond, tanhsPerSecond } from "./peak.mjs";
import { CACHE, json, median, PYTHON, rounded, verdict } from "./report.mjs";

/** @typedef {import("./episodes.mjs").Timing} Timing */
/** @typedef {{ env: string, zip: string, onnx: string, episodes: number, multiplications: number, tanhs: number }} Job */

/** @param {Job} job */
async function evaluateNatively({ env, zip, episodes }) {
  const started = performance.now();
  const flags = ["eval", zip, "--env", env, "--episodes", String(episodes), "--backend", "cpu", "--json"];
  /** @type {{ lengths: number[], summary: { mean: number } }[]} */
  const [{ lengths, summary }] = json(PROGRAM, flags).results;
  const steps = lengths.reduce((sum, length) => sum + length);
  return { seconds: (performance.now() - started) / 1000, steps, mean: summary.mean };
}

/**
 * @param {import("playwright-core").Browser} browser
 * @param {Job} job
 */
async function peaks(browser, { multiplications, tanhs }) {
  const seconds = multiplications / (await multiplyAddsPerSecond(browser));
  const withTanhs = seconds + tanhs / (await tanhsPerSecond(browser));
  return [
    { runner: "128-bit peak, one core", steps_per_second: [1 / seconds] },
    { runner: "the same with the network's tanh", steps_per_second: [1 / withTanhs] },
  ];
}

/**
 * @param {Job} job
 * @returns {Promise<Timing[]>}
 */
async function timeAll(job) {
  const site = await launch();
  const page = await site.visit({ reducedMotion: "reduce" });
  await open(page, [job.zip]);
  const inPage = [
    await time("page", () => evaluateInPage(page, { episodes: job.episodes })),
    await time("page, one worker", () => evaluateInPage(page, { episodes: job.episodes, workers: 1 })),
    ...(await peaks(site.browser, job)),
    ...(await timeOrtWeb(site.browser, job.onnx)),
  ];
  await site.close();
  return [
    await time("command line", () => evaluateNatively(job)),
    ...inPage,
    ...json(PYTHON, [
      "-m",
      "tools.bench.baselines",
      job.env,
      job.zip,
      job.onnx,
      "--repeats",
      String(REPEATS),
    ]),
  ];
}

/**
 * Prints each runner at its best batch size.
 * @param {Timing[]} timings
 * @returns {(runner: string) => number} The median speed of the first runner whose name starts so.
 */
function report(timings) {
  const speed = (/** @type {Timing} */ timing) => median(timing.steps_per_second);
  const best = timings.filter((timing) =>
    timings.every((other) => other.runner !== timing.runner || speed(other) <= speed(timing)),
  );
  const of = (/** @type {string} */ runner) => speed(best.filter((own) => own.runner.startsWith(runner))[0]);
  console.table(
    best.map((timing) => ({
      runner: timing.batch ? `${timing.runner}, batch ${timing.batch}` : timing.runner,
      "steps/s": rounded(speed(timing)),
      range: [Math.min, Math.max].map((end) => rounded(end(...timing.steps_per_second))).join(" to "),
      "× gymnax": rounded(speed(timing) / of("gymnax")),
      "mean return": timing.mean_return === undefined ? "" : rounded(timing.mean_return),
    })),
  );
  return of;
}

process.chdir(ROOT);
console.log(`${cpus().length} cores, ${cpus()[0].model.trim()}; the median and range of ${REPEATS} runs`);
/** @type {ReturnType<typeof report>[]} */
const speeds = [];
for (const job of json(PYTHON, ["-m", "tools.bench.jobs", join(CACHE, "bench"), CARTPOLE])) {
  console.log(job.env);
  speeds.push(report(await timeAll(job)));
}

/** @type {[string, string, number][]} */
const TARGETS = [
  ["page", "gymnax", 0.6],
  ["command line", "gymnax", 1.3],
  ["page, one worker", "ONNX Runtime Web", 2.5],
];
for (const [ours, theirs, least] of TARGETS) {
  const ratios = speeds.map((of) => of(ours) / of(theirs));
  const mean = ratios.reduce((product, ratio) => product * ratio) ** (1 / ratios.length);
  const target = `at least ${least} ×`;
  verdict(ratios[0] >= least, `${ours} against ${theirs} on CartPole: ${rounded(ratios[0])} ×`, target);
  verdict(
    mean >= least,
    `the same, geometric mean of ${ratios.map(rounded).join(", ")}: ${rounded(mean)} ×`,
    target,
  );
}

for (const [index, name] of ["CartPole", "Pendulum"].entries()) {
  const [native, share] = [
    speeds[index]("command line") / speeds[index]("gymnax"),
    speeds[index]("page, one worker") / speeds[index]("128-bit peak"),
  ];
  verdict(native >= 1.5, `command line against gymnax on ${name}: ${rounded(native)} ×`, "at least 1.5 ×");
  verdict(share >= 0.65, `the page's share of the peak on ${name}: ${rounded(100 * share)}%`, "at least 65%");
}
// With scalar sines, Acrobot ran at 0.36 of CartPole's speed, on a network of the same size.
const acrobot = speeds[2]("page, one worker") / speeds[0]("page, one worker");
verdict(acrobot >= 0.54, `Acrobot in the page: ${rounded(acrobot)} × CartPole`, "at least 0.54 ×");
