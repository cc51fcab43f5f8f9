// CarRacing and pixel policies in the page: against Gymnasium and torch, and as a user meets them.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import {
  assertClose,
  CONFORMANCE,
  call,
  downloaded,
  eventually,
  example,
  fixture,
  inspect,
  open,
  pixels,
  REFERENCE,
  readJson,
  useSite,
} from "./support.mjs";

const visit = useSite();
const STUDY = join(REFERENCE, "car-racing");
const EXAMPLES = ["gaussian_CarRacing-v3.onnx", "beta_CarRacing-v3.onnx"];
const ffmpeg = (path, format) =>
  execFileSync("ffmpeg", ["-v", "error", "-i", path, "-f", "rawvideo", "-pix_fmt", format, "-"], {
    maxBuffer: 1e9,
  });

/** Replays a recorded trace in the page, and gives the number of frames compared. */
async function checkTrace(page, folder, name) {
  const { env, seed, steps } = readJson(join(folder, `trace_${name}.json`));
  const path = (step) => join(folder, `frames/${name}_${String(step).padStart(3, "0")}_rgb96.png`);
  const shown = [0, ...steps.map((_, index) => index + 1)].filter((step) => existsSync(path(step)));
  const played = await page.evaluate(
    async ([options, shown]) => {
      const { observations, ...rest } = await window.episcope.play(options);
      return { ...rest, frames: shown.map((step) => observations[step].join()) };
    },
    [{ env, seed, actions: steps.map(({ action }) => [action].flat()) }, shown],
  );
  for (const [index, recorded] of steps.entries()) {
    const [speed, tiles, , , x, y, angle] = played.states[index + 1];
    assertClose([x, y, speed, tiles], [recorded.x, recorded.y, recorded.speed, recorded.tiles], 0.01, name);
    assertClose([angle, played.rewards[index]], [recorded.angle, recorded.reward], 0.001, name);
  }
  for (const [index, step] of shown.entries()) {
    const frame = played.frames[index].split(",");
    const errors = [...ffmpeg(path(step), "rgb24").subarray(0, 84 * 96 * 3)].map((level, at) =>
      Math.abs(level - frame[at]),
    );
    assert.ok(errors.reduce((sum, error) => sum + error) <= 3 * errors.length, path(step));
    assert.ok(errors.filter((error) => error > 16).length <= 0.02 * errors.length, path(step));
  }
  return shown.length;
}

async function raced(names, options) {
  const page = await visit({ reducedMotion: "reduce" });
  await open(page, names.map(example));
  assert.equal(await page.getByLabel("Episodes", { exact: true }).inputValue(), "8");
  return { page, results: (await call(page, "evaluate", options)).results };
}

test("the car moves and is drawn as in Gymnasium", async () => {
  assert.equal(await checkTrace(await visit(), fixture("car_racing"), "discrete"), 2);
});

test("conformance of traces and frames", CONFORMANCE, async () => {
  const page = await visit();
  assert.deepEqual([await checkTrace(page, STUDY, "steady"), await checkTrace(page, STUDY, "skid")], [6, 6]);
});

test("convolutional policies of every format act as in Python", async () => {
  const page = await visit();
  const observations = ["000", "120"].map((step) => [
    ...ffmpeg(fixture(`car_racing/frames/discrete_${step}_rgb96.png`), "rgb24"),
  ]);
  for (const { file, answers, actions } of readJson(fixture("car_racing/policies.json")).cases) {
    await open(page, [fixture(`car_racing/${file}`)]);
    const { results } = await call(page, "probe", { observations, sequential: true, ...answers });
    assertClose(results[0].actions, actions, 2e-4, file);
  }
});

