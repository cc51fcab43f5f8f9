// The main paths, for the browsers that Playwright does not drive. A page has only `evaluate` and `reload`.

import assert from "node:assert/strict";
import { test } from "node:test";
import { call, example, nativeReport, open, tree, until } from "./support.mjs";

/** The drivers' own waits evaluate text, which the page's content security policy forbids. */
function shown(page, selector) {
  const texts = (wanted) =>
    document.querySelector(wanted) &&
    Array.from(document.querySelectorAll(wanted), (element) => element.textContent);
  return until(() => page.evaluate(texts, selector), `${selector} is not shown`);
}

function press(page, selector, text) {
  const click = ([wanted, start]) => {
    const found = Array.from(document.querySelectorAll(wanted)).find((own) =>
      own.textContent.startsWith(start),
    );
    found?.click();
    return Boolean(found);
  };
  return until(() => page.evaluate(click, [selector, text]), `there is no ${text}`);
}

export function testMainPaths(browser, visit, { storesFiles = true } = {}) {
  for (const name of ["ppo_CartPole-v1.zip", "sac_Pendulum-v1.onnx"]) {
    test(`${browser} gives the command line's returns for ${name}, and a link shows them again`, async () => {
      const page = await visit();
      await open(page, [example(name)]);
      const [ours] = (await call(page, "evaluate", { episodes: 300, backend: "cpu" })).results;
      const flags = ["--episodes=300", "--backend=cpu", `--arithmetic=${ours.made_with.arithmetic}`];
      assert.deepEqual(ours.returns, nativeReport("eval", example(name), ...flags).results[0].returns);
      await shown(page, ".player canvas");

      const figures = await shown(page, ".summary tbody td");
      assert.deepEqual(await shown(await visit(await call(page, "link")), ".summary tbody td"), figures);
    });
  }

  test(`${browser} reads a rollout and logs as the command line does`, async () => {
    const page = await visit();
    const paths = ["rollout_cartpole.npz", "logs.zip"].map(example);
    await open(page, paths);
    const byName = ({ files }) =>
      Object.fromEntries(
        Object.entries(files).map(([path, file]) => [path.replace(example(""), "").replace(/^\//, ""), file]),
      );
    assert.deepEqual(byName(await call(page, "inspect")), byName(nativeReport("inspect", ...paths)));
    await press(page, "[role=tab]", "Training");
    await shown(page, ".panel canvas");
  });

  test(`${browser} runs MuJoCo`, async () => {
    const page = await visit();
    await open(page, tree(example("hopper"), "hopper"));
    const [{ lengths }] = (await call(page, "evaluate", { episodes: 2, horizon: 300 })).results;
    assert.deepEqual(lengths, [300, 300]);
  });

  test(`${browser} runs the first example, keeps it or says why not, and shows every tab`, async () => {
    const page = await visit();
    await press(page, "button.example", "");
    const figures = await shown(page, ".summary tbody td");
    if (storesFiles) {
      await until(async () => (await shown(page, ".kept"))[0].startsWith("Kept in this browser."));
      await page.reload();
    } else {
      assert.match((await shown(page, ".warning[role=alert]"))[0], /not be kept .* private window of Safari/);
    }
    assert.deepEqual(await shown(page, ".summary tbody td"), figures);
    for (const [tab, selector] of [
      ["Episodes", ".plots canvas"],
      ["Policy", ".panel .chart canvas"],
      ["Robustness", ".panel button"],
    ]) {
      await press(page, "[role=tab]", tab);
      await shown(page, selector);
      assert.equal(await page.evaluate(() => document.querySelector(".error")?.textContent ?? ""), "");
    }
  });

  test(`${browser} runs checkpoints with convolutions and memory as the command line does`, async () => {
    const page = await visit();
    await open(page, tree(example("mazes/oracle_0"), "oracle_0"));
    const [ours] = (await call(page, "evaluate", { episodes: 8 })).results;
    const flags = ["--episodes=8", `--arithmetic=${ours.made_with.arithmetic}`];
    assert.deepEqual(
      ours.returns,
      nativeReport("eval", example("mazes/oracle_0"), ...flags).results[0].returns,
    );
  });
}
