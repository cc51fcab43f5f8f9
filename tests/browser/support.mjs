import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { after, afterEach, before } from "node:test";
import { setTimeout } from "node:timers/promises";
import { launch, PROGRAM, ROOT, SITE } from "../../tools/site/driver.mjs";

export { call, open, PROGRAM, tree } from "../../tools/site/driver.mjs";

export const fixture = (path) => join(ROOT, "tests/fixtures", path);
export const example = (name) => join(ROOT, "public/examples", name);
export const readJson = (path) => JSON.parse(readFileSync(path, "utf8"));
export const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;

export const REFERENCE = resolve(ROOT, process.env.EPISCOPE_REFERENCE ?? "../shared/reference");

/** The options of a test that needs the reference data. Where that is required, the test runs and fails. */
export const CONFORMANCE = {
  skip:
    !existsSync(REFERENCE) && !process.env.EPISCOPE_REQUIRE_REFERENCE && `no reference data at ${REFERENCE}`,
};

export function assertClose(actual, expected, tolerance, what) {
  const [ours, theirs] = [[actual].flat(9), [expected].flat(9)];
  assert.equal(ours.length, theirs.length, what);
  for (const [index, value] of ours.entries()) {
    assert.ok(
      Math.abs(value - theirs[index]) <= tolerance,
      `${what}[${index}]: ${value}, expected ${theirs[index]}`,
    );
  }
}

/** Gives a function that opens a fresh page. No page may throw, or contact another origin. */
export function useSite(options) {
  let site;
  const [pages, faults] = [[], []];
  before(async () => {
    site = await launch(options);
  });
  afterEach(async () => {
    await Promise.all(pages.splice(0).map((page) => page.context().close()));
    assert.deepEqual(faults.splice(0), []);
  });
  after(() => site.close());
  return (contextOptions, prepare, address) =>
    site.visit(
      contextOptions,
      async (page) => {
        pages.push(page);
        page.setDefaultTimeout(Number(process.env.EPISCOPE_TEST_TIMEOUT ?? 120_000));
        page.on("pageerror", (error) => faults.push(error.stack));
        page.on(
          "console",
          (message) => /Content.Security.Policy/.test(message.text()) && faults.push(message.text()),
        );
        page.on("request", (request) => {
          if (
            !contextOptions?.contactsOthers &&
            !request.url().replace("blob:", "").startsWith(new URL(site.url).origin)
          )
            faults.push(request.url());
        });
        await prepare?.(page);
      },
      address,
    );
}

/** Runs `source` at the start of every worker. The script comes from the disk, since a fetch could outlive its page. */
export function patchWorkers(source) {
  return (page) =>
    page.context().route("**/worker.js", (route) => {
      const script = readFileSync(join(SITE, ...route.request().url().split("/").slice(-2)), "utf8");
      return route.fulfill({ contentType: "text/javascript", body: `${source}\n${script}` });
    });
}

/** How many of a canvas's pixels are drawn on, and a checksum of them all. */
export function pixels(canvas) {
  return canvas.evaluate((element) => {
    const { data } = element.getContext("2d").getImageData(0, 0, element.width, element.height);
    const words = new Uint32Array(data.buffer);
    return {
      drawn: words.filter(Boolean).length,
      checksum: words.reduce((sum, word) => (sum * 31 + word) | 0, 0),
    };
  });
}

const SCRATCH = mkdtempSync(join(tmpdir(), "episcope-test-"));
process.on("exit", () => rmSync(SCRATCH, { recursive: true, force: true }));

/** A new folder, which is deleted when the tests end. */
export function scratch() {
  return mkdtempSync(join(SCRATCH, "folder-"));
}

/** Clicks a button, and gives the path of the file that it downloads. */
export async function downloaded(page, button) {
  const [download] = await Promise.all([page.waitForEvent("download"), button.click()]);
  const path = join(scratch(), download.suggestedFilename());
  await download.saveAs(path);
  return path;
}

/** Chooses an entry of the Export menu. */
export async function saved(page, entry) {
  await page.locator("header summary", { hasText: "Export" }).click();
  return downloaded(page, page.getByRole("button", { name: entry }));
}

/** The formats that have been released. */
/** All that the page keeps in the browser. */
export function storedTexts(page) {
  return page.evaluate(async () => {
    const result = (request) =>
      new Promise((resolve) => request.addEventListener("success", () => resolve(request.result)));
    const database = await result(indexedDB.open(`episcope:${location.pathname}`));
    const values = await result(database.transaction("workspace").objectStore("workspace").getAll());
    return Promise.all(values.flat().map((value) => new Response(value).text()));
  });
}

