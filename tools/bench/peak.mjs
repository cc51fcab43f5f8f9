// The most multiply-adds that one core does in a second with WebAssembly's 128-bit vectors.

import { execFileSync } from "node:child_process";
import { repeated } from "./episodes.mjs";
import { median } from "./report.mjs";

/** More independent sums than any processor needs to keep its multipliers busy, and few enough for its registers. */
const SUMS = Array.from({ length: 12 }, (_, index) => `$sum${index}`);
const TURNS = 100_000_000;

const TEXT = `(module (memory 1) (func (export "run") (param $turns i32) (local $a v128) (local $b v128)
  ${SUMS.map((sum) => `(local ${sum} v128)`).join(" ")}
  ${["$a", "$b", ...SUMS].map((name, index) => `(local.set ${name} (v128.load (i32.const ${16 * index})))`).join(" ")}
  (loop $again
    ${SUMS.map((sum) => `(local.set ${sum} (f32x4.relaxed_madd (local.get $a) (local.get $b) (local.get ${sum})))`).join(" ")}
    (br_if $again (local.tee $turns (i32.sub (local.get $turns) (i32.const 1)))))
  ${SUMS.map((sum, index) => `(v128.store (i32.const ${16 * index}) (local.get ${sum}))`).join(" ")}))`;

/** @param {import("playwright-core").Browser} browser */
export async function multiplyAddsPerSecond(browser) {
  const flags = ["-", "--enable-simd", "--enable-relaxed-simd", "--quiet", "--output", "-"];
  const bytes = JSON.stringify([...execFileSync("wasm-opt", flags, { input: TEXT })]);
  const page = await browser.newPage();
  // The first call has it optimised for the next.
  await page.evaluate(`WebAssembly.instantiate(new Uint8Array(${bytes})).then(({ instance }) => {
    globalThis.run = instance.exports.run;
    run(${TURNS});
  })`);
  const timing = `(() => { const started = performance.now(); run(${TURNS}); return performance.now() - started; })()`;
  const milliseconds = median(await repeated(async () => Number(await page.evaluate(timing))));
  await page.close();
  return (4 * SUMS.length * TURNS) / (milliseconds / 1000);
}
