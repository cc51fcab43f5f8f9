import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import {
  assertClose,
  call,
  eventually,
  example,
  fixture,
  nativeReport,
  open,
  PROGRAM,
  pixels,
  readJson,
  type,
  until,
  useSite,
} from "./support.mjs";

const visit = useSite();
const STILL = { reducedMotion: "reduce" };
const EXAMPLE = "q-learning_FrozenLake-v1.pkl";
const EXACT = ["expected_return", "success_rate", "optimal_return", "optimal_success_rate"];
const table = (name) => fixture(`toy_text/${name}`);
const { cases, onnx } = readJson(table("expected/policies.json"));
const exactCells = (page) => page.locator(".exact tbody td").allInnerTexts();

test("seeds and actions give Gymnasium's episodes", async () => {
  const page = await visit(STILL);
  for (const { id, episodes } of readJson(table("expected/rules.json")).environments) {
    for (const { seed, actions, observations, rewards } of episodes.slice(0, 4)) {
      const played = await call(page, "play", { env: id, seed, actions });
      assertClose([played.observations, played.rewards], [observations, rewards], 0, id);
    }
  }
});

test("tables and networks give NumPy's returns and exact values", async () => {
  const names = ["q-learning.pkl", "q-learning-taxi.pkl", "q_german.csv", "hands.pkl", "q_pole.pkl"];
  for (const name of [...names, "ppo_FrozenLake-v1.zip", "embedding.onnx", "one_hot.onnx"]) {
    const [page, expected] = [await visit(STILL), [...cases, ...onnx].find(({ file }) => file === name)];
    await open(page, [table(name)]);
    const [result] = (await call(page, "evaluate", { episodes: 20, ...expected.options })).results;
    assert.deepEqual(
      [result.env, result.returns, result.lengths],
      [expected.env, expected.returns, expected.lengths],
    );
    for (const key of expected.exact ? EXACT : [])
      assertClose(result.exact[key], expected.exact[key], 1e-8, name);
  }
});

test("the example shows exact values, also after a reload, and its policy on the map", async () => {
  const [page, { exact }] = [await visit(STILL), cases.find(({ file }) => file.endsWith(EXAMPLE))];
  await page.locator(".example", { hasText: "Frozen lake" }).click();
  const expected = [exact.expected_return.toFixed(4), exact.optimal_return.toFixed(4), "2 of 11 states"];
  const check = async () => {
    const cells = await exactCells(page);
    assert.deepEqual([cells[1], cells[2], cells[6]], expected);
  };
  await eventually(check);
  await page.getByText("Kept in this browser.").waitFor();
  await page.reload();
  await eventually(check);

  await page.getByRole("tab", { name: "Policy" }).click();
  const maps = page.locator(".policy-tab .exact canvas");
  await until(async () => (await maps.count()) === 2 && (await pixels(maps.last())).drawn > 10_000);
  const states = await page.locator(".policy-tab .exact tbody th").allInnerTexts();
  assert.deepEqual(
    states.map((state) => Number.parseInt(state, 10)),
    exact.worse.map(([state]) => state),
  );
});

test("there is no score until the lake's ice, or the bins, are known", async () => {
  const page = await visit(STILL);
  await open(page, [table("q_table.npy")]);
  const answer = page.getByRole("button", { name: "FrozenLake-v1, not slippery" });
  await answer.waitFor();
  assert.equal(await page.locator(".summary").count(), 0);
  await answer.click();
  await page.locator(".summary", { hasText: "slippery=false" }).waitFor();

  await open(page, [table("mountain_car.pkl")]);
  await type(page, "bins", cases.find(({ options }) => options.bins).options.bins);
  await page.locator(".summary", { hasText: "MountainCar-v0" }).waitFor();
});

test("the command line prints the exact values and the worse choices", () => {
  const { exact } = cases.find(({ file }) => file.endsWith(EXAMPLE));
  const [result] = nativeReport("eval", example(EXAMPLE)).results;
  for (const key of EXACT) assertClose(result.exact[key], exact[key], 1e-8, key);
  const printed = execFileSync(PROGRAM, ["eval", example(EXAMPLE)], { encoding: "utf8" });
  assert.ok(
    printed.includes(exact.expected_return.toFixed(4)) && printed.includes("2 (row 0, column 2)"),
    printed,
  );
});
