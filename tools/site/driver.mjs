// Opens the built site in headless Chromium, for tests, benchmarks and screenshots.

import { existsSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";
import { serve } from "./server.mjs";

/** @typedef {import("playwright-core").Page} Page */
/** @typedef {{ evaluate(source: string): Promise<any> }} Scriptable */

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const PROGRAM = join(ROOT, "target/release/episcope");

const BROWSERS = [
  process.env.CHROMIUM,
  "/usr/bin/chromium",
  "/usr/bin/google-chrome",
  "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
];

/**
 * @param {(string | undefined)[]} paths
 * @param {string} name
 */
export function findBrowser(paths, name) {
  const found = paths.find((path) => path && existsSync(path));
  if (!found) throw new Error(`no ${name} was found; set ${name.toUpperCase()} to its path`);
  return found;
}

export const chromiumPath = () => findBrowser(BROWSERS, "Chromium");

/** @param {{ webgpu?: boolean }} options With `webgpu` there is at least a software adapter. */
export async function launch({ webgpu = false } = {}) {
  const browser = await chromium.launch({
    executablePath: chromiumPath(),
    args: [webgpu ? "--enable-unsafe-webgpu" : "--disable-gpu"],
  });
  const server = await serve(join(ROOT, "dist"));
  return {
    browser,
    url: server.url,
    /**
     * @param {import("playwright-core").BrowserContextOptions} options
     * @param {(page: Page) => unknown} prepare Called before the page loads.
     * @param {string} address Relative to the site.
     */
    async visit(options = {}, prepare = () => {}, address = "") {
      const context = await browser.newContext({
        viewport: { width: 1280, height: 800 },
        serviceWorkers: "block",
        ...options,
      });
      const page = await context.newPage();
      await prepare(page);
      await page.goto(new URL(address, server.url).href);
      await page.waitForFunction(() => "episcope" in globalThis);
      return page;
    },
    async close() {
      await browser.close();
      server.close();
    },
  };
}

/**
 * Calls a method of `window.episcope`.
 * @param {Scriptable} page
 * @param {string} method
 * @param {unknown} [argument]
 * @returns {Promise<any>}
 */
export function call(page, method, argument) {
  return page.evaluate(`window.episcope.${method}(${JSON.stringify(argument) ?? ""})`);
}

/**
 * Calls `episcope.open`.
 * @param {Scriptable} page
 * @param {(string | { name: string, buffer: Buffer })[]} files Paths, or names with contents.
 * @returns {Promise<any>}
 */
export function open(page, files) {
  const named = files.map((file) =>
    typeof file === "string" ? { name: basename(file), buffer: readFileSync(file) } : file,
  );
  const encoded = JSON.stringify(named.map(({ name, buffer }) => [name, buffer.toString("base64")]));
  const toFile = "([name, text]) => new File([Uint8Array.from(atob(text), (c) => c.charCodeAt(0))], name)";
  return page.evaluate(`window.episcope.open(${encoded}.map(${toFile}))`);
}
