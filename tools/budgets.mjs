// Checks the gzipped size of each download, the WebAssembly features that it needs, and that the app links neither tract nor wgpu.

import { execFileSync, spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { gzipSync } from "node:zlib";
import { ROOT } from "./site/driver.mjs";

// The page never fetches the manual, whose index.html and stylesheet would otherwise pass for the app's.
const paths = readdirSync(join(ROOT, "dist"), { recursive: true, encoding: "utf8" }).filter(
  (path) => !path.startsWith("manual/"),
);

/**
 * A part of the app or of a worker, with the chunks that it shares with others. The packs of tiny chunks count apart.
 * @param {string} part
 * @param {string[]} [earlier] Parts that have come before it, and brought their chunks.
 * @param {string} [whole] How the names of its files start.
 */
function withChunks(part, earlier = [], whole = "episcope") {
  const link = paths.find((path) => basename(path).startsWith(whole) && path.endsWith("-link.js"));
  const layout = readFileSync(join(ROOT, "dist", link ?? ""), "utf8").match(/JSON\.parse\('(.*?)'\)/)?.[1];
  /** @type {import("../public/link.js").Layout} */
  const { parts, files } = JSON.parse(layout ?? "");
  const uses = (/** @type {number} */ users, /** @type {string} */ name) =>
    users & (1 << parts.indexOf(name));
  const own = files.filter(
    ([name, [users]]) =>
      name.endsWith(".wasm") && uses(users, part) && !earlier.some((other) => uses(users, other)),
  );
  return new RegExp(`^(${own.map(([name]) => name).join("|")})$`);
}

/** @param {string} part */
const ofReader = (part) => withChunks(part, ["records"], "reader");

const DOWNLOADS = [
  {
    name: "app",
    files: /^(index\.html|icon\.svg|.*\.css|boot\.js|service-worker\.js|episcope-app.*)$/,
    budget: 450_000,
  },
  { name: "first screen, menus and storage", files: withChunks("start"), budget: 110_000 },
  { name: "histograms and player", files: withChunks("evidence"), budget: 130_000 },
  { name: "comparisons", files: withChunks("comparison", ["evidence"]), budget: 60_000 },
  { name: "small shared pieces", files: /^episcope-(early|shared)-/, budget: 120_000 },
  { name: "opening and running", files: withChunks("work"), budget: 150_000 },
  { name: "talking to the workers", files: withChunks("workers"), budget: 80_000 },
  { name: "views", files: withChunks("views", ["evidence"]), budget: 300_000 },
  { name: "Policy tab", files: withChunks("examination", ["views"]), budget: 150_000 },
  { name: "Robustness tab", files: withChunks("robustness", ["views"]), budget: 150_000 },
  { name: "findings", files: withChunks("findings"), budget: 100_000 },
  { name: "tree of methods", files: withChunks("tree"), budget: 120_000 },
  { name: "inspector and further settings", files: withChunks("panels"), budget: 200_000 },
  { name: "dialogs", files: withChunks("dialogs"), budget: 200_000 },
  { name: "links and their dialog", files: withChunks("sharing"), budget: 200_000 },
  { name: "figure and table files", files: withChunks("exports"), budget: 150_000 },
  { name: "PDF and its font", files: withChunks("pdf", ["exports"]), budget: 300_000 },
  { name: "figure and table dialogs", files: withChunks("styling"), budget: 200_000 },
  { name: "report", files: withChunks("report", ["start"]), budget: 200_000 },
  { name: "a robot of one's own", files: withChunks("robots", ["evidence"]), budget: 250_000 },
  { name: "page API", files: withChunks("api", ["work"]), budget: 150_000 },
  { name: "page API for studies", files: withChunks("studies", ["work"]), budget: 150_000 },
  { name: "page API for the search", files: withChunks("stress", ["work"]), budget: 150_000 },
  { name: "failure search", files: withChunks("search", ["views"]), budget: 150_000 },
  { name: "reader", files: /^(worker\.js|reader(\.js|-link\.js|_bg\.wasm|-shared\.bin))$/, budget: 350_000 },
  { name: "reader's importers", files: withChunks("importers", [], "reader"), budget: 110_000 },
  {
    name: "reader's rollouts and logs",
    files: withChunks("records", ["importers"], "reader"),
    budget: 430_000,
  },
  { name: "reader's episodes and curves", files: ofReader("viewing"), budget: 70_000 },
  { name: "reader's comparisons", files: ofReader("analysis"), budget: 110_000 },
  { name: "reader's exports", files: ofReader("exports"), budget: 150_000 },
  { name: "trackers' files", files: ofReader("trackers"), budget: 110_000 },
  { name: "Parquet", files: ofReader("parquet"), budget: 250_000 },
  { name: "drawings", files: withChunks("drawings"), budget: 50_000 },
  { name: "HDF5", files: ofReader("hdf5"), budget: 200_000 },
  { name: "HDF5 for Keras", files: /^engine-hdf5/, budget: 200_000 },
  { name: "MuJoCo", files: /^(mujoco\.wasm|physics\.js)$/, budget: 1_800_000 },
  { name: "3D player", files: /^player\.js$/, budget: 180_000 },
  {
    name: "engine",
    files: /^engine(\.js|-link\.js|_bg\.wasm|-relaxed\.wasm|-(early|shared)\.bin)$/,
    budget: 650_000,
  },
  ...["equations", "box2d", "racing", "grids", "tasks"].map((part) => ({
    name: `engine's ${part}`,
    files: withChunks(part, [], "engine"),
    budget: 80_000,
  })),
  { name: "engine without tract", files: /^engine(?!-onnx)/, budget: 2_000_000 },
  { name: "whole engine", files: /^engine/, budget: 3_000_000 },
];

for (const { name, files, budget } of DOWNLOADS) {
  const own = paths.filter((path) => files.test(basename(path)));
  const size = own.reduce((sum, path) => sum + gzipSync(readFileSync(join(ROOT, "dist", path))).length, 0);
  const holds = size <= budget && own.some((path) => /\.(wasm|bin)$|player/.test(path));
  console.log(
    `${holds ? "ok  " : "FAIL"} ${name}: ${Math.round(size / 1000)} kB gzipped, of ${budget / 1000} kB`,
  );
  if (!holds) process.exitCode = 1;
}

// What Safari 16.4 has. wasm-opt refuses a module that uses anything else, but for relaxed minima and maxima,
// which the tests in WebKit would meet.
const SAFARI_FEATURES =
  "bulk-memory multivalue mutable-globals nontrapping-float-to-int reference-types sign-ext simd";
for (const path of paths.filter((path) => path.endsWith(".wasm") && !path.includes("engine-relaxed"))) {
  const features = SAFARI_FEATURES.split(" ").map((name) => `--enable-${name}`);
  const flags = ["--mvp-features", ...features, "--disable-relaxed-simd", "--disable-tail-call", "--quiet"];
  const holds = spawnSync("wasm-opt", [...flags, join(ROOT, "dist", path)], { stdio: "ignore" }).status === 0;
  console.log(
    `${holds ? "ok  " : "FAIL"} ${basename(path)} ${holds ? "keeps to" : "goes beyond"} Safari's WebAssembly`,
  );
  if (!holds) process.exitCode = 1;
}

for (const crate of ["episcope-app", "episcope-reader-worker"]) {
  const flags = [
    "--package",
    crate,
    "--target",
    "wasm32-unknown-unknown",
    "--edges",
    "normal",
    "--prefix",
    "none",
  ];
  const heavy = execFileSync("cargo", ["tree", "--locked", ...flags], { encoding: "utf8" }).match(
    /^(tract|wgpu)\S*/m,
  );
  console.log(heavy ? `FAIL ${crate} links ${heavy[0]}` : `ok   ${crate} links neither tract nor wgpu`);
  if (heavy) process.exitCode = 1;
}
