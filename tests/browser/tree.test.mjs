// The tree of methods and runs in the sidebar.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import {
  assertClose,
  CONFORMANCE,
  call,
  eventually,
  example,
  fixture,
  nativeReport,
  open,
  REFERENCE,
  readJson,
  tree,
  type,
  useSite,
} from "./support.mjs";

const visit = useSite();
const STILL = { reducedMotion: "reduce" };
const BRIEF = { episodes: 3, backend: "cpu" };

const row = (page, name) => page.locator(".source .row", { has: page.getByTitle(name, { exact: true }) });
const unfold = (page, name) =>
  row(page, name)
    .getByRole("button", { name: /^Contents of/ })
    .click();
const inspect = (page, name) =>
  row(page, name)
    .getByRole("button", { name: /^Details of/ })
    .click();
const runsOf = ({ cells }) => cells.map(({ method, runs }) => [method, runs]);

async function assertRows(page, expected) {
  const rows = page.locator(".sources .what");
  await eventually(async () =>
    assert.deepEqual(
      (await rows.allInnerTexts()).map((text) => text.replace(/\s+/g, " ").split(" · ")[0].trim()),
      expected,
    ),
  );
}

test(
  "one drop gives the experiment's methods and scores, as the command line does",
  CONFORMANCE,
  async () => {
    const [page, folder] = [await visit(STILL), join(REFERENCE, "experiment")];
    await open(page, tree(join(folder, "runs"), "runs"));
    await assertRows(page, ["lr_0.001 3 runs", "lr_0.0003 3 runs"]);
    await call(page, "evaluate", { episodes: 100, backend: "cpu" });
    const statistics = await call(page, "statistics");
    const { final_means: means } = readJson(join(folder, "expected.json"));
    for (const { method, returns } of statistics.cells) assertClose(returns, means[method], 0.005, method);
    assert.deepEqual(
      runsOf(statistics),
      runsOf(nativeReport("eval", join(folder, "runs"), "--episodes=2").statistics),
    );
    const { groups } = await call(page, "inspect");
    assert.deepEqual(groups, Object.fromEntries(runsOf(statistics)));
    assert.deepEqual(groups, nativeReport("inspect", join(folder, "runs")).groups);
  },
);

test("a method is renamed and recoloured, and runs are moved by pointer and keyboard", async () => {
  const page = await visit(STILL);
  await open(page, tree(fixture("experiment"), "runs"));
  await call(page, "evaluate", BRIEF);
  await assertRows(page, ["lr_0.001 2 runs", "lr_0.01 2 runs"]);
  assert.match(
    await page.locator(".differences").innerText(),
    /learning_rate\s+lr_0.001\s+0.001\s+lr_0.01\s+0.01/,
  );

  await unfold(page, "lr_0.001");
  await inspect(page, "lr_0.001");
  await type(page, "Name of lr_0.001", "λ <b>slow</b>");
  await page.getByRole("button", { name: "Green" }).click();
  const result = page.locator(".summary tbody th", { hasText: "λ <b>slow</b> · seed 1" });
  await result.locator('.swatch[style*="--source-2"]').waitFor();

  await row(page, "lr_0.001/seed_1").dragTo(row(page, "lr_0.01"));
  await row(page, "lr_0.01").getByText("3 runs").waitFor();
  await unfold(page, "lr_0.01");
  await inspect(page, "lr_0.01/seed_0");
  await page.getByLabel("Where to move lr_0.01/seed_0").focus();
  await page.keyboard.press("Shift+Tab");
  await page.keyboard.press("Enter");
  const moved = [
    ["λ <b>slow</b>", ["lr_0.001/seed_0", "lr_0.01/seed_0"]],
    ["lr_0.01", ["lr_0.001/seed_1", "lr_0.01/seed_1"]],
  ];
  await eventually(async () => assert.deepEqual(runsOf(await call(page, "statistics")), moved));

  const recipient = await visit(STILL, undefined, await call(page, "link"));
  await page.locator(".kept", { hasText: /^Kept/ }).waitFor();
  await page.reload();
  for (const copy of [page, recipient]) {
    await assertRows(copy, ["λ <b>slow</b> 2 runs", "lr_0.01 2 runs"]);
    await row(copy, "λ <b>slow</b>").locator('.swatch[style*="--source-2"]').waitFor();
    assert.deepEqual(runsOf(await call(copy, "statistics")), moved);
  }
});

test("numbers that may be settings are asked about, and pooled only as seeds", async () => {
  const [page, buffer] = [await visit(STILL), readFileSync(example("sac_Pendulum-v1.onnx"))];
  const files = [5000, 10000, 50000].map((width) => ({ name: `widths/sac_${width}.onnx`, buffer }));
  const { questions } = await open(page, files);
  assert.deepEqual(questions[0].choices, ["methods", "seeds", "checkpoints"]);
  await call(page, "evaluate", BRIEF);
  assert.equal((await call(page, "statistics")).methods.length, 3);
  await page.getByRole("button", { name: "Seeds of one method" }).click();
  await assertRows(page, ["sac 3 runs"]);
  assert.deepEqual(runsOf(await call(page, "statistics")), [["sac", ["sac_5000", "sac_10000", "sac_50000"]]]);
  assert.equal(await page.locator(".question").count(), 0);
});