export const FORMATS = readdirSync(fixture("saved")).map((name) => Number(name.slice(1)));

/** Waits for the numbers that a frozen workspace showed when it was saved. */
export async function assertFrozen(page, format) {
  const { numbers, matrix, measures } = readJson(fixture(`saved/v${format}/shown.json`));
  await assertSummary(page, numbers);
  if (matrix) await assertMatrix(page, matrix.split(" | "), format < 4);
  if (!measures) return;
  const cells = page.locator(".measures tbody td");
  await cells.first().waitFor();
  await page.getByRole("button", { name: "More metrics" }).evaluateAll((buttons) => buttons[0]?.click());
  await cells.nth(measures.split(" | ").length - 1).waitFor();
  assert.equal((await cells.allInnerTexts()).join(" | "), measures);
}

/** To the digits that were shown. Before format 4, the deviation over runs divided by their number. */
async function assertMatrix(page, shown, dividedByRuns) {
  const figures = (text) => text.replaceAll("−", "-").split(" ± ");
  for (const [index, text] of shown.entries()) {
    const cell = page.locator(".matrix .measure").nth(index);
    const [mean, deviation] = figures(await cell.locator(".link").innerText()).map(Number);
    const runs = await cell.locator(".strip button").count();
    const ours = runs > 1 ? [mean, deviation * Math.sqrt(dividedByRuns ? 1 - 1 / runs : 1)] : [mean];
    const theirs = figures(text);
    assertClose(ours, theirs.map(Number), 10 ** -(theirs[0].split(".")[1]?.length ?? 0), text);
  }
  assert.equal(await page.locator(".matrix .measure").count(), shown.length);
}

/** The numbers of the summary table. */
export async function summaryText(page) {
  await page.locator(".summary tbody td").first().waitFor();
  return (await page.locator(".summary tbody td").allInnerTexts()).join(" | ");
}

/** Waits for these numbers in the summary table, whose rows may arrive one by one. */
export async function assertSummary(page, numbers) {
  await eventually(async () => assert.equal(await summaryText(page), numbers));
}

/** The board of figures whose title starts so. */
export function board(page, title) {
  return page.locator(".board", {
    has: page.getByRole("heading", { level: 2, name: new RegExp(`^${title}`) }),
  });
}

/** Opens the inspector of a source, by default the first, with all its parts unfolded. */
export async function inspect(page, name = "") {
  await page
    .getByRole("button", { name: `Details of ${name}` })
    .first()
    .click();
  const inspector = page.locator(".inspector");
  await inspector.locator("select, input, p").first().waitFor({ state: "attached" });
  await inspector.locator("details").evaluateAll((parts) => {
    for (const part of parts) part.open = true;
  });
  return inspector;
}

/** Unfolds the toolbar's further settings. */
export async function moreSettings(page) {
  await page.locator(".toolbar").getByRole("button", { name: /^More/ }).click();
  await page.getByLabel("Backend").waitFor();
}

/** Types into a field, and confirms it. */
export async function type(page, label, text) {
  await page.getByLabel(label, { exact: true }).fill(text);
  await page.keyboard.press("Enter");
}

/** Repeats a check that no locator can express until it passes, and gives what it returns. */
export async function eventually(check) {
  for (let attempt = 0; ; attempt++) {
    try {
      return await check();
    } catch (error) {
      if (attempt === 600) throw error;
      await setTimeout(100);
    }
  }
}

/** Waits for a condition, and gives what satisfied it. */
export function until(holds, what = "the condition never held") {
  return eventually(async () => (await holds()) || assert.fail(what));
}

/** Waits until a canvas is drawn, acts, and waits until it shows something else. */
export async function changes(canvas, act) {
  const drawnOtherThan = (checksum) =>
    until(async () => {
      const now = await pixels(canvas);
      return now.drawn > 0 && now.checksum !== checksum && now;
    }, "the canvas did not change");
  const before = await drawnOtherThan(undefined);
  await act();
  await drawnOtherThan(before.checksum);
}

/** Opens the export dialog with a button, and gives the path of the SVG in the paper style. */
export async function exportedSvg(page, button) {
  await button.click();
  await page.getByLabel("Paper style").check();
  const path = await downloaded(page, page.getByRole("dialog").getByRole("button", { name: "SVG" }));
  await page.keyboard.press("Escape");
  return path;
}

/** What the command line prints with `--json`. */
export function nativeReport(...flags) {
  return JSON.parse(execFileSync(PROGRAM, [...flags, "--json"], { stdio: "pipe", maxBuffer: 1e8 }));
}
