// The manual in the built site, and its commands against the real program.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { delimiter, dirname, join, relative } from "node:path";
import { test } from "node:test";
import axe from "axe-core";
import { Marked } from "marked";
import { ROOT, SITE } from "../../tools/site/driver.mjs";
import { PROGRAM, scratch, useSite } from "./support.mjs";

const visit = useSite();
const MANUAL = join(SITE, "manual");
const filesIn = (folder, ending) =>
  readdirSync(folder, { recursive: true }).filter((path) => path.endsWith(ending));
const read = (...path) => readFileSync(join(...path), "utf8");
const PAGES = filesIn(MANUAL, ".html");
const SOURCES = ["README.md", ...filesIn(join(ROOT, "docs"), ".md").map((path) => `docs/${path}`)];

function tokensOf(source, isWanted) {
  const [marked, found] = [new Marked(), []];
  marked.walkTokens(marked.lexer(read(ROOT, source)), (token) => isWanted(token) && found.push(token));
  return found;
}

const blocks = (source, language) =>
  tokensOf(source, ({ type, lang }) => type === "code" && lang === language).map(({ text }) => text);
const builtFrom = (source) =>
  relative("docs", source).replace("README.md", "index.md").replace(/md$/, "html");

function assertLeadsSomewhere(file, anchor, link) {
  assert.ok(existsSync(file), `${link} leads to no file`);
  if (anchor) assert.ok(read(file).includes(` id="${anchor}"`), `${link} leads to no heading`);
}

test("every page of docs/ is in the site, and every picture is used", () => {
  for (const source of SOURCES.slice(1)) assert.ok(PAGES.includes(builtFrom(source)), source);
  const written = SOURCES.map((source) => read(ROOT, source)).join();
  for (const name of readdirSync(join(ROOT, "docs/pictures")))
    assert.ok(written.includes(`pictures/${name})`), name);
});

test("the manual's links are relative, and lead to files and headings that exist", () => {
  for (const page of PAGES) {
    const links = Array.from(read(MANUAL, page).matchAll(/ (?:href|src)="([^"]*)"/g), ([, link]) => link);
    assert.ok(links.length > PAGES.length, page);
    for (const link of links.filter((link) => !link.startsWith("https://"))) {
      const [path, anchor] = link.split("#");
      const file = path ? join(MANUAL, dirname(page), path) : join(MANUAL, page);
      assert.ok(!path.startsWith("/") && file.startsWith(SITE), `${page}: ${link} leaves the site`);
      assertLeadsSomewhere(file, anchor, `${page}: ${link}`);
    }
  }
});

test("the README's links lead to files and headings that exist", () => {
  const links = tokensOf("README.md", ({ href }) => href && !/^https?:/.test(href));
  assert.ok(links.length > 0);
  for (const { href } of links) {
    const [path, anchor] = href.split("#");
    assertLeadsSomewhere(anchor ? join(MANUAL, builtFrom(path)) : join(ROOT, path), anchor, href);
  }
});

test("the manual has no script or inline style, and is not kept with the app", () => {
  for (const page of PAGES)
    assert.doesNotMatch(read(MANUAL, page), /<script|<style|<\w[^>]* (style|on\w+)=/, page);
  assert.ok(!read(SITE, "service-worker.js").includes("manual/"));
});

test("the service worker leaves the manual's pages alone", async () => {
  const page = await visit({ serviceWorkers: "allow" });
  await page.waitForFunction(() => navigator.serviceWorker.controller);
  await page.goto(new URL("manual/index.html", page.url()).href);
  assert.equal(await page.getByRole("heading", { level: 1 }).innerText(), "The Episcope manual");
  await page.getByRole("link", { name: "Open Episcope" }).click();
  await page.waitForFunction(() => "episcope" in globalThis);
});

test("every page shows its pictures, fits a phone and a desktop, and has no barrier", async () => {
  const page = await visit();
  const site = page.url();
  for (const path of PAGES) {
    await page.goto(new URL(`manual/${path}`, site).href);
    assert.ok(await page.evaluate(() => [...document.images].every((image) => image.naturalWidth)), path);
    assert.equal(await page.locator("nav [aria-current]").count(), path === "index.html" ? 0 : 1, path);
    await page.evaluate(axe.source);
    for (const [width, colorScheme] of [
      [320, "dark"],
      [1280, "light"],
    ]) {
      await page.setViewportSize({ width, height: 800 });
      await page.emulateMedia({ colorScheme });
      assert.ok(
        (await page.evaluate(() => document.documentElement.scrollWidth)) <= width,
        `${path}, ${width}`,
      );
      const { violations } = await page.evaluate(() =>
        window.axe.run({ preload: false, resultTypes: ["violations"] }),
      );
      assert.deepEqual(
        violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`),
        [],
        `${path}, ${width}`,
      );
    }
  }
});

test("the page's own links lead into the manual", () => {
  const views = filesIn(join(ROOT, "src"), ".rs").map((path) => read(ROOT, "src", path));
  const links = Array.from(views.join().matchAll(/"(manual\/[^"#]+)(?:#([\w-]+))?/g));
  assert.ok(links.length > 0);
  for (const [link, path, anchor] of links) assertLeadsSomewhere(join(SITE, path), anchor, link);
});

test("the targets of make and the scripts that the manual names exist", () => {
  const makefile = read(ROOT, "Makefile");
  for (const source of SOURCES) {
    const code = tokensOf(source, ({ type }) => type.startsWith("code"))
      .map(({ text }) => text)
      .join("\n");
    for (const [, target] of code.matchAll(/^make ([\w-]+)/gm))
      assert.ok(makefile.includes(`\n${target}:`), target);
    for (const [path] of code.matchAll(/\b(tools|tests|crates|public)\/[\w/.-]+\.[a-z]+\b/g))
      assert.ok(path.includes("NAME") || existsSync(join(ROOT, path)), `${source}: ${path}`);
  }
});

// A block marked `sh` that calls the program must work as it stands, after those above it. Others are marked `text`.
for (const source of SOURCES) {
  const scripts = blocks(source, "sh").filter((script) => /(^|\s)episcope /.test(script));
  if (scripts.length === 0) continue;
  test(`the commands of ${source} run`, () => {
    const [cwd, programs] = [scratch(), scratch()];
    mkdirSync(join(cwd, "public"));
    symlinkSync(join(ROOT, "public/examples"), join(cwd, "public/examples"));
    symlinkSync(PROGRAM, join(programs, "episcope"));
    const env = { ...process.env, PATH: programs + delimiter + process.env.PATH };
    for (const script of scripts) {
      const flags = ["-euo", "pipefail", "-c", script];
      const { status, stderr } = spawnSync("bash", flags, { cwd, env, encoding: "utf8", maxBuffer: 1e8 });
      assert.equal(status, 0, `${script}\n${stderr}`);
    }
  });
}

for (const source of SOURCES) {
  const scripts = blocks(source, "js").filter((script) => script.includes("await episcope."));
  if (scripts.length === 0) continue;
  test(`the page calls of ${source} run`, async () => {
    const page = await visit();
    await assert.doesNotReject(page.evaluate(`(async () => {\n${scripts.join("\n")}\n})()`));
  });
}
