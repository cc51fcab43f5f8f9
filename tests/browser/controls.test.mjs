// What is on the screen after a drop, and where the rest is found.

import assert from "node:assert/strict";
import { test } from "node:test";
import { openExample, settled } from "../../tools/site/tour.mjs";
import { call, example, fixture, inspect, moreSettings, open, pixels, until, useSite } from "./support.mjs";

const visit = useSite();
const STILL = { reducedMotion: "reduce" };
const CARTPOLE = example("ppo_CartPole-v1.zip");
const environments = async (page) =>
  (await call(page, "evaluate", { episodes: 1 })).results.map(({ env }) => env);
const summary = (page) => page.locator(".summary tbody tr");

test("a drop shows a line for its source, and five controls", async () => {
  const page = await visit(STILL);
  await openExample(page, "CartPole");
  assert.equal(await page.locator(".source small").innerText(), "PPO · CartPole-v1");
  assert.equal(await page.locator(".sources select, .sources input[type=text], .inspector").count(), 0);
  assert.equal(await page.locator(".toolbar :is(button, input, select):visible").count(), 5);

  await inspect(page);
  await moreSettings(page);
  assert.doesNotMatch(
    await page.locator("body").innerText(),
    /SMORe|Test\/|\(A, B\)|Fused|Most seeds|If it fits|Dynamics/,
  );
  await page.getByLabel("First seed").fill("5");
  await page.keyboard.press("Tab");
  await page.getByRole("button", { name: "More 1 changed" }).waitFor();
});

test("the inspector follows the keyboard, and goes with its source", async () => {
  const page = await visit(STILL);
  await open(page, [CARTPOLE]);
  const row = page.getByRole("button", { name: "Details of ppo_CartPole-v1.zip" });
  await row.press("Enter");
  await page.locator(".inspector h2:focus").waitFor();
  await page.keyboard.press("Escape");
  await page.locator(".inspector").waitFor({ state: "detached" });
  await page.locator(".source .name:focus").press("Enter");
  await page.locator(".inspector").getByText("Stable-Baselines3").waitFor();
  await open(page, [example("rollout_cartpole.npz")]);
  await page.getByRole("button", { name: "Remove ppo_CartPole-v1.zip" }).click();
  await page.locator(".inspector").waitFor({ state: "detached" });
});

test("environments have pictures, are searched, and are chosen singly or several at once", async () => {
  const page = await visit(STILL);
  await open(page, [CARTPOLE]);
  const [menu, search] = [
    page.getByRole("button", { name: /^Environment:/ }),
    page.getByLabel("Find an environment"),
  ];
  await menu.click();
  await search.fill("hopper");
  const found = page.locator(".environments li:visible");
  await until(async () => (await found.allInnerTexts()).join() === "Hopper-v5,Hopper-v4");
  await until(async () => (await pixels(found.first().locator("canvas"))).drawn > 50);
  await search.fill("breakout");
  await page.getByText("No such environment is built in").waitFor();
  await search.fill("cart pole v0");
  await search.press("Enter");
  await page.getByRole("button", { name: "Environment: CartPole-v0" }).click();
  await page.getByRole("checkbox", { name: "CartPoleNoVel-v1" }).check();
  await page.getByRole("button", { name: "Done" }).click();
  await page.getByRole("button", { name: "Run", exact: true }).click();
  await summary(page).getByText("CartPoleNoVel-v1").waitFor();
  await summary(page).getByText("CartPole-v0").waitFor();
  await menu.click();
  await page.getByRole("button", { name: "Each policy's own" }).click();
  await page.getByRole("button", { name: "Environment: CartPole-v1" }).waitFor();
});

test("one of several policies is given an environment of its own", async () => {
  const page = await visit(STILL);
  await open(page, [CARTPOLE, example("ppo_Acrobot-v1.zip")]);
  await inspect(page, "ppo_CartPole-v1.zip");
  await page.getByRole("button", { name: "Change…" }).click();
  await page.getByRole("button", { name: "CartPole-v0" }).click();
  await summary(page).getByText("CartPole-v0").waitFor();
  assert.deepEqual((await environments(page)).sort(), ["Acrobot-v1", "CartPole-v0"]);
});

test("a question is the only control for its option, and links to the manual", async () => {
  const page = await visit(STILL);
  await open(page, [fixture("training/SAC_observations_Pendulum-v1.zip")]);
  await inspect(page);
  assert.equal(await page.getByRole("button", { name: /^Choose (a file|statistics)/ }).count(), 1);
  const [manual] = await Promise.all([
    page.waitForEvent("popup"),
    page.getByText("What does this mean?").click(),
  ]);
  await manual.locator("#normalize").waitFor();
});

test("a slow download shows a sign, which then goes", async () => {
  const { promise: released, resolve: release } = deferred();
  const page = await visit(STILL, (own) =>
    own.route("**/examples/*.zip", (route) => released.then(() => route.continue())),
  );
  await page.locator(".example", { hasText: "Acrobot" }).click();
  await page.getByRole("status").getByText("Loading…").waitFor();
  release();
  await summary(page).waitFor();
  await settled(page);
  assert.ok(await page.locator(".loading").isHidden());
});

function deferred() {
  const parts = {};
  parts.promise = new Promise((resolve) => Object.assign(parts, { resolve }));
  return parts;
}
