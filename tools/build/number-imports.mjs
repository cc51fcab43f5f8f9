// wasm-bindgen ends each import's name with a hash, which does not compress. This numbers them instead, in place.
//
//   node tools/build/number-imports.mjs MODULE GLUE

import { readFileSync, writeFileSync } from "node:fs";

const HASH = /(?<=__wbg_\w+_)[0-9a-f]{16}\b/g;
/** @type {Map<string, string>} */
const numbers = new Map();

/**
 * As long as the hash, so that no length in the module changes.
 * @param {string} hash
 */
function numberOf(hash) {
  const number = numbers.get(hash) ?? String(numbers.size).padStart(hash.length, "0");
  numbers.set(hash, number);
  return number;
}

for (const path of process.argv.slice(2))
  writeFileSync(path, readFileSync(path, "latin1").replace(HASH, numberOf), "latin1");
