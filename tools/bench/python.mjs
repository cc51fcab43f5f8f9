// A live model through the Python package, hand-over included, against `evaluate_policy` at its best batch size.

import { BRIDGE_PYTHON } from "../site/bridge.mjs";
import { ROOT } from "../site/driver.mjs";
import { CARTPOLE } from "./episodes.mjs";
import { json, rounded, verdict } from "./report.mjs";

process.chdir(ROOT);
/** @type {{ episcope: { seconds: number, steps: number }, sb3: Record<string, { seconds: number, steps: number }> }} */
const { episcope, sb3 } = json(BRIDGE_PYTHON, ["-m", "tools.bench.live_model", CARTPOLE]);
console.log(
  `1,000 CartPole episodes of a live model: ${rounded(episcope.seconds)} s for ${episcope.steps} steps`,
);
for (const [batch, { seconds, steps }] of Object.entries(sb3))
  console.log(`evaluate_policy with ${batch} environments: ${rounded(seconds)} s for ${steps} steps`);
const ratio = Math.min(...Object.values(sb3).map(({ seconds }) => seconds)) / episcope.seconds;
verdict(ratio >= 50, `episcope.evaluate is ${rounded(ratio)} × as fast`, "at least 50 ×");
