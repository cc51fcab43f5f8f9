// Saved rollouts and training logs, in the page.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import {
  assertClose,
  board,
  CONFORMANCE,
  call,
  downloaded,
  eventually,
  example,
  fixture,
  inspect,
  mean,
  open,
  PROGRAM,
  pixels,
  REFERENCE,
  readJson,
  scratch,
  tree,
  useSite,
} from "./support.mjs";

const visit = useSite();
const STILL = { reducedMotion: "reduce" };
const rollout = (name) => fixture(`records/rollouts/${name}`);
const recorded = readJson(rollout("expected.json"));
const csv = (name, lines) => ({ name, buffer: Buffer.from(`${lines.join("\n")}\n`) });
const listRows = (page) => page.getByRole("listbox").getByRole("option");
const plot = (page, name) => page.getByRole("img", { name });

/** Waits until a picture has this size, and gives its red, green and blue values. */
async function picture(canvas, width, height) {
  await canvas.and(canvas.page().locator(`[width="${width}"][height="${height}"]`)).waitFor();
  const rgba = await canvas.evaluate((element) => [
    ...element.getContext("2d").getImageData(0, 0, element.width, element.height).data,
  ]);
  return rgba.filter((_, index) => index % 4 < 3);
}

/** The text of a chart's tooltip, at a share of the way along its x axis. */
async function hover(page, canvas, share) {
  await canvas.scrollIntoViewIfNeeded();
  const box = await canvas.boundingBox();
  await page.mouse.move(box.x + 60 + share * (box.width - 74), box.y + 60);
  return (await page.locator(".tooltip").innerText({ timeout: 1000 })).replaceAll("\n", " ");
}

function assertMatches(files, expected) {
  const relative = (actual, wanted, what) =>
    assertClose(actual, wanted, 1e-6 * Math.abs(wanted) + 1e-12, what);
  for (const [path, { kind, series, episodes, steps, returns }] of Object.entries(expected)) {
    const actual = files[`files/${path}`];
    assert.equal(actual?.kind, kind, path);
    for (const [name, summary] of Object.entries(series ?? {})) {
      for (const key of Object.keys(summary))
        relative(actual.series[name][key], summary[key], `${path} ${name} ${key}`);
    }
    if (kind !== "rollout") continue;
    assert.deepEqual([actual.episodes, actual.steps], [episodes, steps], path);
    for (const [episode, value] of returns.entries()) relative(actual.returns[episode], value, path);
  }
}

test("every reference file matches, in the page and through the command line", CONFORMANCE, async () => {
  const [page, expected] = [await visit(STILL), readJson(join(REFERENCE, "files/expected.json"))];
  await open(page, tree(join(REFERENCE, "files"), "files"));
  assertMatches((await call(page, "inspect")).files, expected);
  const printed = execFileSync(PROGRAM, ["inspect", "files", "--json"], { cwd: REFERENCE, stdio: "pipe" });
  assertMatches(JSON.parse(printed).files, expected);
});

test("the car rollouts give their scores and pictures", CONFORMANCE, async () => {
  const [page, all] = [await visit(STILL), readJson(join(REFERENCE, "car-racing/expected.json"))];
  for (const name of ["rollout_beta_101", "rollout_normal_10", "rollout_normal_10_legacy"]) {
    const { steps, scr, obs_sum: sums } = all[name.replace("_legacy", "")];
    await open(page, [join(REFERENCE, `car-racing/${name}.pt`)]);
    const actual = (await call(page, "inspect")).files[`${name}.pt`];
    assert.equal(actual.steps, steps);
    assertClose(actual.returns, scr.at(-1), 1e-9, name);
    await page.locator(".player").getByText(`${name}.pt`).waitFor();
    await page.getByLabel("Step", { exact: true }).fill("7");
    await eventually(async () =>
      assertClose(mean(await picture(page.locator(".frame"), 84, 84)) * 84 * 84, sums[7], 1e-6, name),
    );
  }
});

