import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { inflateRawSync } from "node:zlib";
import {
  assertClose,
  CONFORMANCE,
  call,
  changes,
  fixture,
  open,
  PROGRAM,
  REFERENCE,
  readJson,
  saved,
  storedTexts,
  tree,
  useSite,
} from "./support.mjs";

const visit = useSite();
const STILL = { reducedMotion: "reduce" };
const HEADINGS = ["east", "south", "west", "north"];
const mazes = (path) => join(REFERENCE, "mazes", path);
const codes = (digits) => Array.from(digits, (digit) => Number.parseInt(digit, 16));
const run = (name) => tree(fixture(`mazes/runs/${name}`), name);

test("conformance: the 53 traces", CONFORMANCE, async () => {
  const page = await visit();
  const traces = readFileSync(mazes("traces.jsonl"), "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  assert.equal(traces.length, 53);
  for (const { map, start, view, occlusion, max_steps, actions, ...expected } of traces) {
    const env = `CustomMaze-v0:layout=${map.join("/")}:heading=${HEADINGS[start[2]]}:view=${view}:occlusion=${occlusion}:limit=${max_steps}`;
    const played = await call(page, "play", { env, actions });
    assertClose(played.rewards, expected.rewards, 1e-6, expected.env);
    assert.equal(played.terminated || played.truncated, expected.dones.at(-1));
    const directions = [start[2], ...expected.directions];
    for (const [step, image] of [expected.image0, ...expected.images].entries()) {
      if (image)
        assert.deepEqual(played.observations[step], [...codes(image), directions[step]], expected.env);
    }
  }
});

test("conformance: the agents' logits and greedy step counts", CONFORMANCE, async () => {
  const page = await visit(STILL);
  const { images, directions, expected } = readJson(mazes("network-expected.json"));
  const observations = images.map((image, step) => [...codes(image), directions[step]]);
  for (const [key, steps] of Object.entries(expected).reverse()) {
    const [name, agent] = key.split("/");
    await open(page, tree(mazes(`experiments/${name}`), name));
    const [{ outputs, actions }] = (await call(page, "probe", { observations, sequential: true, agent }))
      .results;
    assertClose(
      outputs,
      steps.map((step) => step.logits),
      1e-4,
      key,
    );
    assert.deepEqual(
      actions.flat(),
      steps.map((step) => step.argmax),
    );
  }
  const rows = readFileSync(mazes("results/deterministic-demo_0.csv"), "utf8")
    .trim()
    .split(/\r?\n/)
    .slice(1)
    .map((line) => line.split(","));
  const env = rows.map(([id, heading]) => `${id}:heading=${HEADINGS[heading]}`);
  const { results } = await call(page, "evaluate", { env, episodes: 1, deterministic: true });
  assert.deepEqual(
    results.map((result) => result.lengths[0]),
    rows.map((row) => Number(row[2])),
  );
});

test("maze agents sample by default, with the command line's results on any number of workers", async () => {
  const page = await visit(STILL);
  await open(page, run("tiny_1"));
  const [options, flags] = [
    { env: "MiniGrid-SimpleCrossingS9N1-v0", episodes: 300 },
    ["--episodes", "300", "--json"],
  ];
  const [native] = JSON.parse(
    execFileSync(PROGRAM, ["eval", fixture("mazes/runs/tiny_1"), "--env", options.env, ...flags]),
  ).results;
  assert.ok(native.stochastic && native.metrics.solved_rate > 0 && native.metrics.solved_rate < 1);
  for (const workers of [1, 3]) {
    const [{ returns, metrics }] = (await call(page, "evaluate", { ...options, workers })).results;
    assert.deepEqual([returns, metrics], [native.returns, native.metrics]);
  }
  await call(page, "evaluate", { deterministic: true, episodes: 50 });
  await page.locator(".warnings").getByText("at most 4 distinct episodes").waitFor();
});

test("an ONNX export with dictionary inputs plays the checkpoint's episodes", async () => {
  const page = await visit(STILL);
  await open(page, [...run("tiny_0"), fixture("mazes/raw.onnx"), fixture("mazes/scaled.onnx")]);
  const { results } = await call(page, "evaluate", {
    env: "MultiGrid-MiniMaze-v0",
    episodes: 40,
    maze: "S..\n..G",
  });
  const drawn = results.filter((result) => result.env.startsWith("CustomMaze"));
  assert.equal(drawn.length, 3);
  for (const { lengths } of drawn) assert.deepEqual(lengths, drawn[0].lengths);
});

test("a maze is drawn, run at once, played and mapped", async () => {
  const page = await visit(STILL);
  await open(page, run("tiny_1"));
  await page.getByRole("button", { name: /^Environment:/ }).click();
  await page.getByRole("button", { name: "Draw or paste a maze" }).click();
  const [text, start] = [
    page.locator("dialog textarea"),
    page.getByRole("button", { name: "Run on this maze" }),
  ];
  await text.fill("#####\n#S..#\n#...#\n#####");
  await page.getByText("needs one goal").waitFor();
  assert.ok(await start.isDisabled());
  await text.fill("#####\n#S..#\n#...#\n#..G#\n#####");
  await page.locator("dialog canvas").click();
  assert.equal(await text.inputValue(), "#####\n#S..#\n#.#.#\n#..G#\n#####");
  await start.click();
  await page.getByRole("heading", { name: /Returns on CustomMaze/ }).waitFor();

  await page.getByRole("tab", { name: "Episodes" }).click();
  await page.getByText("Steps per episode in each cell").waitFor();
  const stage = page.locator(".player canvas");
  await changes(stage, () => page.keyboard.press("End"));
  const map = page.locator(".board canvas").first();
  await map.focus();
  await page.keyboard.press("ArrowUp");
  assert.equal(await page.locator(".board .tooltip").count(), 0, "the centre is a wall");
  await page.keyboard.press("Shift+ArrowUp");
  await page.keyboard.press("Shift+ArrowUp");
  assert.match(await page.locator(".board .tooltip").innerText(), /column 2, row 1\s+steps per episode\s+\d/);
});

test("nothing from meta.json's variables reaches the screen, storage, a file or a link", async () => {
  const page = await visit(STILL);
  const reply = await open(page, [
    ...run("tiny_0"),
    { name: "orphan/meta.json", buffer: run("tiny_1").find((file) => file.name.endsWith("json")).buffer },
  ]);
  assert.equal(reply.logs.length, 1);
  const report = await call(page, "evaluate", { episodes: 5 });
  await page.getByText("Kept in this browser.").waitFor();
  const stored = await storedTexts(page);
  assert.ok(stored.length >= 3);
  const link = await call(page, "link", { returns: true, policies: true });
  const linked = inflateRawSync(Buffer.from(link.split(/#e\d+\./)[1], "base64url").subarray(4));
  const file = readFileSync(await saved(page, "Save the workspace"));
  for (const content of [JSON.stringify([reply, report]), await page.content(), ...stored, linked, file]) {
    assert.doesNotMatch(content.toString(), /not-a-real|WANDB|LOGNAME/);
  }
  await page.reload();
  await page.getByRole("tab", { name: "Training" }).click();
  await page.locator(".chart").first().waitFor();
});
