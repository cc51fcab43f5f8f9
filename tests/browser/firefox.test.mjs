// The main paths in a second browser.

import assert from "node:assert/strict";
import { test } from "node:test";
import { call, example, nativeReport, open, summaryText, useSite } from "./support.mjs";

const visit = useSite({ inFirefox: true });

for (const name of ["ppo_CartPole-v1.zip", "sac_Pendulum-v1.onnx"]) {
  test(`Firefox gives the command line's returns for ${name}, and a link shows them again`, async () => {
    const page = await visit();
    await open(page, [example(name)]);
    const [ours] = (await call(page, "evaluate", { episodes: 300, backend: "cpu" })).results;
    const arithmetic = `--arithmetic=${ours.made_with.arithmetic}`;
    const [theirs] = nativeReport(
      "eval",
      example(name),
      "--episodes=300",
      "--backend=cpu",
      arithmetic,
    ).results;
    assert.deepEqual(ours.returns, theirs.returns);
    await page.locator(".player canvas").waitFor();

    const other = await visit({}, undefined, await call(page, "link"));
    assert.equal(await summaryText(other), await summaryText(page));
  });
}

test("Firefox reads a rollout and logs as the command line does", async () => {
  const page = await visit();
  const paths = ["rollout_cartpole.npz", "logs.zip"].map(example);
  await open(page, paths);
  const byName = ({ files }) =>
    Object.fromEntries(
      Object.entries(files).map(([path, file]) => [path.replace(example(""), "").replace(/^\//, ""), file]),
    );
  assert.deepEqual(byName(await call(page, "inspect")), byName(nativeReport("inspect", ...paths)));
  await page.getByRole("tab", { name: "Training" }).click();
  await page.locator(".panel canvas").first().waitFor();
});
