import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { afterEach } from "node:test";
import { BRIDGE_PYTHON, startBridge } from "../../tools/site/bridge.mjs";
import { ROOT } from "../../tools/site/driver.mjs";
import { readJson, scratch, useSite } from "../browser/support.mjs";

/** Has Python write the policies and play them. Gives each one's path, and what they scored. */
export function references() {
  const folder = scratch();
  execFileSync(BRIDGE_PYTHON, ["-m", "tests.bridge.references", folder], { cwd: ROOT, stdio: "pipe" });
  return { made: (name) => join(folder, name), expected: readJson(join(folder, "expected.json")) };
}

/** Gives a function that starts a bridge beside `own_envs.py` and opens its page, and one that opens a plain page. */
export function useBridge() {
  const [visit, bridges] = [useSite(), []];
  afterEach(() => Promise.all(bridges.splice(0).map((bridge) => bridge.stop())));
  const visitAt = (address) => visit({ reducedMotion: "reduce", contactsOthers: true }, undefined, address);
  const serve = async (...words) => {
    const bridge = await startBridge(words, join(ROOT, "tests/bridge"));
    bridges.push(bridge);
    return { bridge, page: await visitAt(bridge.url) };
  };
  return { serve, visitAt };
}

export async function chooseTab(page, name) {
  await page.getByRole("tab", { name }).click();
}

/** The player's picture, once the bridge has sent one. */
export async function frame(page) {
  const canvas = page.locator(".slot canvas.frame[title]");
  await canvas.waitFor();
  return canvas;
}
