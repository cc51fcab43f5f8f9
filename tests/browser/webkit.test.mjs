// The main paths in Safari's engine: WebKitGTK, through its WebDriver on a virtual screen.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";
import { after, afterEach, before } from "node:test";
import { findBrowser, SITE } from "../../tools/site/driver.mjs";
import { serve } from "../../tools/site/server.mjs";
import { testMainPaths } from "./main_paths.mjs";
import { until } from "./support.mjs";

const WATCH_FAULTS = `window.faults = [];
  addEventListener("error", (event) => faults.push(event.message + " at " + event.error?.stack));
  addEventListener("unhandledrejection", (event) => faults.push(String(event.reason)))`;
let driver;
let origin;
let server;
let session;

async function freePort() {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  await once(probe.close(), "close");
  return port;
}

async function ask(path, body, method = "POST") {
  const response = await fetch(origin + path, { method, body: body && JSON.stringify(body) });
  const { value } = await response.json();
  if (!response.ok) throw new Error(`${value.error}: ${value.message}`);
  return value;
}

async function evaluate(source, argument) {
  const expression = typeof source === "string" ? source : `(${source})(${JSON.stringify(argument) ?? ""})`;
  // As text, since the driver would round numbers.
  const script = `Promise.resolve(${expression}).then(
    (value) => arguments[0](JSON.stringify({ value })), (error) => arguments[0](JSON.stringify({ error: String(error) })))`;
  const { value, error } = JSON.parse(await ask(`${session}/execute/async`, { script, args: [] }));
  if (error) throw new Error(error);
  return value;
}

async function close() {
  if (!session) return;
  const faults = await evaluate("window.faults ?? []");
  await ask(session, undefined, "DELETE");
  session = undefined;
  assert.deepEqual(faults, []);
}

async function started() {
  await evaluate(`(() => { ${WATCH_FAULTS} })()`);
  await until(() => evaluate(() => "episcope" in window));
}

/** The driver has one session at a time, and each starts with nothing stored. */
async function visit(url = server.url) {
  await close();
  const { sessionId } = await ask("/session", {
    capabilities: { alwaysMatch: { timeouts: { script: 120_000 } } },
  });
  session = `/session/${sessionId}`;
  await ask(`${session}/url`, { url });
  await started();
  return { evaluate, reload: () => ask(`${session}/refresh`, {}).then(started) };
}

before(async () => {
  const [program, port] = [
    findBrowser([process.env.WEBKIT, "/usr/bin/WebKitWebDriver"], "WebKit"),
    await freePort(),
  ];
  origin = `http://127.0.0.1:${port}`;
  driver = spawn("xvfb-run", ["--auto-servernum", program, `--port=${port}`], {
    detached: true,
    stdio: "ignore",
  });
  server = await serve([SITE]);
  await until(() => ask("/status", undefined, "GET").catch(() => false));
});
afterEach(close);
after(() => {
  if (driver?.pid) process.kill(-driver.pid);
  server?.close();
});

// The driver's windows are private ones, where WebKit stores no files.
testMainPaths("WebKit", visit, { storesFiles: false });
