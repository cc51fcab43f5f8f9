// The reference robots, each from one drop, against what Python's MuJoCo gave.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import {
  assertClose,
  CONFORMANCE,
  call,
  inspect,
  open,
  REFERENCE,
  readJson,
  tree,
  useSite,
} from "./support.mjs";

const visit = useSite();
const CLOSE = { speed: 1e-3, error: 1e-3, share: 1e-3, saturation: 5e-5 };
/** For what amplifies the last bits. */
const LOOSE = { speed: 0.03, error: 0.02, share: 0.06 };
const FOLDERS = {
  "go1-playground": LOOSE,
  "h1-rl-gym": CLOSE,
  "g1-rl-lab": CLOSE,
  "anymal-mjlab": CLOSE,
  "g1-mjlab": LOOSE,
};

async function measured(page, options) {
  const { results, errors, questions } = await call(page, "evaluate", { episodes: 1, ...options });
  assert.deepEqual([errors, questions, results.length], [[], [], 1]);
  return Object.fromEntries(Object.entries(results[0].measures).map(([name, values]) => [name, values[0]]));
}

function assertOutcome(ours, theirs, tolerance) {
  assert.equal(Boolean(ours.fell), theirs.fell);
  assertClose(ours.forward_speed, theirs.forward_speed, tolerance.speed, "forward_speed");
  for (const name of ["linear_error", "angular_error"])
    assertClose(ours[name], theirs[name], tolerance.error, name);
  for (const name of ["distance", "power", "cost_of_transport"])
    assertClose(ours[name] / theirs[name], 1, tolerance.share, name);
  if (tolerance.saturation)
    assertClose(ours.saturation, theirs.saturation, tolerance.saturation, "saturation");
}

for (const [name, tolerance] of Object.entries(FOLDERS)) {
  for (const contract of ["its own contract", "the equivalent task.json"]) {
    // Its own contract is that file.
    if (name === "go1-playground" && contract !== "its own contract") continue;
    test(`${name} with ${contract}`, CONFORMANCE, async () => {
      const folder = join(REFERENCE, "robots", name);
      const { task, outcomes, seeded, joints } = readJson(join(folder, "expected.json"));
      const isOwn = contract === "its own contract";
      const files = tree(folder, name).filter((file) => isOwn || !file.name.endsWith(".yaml"));
      if (!isOwn) files.push({ name: `${name}/task.json`, buffer: Buffer.from(JSON.stringify(task)) });
      const page = await visit({ reducedMotion: "reduce" });
      assert.deepEqual((await open(page, files)).questions, []);

      for (const outcome of outcomes)
        assertOutcome(await measured(page, { command: outcome.command }), outcome, tolerance);
      const { every, speed } = seeded.push;
      const pushed = await measured(page, {
        command: null,
        seed: seeded.seed,
        pushEvery: every,
        pushSpeed: speed,
      });
      assertClose(
        [pushed.command_vx, pushed.command_vy, pushed.command_yaw],
        seeded.command,
        1e-12,
        "the command",
      );
      assertOutcome(pushed, seeded.outcome, LOOSE);
      if (!isOwn) return;

      await page.getByRole("img", { name: "The robot at this step" }).waitFor();
      const outputs = (await inspect(page))
        .getByRole("table", { name: "Actions" })
        .locator("td:nth-child(2)");
      await outputs.first().waitFor();
      assert.deepEqual(await outputs.allInnerTexts(), joints);
    });
  }
}
