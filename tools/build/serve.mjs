// `node tools/build/serve.mjs PORT QUICK_SITE` is `make serve`. The optimised site takes long to build for the first time,
// so a quick build is served until it is there.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { serve } from "../site/server.mjs";

const [port, quickSite] = process.argv.slice(2);
const address = `http://localhost:${port}`;

/** @param {string[]} command */
async function run(...[program, ...rest]) {
  const [status] = await once(spawn(program, rest, { stdio: "inherit" }), "exit");
  if (status !== 0) process.exit(status ?? 1);
}

// With its media type, a module is compiled while it arrives.
const mediaTypes = { ".wasm": "application/wasm" };
// A page that is open keeps getting the files of its own build, whose names are its own.
await serve(["dist", quickSite], { port: Number(port), subPath: "/", mediaTypes }).catch(({ message }) => {
  console.error(`Cannot serve at ${address} (${message}); try make serve PORT=${Number(port) + 1}`);
  process.exit(1);
});
if (existsSync("dist/index.html")) {
  await run("make", "site");
  console.log(`Episcope is at ${address}`);
} else {
  await run("make", "site-quick");
  console.log(`\nEpiscope is at ${address}`);
  console.log(
    "This first build is slow to open large files and ONNX policies. The optimised one is under way.\n",
  );
  process.env.CARGO_TERM_QUIET = "true";
  process.env.TRUNK_LOG = "error";
  await run("nice", "make", "--silent", "site");
  console.log(`The optimised build is at ${address}; reload the page to use it.`);
}