test("a rollout feeds Results and Episodes, without the engine", async () => {
  const requests = [];
  const page = await visit(STILL, (fresh) => fresh.on("request", (request) => requests.push(request.url())));
  await page.locator("header input[type=file]").first().setInputFiles(rollout("same/tensors.pt"));
  const { returns } = recorded.same;
  assertClose(
    Number((await page.locator("tbody td b").innerText()).replace("−", "-")),
    mean(returns),
    0.05,
    "mean",
  );
  await page.getByRole("tab", { name: "Episodes" }).click();
  await listRows(page).nth(2).waitFor();
  assert.deepEqual(await listRows(page).locator("span:first-child").allInnerTexts(), ["2", "0", "1"]);
  await page.locator("header summary", { hasText: "Examples" }).click();
  await page.getByRole("button", { name: /^Training logs/ }).click();
  await plot(page, /^Mean episode return by/).waitFor();
  assert.deepEqual(
    requests.filter((url) => url.includes("engine")),
    [],
  );
});

test("pictures are shown exactly in every layout, and in another colour map", async () => {
  const page = await visit(STILL);
  await open(page, [rollout("pictures.npz")]);
  await page.getByRole("tab", { name: "Episodes" }).click();
  await page.getByLabel("Step", { exact: true }).fill("1");
  const [canvas, { colour, grey }] = [page.locator(".player .frame"), recorded.pictures];
  const asColour = grey.flatMap((level) => [level, level, level]);
  await page.getByLabel("Pictures", { exact: true }).selectOption("grey_last");
  await picture(canvas, 15, 6);
  await page.getByLabel("Stack", { exact: true }).selectOption("first");
  for (const key of ["image", "grey", "pixels", "grey_first", "colour_stack", "grey_last"]) {
    await page.getByLabel("Pictures", { exact: true }).selectOption(key);
    await eventually(async () =>
      assert.deepEqual(await picture(canvas, 7, 6), key.startsWith("grey") ? asColour : colour, key),
    );
  }
  assert.equal(await canvas.evaluate((element) => getComputedStyle(element).imageRendering), "pixelated");
  await page.getByLabel("Colour map").selectOption("viridis");
  await eventually(async () => assert.notDeepEqual(await picture(canvas, 7, 6), asColour));
});

test("the meaning of keys and the episode boundaries can be corrected", async () => {
  const page = await visit(STILL);
  await open(page, [rollout("unnamed.npz")]);
  await page.getByText("No finished episode has a return").waitFor();
  await inspect(page);
  await page.getByLabel(/^arr_1/).selectOption("reward");
  await page.getByText("1 saved episode").waitFor();
  await page.getByLabel(/^arr_2/).selectOption("done");
  await page.getByText("3 saved episodes").waitFor();
  assertClose(
    (await call(page, "inspect")).files["unnamed.npz"].returns,
    recorded.same.returns,
    1e-9,
    "returns",
  );

  const boundaries = page.locator(".inspector").getByLabel("Episodes", { exact: true });
  await boundaries.selectOption("lengths");
  await page.getByRole("alert").waitFor();
  assert.equal(await boundaries.inputValue(), "flags");
  await boundaries.selectOption("structure");
  await page.getByText("1 saved episode").waitFor();
});

test("evaluated and saved episodes play side by side, with a threshold and a contact sheet", async () => {
  const page = await visit(STILL);
  await open(page, [example("ppo_CartPole-v1.zip"), example("rollout_cartpole.npz")]);
  await call(page, "evaluate", { episodes: 20 });
  assert.equal(await page.locator("tbody tr").count(), 2);
  await page.getByRole("tab", { name: "Episodes" }).click();
  await page
    .locator(".slot", { hasText: "ppo_CartPole-v1.zip" })
    .getByRole("button", { name: "Pin to compare" })
    .click();
  await page.getByLabel("Run", { exact: true }).selectOption({ index: 1 });
  await page.locator(".slot .frame").waitFor();
  assert.equal(await page.locator(".slot").count(), 2);

  const rewards = plot(page, /^cumulative reward/).first();
  assert.match(
    await hover(page, rewards, 0),
    /ppo_CartPole-v1.zip, seed \d+ 0 rollout_cartpole.npz, episode \d+ 0/,
  );
  const before = await pixels(rewards);
  await page.getByLabel("Reward threshold").fill("475");
  await page.keyboard.press("Enter");
  await eventually(async () => assert.notEqual((await pixels(rewards)).checksum, before.checksum));
  await plot(page, /^value by step/).waitFor();

  await page.getByLabel("Step", { exact: true }).fill("3");
  await page.getByLabel("Contact sheet").check();
  const cells = page.locator(".sheet button");
  assert.deepEqual(
    [await cells.count(), await cells.first().innerText(), await cells.last().innerText()],
    [25, "step 3", "step 27"],
  );
  await cells.last().click();
  await eventually(async () =>
    assert.deepEqual(
      await picture(cells.last().locator("canvas"), 120, 80),
      await picture(page.locator(".slot .frame"), 120, 80),
    ),
  );
});

