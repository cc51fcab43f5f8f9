// `make serve`, with a `make` that writes a line for a site.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { ROOT } from "../../tools/site/driver.mjs";
import { serve } from "../../tools/site/server.mjs";
import { scratch, until } from "./support.mjs";

const MAKE = `#!/bin/sh
case "$*" in *site-quick) site=quick ;; *) site=dist; until [ -f go ]; do sleep 0.05; done ;; esac
mkdir -p $site/manual && echo $site | tee $site/index.html $site/$site.wasm $site/manual/index.html >>made
`;

function start(context, folder, port) {
  const env = { ...process.env, PATH: `${folder}:${process.env.PATH}` };
  const child = spawn("node", [join(ROOT, "tools/build/serve.mjs"), port, "quick"], { cwd: folder, env });
  let said = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (said += text));
  context.after(() => child.kill());
  return { child, hasSaid: (words) => until(() => said.includes(words), `it said only: ${said}`) };
}

test("the quick build is served until the optimised one is there, and only the first time", async (context) => {
  const [folder, other] = [scratch(), await serve([])];
  const { port } = new URL(other.url);
  const get = async (path) => (await (await fetch(`http://127.0.0.1:${port}/${path}`)).text()).trim();
  writeFileSync(join(folder, "make"), MAKE, { mode: 0o755 });
  await start(context, folder, port).hasSaid("try make serve PORT=");
  other.close();

  const first = start(context, folder, port);
  await first.hasSaid("The optimised one is under way");
  assert.deepEqual([await get("?example=a"), await get("manual/")], ["quick", "quick"]);
  writeFileSync(join(folder, "go"), "");
  await first.hasSaid("reload the page");
  assert.deepEqual([await get(""), await get("quick.wasm"), await get("..%2Fmade")], ["dist", "quick", ""]);
  const { headers } = await fetch(`http://127.0.0.1:${port}/dist.wasm`);
  assert.equal(headers.get("content-type"), "application/wasm");
  first.child.kill();
  await once(first.child, "exit");

  await start(context, folder, port).hasSaid("Episcope is at");
  assert.equal(readFileSync(join(folder, "made"), "utf8"), "quick\ndist\ndist\n");
});
