// Starts the installed `episcope-bridge` or `episcope view`, for tests and benchmarks.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";

const PROGRAMS = join(process.env.EPISCOPE_CACHE ?? "", "bridge/bin");
export const BRIDGE_PYTHON = join(PROGRAMS, "python");

/**
 * @param {string[]} words Its arguments.
 * @param {string} [cwd]
 */
export const startBridge = (words, cwd) => startServer("episcope-bridge", words, cwd);

/**
 * @param {string} program
 * @param {string[]} words
 * @param {string} [cwd]
 */
export async function startServer(program, words, cwd) {
  const child = spawn(join(PROGRAMS, program), [...words, "--port", "0"], { cwd });
  const ended = once(child, "exit");
  let messages = "";
  child.stderr.on("data", (data) => {
    messages += data;
  });
  for await (const line of createInterface(child.stdout)) {
    if (!line.startsWith("http://")) continue;
    child.stdout.resume();
    /** @param {NodeJS.Signals} [signal] */
    const stop = (signal) => {
      child.kill(signal);
      return ended;
    };
    return { url: line, token: line.split("=")[1], stop };
  }
  await ended;
  throw new Error(`the bridge did not start:\n${messages}`);
}
