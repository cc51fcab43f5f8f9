// What the benchmarks share.

import { execFileSync } from "node:child_process";
import { join } from "node:path";

export const CACHE = process.env.EPISCOPE_CACHE ?? "";
export const PYTHON = join(CACHE, "baselines/bin/python");

/** @param {number[]} values */
export const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];

/** @param {number} value */
export const rounded = (value) => Number(value.toPrecision(3));

/**
 * Runs a program, and parses what it prints.
 * @param {string} program
 * @param {string[]} flags
 */
export function json(program, flags) {
  return JSON.parse(
    execFileSync(program, flags, { encoding: "utf8", maxBuffer: 1e9, stdio: ["ignore", "pipe", "inherit"] }),
  );
}

/**
 * @param {boolean} isMet
 * @param {string} measured
 * @param {string} target
 */
export function verdict(isMet, measured, target) {
  console.log(`${isMet ? "met   " : "MISSED"} ${measured} (target: ${target})`);
}
