// Saves every example's tabs at three widths, light and dark: `node tools/screenshots.mjs FOLDER [TITLE…]`.

import { join } from "node:path";
import { launch } from "./site/driver.mjs";
import { exampleTitles, openExample, openTab, resize, settled, TABS } from "./site/tour.mjs";

const [folder, ...wanted] = process.argv.slice(2);
const site = await launch();

/**
 * @param {import("playwright-core").Page} page
 * @param {string} name
 */
async function save(page, name) {
  for (const colorScheme of /** @type {const} */ (["dark", "light"])) {
    await page.emulateMedia({ colorScheme });
    for (const width of [360, 1920, 1280]) {
      await resize(page, width);
      const file = `${name}-${width}-${colorScheme}.png`.toLowerCase().replaceAll(" ", "-");
      await page.screenshot({ path: join(folder, file), fullPage: true });
    }
  }
}

const first = await site.visit();
const titles = await exampleTitles(first);
await save(first, "welcome");
for (const title of wanted.length > 0 ? wanted : titles) {
  const page = await site.visit({ reducedMotion: "reduce" });
  await openExample(page, title);
  for (const tab of TABS) {
    await openTab(page, tab);
    await save(page, `${title}-${tab}`);
  }
  await openTab(page, "Results");
  await page.locator(".source .name").first().click();
  await settled(page);
  await save(page, `${title}-inspector`);
  await page.context().close();
}
await site.close();
