// Walks through the examples and their tabs, for the screen tests and the screenshots.

/** @typedef {import("playwright-core").Page} Page */

export const TABS = ["Results", "Episodes", "Policy", "Robustness", "Training"];

/**
 * The titles of the examples on the first screen.
 * @param {Page} page
 */
export async function exampleTitles(page) {
  await page.locator(".example").first().waitFor();
  return page.locator(".example b").allInnerTexts();
}

/**
 * Waits until nothing has been loading or running for a moment.
 * @param {Page} page
 */
export async function settled(page) {
  const busy = page.locator(".loading:not([hidden]), progress:visible, [aria-busy=true], .robot:empty");
  for (let quiet = 0, attempt = 0; quiet < 4; attempt++) {
    if (attempt === 3000) throw new Error("the page stayed busy");
    await page.waitForTimeout(80);
    quiet = (await busy.count()) ? 0 : quiet + 1;
  }
}

/**
 * Opens an example from the first screen, and lets it run.
 * @param {Page} page
 * @param {string} title
 */
export async function openExample(page, title) {
  await page.locator(".example", { has: page.getByText(title, { exact: true }) }).click();
  await page.getByRole("tablist").waitFor();
  await settled(page);
}

/**
 * @param {Page} page
 * @param {string} name
 */
export async function openTab(page, name) {
  await page.getByRole("tab", { name }).click();
  await settled(page);
}

/**
 * @param {Page} page
 * @param {number} width
 */
export async function resize(page, width) {
  await page.setViewportSize({ width, height: width > 1500 ? 1080 : 800 });
  await page.evaluate("new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn)))");
}
