// What the page shows of the workspace's rules: labels from trials, Undo, and views that keep their state.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import { assertSummary, call, example, open, scratch, summaryText, type, useSite } from "./support.mjs";

const visit = useSite();
const STILL = { reducedMotion: "reduce" };
const CARTPOLE = example("ppo_CartPole-v1.zip");

async function reload(page) {
  await page.getByText("Kept in this browser.").waitFor();
  await page.reload();
}

test("a number keeps the label of its trial when the controls change, also after a reload", async () => {
  const page = await visit(STILL);
  await open(page, [example("sac_Pendulum-v1.onnx")]);
  await call(page, "evaluate", { episodes: 8, actionNoise: 1 });
  const [numbers, row] = [await summaryText(page), page.locator(".summary tbody tr")];
  await row.getByText("(action noise 1)").waitFor();
  assert.ok(await row.getByText("other settings").isHidden());
  await page.getByLabel("Episodes", { exact: true }).fill("9");
  await page.keyboard.press("Tab");
  await row.getByText("other settings").waitFor();
  await reload(page);
  await row.getByText("(action noise 1)").waitFor();
  await row.getByText("other settings").waitFor();
  await assertSummary(page, numbers);
});

test("a removal and Clear all are undone with their results", async () => {
  const page = await visit(STILL);
  await open(page, [CARTPOLE, example("rollout_cartpole.npz")]);
  await call(page, "evaluate", { episodes: 8 });
  const numbers = await summaryText(page);
  await page.getByRole("button", { name: "Remove ppo_CartPole-v1.zip" }).click();
  await page.getByRole("button", { name: "Clear all" }).click();
  await page.getByText("Cleared everything.").waitFor();
  await page.getByRole("button", { name: "Undo" }).click();
  await page.getByText("Removed ppo_CartPole-v1.zip.").waitFor();
  await page.getByRole("button", { name: "Undo" }).click();
  await assertSummary(page, numbers);
  await reload(page);
  await assertSummary(page, numbers);
});

test("pinned episodes and the contact sheet survive a reload", async () => {
  const page = await visit(STILL);
  await open(page, [CARTPOLE]);
  await call(page, "evaluate", { episodes: 8 });
  await page.getByRole("tab", { name: "Episodes" }).click();
  await page.getByRole("button", { name: "Pin to compare" }).click();
  await page.getByLabel("Contact sheet").check();
  await type(page, "Columns", "2");
  await reload(page);
  await page.getByRole("button", { name: "Unpin" }).first().waitFor();
  assert.equal(await page.getByLabel("Columns", { exact: true }).inputValue(), "2");
});

test("a drawing survives Escape, and a second maze leaves the first", async () => {
  const page = await visit(STILL);
  await open(page, [example("mazes/oracle_0/model.tar")]);
  await call(page, "evaluate", { episodes: 2 });
  const edit = async () => {
    await page.getByRole("button", { name: /^Environment:/ }).click();
    await page.getByRole("button", { name: /Draw or paste a maze/ }).click();
    return page.getByRole("dialog").locator("textarea");
  };
  for (const layout of ["S..\n..G", "G..\n..S"]) {
    await (await edit()).fill(layout);
    await page.keyboard.press("Escape");
    await page.getByRole("dialog").waitFor({ state: "detached" });
    assert.equal(await (await edit()).inputValue(), layout);
    await page.getByRole("button", { name: "Run on this maze" }).click();
    await page.getByRole("dialog").waitFor({ state: "detached" });
  }
  await page.locator(".summary tbody tr").nth(1).waitFor();
  await reload(page);
  await page.locator(".summary tbody tr").nth(1).waitFor();
});

test("a zip of runs opens as its folder does", async () => {
  const [page, zip] = [await visit(STILL), join(scratch(), "runs.zip")];
  execFileSync("python3", ["-m", "zipfile", "-c", zip, example("mazes")]);
  const { policies } = await open(page, [zip]);
  const { results } = await call(page, "evaluate", { episodes: 2 });
  assert.ok(policies.length > 1 && policies.every((path) => path.startsWith("runs.zip/mazes/")));
  assert.equal(results.length, policies.length);
});
