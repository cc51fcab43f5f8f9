// Opens the built site in headless Chromium, for tests, benchmarks and screenshots.

import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";
import { serve } from "./server.mjs";

/** @typedef {import("playwright-core").Page} Page */
/** @typedef {{ evaluate(source: string): Promise<any> }} Scriptable */

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const SITE = resolve(ROOT, process.env.EPISCOPE_SITE ?? "dist");
export const PROGRAM = resolve(ROOT, process.env.EPISCOPE_PROGRAM ?? "target/release/episcope");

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
  const server = await serve([SITE]);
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

/**
 * Every file under a folder, named as a drop of that folder would name it.
 * @param {string} folder
 * @param {string} prefix
 */
export function tree(folder, prefix) {
  return readdirSync(folder, { recursive: true, encoding: "utf8" })
    .sort()
    .filter((path) => statSync(join(folder, path)).isFile())
    .map((path) => ({ name: `${prefix}/${path}`, buffer: readFileSync(join(folder, path)) }));
}
