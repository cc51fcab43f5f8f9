// The main paths in a second browser. Puppeteer drives it, since Playwright needs a patched or nightly Firefox.

import assert from "node:assert/strict";
import { after, afterEach, before } from "node:test";
import puppeteer from "puppeteer-core";
import { findBrowser, SITE } from "../../tools/site/driver.mjs";
import { serve } from "../../tools/site/server.mjs";
import { testMainPaths } from "./main_paths.mjs";
import { until } from "./support.mjs";

const FIREFOXES = [
  process.env.FIREFOX,
  "/usr/bin/firefox-esr",
  "/usr/bin/firefox",
  "/Applications/Firefox.app/Contents/MacOS/firefox",
];
const faults = [];
let browser;
let server;

before(async () => {
  browser = await puppeteer.launch({ browser: "firefox", executablePath: findBrowser(FIREFOXES, "Firefox") });
  server = await serve([SITE]);
});
afterEach(() => assert.deepEqual(faults.splice(0), []));
after(async () => {
  await browser?.close();
  server?.close();
});

async function visit(address = server.url) {
  const page = await (await browser.createBrowserContext()).newPage();
  page.setDefaultTimeout(120_000);
  page.on("pageerror", (error) => faults.push(error.message));
  await page.setViewport({ width: 1280, height: 800 });
  await page.goto(address);
  await until(() => page.evaluate(() => "episcope" in window));
  return page;
}

testMainPaths("Firefox", visit);
