// How quickly the Policy tab follows the cursor, against the time to go through the episode once.

import { call, launch } from "../site/driver.mjs";
import { median, rounded } from "./report.mjs";

/** Moves the slider, and gives the milliseconds until the boards have been drawn for that step. */
const SEEK = `async (step) => {
  const [slider, started] = [document.querySelector("input[type=range]"), performance.now()];
  slider.value = step;
  slider.dispatchEvent(new Event("input", { bubbles: true }));
  const pause = () => new Promise((resolve) => setTimeout(resolve));
  while (document.querySelector(".board h2")?.textContent !== "Action at step " + step) await pause();
  await pause();
  await new Promise(requestAnimationFrame);
  return performance.now() - started;
}`;

const site = await launch();
for (const { example, env } of [
  { example: "Car racing", env: undefined },
  { example: "Navigation", env: "Navigation2D:horizon=999:max-horizon=1000" },
]) {
  const page = await site.visit({ reducedMotion: "reduce" });
  page.setDefaultTimeout(300_000);
  await page.getByRole("button", { name: new RegExp(`^${example}`) }).click();
  // The example starts a run of its own, which may be over at once.
  await page.getByRole("button", { name: "Cancel" }).or(page.locator(".summary tbody td")).first().waitFor();
  await call(page, "evaluate", { episodes: 1, env });
  await page.locator(".slot").waitFor();
  const steps = Number(await page.getByRole("slider", { name: "Step" }).getAttribute("max"));
  const started = performance.now();
  await page.getByRole("tab", { name: "Policy" }).click();
  await page.getByRole("heading", { name: "Action at step 0" }).waitFor();
  const first = performance.now() - started;
  /** @type {number[]} */
  const times = [];
  for (let turn = 1; turn <= 40; turn++)
    times.push(await page.evaluate(`(${SEEK})(${(turn * 379) % steps})`));
  console.log(
    `${example}, ${steps} steps: ${rounded(first)} ms at first, then ${rounded(median(times))} ms a step (${rounded(first / median(times))} ×)`,
  );
  await page.close();
}
await site.close();