test("actions are shown raw and clipped, with the share outside the bounds", async () => {
  const page = await visit(STILL);
  await open(page, [csv("steps.csv", ["action,reward", "0.5,1", "1.5,1", "-2.5,1", "0.25,1"])]);
  await page.getByRole("tab", { name: "Episodes" }).click();
  for (const [label, value] of [
    ["Action from", "-1"],
    ["Action to", "1"],
  ]) {
    await page.getByLabel(label).fill(value);
    await page.keyboard.press("Enter");
  }
  assert.match(await hover(page, plot(page, /50\.0% out of bounds/), 0.5), /step 2 raw −2\.5 clipped −1/);
  assert.ok((await pixels(plot(page, /^share of steps/))).drawn > 1000);
});

test("seeds are grouped into a band, and can be regrouped, searched, smoothed and zoomed", async () => {
  const page = await visit(STILL);
  const run = (seed, rows) =>
    csv(`runs/ppo_seed_${seed}/progress.csv`, ["step,episode_return,loss", ...rows]);
  await open(page, [
    run(0, ["0,0,1", "100,10,1"]),
    run(1, ["0,0,1", "50,20,1", "100,20,1"]),
    run(2, ["0,0,1", "100,90,1"]),
  ]);
  const [returns, loss] = [plot(page, /return by/), plot(page, /^loss/)];
  await eventually(async () => assert.match(await hover(page, returns, 0.99), /step 100 .*\(3 runs\) 40$/));
  await page.getByLabel("Line", { exact: true }).selectOption("median");
  await eventually(async () => assert.match(await hover(page, returns, 0.5), /step 50 .* 20$/));

  await page.getByRole("button", { name: /^Contents of/ }).click();
  await page.getByRole("button", { name: "Details of seed 2" }).click();
  await page.getByRole("button", { name: /^Move .*seed_2/ }).click();
  await eventually(async () => assert.match(await hover(page, returns, 0.99), /\(2 runs\) 15 .*seed_2 90$/));
  await page.getByLabel("Smoothing", { exact: true }).fill("0.5");
  await eventually(async () => assert.match(await hover(page, returns, 0.99), /seed_2 60$/));

  const box = await returns.boundingBox();
  await page.mouse.move(box.x + 100, box.y + 100);
  await page.mouse.down();
  await page.mouse.move(box.x + 300, box.y + 100);
  await page.mouse.up();
  assert.equal(await page.getByRole("button", { name: "Reset zoom" }).count(), 2);
  await page.getByLabel("Log scale").check();
  await page.getByLabel("Find a series").fill("LOSS");
  await returns.waitFor({ state: "detached" });
  assert.ok(await loss.isVisible());
});

