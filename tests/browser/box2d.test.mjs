// LunarLander and BipedalWalker in the page: against Gymnasium, and as a user meets them.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import {
  assertClose,
  CONFORMANCE,
  call,
  changes,
  fixture,
  mean,
  nativeReport,
  open,
  REFERENCE,
  readJson,
  useSite,
} from "./support.mjs";

const visit = useSite();
const STILL = { reducedMotion: "reduce" };
const BOX2D = join(REFERENCE, "box2d");
const [LANDER, WALKER] = ["bridge/ppo_LunarLander-v3.zip", "box2d/ppo_BipedalWalker-v3.zip"].map(fixture);
const stage = (page) => page.getByRole("img", { name: "The environment at this step" }).first();

async function checkEpisode(page, episode) {
  const setting = (name) => (name === "max_episode_steps" ? "max-horizon" : name.replace("_", "-"));
  const settings = Object.entries(episode.kwargs).map(([name, value]) => `:${setting(name)}=${value}`);
  const env = episode.env_id + settings.join("");
  const actions = episode.actions.map((action) => [action].flat());
  const played = await call(page, "play", { env, seed: episode.seed, actions });
  for (const [index, expected] of episode.observations.entries()) {
    const step = episode.observed_steps?.[index] ?? index;
    assertClose(
      played.observations[step].map(Math.fround),
      expected.map(Math.fround),
      0,
      `${env}, step ${step}`,
    );
  }
  assertClose(played.rewards, episode.rewards, 1e-6, env);
  assert.equal(played.terminated, episode.terminated, env);
}

test("recorded actions give Gymnasium's observations to the bit", async () => {
  const page = await visit();
  for (const episode of readJson(fixture("box2d/traces.json")).episodes) await checkEpisode(page, episode);
});

test("conformance of traces and agents", CONFORMANCE, async () => {
  const page = await visit(STILL);
  for (const { path, vecnormalize, env_id, returns } of readJson(join(BOX2D, "expected.json")).agents) {
    for (const episode of readJson(join(BOX2D, `traces/${env_id}.json`))) await checkEpisode(page, episode);
    await open(
      page,
      [path, vecnormalize].filter(Boolean).map((file) => join(BOX2D, "agents", file)),
    );
    const [result] = (await call(page, "evaluate", { episodes: returns.length })).results;
    const gaps = result.returns.map((value, seed) => value - returns[seed]);
    const within = (tolerance) => gaps.filter((gap) => Math.abs(gap) <= tolerance).length;
    assert.equal(result.env, env_id);
    if (env_id === "LunarLanderContinuous-v3") assert.ok(within(0.01) >= 95, `${within(0.01)} within 0.01`);
    else if (env_id === "LunarLander-v3")
      assert.ok(within(1) >= 85 && Math.abs(mean(gaps)) <= 0.5, `${gaps}`);
    // Twice the standard error that the reference gives.
    else assertClose(mean(gaps), 0, 24, env_id);
  }
});

test("a lander for -v2 runs and says so, and is drawn by a part that comes only then", async () => {
  const page = await visit(STILL);
  const hasDrawings = () =>
    page.evaluate(() =>
      performance.getEntriesByType("resource").some(({ name }) => name.includes("-drawings-")),
    );
  assert.equal(await hasDrawings(), false);
  await open(page, [{ name: "ppo-LunarLander-v2.zip", buffer: readFileSync(LANDER) }]);
  const { results, warnings } = await call(page, "evaluate", { episodes: 3 });
  assertClose(
    results[0].returns,
    readJson(fixture("box2d/lander_returns.json")).cases[0].returns,
    1e-6,
    "returns",
  );
  assert.match(warnings.join(), /made for LunarLander-v2.* on LunarLander-v3/);
  await changes(stage(page), () => page.getByLabel("Step", { exact: true }).fill("40"));
  assert.equal(await hasDrawings(), true);
});

test("a sweep of gravity and wind gives Gymnasium's returns", async () => {
  const page = await visit(STILL);
  await open(page, [LANDER]);
  const options = {
    sweepRange: [-10, -7],
    versus: "wind-power",
    versusRange: [0, 12],
    points: 2,
    episodes: 3,
  };
  const [sweep] = (await call(page, "portrait", options)).portraits;
  const expected = readJson(fixture("box2d/lander_returns.json")).cases.map(({ returns }) => returns);
  assertClose(sweep.returns.flat(2), expected.flat(), 1e-6, "sweep");
  await page.getByRole("button", { name: "Robustness sweep", pressed: true }).waitFor();
});

test("the walker, though chaotic, scores the same in the page and in the program, and is drawn", async () => {
  const page = await visit(STILL);
  await open(page, [WALKER]);
  const [result] = (await call(page, "evaluate", { episodes: 4, arithmetic: "plain" })).results;
  const [native] = nativeReport("eval", WALKER, "--episodes=4", "--arithmetic=plain").results;
  assert.deepEqual(result.returns, native.returns);
  await changes(stage(page), () => page.getByLabel("Step", { exact: true }).fill("40"));
});
