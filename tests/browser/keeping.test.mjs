// Browser storage, and use offline.

import assert from "node:assert/strict";
import { cpSync, readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { SITE } from "../../tools/site/driver.mjs";
import { serve } from "../../tools/site/server.mjs";
import {
  assertFrozen,
  assertSummary,
  call,
  example,
  FORMATS,
  fixture,
  moreSettings,
  open,
  readJson,
  scratch,
  summaryText,
  until,
  useSite,
} from "./support.mjs";

const visit = useSite();
const STILL = { reducedMotion: "reduce" };
const CARTPOLE = example("ppo_CartPole-v1.zip");
const kept = (page) => page.getByText("Kept in this browser.").waitFor();

function storedKeys(page) {
  return page.evaluate(async () => {
    const result = (request) =>
      new Promise((resolve) => request.addEventListener("success", () => resolve(request.result)));
    const database = await result(indexedDB.open(`episcope:${location.pathname}`));
    return result(database.transaction("workspace").objectStore("workspace").count());
  });
}

/** A page that must not store has had its chance once another browser, which began later, has stored. */
async function afterAnyWrite() {
  const other = await visit(STILL);
  await open(other, [CARTPOLE]);
  await call(other, "evaluate", { episodes: 3 });
  await kept(other);
}

async function load(page, url) {
  await page.goto("about:blank");
  await page.goto(url);
  await page.waitForFunction(() => window.episcope);
}

test("a reload restores the workspace, a link leaves it alone, and it can be cleared", async () => {
  const page = await visit(STILL);
  const home = page.url();
  await open(page, [CARTPOLE, example("rollout_cartpole.npz"), example("logs.zip")]);
  await call(page, "evaluate", { episodes: 30, seed: 4, head: "q-values" });
  const [numbers, inspection, link] = [
    await summaryText(page),
    await call(page, "inspect"),
    await call(page, "link"),
  ];
  await page.getByRole("tab", { name: "Training" }).click();
  await page.getByLabel("Log scale").check();
  await kept(page);

  await load(page, link);
  await open(page, [example("sac_Pendulum-v1.onnx")]);
  await call(page, "evaluate", { episodes: 2 });
  await afterAnyWrite();
  await load(page, home);
  assert.deepEqual((await call(page, "inspect")).files, inspection.files);
  assert.ok(await page.getByLabel("Log scale").isChecked());
  await page.getByRole("tab", { name: "Results" }).click();
  await assertSummary(page, numbers);
  await moreSettings(page);
  assert.equal(await page.getByLabel("First seed").inputValue(), "4");
  await page.getByRole("heading", { name: "Worst episode" }).waitFor();

  await page.getByRole("button", { name: "Clear all" }).click();
  await until(async () => (await storedKeys(page)) === 0);
  await load(page, home);
  await page.getByRole("button", { name: "Choose files" }).waitFor();
});

for (const [state, script] of [
  [
    "blocked",
    "Object.defineProperty(window, 'indexedDB', { get() { throw new DOMException('denied', 'SecurityError'); } })",
  ],
  [
    "full",
    "IDBObjectStore.prototype.put = () => { throw new DOMException('no room', 'QuotaExceededError'); }",
  ],
]) {
  test(`storage that is ${state} is reported, and nothing is lost`, async () => {
    const page = await visit(STILL, (fresh) => fresh.addInitScript(script));
    await open(page, [CARTPOLE]);
    await call(page, "evaluate", { episodes: 3 });
    await page
      .getByRole("alert")
      .filter({ hasText: `is ${state}` })
      .waitFor();
    await page.getByText("3 episodes · seeds 0–2").waitFor();
  });
}

/** Puts the frozen records into the page's database, with the snapshot's version byte set. */
async function store(page, format, version = format) {
  await page.getByRole("button", { name: "Choose files" }).waitFor();
  await page.evaluate(
    async ([records, byte]) => {
      const decode = (text) => Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
      const request = indexedDB.open(`episcope:${location.pathname}`);
      await new Promise((resolve) => request.addEventListener("success", resolve));
      const transaction = request.result.transaction("workspace", "readwrite");
      for (const [key, value] of Object.entries(records)) {
        const stored =
          key === "snapshot"
            ? decode(value).with(8, byte)
            : value.map((text) => new File([decode(text)], ""));
        transaction.objectStore("workspace").put(stored, key);
      }
      await new Promise((resolve) => transaction.addEventListener("complete", resolve));
    },
    [readJson(fixture(`saved/v${format}/storage.json`)), version],
  );
  await load(page, page.url());
}

for (const format of FORMATS) {
  test(`frozen storage of format ${format} opens whole`, async () => {
    const page = await visit(STILL);
    await store(page, format);
    await kept(page);
    await assertFrozen(page, format);
  });
}

test("an older tab does not overwrite what a newer one has loaded, unless told to", async () => {
  const older = await visit(STILL);
  await open(older, [CARTPOLE]);
  await call(older, "evaluate", { episodes: 3 });
  await kept(older);
  const newer = await older.context().newPage();
  await load(newer, older.url());
  await newer.getByRole("tab", { name: "Episodes" }).click();
  await kept(newer);
  await call(older, "evaluate", { episodes: 4 });
  await kept(older);

  await load(newer, older.url());
  await open(newer, [example("logs.zip")]);
  await kept(newer);
  await older.getByRole("tab", { name: "Episodes" }).click();
  await older.getByRole("alert").filter({ hasText: "Another tab has changed" }).waitFor();
  await load(newer, older.url());
  await newer.getByRole("heading", { name: "Methods" }).waitFor();

  await older.getByRole("button", { name: "Replace it" }).click();
  await kept(older);
  await load(newer, older.url());
  await newer.getByRole("heading", { name: "Policies" }).waitFor();
  assert.equal(await newer.getByRole("heading", { name: "Methods" }).count(), 0);
});

test("storage of a newer format is not overwritten", async () => {
  const page = await visit(STILL);
  await store(page, 1, 200);
  await open(page, [CARTPOLE]);
  await call(page, "evaluate", { episodes: 3 });
  await afterAnyWrite();
  await load(page, page.url());
  await page.getByRole("alert").filter({ hasText: "newer version" }).waitFor();
});

const OFFLINE = { ...STILL, serviceWorkers: "allow", contactsOthers: true };
const workersFolder = (site) => readFileSync(join(site, "index.html"), "utf8").match(/workers-\d+/)[0];

function isCached(page, part) {
  return page.evaluate(async (wanted) => {
    const requests = await Promise.all(
      (await caches.keys()).map(async (name) => (await caches.open(name)).keys()),
    );
    return requests.flat().some(({ url }) => url.includes(wanted));
  }, part);
}

/** Waits for both workers, with all but their rare parts. */
async function keptWorkers(page, site) {
  const folder = workersFolder(site);
  const names = readdirSync(join(site, folder)).filter((name) =>
    /^(engine|reader|worker)(?!-(onnx|parquet|trackers))/.test(name),
  );
  assert.ok(names.includes("engine_bg.wasm"));
  for (const name of names) await until(() => isCached(page, `${folder}/${name}`), `${name} was not kept`);
}

/** Keeps the network from falling quiet, and gives a function that stops that. */
async function keepFetching(page) {
  const timer = await page.evaluate(() =>
    setInterval(() => Promise.allSettled([fetch("icon.svg").then((got) => got.text())]), 10),
  );
  return () => page.evaluate((timer) => clearInterval(timer), timer);
}

test("after one visit the site works offline, and a new deployment replaces it whole", async (context) => {
  const folder = scratch();
  cpSync(SITE, folder, { recursive: true });
  const server = await serve([folder]);
  context.after(server.close);
  const page = await visit(OFFLINE, undefined, server.url);
  const evaluate = async () => {
    await open(page, [CARTPOLE]);
    return (await call(page, "evaluate", { episodes: 3 })).results[0].returns;
  };
  const returns = await evaluate();
  await keptWorkers(page, folder);

  const old = workersFolder(folder);
  renameSync(join(folder, old), join(folder, "workers-1"));
  for (const name of ["index.html", "service-worker.js"]) {
    writeFileSync(
      join(folder, name),
      readFileSync(join(folder, name), "utf8")
        .replaceAll(old, "workers-1")
        .replace(/build-\d+/, "build-1"),
    );
  }
  await load(page, server.url);
  // A request that meets the old service worker as it stops starts it again, and the new one then has to wait.
  const stopFetching = await keepFetching(page);
  assert.deepEqual(await evaluate(), returns);
  const isWaiting = () =>
    page.evaluate(async () => Boolean((await navigator.serviceWorker.getRegistration()).waiting));
  await until(async () => (await isWaiting()) || !(await isCached(page, old)), "the new build never came");
  await stopFetching();

  await keptWorkers(page, folder);
  assert.equal(await isCached(page, "reader-parquet.wasm"), false);

  // Chromium stops an idle service worker, but not while a debugger such as this test is attached.
  const debugging = await page.context().newCDPSession(page);
  await debugging.send("ServiceWorker.enable");
  if (await isWaiting()) await debugging.send("ServiceWorker.stopAllWorkers");
  await until(async () => !(await isCached(page, old)), "the old build stayed");

  server.close();
  await load(page, server.url);
  assert.deepEqual(await evaluate(), returns);
  await open(page, [example("logs.zip")]);
  await page.locator(".chart").first().waitFor();
});

test("a part that a worker used before the service worker started is kept too", async (context) => {
  const server = await serve([SITE]);
  context.after(server.close);
  const page = await visit(OFFLINE, undefined, server.url);
  const stopFetching = await keepFetching(page);
  const evaluate = async () => {
    await open(page, [example("sac_Pendulum-v1.onnx")]);
    return (await call(page, "evaluate", { episodes: 3 })).results[0].returns;
  };
  const returns = await evaluate();
  await stopFetching();
  await until(() => isCached(page, "engine-onnx.wasm"), "the part was not kept");
  await keptWorkers(page, SITE);

  server.close();
  await load(page, server.url);
  assert.deepEqual(await evaluate(), returns);
});
