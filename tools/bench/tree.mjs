// How the time to open an experiment's folder grows with its runs, in the page and on the command line.

import { execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { launch, PROGRAM, ROOT, tree } from "../site/driver.mjs";
import { median, rounded, verdict } from "./report.mjs";

const RUN = join(ROOT, "tests/fixtures/experiment/lr_0.01/seed_0");
const [FEW, MANY, METHODS, REPEATS] = [100, 1000, 10, 3];

/** @param {number} index */
const runName = (index) => `runs/method_${"abcdefghij"[index % METHODS]}/seed_${index}`;

/**
 * @param {string} where
 * @param {(runs: number) => Promise<number>} secondsFor
 */
async function report(where, secondsFor) {
  /** @type {number[][]} */
  const pairs = [];
  for (let repeat = 0; repeat < REPEATS; repeat++)
    pairs.push([await secondsFor(MANY), await secondsFor(FEW)]);
  const ratio = median(pairs.map(([many, few]) => many / few));
  const [many, few] = [0, 1].map((side) => rounded(median(pairs.map((pair) => pair[side]))));
  const measured = `opening ${MANY} runs against ${FEW}, ${where}: ${rounded(ratio)} × (${many} s and ${few} s)`;
  verdict(ratio <= 12, measured, "at most 12 ×");
}

const scratch = mkdtempSync(join(tmpdir(), "episcope-bench-"));
for (const runs of [FEW, MANY]) {
  for (let index = 0; index < runs; index++) {
    const folder = join(scratch, `${runs}`, runName(index));
    cpSync(RUN, folder, { recursive: true });
    writeFileSync(join(folder, "monitor.csv"), `${readFileSync(join(RUN, "monitor.csv"))}${index},9,99\r\n`);
  }
}
for (const command of [["inspect"], ["eval", "--max-seeds=1", "--episodes=1", "--backend=cpu"]]) {
  await report(`by episcope ${command[0]}`, async (runs) => {
    const started = performance.now();
    execFileSync(PROGRAM, [...command, join(scratch, `${runs}`, "runs"), "--json"], { stdio: "ignore" });
    return (performance.now() - started) / 1000;
  });
}
rmSync(scratch, { recursive: true });

const site = await launch();
const files = tree(RUN, "").map(({ name, buffer }) => [name, buffer.toString("base64")]);
await report("in the page", async (runs) => {
  const page = await site.visit({ reducedMotion: "reduce" });
  const names = Array.from({ length: runs }, (_, index) => runName(index));
  const seconds = await page.evaluate(`(async () => {
    const parts = ${JSON.stringify(files)}.map(([name, text]) => [name, Uint8Array.from(atob(text), (c) => c.charCodeAt(0))]);
    const all = ${JSON.stringify(names)}.flatMap((run) => parts.map(([name, bytes]) => new File([bytes], run + name)));
    const started = performance.now();
    await episcope.open(all);
    return (performance.now() - started) / 1000;
  })()`);
  await page.context().close();
  return Number(seconds);
});
await site.close();