test("long episodes side by side show each step when zoomed, and export them all", async () => {
  const [page, steps] = [await visit(STILL), 20_000];
  const rows = Array.from({ length: 2 * steps }, (_, row) => {
    const step = row % steps;
    return `0,${step + 0.5},1,${Number(step === steps - 1)}`;
  });
  await open(page, [csv("long.csv", ["obs_0,action,reward,done", ...rows])]);
  await page.getByRole("tab", { name: "Episodes" }).click();
  await page.getByRole("button", { name: "Pin to compare" }).click();
  await page.getByRole("listbox").press("ArrowDown");
  const actions = board(page, "Actions side by side");

  const exportedRows = async (button) => {
    await button.click();
    const path = await downloaded(page, page.getByRole("dialog").getByRole("button", { name: "CSV" }));
    await page.keyboard.press("Escape");
    return readFileSync(path, "utf8").match(/^action,.*\.5$/gm).length;
  };
  // The last action is drawn to the end of its step.
  assert.equal(await exportedRows(actions.getByRole("button", { name: "Export all" })), 2 * (steps + 1));
  assert.equal(await exportedRows(actions.locator(".pane").last().getByRole("button")), steps + 1);

  const canvas = actions.locator("canvas").first();
  await canvas.scrollIntoViewIfNeeded();
  for (let halving = 0; halving < 12; halving++) await canvas.press("+");
  await eventually(async () => {
    const seen = new Set();
    for (let share = 0.1; share < 0.95; share += 0.1) seen.add(await hover(page, canvas, share));
    assert.ok(seen.size >= 4, [...seen].join("; "));
  });
});

test("one spike in a long log survives, as does a lost reader", async () => {
  const page = await visit(STILL);
  const rows = Array.from({ length: 200_000 }, (_, step) => `${step},${step === 123_457 ? 1000 : step % 2}`);
  await open(page, [csv("long.csv", ["step,episode_return", ...rows])]);
  const highestInk = () =>
    plot(page, /return by/).evaluate((canvas) => {
      const { data } = canvas
        .getContext("2d")
        .getImageData(canvas.width / 2, 0, canvas.width / 4, canvas.height);
      const index = data.findIndex((value, at) => at % 4 === 2 && value > data[at - 2] + 100);
      return index < 0 ? 1 : index / data.length;
    });
  await eventually(async () => assert.ok((await highestInk()) < 0.2));
  await Promise.allSettled(page.workers().map((worker) => worker.evaluate("setTimeout(close); 0")));
  await eventually(async () =>
    assert.equal((await call(page, "inspect")).files["long.csv"].series.episode_return.count, 200_000),
  );
});

test("bad files are named, what is skipped is counted, and the rest opens", async () => {
  const page = await visit(STILL);
  const cut = { name: "cut.npz", buffer: readFileSync(rollout("same/flat.npz")).subarray(0, 500) };
  const bad = [rollout("cyclic.pkl"), rollout("absurd.pt"), fixture("records/logs/bomb.zip"), cut];
  const { warnings } = await open(page, [
    ...bad,
    rollout("same/os_system.pkl"),
    { name: "notes/photo.png", buffer: Buffer.from([137, 0, 1]) },
  ]);
  for (const name of ["cyclic.pkl", "absurd.pt", "bomb.zip", "cut.npz"]) {
    await page.getByRole("alert").filter({ hasText: name }).waitFor();
  }
  assert.ok(warnings.some((warning) => warning.includes("photo.png")));
  await page.getByText("1 file skipped").waitFor();
  assertClose(
    (await call(page, "inspect")).files["os_system.pkl"].returns,
    recorded.same.returns,
    1e-9,
    "returns",
  );
  await assert.rejects(open(page, [cut]), /cut\.npz.*cut short/);
  await page.getByText("3 saved episodes").waitFor();
});

test("a table that several workers parse gives each episode its own rewards", async () => {
  const returns = Array(1_000).fill(0);
  const rows = Array.from({ length: 700_000 }, (_, row) => {
    const [episode, reward] = [Math.floor(row / 700), (row * 7919) % 1_001];
    returns[episode] += reward;
    return `${row / 7},${row % 3},${reward},${row % 700 === 699 ? "True" : "False"}`;
  });
  const path = join(scratch(), "long.csv");
  writeFileSync(path, ["obs,action,reward,done", ...rows].join("\r\n"));
  const page = await visit(STILL, (own) =>
    own.addInitScript(() => Object.defineProperty(navigator, "hardwareConcurrency", { value: 4 })),
  );
  let workers = 0;
  page.on("worker", () => workers++);
  await open(page, [path]);
  assert.deepEqual((await call(page, "inspect")).files["long.csv"].returns, returns);
  assert.ok(workers > 0);
});
