// The main job, through the real file input and buttons.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import {
  call,
  example,
  fixture,
  inspect,
  mean,
  moreSettings,
  open,
  pixels,
  readJson,
  useSite,
} from "./support.mjs";

const visit = useSite();
const STILL = { reducedMotion: "reduce" };
const recorded = (name) => readJson(fixture("examples.json")).agents.find(({ path }) => path === name);
const shown = (value) => value.toFixed(1).replace("-", "−");
const listRows = (page) => page.getByRole("listbox").getByRole("option");

async function run(page, episodes) {
  await page.getByLabel("Episodes", { exact: true }).fill(String(episodes));
  await page.getByRole("button", { name: "Run", exact: true }).click();
  await page
    .getByText(`${episodes.toLocaleString("en")} episodes · seeds`)
    .first()
    .waitFor();
}

test("a policy is chosen and run, and its worst episode is watched", async () => {
  const requests = [];
  const page = await visit(STILL, (fresh) => fresh.on("request", (request) => requests.push(request.url())));
  assert.ok(!requests.some((url) => url.includes("engine")), "the engine is fetched only for a policy");

  const [chooser] = await Promise.all([
    page.waitForEvent("filechooser"),
    page.getByRole("button", { name: "Choose files" }).click(),
  ]);
  await chooser.setFiles(example("ppo_CartPole-v1.zip"));
  await page.getByText("1,000 episodes · seeds 0–999").waitFor();
  await run(page, 20);
  const { returns } = recorded("ppo_CartPole-v1.zip");
  assert.equal(await page.locator("tbody td b").innerText(), shown(mean(returns)));

  const worst = Math.min(...returns);
  const [seed, { example: endings }] = [returns.indexOf(worst), readJson(fixture("endings.json"))];
  await page.getByText(`seed ${seed} · return ${worst} · ${endings[seed]}`).waitFor();
  await page.getByRole("tab", { name: "Episodes" }).click();
  await listRows(page).first().waitFor();
  const listed = await listRows(page).locator("span:nth-child(2)").allInnerTexts();
  assert.deepEqual(listed, returns.toSorted((a, b) => a - b).map(shown));

  const scene = page.locator(".player canvas");
  const first = await pixels(scene);
  await page.getByRole("listbox").focus();
  await page.keyboard.press("End");
  await page.getByText(`step ${worst} / ${worst} · reward ${worst}`).waitFor();
  assert.notEqual((await pixels(scene)).checksum, first.checksum);
  await page.keyboard.press("ArrowLeft");
  await page.getByText(`step ${worst - 1} /`).waitFor();
  await page.getByLabel("Step", { exact: true }).fill("100");
  await page.getByText("step 100 /").waitFor();
  await page.keyboard.press("Space");
  await page.getByText(/step 1[1-9]\d \//).waitFor();

  assert.equal(await page.locator(".plots canvas").count(), 7);
  for (const plot of await page.locator(".plots canvas").all()) assert.ok((await pixels(plot)).drawn > 2000);

  await page.getByLabel("Speed").selectOption("16");
  await page.getByLabel("Keep playing new episodes").check();
  await page.getByText("seed 21 ·").waitFor();
  assert.ok(await page.getByRole("heading", { name: "New episode" }).isVisible());
});

test("every example gives a result with one click, and no warning", async () => {
  for (const title of ["CartPole", "Pendulum", "Acrobot", "Mountain car"]) {
    const page = await visit(STILL);
    await page.locator(".example", { hasText: title }).click();
    await page.getByRole("heading", { name: "Worst episode" }).waitFor();
    assert.equal(await page.locator(".message").count(), 0);
  }
});

test("two policies are overlaid, and a bar opens its episodes", async () => {
  const page = await visit(STILL);
  await open(page, [example("sac_Pendulum-v1.onnx"), example("sac_early_Pendulum-v1.onnx")]);
  const { results } = await call(page, "evaluate", { episodes: 200 });
  await page.locator(".legend span").nth(1).waitFor();
  await page.locator(".diagnosis canvas").waitFor();
  await page.locator(".histogram canvas").click({ position: { x: 63, y: 100 } });
  const range = await page.getByRole("button", { name: /^returns/ }).innerText();
  const [low, high] = range.replaceAll("−", "-").match(/-?\d+/g).map(Number);
  await listRows(page).first().waitFor();
  const counts = results.map(({ returns }) => returns.filter((value) => value >= low && value < high).length);
  assert.equal(await listRows(page).count(), Math.max(...counts));
});

test("a dropped file opens, and its guesses can be corrected", async () => {
  const page = await visit(STILL);
  const bytes = [...readFileSync(fixture("policies/onnx/squashed_pendulum.onnx"))];
  const dataTransfer = await page.evaluateHandle((content) => {
    const transfer = new DataTransfer();
    transfer.items.add(new File([new Uint8Array(content)], "<b>pendulum.onnx"));
    return transfer;
  }, bytes);
  await page.dispatchEvent("body", "drop", { dataTransfer });
  await page.locator(".question", { hasText: "<b>pendulum.onnx" }).waitFor();
  await page.getByRole("button", { name: "Gaussian", exact: true }).click();
  await run(page, 5);
  await inspect(page);
  await page.getByLabel("Output", { exact: true }).selectOption("squashed-gaussian");
  const { returns } = readJson(fixture("policies/onnx/expected.json")).policies.find(({ file }) =>
    file.startsWith("squashed"),
  );
  await page.locator("tbody td b", { hasText: shown(mean(returns)) }).waitFor();
  assert.equal(await page.locator(".warning").count(), 0);
});

test("statistics that are added later answer the question", async () => {
  const [page, name] = [await visit(STILL), "ppo_normalized_Pendulum-v1"];
  const { questions } = await open(page, [fixture(`policies/sb3/${name}.zip`)]);
  assert.match(questions[0].text, /vecnormalize\.pkl/);
  await assert.rejects(call(page, "evaluate", { episodes: 5 }));
  await page
    .locator("header input[type=file]")
    .first()
    .setInputFiles(fixture(`policies/sb3/${name}_vecnormalize.pkl`));
  const { returns } = readJson(fixture("policies/sb3/expected.json")).agents.find(
    ({ path }) => path === `${name}.zip`,
  );
  await page.locator("tbody td b", { hasText: shown(mean(returns)) }).waitFor();
  assert.equal(await page.locator(".warning, .question").count(), 0);
});

test("the horizon, environment and sampling follow the toolbar, and the toolbar follows the API", async () => {
  const page = await visit(STILL);
  await open(page, [example("ppo_CartPole-v1.zip")]);
  await call(page, "evaluate", { episodes: 7, seed: 3 });
  await moreSettings(page);
  assert.equal(await page.getByLabel("First seed").inputValue(), "3");
  await page.getByLabel("Horizon").fill("4");
  await page.getByLabel("Actions").selectOption("Sampled actions");
  await page.getByRole("button", { name: /^Environment:/ }).click();
  await page.getByRole("button", { name: "CartPoleNoVel-v1" }).click();
  await page.getByRole("button", { name: "Run", exact: true }).click();
  await page.getByText("7 episodes · seeds 3–9 · sampled · horizon 4").waitFor();
  assert.match(await page.locator("tbody tr").innerText(), /CartPoleNoVel-v1\s+4\.00/);
});

test("a million episodes can be sorted and scrolled, with few rows in the document", async () => {
  const page = await visit(STILL);
  await open(page, [example("ars_MountainCarContinuous-v0.onnx")]);
  await moreSettings(page);
  await page.getByLabel("Horizon").fill("2");
  await run(page, 1_000_000);
  await page.getByRole("tab", { name: "Episodes" }).click();
  await page.getByRole("button", { name: "Seed", exact: true }).click();
  await listRows(page).first().getByText("0", { exact: true }).waitFor();
  await page.getByRole("listbox").evaluate((list) => list.scrollTo(0, list.scrollHeight));
  await listRows(page).getByText("999999").click();
  await page.getByText("seed 999999 ·").waitFor();
  assert.ok((await listRows(page).count()) < 50);
});
