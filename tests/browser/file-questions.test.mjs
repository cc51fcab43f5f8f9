// Files that can be read in two ways, in the page.

import assert from "node:assert/strict";
import { test } from "node:test";
import { assertClose, call, fixture, mean, open, readJson, useSite } from "./support.mjs";

const visit = useSite();
const bare = fixture("records/contents/rewards.npy");
const { totals } = readJson(fixture("records/contents/expected.json"));
const sum = totals.reduce((all, total) => all + total, 0);
const question = (page) => page.getByRole("group", { name: "Question about rewards.npy" });
const kept = (page) => page.getByText("Kept in this browser.").waitFor();

test("a bare array gives a question and no number, until a button answers it", async () => {
  const page = await visit();
  await open(page, [bare]);
  const { files, questions } = await call(page, "inspect");
  assert.deepEqual(files, {});
  assert.deepEqual(
    questions.map(({ file, option, choices }) => [file, option, choices]),
    [["rewards.npy", "rewards", ["totals", "steps"]]],
  );
  await question(page).getByRole("button", { name: "A total for each episode" }).click();
  await page.getByRole("heading", { name: "Methods" }).waitFor();
  const answered = await call(page, "inspect");
  assert.deepEqual(answered.questions, []);
  assertClose(answered.files["rewards.npy"].series.rewards.mean, mean(totals), 1e-9, "mean");
});

test("an option answers it, and the question and the answer outlast a reload", async () => {
  const page = await visit();
  await open(page, [bare]);
  await kept(page);
  await page.reload();
  await question(page).waitFor();
  assert.deepEqual((await call(page, "inspect", { rewards: "steps" })).files["rewards.npy"].returns, [sum]);
  await kept(page);
  await page.reload();
  await page.waitForFunction(() => window.episcope);
  assert.deepEqual((await call(page, "inspect")).files["rewards.npy"].returns, [sum]);
  assert.equal((await call(page, "inspect", { rewards: "totals" })).files["rewards.npy"].kind, "log");
  await assert.rejects(call(page, "inspect", { timeAxis: "third" }), /not one of single, first, second/);
});

test("the guesses about a rollout are options", async () => {
  const page = await visit();
  await open(page, [fixture("records/rollouts/unnamed.npz")]);
  const { files } = await call(page, "inspect", { meaning: "arr_1=reward,arr_2=done" });
  const { returns } = readJson(fixture("records/rollouts/expected.json")).same;
  for (const [episode, value] of returns.entries())
    assertClose(files["unnamed.npz"].returns[episode], value, 1e-9, "return");
});
