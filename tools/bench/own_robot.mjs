// The example quadruped: one worker against a Python loop, then memory, then the same robot with 50 MB of meshes.

import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Mesh, TorusKnotGeometry } from "three";
import { STLExporter } from "three/addons/exporters/STLExporter.js";
import { call, launch, open, ROOT, tree } from "../site/driver.mjs";
import { browserMegabytes } from "./memory.mjs";
import { json, median, PYTHON, rounded, verdict } from "./report.mjs";

const FOLDER = join(ROOT, "public/examples/quadruped");
const [EPISODES, REPEATS] = [16, 3];
/** Each has 100,000 faces, of 50 bytes. */
const MESHES = 10;

/** A copy of the example, with knots on its back that neither collide nor weigh. */
function heavyFolder() {
  const folder = mkdtempSync(join(tmpdir(), "episcope-meshes-"));
  cpSync(FOLDER, folder, { recursive: true });
  let [assets, geoms] = ["", ""];
  for (let index = 0; index < MESHES; index++) {
    const knot = new Mesh(new TorusKnotGeometry(0.03, 0.008 + index / 5000, 1000, 50));
    writeFileSync(join(folder, `knot${index}.stl`), new STLExporter().parse(knot, { binary: true }));
    assets += `<mesh file="knot${index}.stl"/>`;
    const place = `${0.08 * (index % 5) - 0.16} ${index < 5 ? 0.05 : -0.05} 0.07`;
    geoms += `<geom type="mesh" mesh="knot${index}" pos="${place}" mass="0" contype="0" material="metal"/>`;
  }
  const path = join(folder, "quadruped.xml");
  writeFileSync(
    path,
    readFileSync(path, "utf8").replace("<asset>", `$&${assets}`).replace("<freejoint/>", `$&${geoms}`),
  );
  return folder;
}

const baseline = json(PYTHON, ["-m", "tools.bench.robot_baselines"]);
const site = await launch();
const page = await site.visit({ reducedMotion: "reduce" });
await open(page, tree(FOLDER, "quadruped"));
const speeds = [];
// The first run starts the worker, and is not counted.
for (let repeat = 0; repeat <= REPEATS; repeat++) {
  const started = performance.now();
  /** @type {{ results: { lengths: number[] }[] }} */
  const { results } = await call(page, "evaluate", {
    episodes: EPISODES,
    workers: 1,
    command: baseline.command,
  });
  speeds.push(
    results[0].lengths.reduce((sum, length) => sum + length) / ((performance.now() - started) / 1000),
  );
  await page.waitForTimeout(1000);
}
const [ours, theirs] = [median(speeds.slice(1)), median(baseline.steps_per_second)];
console.log(`control steps/s: page ${rounded(ours)}; MuJoCo and ONNX Runtime in Python ${rounded(theirs)}`);
verdict(ours >= theirs / 2, `a quadruped on one core: ${rounded(ours / theirs)} × Python`, "at least 0.5 ×");

await call(page, "evaluate", { episodes: 100, workers: null, command: null });
await page.waitForTimeout(2000);
const before = await browserMegabytes(site.browser);
await call(page, "evaluate", { episodes: 1000 });
await page.waitForTimeout(2000);
const growth = (await browserMegabytes(site.browser)) - before;
verdict(
  growth <= 0.05 * before,
  `1,000 episodes: ${Math.round(growth)} MB more than ${Math.round(before)} MB`,
  "within 5%",
);
await page.context().close();

const [heavy, fresh] = [heavyFolder(), await site.visit({ reducedMotion: "reduce" })];
await fresh.evaluate(`
  globalThis.longestTask = 0;
  new PerformanceObserver((tasks) => {
    longestTask = Math.max(longestTask, ...tasks.getEntries().map(({ duration }) => duration));
  }).observe({ type: "longtask" })`);
const files = tree(heavy, "");
const started = performance.now();
await fresh
  .locator("input[type=file]")
  .first()
  .setInputFiles(files.map(({ name }) => join(heavy, name)));
await fresh.locator(".robot canvas").waitFor({ timeout: 300_000 });
const seconds = (performance.now() - started) / 1000;
await fresh.getByText("Kept in this browser.").waitFor({ timeout: 300_000 });
await fresh.waitForTimeout(2000);
const megabytes = Math.round(files.reduce((sum, { buffer }) => sum + buffer.length, 0) / 1e6);
const longest = Number(await fresh.evaluate("longestTask"));
console.log(`${megabytes} MB of meshes: scored and drawn after ${rounded(seconds)} s`);
verdict(
  longest <= 200,
  `longest main-thread task: ${longest ? `${longest} ms` : "under 50 ms"}`,
  "at most 200 ms",
);
await site.close();
rmSync(heavy, { recursive: true });
