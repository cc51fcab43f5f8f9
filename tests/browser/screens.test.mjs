// Every example on every tab: nothing overlaps or overflows, and axe finds no barrier.

import assert from "node:assert/strict";
import { test } from "node:test";
import { exampleTitles, openExample, openTab, settled, TABS } from "../../tools/site/tour.mjs";
import { faultsOf } from "./barriers.mjs";
import { layoutFaults } from "./layout.mjs";
import { example, fixture, inspect, moreSettings, open, useSite } from "./support.mjs";

const visit = useSite();
const STILL = { reducedMotion: "reduce" };

test("the check finds a covered control and one that overflows", async () => {
  const page = await visit(STILL);
  await exampleTitles(page);
  await page.locator(".drop-target .primary").evaluate((button) => {
    button.style.width = "3000px";
  });
  await page
    .locator(".example")
    .first()
    .evaluate((button) => {
      button.style.translate = "60px";
    });
  const faults = (await page.evaluate(layoutFaults)).join("\n");
  assert.match(faults, /'Choose files' overflows/);
  assert.match(faults, /lies under/);
});

test("every example, on every tab and with its inspector", async () => {
  const first = await visit(STILL);
  const titles = await exampleTitles(first);
  const faults = await faultsOf(first, "welcome");
  for (const title of titles) {
    const page = await visit(STILL);
    await openExample(page, title);
    for (const tab of TABS) {
      await openTab(page, tab);
      faults.push(...(await faultsOf(page, `${title} ${tab}`)));
    }
    await openTab(page, "Results");
    await inspect(page);
    await settled(page);
    faults.push(...(await faultsOf(page, `${title} inspector`)));
    await page.context().close();
  }
  assert.deepEqual(faults, []);
});

test("a question, the further settings and the list of environments", async () => {
  const page = await visit(STILL);
  await open(page, [fixture("training/SAC_observations_Pendulum-v1.zip"), example("sac_Pendulum-v1.onnx")]);
  await page.locator(".question").waitFor();
  await moreSettings(page);
  await settled(page);
  const faults = await faultsOf(page, "question");
  await page.getByRole("button", { name: /^Environment:/ }).click();
  await page.getByLabel("Find an environment").waitFor();
  assert.deepEqual([...faults, ...(await faultsOf(page, "environments"))], []);
});
