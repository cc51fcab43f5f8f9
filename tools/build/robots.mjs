// Assembles MuJoCo, its models and the 3D player. Usage: node tools/build/robots.mjs WHEELS FOLDER [without-fetch]

import { cpSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import loadMujoco from "@mujoco/mujoco";
import { build } from "esbuild";
import { unzipSync } from "fflate";
import { compile } from "../../public/robots/physics.js";
import { describe } from "./skeletons.mjs";

const GYMNASIUM = [
  ...["hopper", "walker2d", "walker2d_v5", "half_cheetah", "ant", "swimmer", "humanoid", "humanoidstandup"],
  ...["inverted_pendulum", "inverted_double_pendulum", "reacher", "pusher_v5"],
];
const FETCH = ["fetch/reach", "fetch/push", "fetch/pick_and_place", "fetch/slide"];
const [wheels, folder, withoutFetch] = process.argv.slice(2);

/**
 * @param {string} path
 * @param {string | Uint8Array} content
 */
function write(path, content) {
  mkdirSync(dirname(join(folder, path)), { recursive: true });
  writeFileSync(join(folder, path), content);
}

/**
 * The members of a package that match a pattern, each named by the pattern's group.
 * @param {string} name
 * @param {RegExp} pattern
 * @returns {[string, Uint8Array][]}
 */
function members(name, pattern) {
  const wheel = readdirSync(wheels).find((file) => file.startsWith(`${name}-`)) ?? name;
  const found = unzipSync(readFileSync(join(wheels, wheel)), { filter: (file) => pattern.test(file.name) });
  return Object.entries(found).map(([path, bytes]) => [path.match(pattern)?.[1] ?? path, bytes]);
}

/** @type {Map<string, [string, Uint8Array][]>} */
const sources = new Map();
for (const model of GYMNASIUM) sources.set(model, members("gymnasium", RegExp(`assets/(${model}\\.xml)$`)));
for (const model of withoutFetch ? [] : FETCH) {
  const paths = `(${model}|fetch/robot|fetch/shared)\\.xml|stls/fetch/.*\\.stl|textures/block\\.png`;
  sources.set(model, members("gymnasium_robotics", RegExp(`envs/assets/(${paths})$`)));
}

const mujoco = await loadMujoco({ print() {} });
/** @type {import("../../public/robots/downloads.js").Manifest} */
const manifest = { sizes: {}, models: {} };
for (const [model, files] of sources) {
  for (const [path, bytes] of files) write(path, bytes);
  write(`${model}.json`, JSON.stringify(describe(mujoco, compile(mujoco, model, files))));
  manifest.models[model] = files.map(([path]) => path);
}
cpSync("node_modules/@mujoco/mujoco/mujoco.wasm", join(folder, "mujoco.wasm"));
for (const path of readdirSync(folder, { recursive: true, encoding: "utf8" }).sort()) {
  const entry = statSync(join(folder, path));
  if (entry.isFile()) manifest.sizes[path] = entry.size;
}

const contents = `export const MANIFEST = ${JSON.stringify(manifest)};`;
await build({
  entryPoints: ["public/robots/player.js", "public/robots/physics.js"],
  outdir: folder,
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
  // MuJoCo's glue imports this only under Node.
  external: ["module"],
  logLevel: "error",
  plugins: [
    { name: "manifest", setup: (on) => on.onLoad({ filter: /robots.manifest\.js$/ }, () => ({ contents })) },
  ],
});

cpSync("public/robots/NOTICE.txt", join(folder, "NOTICE.txt"));
cpSync("node_modules/three/LICENSE", join(folder, "licences/three.txt"));
// MuJoCo's package has no copy of its licence, and TypeScript's is the same one.
cpSync("node_modules/typescript/LICENSE", join(folder, "licences/Apache-2.0.txt"));
for (const name of withoutFetch ? ["gymnasium"] : ["gymnasium", "gymnasium_robotics"]) {
  write(`licences/${name}.txt`, members(name, /licenses\/(LICENSE)$/)[0][1]);
}
if (!withoutFetch) {
  cpSync("public/robots/FETCH-NOTICE.txt", join(folder, "stls/fetch/NOTICE.txt"));
  write("stls/fetch/LICENSE.md", members("gymnasium_robotics", /envs\/assets\/(LICENSE\.md)$/)[0][1]);
}
