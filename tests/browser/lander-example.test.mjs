// The first example on the welcome screen.

import assert from "node:assert/strict";
import { test } from "node:test";
import { call, fixture, readJson, useSite } from "./support.mjs";

const visit = useSite();

test("the lander comes first, runs with one click, and scores as in Stable-Baselines3", async () => {
  const page = await visit({ reducedMotion: "reduce" });
  const first = page.locator(".example").first();
  assert.match(await first.innerText(), /LunarLander/);
  await first.click();
  await page.getByRole("heading", { name: "Worst episode" }).waitFor();

  const { returns } = readJson(fixture("lander_example.json")).episodes;
  const { results, warnings } = await call(page, "evaluate", { episodes: returns.length });
  assert.deepEqual([results[0].env, warnings], ["LunarLander-v3", []]);
  // A near tie between two actions can fall either way, and the episode then goes on differently.
  const agreeing = results[0].returns.filter((value, seed) => Math.abs(value - returns[seed]) <= 1);
  assert.ok(agreeing.length >= 85, `only ${agreeing.length} returns agree`);
});