test("conformance of the study's networks", CONFORMANCE, async () => {
  const [page, expected] = [await visit(), readJson(join(STUDY, "expected.json"))];
  // The rollout's stacks are overlapping views of its largest storage, whose layout their sums confirm.
  const largest =
    "import sys,zipfile;z=zipfile.ZipFile(sys.argv[1]);sys.stdout.buffer.write(z.read(max((i for i in z.infolist() if '/data/' in i.filename),key=lambda i:i.file_size)))";
  const python = join(process.env.EPISCOPE_CACHE, "linters/bin/python");
  const bytes = execFileSync(python, ["-c", largest, join(STUDY, "rollout_beta_101.pt")], { maxBuffer: 1e9 });
  const [storage, area] = [new Float32Array(new Uint8Array(bytes).buffer), 84 * 84];
  for (const name of ["policy_normal_random", "policy_beta_random"]) {
    await open(page, [join(STUDY, `${name}.pt`)]);
    for (const { obs_pth_index: index, mean, std, alpha, beta } of expected[name]) {
      const planes = [0, 1, 2, 3].map((plane) => [
        ...storage.subarray((index + plane) * area, (index + plane + 1) * area),
      ]);
      const sums = planes.map((plane) => plane.reduce((sum, level) => sum + level));
      assert.deepEqual(sums, expected.rollout_beta_101.obs_pth_channel_sums[index]);
      const { results } = await call(page, "probe", { observations: [planes.flat()] });
      assertClose(results[0].outputs, mean ? [mean, std.map(Math.log)] : [alpha, beta], 1e-4, name);
    }
  }
});

test("the examples score as in Gymnasium, and any step shows its view, input and place on the map", async () => {
  const { page, results } = await raced(EXAMPLES, { episodes: 1, seed: 19 });
  const scores = readJson(fixture("car_racing/scores.json"));
  for (const { policy, returns, lengths } of results) {
    assertClose([returns, lengths], [scores[policy][19], 1000], 10, policy);
  }
  await page.getByRole("tab", { name: "Episodes" }).click();
  await page.getByRole("heading", { name: "Track 19" }).waitFor();
  const canvases = await page.locator(".with-sight canvas, .track-maps canvas").all();
  assert.equal(canvases.length, 4);
  const go = (step) => page.getByRole("slider", { name: "Step" }).fill(String(step));
  const look = () => Promise.all(canvases.map(async (canvas) => (await pixels(canvas)).checksum));
  const changedFrom = (before) =>
    eventually(async () => {
      const now = await look();
      assert.ok(now.every((checksum, index) => checksum !== 0 && checksum !== before[index]));
      return now;
    });
  // The first two moves outlast whatever was still being drawn.
  const seen = [await changedFrom([])];
  for (const step of [100, 500, 900, 200]) {
    await go(step);
    seen.unshift(await changedFrom(seen[0]));
  }
  await go(900);
  assert.deepEqual(await changedFrom(seen[0]), seen[1]);
  assert.equal(await page.getByText("Re-simulated").count(), 0);
  await page.locator(".track-maps button", { hasText: EXAMPLES[1] }).click();
  await page.locator(".slot .card-head", { hasText: EXAMPLES[1] }).waitFor();
});

test("a correction changes the run, a bad one can be taken back, and the sharp view is filmed", async () => {
  const { page, results } = await raced(EXAMPLES.slice(1), { episodes: 1, horizon: 200 });
  const [wrong] = (await call(page, "evaluate", { episodes: 1, horizon: 200, pixelScale: "unit" })).results;
  assert.ok(wrong.returns[0] < results[0].returns[0] - 20 && wrong.settings["pixel-scale"] === "unit");
  await call(page, "evaluate", { episodes: 1, horizon: 40, pixelScale: null });

  await inspect(page);
  for (const [size, outcome] of [
    ["64", "but the network takes 84 × 84 × 4"],
    ["84x84", "What the policy sees: 84 × 84"],
  ]) {
    await page.getByLabel("Resized to").fill(size);
    await page.keyboard.press("Enter");
    await page.getByText(outcome).first().waitFor();
  }
  for (const format of ["GIF", "Video"]) {
    await page.locator("header summary", { hasText: "Export" }).click();
    await page.getByRole("button", { name: /^Episodes as/ }).click();
    const path = await downloaded(page, page.getByRole("dialog").getByRole("button", { name: format }));
    const film = ffmpeg(path, "rgb24");
    assert.equal(film.length, 41 * 500 * 400 * 3, format);
    const [red, green] = film.subarray((305 * 500 + 250) * 3);
    assert.ok(red > 150 && green < 60, `the car is missing from the ${format}`);
  }
});
