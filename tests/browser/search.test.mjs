// The search for rare failures, from its offer on Results to a failure that plays from a link.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { call, downloaded, example, moreSettings, open, PROGRAM, tree, type, useSite } from "./support.mjs";

const visit = useSite();
const STILL = { reducedMotion: "reduce" };
const CARTPOLE = example("ppo_CartPole-v1.zip");

const card = (page) => page.getByRole("region", { name: "Rare failures" });
const ways = (page) => card(page).getByRole("list", { name: "Ways of failing" }).getByRole("button");
const captions = (page) => page.locator("#failure .slot .facts").allInnerTexts();

test("a flawless result offers the search, which answers, plays a failure and draws its curve", async () => {
  const page = await visit(STILL);
  await open(page, [CARTPOLE]);
  await call(page, "evaluate", { horizon: 40 });
  await page.getByText("No failure in 1,000 episodes proves little: 1 in 330 could still fail.").waitFor();
  await page.getByRole("button", { name: "Find failures" }).click();
  await card(page)
    .getByText(/fails about once in .* under pushes of 7 N\./)
    .waitFor();
  await ways(page).first().click();
  await page.getByRole("heading", { name: "Undisturbed" }).waitFor();
  await card(page).getByRole("button", { name: "Stop" }).click();
  await card(page)
    .getByText(/This is from the first .* of 200,000 episodes/)
    .waitFor();
  assert.match((await captions(page)).join(), /pole fell \w+,return 40 · time limit$/);
  const script = readFileSync(
    await downloaded(page, page.getByRole("button", { name: "Export for Python" })),
    "utf8",
  );
  assert.match(script, /json\.loads\("\{\\"env\\":\\"CartPole-v1/);

  await card(page).locator("summary").click();
  await type(page, "Budget (episodes)", "2000");
  await card(page).getByText("other settings").waitFor();
  await card(page).getByRole("button", { name: "Find failures" }).click();
  await page.getByRole("heading", { name: "Robustness curve" }).waitFor();
  await card(page).getByRole("button", { name: "Find failures" }).waitFor();
  const answer = await card(page).locator(".sentence").innerText();
  await page.getByText("Kept in this browser").waitFor();
  await page.reload();
  await card(page).getByText(answer.trim()).waitFor();
});

test("the page and the program agree, and the program's link plays the failure without the policy", async () => {
  const options = { push: 9, horizon: 40, budget: 2000, seed: 4, vary: "force=9:11" };
  const flags = Object.entries(options).flatMap(([name, value]) => [`--${name}`, String(value)]);
  const page = await visit(STILL);
  await open(page, [CARTPOLE]);
  const [ours] = (await call(page, "stress", options)).searches;
  const arithmetic = ["--arithmetic", ours.trial.arithmetic];
  const report = JSON.parse(
    execFileSync(PROGRAM, ["stress", CARTPOLE, ...flags, ...arithmetic, "--json", "--link"]),
  );
  const [theirs] = report.searches;
  assert.deepEqual(
    [ours.probability, ours.endings, ours.failures],
    [theirs.probability, theirs.endings, theirs.failures],
  );

  const guest = await visit(STILL, undefined, new URL(report.link).hash);
  await guest.getByRole("heading", { name: "Undisturbed" }).waitFor();
  assert.equal(
    (await captions(guest))[0],
    `return ${theirs.failures[0].return} · ${theirs.failures[0].ending}`,
  );
  await card(guest).getByText(theirs.text).waitFor();
});

test("a disturbance of the toolbar labels its result, and one that does not apply can be taken back", async () => {
  const page = await visit(STILL);
  await open(page, [CARTPOLE]);
  await call(page, "evaluate", { episodes: 10, horizon: 20 });
  await moreSettings(page);
  await type(page, "Push (N)", "12");
  await page.getByRole("button", { name: "Run", exact: true }).click();
  await page.locator(".summary").getByText("(push 12)").waitFor();
  await assert.rejects(call(page, "evaluate", { vary: ["mass=1:2"] }), /no parameter 'mass'/);
  await type(page, "Drawn parameters", "");
  await page
    .getByText(/no parameter 'mass'/)
    .first()
    .waitFor({ state: "hidden" });
});

test("a MuJoCo robot fails by falling", async () => {
  const page = await visit(STILL);
  await open(page, tree(example("hopper"), "hopper"));
  const [search] = (await call(page, "stress", { actionNoise: 1, horizon: 120, budget: 100 })).searches;
  assert.match(search.failures[0].ending, /tipped|too low/);
  await ways(page).first().click();
  await page.getByRole("heading", { name: "Undisturbed" }).waitFor();
  assert.match((await captions(page))[1], /time limit$/);
});
