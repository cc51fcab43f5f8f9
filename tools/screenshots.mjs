// Saves the main screens in light, dark and at phone width: `node tools/screenshots.mjs FOLDER`.

import { join } from "node:path";
import { launch } from "./site/driver.mjs";

/** @type {Record<string, import("playwright-core").BrowserContextOptions>} */
const LOOKS = {
  light: { viewport: { width: 1280, height: 720 } },
  dark: { viewport: { width: 1280, height: 720 }, colorScheme: "dark" },
  phone: { viewport: { width: 390, height: 800 }, deviceScaleFactor: 2 },
};

const site = await launch();
for (const [look, options] of Object.entries(LOOKS)) {
  const page = await site.visit({ ...options, reducedMotion: "reduce" });
  /** @param {string} name */
  const save = async (name) => {
    await page.waitForTimeout(700);
    await page.screenshot({ path: join(process.argv[2], `${name}-${look}.png`), fullPage: true });
  };
  await save("welcome");
  await page.locator(".example", { hasText: look === "dark" ? "CartPole" : "Pendulum" }).click();
  await page.getByRole("heading", { name: "Worst episode" }).waitFor();
  await page.getByRole("progressbar").waitFor({ state: "detached" });
  await page.waitForTimeout(500);
  await page.getByLabel("Step", { exact: true }).fill("42");
  await save("results");
  await page.getByRole("tab", { name: "Episodes" }).click();
  await save("episodes");
  await page.getByRole("button", { name: "Export figure" }).first().click();
  await page.getByLabel("Title").fill("The worst episode");
  await page.getByLabel("Paper style").setChecked(look !== "dark");
  await save("figure");
  await page.keyboard.press("Escape");
  await page.getByRole("tab", { name: "Results" }).click();
  await page.getByRole("button", { name: "Share" }).click();
  await save("share");
  const link = await page.getByLabel("Link", { exact: true }).inputValue();
  await page.keyboard.press("Escape");
  const recipient = await site.visit(options, undefined, link);
  await recipient.waitForTimeout(700);
  await recipient.screenshot({ path: join(process.argv[2], `link-${look}.png`), fullPage: true });
  for (const [title, name] of [
    ["Saved rollout", "rollout"],
    ["Training logs", "training"],
  ]) {
    await page.locator("header summary", { hasText: "Examples" }).click();
    await page.getByRole("button", { name: title }).click();
    await page.waitForTimeout(1000);
    if (name === "rollout") {
      await page.getByRole("tab", { name: "Episodes" }).click();
      await page.getByRole("button", { name: "Pin to compare" }).click();
      await page.getByRole("listbox").press("ArrowDown");
      await page.getByLabel("Contact sheet").check();
      await page.getByLabel("Step", { exact: true }).fill("12");
    }
    await save(name);
  }
}
await site.close();
