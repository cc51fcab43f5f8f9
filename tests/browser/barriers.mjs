// What is wrong with a screen: overlap and overflow at four widths, and whatever axe finds.

import axe from "axe-core";
import { resize } from "../../tools/site/tour.mjs";
import { layoutFaults } from "./layout.mjs";

async function barriers(page, options) {
  const { violations } = await page.evaluate((own) => window.axe.run(own), {
    resultTypes: ["violations"],
    ...options,
  });
  return violations.map(
    ({ id, nodes }) => `${id}: ${nodes.slice(0, 3).map(({ html }) => html.slice(0, 140))}`,
  );
}

export async function faultsOf(page, screen) {
  const faults = [];
  const note = (where, found) => faults.push(...found.map((fault) => `${screen}, ${where}: ${fault}`));
  for (const width of [320, 360, 1920, 1280]) {
    await resize(page, width);
    note(`${width} px`, await page.evaluate(layoutFaults));
  }
  if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(axe.source);
  note("light", await barriers(page));
  await page.emulateMedia({ colorScheme: "dark" });
  note("dark", await barriers(page, { runOnly: ["color-contrast"] }));
  await page.emulateMedia({ colorScheme: "light" });
  return faults;
}
