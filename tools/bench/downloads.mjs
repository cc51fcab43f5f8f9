// What a first visit downloads, gzipped, until it shows its numbers, and until it has all that its screen shows.

import { gzipSync } from "node:zlib";
import { call, launch } from "../site/driver.mjs";
import { verdict } from "./report.mjs";

/** Each response waits so long, so that it is clear what came before the numbers and what after. */
const LATENCY_MILLISECONDS = 300;
const site = await launch();

/**
 * @param {string} address
 * @param {(page: import("playwright-core").Page) => Promise<unknown>} act
 */
async function visit(address, act) {
  /** @type {Map<string, number>} */
  const sizes = new Map();
  const kilobytes = () => Math.round([...sizes.values()].reduce((sum, size) => sum + size, 0) / 1000);
  /** @param {import("playwright-core").Route} route */
  const count = async (route) => {
    const response = await route.fetch();
    const size = gzipSync(await response.body()).length;
    await new Promise((resolve) => setTimeout(resolve, LATENCY_MILLISECONDS));
    sizes.set(route.request().url(), size);
    await route.fulfill({ response });
  };
  const page = await site.visit(
    { reducedMotion: "reduce" },
    (own) => own.context().route("**", count),
    address,
  );
  await act(page);
  await page.locator(".summary tbody td").first().waitFor();
  const [numbers, files] = [kilobytes(), sizes.size];
  if (process.argv.includes("--list"))
    console.table([...sizes].map(([url, size]) => [url.split("/").pop(), size]));
  await page.locator(".histogram canvas").first().waitFor();
  await page.waitForTimeout(4 * LATENCY_MILLISECONDS);
  return { page, numbers, words: `${numbers} kB in ${files} files, and ${kilobytes()} kB with its figures` };
}

const example = await visit("", (page) => page.locator("button.example").first().click());
verdict(example.numbers <= 1_800, `the first example's result: ${example.words}`, "at most 1,800 kB");
const link = await visit(await call(example.page, "link"), async () => {});
verdict(link.numbers <= 450, `a link: ${link.words}`, "at most 450 kB");
await site.close();
