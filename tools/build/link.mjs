// Lays out the parts that wasm-split has cut off a module, and writes the script that loads them.
//
//   node tools/build/link.mjs SPLIT_SCRIPT PARTS_FOLDER GLUE_NAME OUT_FOLDER NAME_PATTERN
//
// NAME_PATTERN has a * for each file's own name. Code that several parts share comes in a chunk for each set of them,
// and most of these hundreds are tiny, so those go into two packs.

import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { transformSync } from "esbuild";

const LARGEST_PACKED_BYTES = 3_000;
/** The parts that come before the first result. */
const EARLY = ["start", "drawings", "work", "workers", "box2d", "equations"];
const [script, folder, glue, out, pattern] = process.argv.slice(2);
const generated = readFileSync(script, "utf8");

const parts = Array.from(generated.matchAll(/__wasm_split_load_(\w+) =/g), ([, name]) => name);
const shared = generated.match(/const \{([^}]*)\} = initSync/)?.[1].match(/\w+/g);
if (!shared || !parts.length) throw new Error(`${script} is not as wasm-split used to write it`);
if (parts.length > 31) throw new Error("a chunk's users no longer fit in the bits of a number");

/** @param {string[]} users */
const bits = (users) => users.reduce((sum, user) => sum | (1 << parts.indexOf(user)), 0);
const chunks = Array.from(generated.matchAll(/\/\* (.*) \*\/\s*const __(chunk_\d+)/g), ([, users, name]) => ({
  name,
  users: bits(users.split(", ")),
  bytes: readFileSync(join(folder, `${name}.wasm`)),
}));

/** @type {import("../../public/link.js").Layout["files"]} */
const files = [];
/**
 * @param {string} name
 * @param {typeof chunks} own
 */
function write(name, own) {
  if (!own.length) return;
  const file = `${pattern.replace("*", name)}.${own.length > 1 ? "bin" : "wasm"}`;
  writeFileSync(join(out, file), Buffer.concat(own.map(({ bytes }) => bytes)));
  files.push([file, own.map(({ users }) => users), own.map(({ bytes }) => bytes.length)]);
}

const small = chunks.filter(({ bytes }) => bytes.length <= LARGEST_PACKED_BYTES);
const early = bits(parts.filter((part) => EARLY.includes(part)));
write(
  "early",
  small.filter(({ users }) => users & early),
);
write(
  "shared",
  small.filter(({ users }) => !(users & early)),
);
for (const chunk of chunks.filter((own) => !small.includes(own))) write(chunk.name, [chunk]);
for (const name of parts)
  write(name, [{ name, users: bits([name]), bytes: readFileSync(join(folder, `${name}.wasm`)) }]);

const source = [
  `import { initSync } from "./${glue}.js";`,
  readFileSync(new URL("../../public/link.js", import.meta.url), "utf8").replace(
    "export function",
    "function",
  ),
  `const { prefetch, loader } = link(JSON.parse('${JSON.stringify({ parts, files, shared })}'), initSync);`,
  "export { prefetch };",
  ...parts.map((part) => `export const __wasm_split_load_${part} = loader("${part}");`),
];
writeFileSync(
  join(out, `${glue}-link.js`),
  transformSync(source.join("\n"), { minify: true, format: "esm" }).code,
);
