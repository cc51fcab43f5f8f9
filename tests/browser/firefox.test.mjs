// The main paths in a second browser. Puppeteer drives it, since Playwright needs a patched or nightly Firefox.

import assert from "node:assert/strict";
import { after, afterEach, before, test } from "node:test";
import puppeteer from "puppeteer-core";
import { findBrowser, SITE } from "../../tools/site/driver.mjs";
import { serve } from "../../tools/site/server.mjs";
import { call, example, nativeReport, open, tree, until } from "./support.mjs";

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
  server = await serve(SITE);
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

/** Puppeteer's own waits evaluate text, which the page's content security policy forbids. */
function shown(page, selector) {
  const texts = (wanted) =>
    document.querySelector(wanted) &&
    Array.from(document.querySelectorAll(wanted), (element) => element.textContent);
  return until(() => page.evaluate(texts, selector), `${selector} is not shown`);
}

for (const name of ["ppo_CartPole-v1.zip", "sac_Pendulum-v1.onnx"]) {
  test(`Firefox gives the command line's returns for ${name}, and a link shows them again`, async () => {
    const page = await visit();
    await open(page, [example(name)]);
    const [ours] = (await call(page, "evaluate", { episodes: 300, backend: "cpu" })).results;
    const flags = ["--episodes=300", "--backend=cpu", `--arithmetic=${ours.made_with.arithmetic}`];
    assert.deepEqual(ours.returns, nativeReport("eval", example(name), ...flags).results[0].returns);
    await shown(page, ".player canvas");

    const figures = await shown(page, ".summary tbody td");
    assert.deepEqual(await shown(await visit(await call(page, "link")), ".summary tbody td"), figures);
  });
}

test("Firefox reads a rollout and logs as the command line does", async () => {
  const page = await visit();
  const paths = ["rollout_cartpole.npz", "logs.zip"].map(example);
  await open(page, paths);
  const byName = ({ files }) =>
    Object.fromEntries(
      Object.entries(files).map(([path, file]) => [path.replace(example(""), "").replace(/^\//, ""), file]),
    );
  assert.deepEqual(byName(await call(page, "inspect")), byName(nativeReport("inspect", ...paths)));
  await page.$$eval("[role=tab]", (tabs) => tabs.find((tab) => tab.textContent === "Training").click());
  await shown(page, ".panel canvas");
});

test("Firefox runs MuJoCo", async () => {
  const page = await visit();
  await open(page, tree(example("hopper"), "hopper"));
  const [{ lengths }] = (await call(page, "evaluate", { episodes: 2, horizon: 300 })).results;
  assert.deepEqual(lengths, [300, 300]);
});
