// Takes the pictures of the manual and the README from the built site: `node tools/manual_pictures.mjs [NAME...]`.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { call, launch, ROOT } from "./site/driver.mjs";
import { openExample, openTab, settled } from "./site/tour.mjs";

/** @typedef {import("playwright-core").Page} Page */

// public/manual/manual.css keeps room for these proportions.
const VIEWPORT = { width: 1280, height: 800 };

/**
 * The example to open, and what to do before the picture is taken.
 * @type {Record<string, [string, (page: Page) => unknown]>}
 */
const PICTURES = {
  results: ["CartPole", () => {}],
  episodes: ["CartPole", (page) => openTab(page, "Episodes")],
  policy: ["CartPole", (page) => call(page, "examine", { step: 250 })],
  robustness: ["CartPole", (page) => call(page, "portrait", { view: "map", resolution: 96 })],
  compare: ["Maze suite", () => {}],
  rollout: ["Saved rollout", (page) => openTab(page, "Episodes")],
  training: ["Training logs", (page) => openTab(page, "Training")],
  share: ["Pendulum", (page) => page.getByRole("button", { name: "Share" }).click()],
  "q-table": ["Frozen lake", (page) => openTab(page, "Policy")],
  portraits: ["Phase portraits", (page) => call(page, "portrait", {})],
};

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PICTURES);
const site = await launch();
for (const name of names) {
  const [example, prepare] = PICTURES[name];
  const page = await site.visit({ viewport: VIEWPORT, reducedMotion: "reduce" });
  await openExample(page, example);
  await prepare(page);
  await page.mouse.move(0, 0);
  await settled(page);
  // Playwright's own screenshots are PNG or JPEG, which are larger or blur text.
  const chromium = await page.context().newCDPSession(page);
  const { data } = await chromium.send("Page.captureScreenshot", { format: "webp", quality: 80 });
  writeFileSync(join(ROOT, "docs/pictures", `${name}.webp`), Buffer.from(data, "base64"));
  await page.context().close();
}
await site.close();
