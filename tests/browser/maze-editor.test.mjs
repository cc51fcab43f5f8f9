// Drawing a maze with the pointer.

import assert from "node:assert/strict";
import { test } from "node:test";
import { call, fixture, open, tree, type, useSite } from "./support.mjs";

const visit = useSite();

test("a quick drag skips no cell, and widening keeps the start and the goal", async () => {
  const page = await visit({ reducedMotion: "reduce" });
  await open(page, tree(fixture("mazes/runs/tiny_0"), "tiny_0"));
  await call(page, "evaluate", { episodes: 1, horizon: 5 });
  await page.getByRole("button", { name: /^Environment:/ }).click();
  await page.getByRole("button", { name: "Draw or paste a maze" }).click();
  const text = page.locator("dialog textarea");
  await text.fill("S....\n.....\n....G");
  const { x, y, width, height } = await page.locator("dialog canvas").boundingBox();
  const side = Math.min(width / 5, height / 3);
  await page.mouse.move(x + width / 2 - 2 * side, y + height / 2);
  await page.mouse.down();
  await page.mouse.move(x + width / 2 + side, y + height / 2);
  await page.mouse.up();
  assert.equal(await text.inputValue(), "S....\n####.\n....G");
  await type(page, "Columns", "6");
  assert.equal(await text.inputValue(), "S.....\n####..\n....G.");
});
