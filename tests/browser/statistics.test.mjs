import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import {
  assertClose,
  CONFORMANCE,
  call,
  eventually,
  fixture,
  mean,
  open,
  REFERENCE,
  readJson,
  tree,
  useSite,
} from "./support.mjs";

const visit = useSite();
const STILL = { reducedMotion: "reduce" };

test("the differences between methods lead the results, corrected for their number", async () => {
  const page = await visit(STILL);
  const expected = readJson(fixture("differences.json"));
  const rows = expected.cells.flatMap(({ method, task, scores }) =>
    scores.map((score, seed) => [method, task, seed, score].join()),
  );
  const buffer = Buffer.from(["method,task,seed,score", ...rows].join("\n"));
  await open(page, [{ name: "scores.csv", buffer }]);
  await page.getByText("2 of 6 differences are established.").waitFor();
  assert.deepEqual(
    await page.locator(".verdicts b").allInnerTexts(),
    expected.differences.map(({ established }) => (established ? "Established" : "Not established")),
  );
  assert.equal(await page.locator(".card:visible h2").first().innerText(), "Differences between methods");
  assert.equal(await page.getByRole("heading", { name: "Optimality gap" }).count(), 0);
  const { differences } = await call(page, "statistics");
  const adjusted = (all) => all.map((one) => one.p_adjusted);
  assertClose(adjusted(differences), adjusted(expected.differences), 1e-9, "p");

  const [{ task }] = expected.cells;
  const byMean = expected.cells
    .filter((cell) => cell.task === task)
    .sort((a, b) => mean(b.scores) - mean(a.scores));
  const shown = async () =>
    (await page.locator(".matrix thead th").allInnerTexts())
      .slice(1)
      .map((text) => text.trim().split(/\s/)[0]);
  for (const order of [byMean, byMean.toReversed()]) {
    await page.locator(".matrix").getByRole("button", { name: task }).first().press("Enter");
    await eventually(async () =>
      assert.deepEqual(
        await shown(),
        order.map(({ method }) => method),
      ),
    );
  }
});

test("a run's best checkpoint is retested on fresh seeds, and a reload keeps that", async () => {
  const page = await visit(STILL);
  await open(page, tree(fixture("mazes/runs"), "runs"));
  const options = { env: "MultiGrid-MiniMaze-v0", episodes: 30, runs: "tiny_0" };
  await call(page, "evaluate", { ...options, checkpoint: "all" });
  const before = await call(page, "statistics");
  await page.getByRole("button", { name: "Retest on fresh seeds" }).click();
  await page.getByText("30 episodes from seed 30").waitFor();
  const after = await call(page, "statistics");
  assert.deepEqual(after.cells, before.cells);
  const shown = await page.locator(".best table").innerText();
  await page.getByText("Kept in this browser.").waitFor();
  await page.reload();
  assert.equal(await page.locator(".best table").innerText(), shown);

  await call(page, "evaluate", { ...options, retest: true });
  assert.deepEqual((await call(page, "statistics")).best, after.best);
});

test("conformance: three runs a side do not establish the experiment's gap", CONFORMANCE, async () => {
  const page = await visit(STILL);
  const { welch } = readJson(join(REFERENCE, "experiment/expected.json"));
  await open(page, tree(join(REFERENCE, "experiment/runs"), "runs"));
  await call(page, "evaluate", { episodes: 100 });
  await page
    .getByText("(95% interval −73 to 545; 3 runs each). This is not established (p = 0.083)")
    .waitFor();
  assert.match(await page.locator(".matrix table").innerText(), /355\.8 ± 128\.5\s+\(36\.5, 675\.1\)/);
  const [{ difference }] = (await call(page, "statistics")).differences;
  assertClose([difference.value, difference.ci95], [welch.difference, welch.ci95], 0.0051, "Welch");

  await page.getByRole("tab", { name: "Training" }).click();
  await page.getByText("Rings: evaluated checkpoints").first().waitFor();
});
