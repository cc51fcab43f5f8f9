// From a drop to the cause of failure, and the episodes behind each finding.

import assert from "node:assert/strict";
import { test } from "node:test";
import { call, eventually, example, fixture, open, readJson, tree, useSite } from "./support.mjs";

const visit = useSite();
const STILL = { reducedMotion: "reduce", viewport: { width: 1280, height: 900 } };
const PENDULUMS = [example("sac_early_Pendulum-v1.onnx"), example("sac_Pendulum-v1.onnx")];

const sentences = (page) => page.locator(".diagnosis .sentences li");
const listRows = (page) => page.getByRole("listbox", { name: "Episodes" }).getByRole("option");

async function evaluated(files, options) {
  const page = await visit(STILL);
  await open(page, files);
  return { page, reply: await call(page, "evaluate", options) };
}

test("the first finding names the cause, and opens exactly its episodes", async () => {
  const { example: endings } = readJson(fixture("endings.json"));
  const { page, reply } = await evaluated([example("ppo_CartPole-v1.zip")], { episodes: endings.length });
  assert.deepEqual(reply.results[0].ends, endings);
  const texts = reply.findings.map(({ text }) => text);
  await eventually(async () => assert.deepEqual(await sentences(page).allInnerTexts(), texts));

  const { seeds } = reply.findings[0];
  const cause = endings[seeds[0]];
  assert.deepEqual(
    seeds,
    [...endings.keys()].filter((seed) => endings[seed] === cause),
  );
  await sentences(page).first().getByRole("link").click();
  await page.getByText(`${seeds.length} of ${endings.length} episodes`, { exact: true }).waitFor();
  const listed = await listRows(page).locator("span:first-child").allInnerTexts();
  assert.ok(listed.length > 0 && listed.every((seed) => seeds.includes(Number(seed))));
  await page.locator(".facts", { hasText: cause }).waitFor();
  await page.getByRole("button", { name: `${cause} ×` }).click();
  await page.locator(".episode-list").getByText(`${endings.length} episodes`, { exact: true }).waitFor();
});

test("greedy and sampled actions are compared in one click, and a short link carries the findings", async () => {
  const { page } = await evaluated([example("ppo_CartPole-v1.zip")], { episodes: 200 });
  await page.getByRole("button", { name: "Compare with sampled actions" }).click();
  await sentences(page).filter({ hasText: "sampled play" }).waitFor();
  const [texts, link] = [await sentences(page).allInnerTexts(), await call(page, "link")];
  assert.ok(link.length <= 2000);
  const recipient = await visit(STILL, undefined, link.slice(link.indexOf("#")));
  await eventually(async () => assert.deepEqual(await sentences(recipient).allInnerTexts(), texts));
});

test("two policies lead with their comparison, and a change of result keeps the seed", async () => {
  const { page, reply } = await evaluated(PENDULUMS, { episodes: 400 });
  assert.match(reply.findings[0].text, /^sac_Pendulum-v1\S* scores \d+ more than sac_early/);
  await page.locator(".comparison", { hasText: reply.findings[0].text }).waitFor();
  await page.getByLabel("Findings on").selectOption({ index: 1 });
  await page.locator(".start-plot canvas").waitFor();

  await page.getByRole("tab", { name: "Policy" }).click();
  const seed = page.getByLabel("Seed", { exact: true });
  await seed.fill("17");
  await page.keyboard.press("Enter");
  await page.locator(".facts", { hasText: "seed 17 ·" }).waitFor();
  const before = await page.locator(".facts").innerText();
  await page.getByLabel("Episode of").selectOption({ index: 0 });
  await eventually(async () => assert.notEqual(await page.locator(".facts").innerText(), before));
  assert.equal(await seed.inputValue(), "17");
});

test("the summary fits, and has its other columns on demand", async () => {
  const { page } = await evaluated(PENDULUMS, { episodes: 50 });
  const quartiles = page.getByRole("button", { name: "Quartiles" });
  await page.locator(".summary tbody tr").nth(1).waitFor();
  assert.ok(await page.locator(".summaries").evaluate((box) => box.scrollWidth <= box.clientWidth));
  assert.ok(!(await quartiles.isVisible()));
  await page.getByRole("button", { name: "More columns" }).click();
  await quartiles.waitFor();
});

test("the list of a goal task has each episode's success and distance", async () => {
  const { page, reply } = await evaluated(tree(example("fetch_reach"), "fetch_reach"), { episodes: 6 });
  const { success_last_step: successes, final_distance_metres: distances } = reply.results[0].measures;
  await page.getByRole("tab", { name: "Episodes" }).click();
  await page.locator(".headings").getByRole("button", { name: "Distance" }).click();
  const nearest = distances.indexOf(Math.min(...distances));
  await eventually(async () => {
    const [seed, , , success, distance] = await listRows(page).first().locator("span").allInnerTexts();
    assert.deepEqual(
      [seed, success, distance],
      [`${nearest}`, successes[nearest] ? "yes" : "no", `${distances[nearest].toFixed(3)} m`],
    );
  });
});
