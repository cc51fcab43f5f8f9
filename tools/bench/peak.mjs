// The most arithmetic that one core does in a second with WebAssembly's 128-bit vectors, when it does nothing else.

import { execFileSync } from "node:child_process";
import { repeated } from "./episodes.mjs";
import { median } from "./report.mjs";

/** @typedef {import("playwright-core").Browser} Browser */

const get = (/** @type {number} */ index) => `(local.get $v${index})`;
const mulAdd = (/** @type {string[]} */ ...terms) => `(f32x4.relaxed_madd ${terms.join(" ")})`;
const range = (/** @type {number} */ length) => Array.from({ length }, (_, index) => index);
const VECTORS = range(14);
/** 0.5, as the bytes of a data segment. */
const HALF = "\\00\\00\\00\\3f";

/**
 * @param {Browser} browser
 * @param {string} body Works on the vectors `$v0` to `$v13`, which start as the memory does, with halves.
 * @param {number} turns
 */
async function turnsPerSecond(browser, body, turns) {
  const text = `(module (memory 1) (data (i32.const 0) "${HALF.repeat(128)}") (func (export "run") (param $turns i32)
    ${VECTORS.map((index) => `(local $v${index} v128)`).join(" ")}
    ${VECTORS.map((index) => `(local.set $v${index} (v128.load (i32.const ${16 * index})))`).join(" ")}
    (loop $again ${body} (br_if $again (local.tee $turns (i32.sub (local.get $turns) (i32.const 1)))))
    ${VECTORS.map((index) => `(v128.store (i32.const ${1024 + 16 * index}) ${get(index)})`).join(" ")}))`;
  const flags = ["-", "--enable-simd", "--enable-relaxed-simd", "--quiet", "--output", "-"];
  const bytes = JSON.stringify([...execFileSync("wasm-opt", flags, { input: text })]);
  const page = await browser.newPage();
  // The first call has it optimised for the next.
  await page.evaluate(`WebAssembly.instantiate(new Uint8Array(${bytes})).then(({ instance }) => {
    globalThis.run = instance.exports.run;
    run(${turns});
  })`);
  const timing = `(() => { const started = performance.now(); run(${turns}); return performance.now() - started; })()`;
  const milliseconds = median(await repeated(async () => Number(await page.evaluate(timing))));
  await page.close();
  return turns / (milliseconds / 1000);
}

/** @param {Browser} browser */
export async function multiplyAddsPerSecond(browser) {
  // More independent sums than any processor needs to keep its multipliers busy, and few enough for its registers.
  const sums = range(12).map((sum) => `(local.set $v${sum} ${mulAdd(get(12), get(13), get(sum))})`);
  return 4 * sums.length * (await turnsPerSecond(browser, sums.join(" "), 100_000_000));
}

/**
 * A ratio of two polynomials, as in `crates/kernels/src/elementwise.rs`, but without the watch for large values.
 * @param {Browser} browser
 */
export async function tanhsPerSecond(browser) {
  const [x, square] = [get(12), get(13)];
  const series = (/** @type {number} */ first) =>
    [first + 1, first + 2, first + 3, 8].reduce((sum, next) => mulAdd(sum, square, get(next)), get(first));
  const tanhs = range(4).map(
    (index) => `(local.set $v12 (v128.load (i32.const ${16 * index}))) (local.set $v13 (f32x4.mul ${x} ${x}))
      (v128.store (i32.const ${2048 + 16 * index}) (f32x4.div (f32x4.mul ${x} ${series(0)}) ${series(4)}))`,
  );
  return 4 * tanhs.length * (await turnsPerSecond(browser, tanhs.join(" "), 20_000_000));
}
