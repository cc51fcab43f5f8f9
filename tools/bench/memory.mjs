// The memory of the browser's processes, on Linux.

import { readFileSync } from "node:fs";

/**
 * Proportional set sizes, so that pages shared between processes count once.
 * @param {import("playwright-core").Browser} browser
 * @returns {Promise<number>} Megabytes.
 */
export async function browserMegabytes(browser) {
  const session = await browser.newBrowserCDPSession();
  const { processInfo } = await session.send("SystemInfo.getProcessInfo");
  await session.detach();
  let kilobytes = 0;
  for (const { id } of processInfo) {
    try {
      kilobytes += Number(readFileSync(`/proc/${id}/smaps_rollup`, "utf8").match(/^Pss:\s+(\d+)/m)?.[1]);
    } catch {
      // The process has ended since it was listed.
    }
  }
  return (kilobytes * 1024) / 1e6;
}

/**
 * The most memory in use during `work`, beyond what was in use before it.
 * @param {import("playwright-core").Browser} browser
 * @param {() => Promise<unknown>} work
 */
export async function peakGrowth(browser, work) {
  const idle = await browserMegabytes(browser);
  let [peak, isDone] = [idle, false];
  const done = work().finally(() => {
    isDone = true;
  });
  while (!isDone) {
    await new Promise((resolve) => setTimeout(resolve, 200));
    peak = Math.max(peak, await browserMegabytes(browser));
  }
  await done;
  return peak - idle;
}
