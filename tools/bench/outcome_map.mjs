// A 256 × 256 outcome map of each example controller: in Chromium, natively, and in NumPy.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { call, launch, open, PROGRAM, ROOT } from "../site/driver.mjs";
import { json, median, PYTHON, rounded, verdict } from "./report.mjs";

/** @typedef {{ runner: string, seconds: number[], share: number }} Timing */

const REPEATS = 3;

/**
 * Times whole calls, from the request to the finished report.
 * @param {string} runner
 * @param {(tolerance: number) => Promise<number>} map Gives the share that converges.
 * @returns {Promise<Timing>}
 */
async function time(runner, map) {
  /** @type {Timing} */
  const timing = { runner, seconds: [], share: Number.NaN };
  for (let repeat = 0; repeat < REPEATS; repeat++) {
    const started = performance.now();
    // The page would answer the very same request from memory.
    timing.share = await map(1e-8 * (1 + repeat * 1e-9));
    timing.seconds.push((performance.now() - started) / 1000);
  }
  return timing;
}

process.chdir(ROOT);
for (const name of ["ren", "rnn"]) {
  const folder = join("public/examples/control", name);
  const site = await launch();
  const page = await site.visit({ reducedMotion: "reduce" });
  await open(
    page,
    [`${name}.pt`, "params.json"].map((file) => ({ name: file, buffer: readFileSync(join(folder, file)) })),
  );
  const [{ matrices }] = (await call(page, "portrait")).portraits;
  const inPage = await time("page, CPU", (tolerance) =>
    page.evaluate(
      `episcope.portrait({ view: "map", backend: "cpu", tolerance: ${tolerance} }).then((report) => report.portraits[0].converged_share)`,
    ),
  );
  await site.close();
  const flags = ["portrait", folder, "--view", "map", "--backend", "cpu", "--json"];
  const native = await time(
    "command line, CPU",
    async () => json(PROGRAM, flags).portraits[0].converged_share,
  );
  /** @type {Timing[]} */
  const numpy = json(PYTHON, [
    "-m",
    "tools.bench.outcome_map",
    JSON.stringify(matrices),
    "--repeats",
    `${REPEATS}`,
  ]);

  const best = Math.min(...numpy.map(({ seconds }) => median(seconds)));
  console.table(
    [inPage, native, ...numpy].map(({ runner, seconds, share }) => ({
      [name]: runner,
      seconds: rounded(median(seconds)),
      range: `${rounded(Math.min(...seconds))} to ${rounded(Math.max(...seconds))}`,
      "× best NumPy": rounded(best / median(seconds)),
      converges: rounded(share),
    })),
  );
  const ratio = best / median(inPage.seconds);
  verdict(ratio >= 3, `${name}: page against NumPy: ${rounded(ratio)} ×`, "at least 3 ×");
}
