// The page through the bridge, against SB3's `evaluate_policy`. Both have 16 environments, and are warmed up.

import { join } from "node:path";
import puppeteer from "puppeteer-core";
import { BRIDGE_PYTHON, startBridge } from "../site/bridge.mjs";
import { call, chromiumPath, open, ROOT } from "../site/driver.mjs";
import { json, median, rounded, verdict } from "./report.mjs";

const [EPISODES, REPEATS] = [96, 3];
const JOBS = [
  { name: "CartPole-v1", env: "CartPole-v1@python", file: "public/examples/ppo_CartPole-v1.zip" },
  {
    name: "LunarLander-v3",
    env: "LunarLander-v3@python",
    file: "tests/fixtures/bridge/ppo_LunarLander-v3.zip",
  },
];

// Playwright has every WebSocket message reported to it, which costs as much as the step that it carries.
const browser = await puppeteer.launch({
  executablePath: chromiumPath(),
  networkEnabled: false,
  args: [
    "--disable-gpu",
    "--force-prefers-reduced-motion",
    ...(process.getuid?.() === 0 ? ["--no-sandbox"] : []),
  ],
});
for (const { name, env, file } of JOBS) {
  const flags = ["-m", "tools.bench.bridge_baselines", file, name, `${EPISODES}`, `${REPEATS}`];
  const baselines = json(BRIDGE_PYTHON, flags);
  const [inOne, inSixteen] = [median(baselines.DummyVecEnv), median(baselines.SubprocVecEnv)];

  const bridge = await startBridge([name, "--copies", "16"]);
  const page = await browser.newPage();
  /** @param {string} condition */
  const until = (condition) =>
    page.evaluate(`new Promise(function poll(done) { ${condition} ? done() : setTimeout(poll, 20, done) })`);
  await page.goto(bridge.url);
  await until("window.episcope");
  await open(page, [join(ROOT, file)]);
  await call(page, "evaluate", { env, episodes: 16 });
  const speeds = [];
  for (let repeat = 0; repeat < REPEATS; repeat++) {
    // The player first fetches the last run's worst episode.
    await until("document.querySelector('.slot canvas.frame[title]')");
    const started = performance.now();
    /** @type {number[]} */
    const lengths = (await call(page, "evaluate", { env, episodes: EPISODES })).results[0].lengths;
    speeds.push(lengths.reduce((sum, length) => sum + length, 0) / ((performance.now() - started) / 1000));
  }
  await page.close();
  await bridge.stop();

  const [ours, theirs] = [median(speeds), Math.max(inOne, inSixteen)];
  console.log(
    `${name}, steps/s: bridge ${rounded(ours)}, SB3 with DummyVecEnv ${rounded(inOne)}, with SubprocVecEnv ${rounded(inSixteen)}`,
  );
  verdict(ours >= theirs, `${name}: ${rounded(ours / theirs)} × the faster of SB3's`, "at least 1 ×");
}
await browser.close();
