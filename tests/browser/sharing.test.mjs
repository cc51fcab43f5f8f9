// Links, hosted files and workspace files. Every `visit` is a fresh profile.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { test } from "node:test";
import {
  assertFrozen,
  assertSummary,
  call,
  example,
  FORMATS,
  fixture,
  open,
  PROGRAM,
  pixels,
  readJson,
  saved,
  scratch,
  summaryText,
  until,
  useSite,
} from "./support.mjs";

const visit = useSite();
const STILL = { reducedMotion: "reduce" };
const POLICIES = ["sac_Pendulum-v1.onnx", "sac_early_Pendulum-v1.onnx"].map(example);
const fragment = (link) => link.slice(link.indexOf("#"));
const run = (...flags) => execFileSync(PROGRAM, flags, { encoding: "utf8", stdio: "pipe" });
const clickRun = (page) => page.getByRole("button", { name: "Run", exact: true }).click();

async function follow(link) {
  const requests = [];
  const page = await visit(
    STILL,
    (fresh) => fresh.on("request", (request) => requests.push(request.url())),
    fragment(link),
  );
  return { page, workers: () => requests.filter((url) => /engine|reader/.test(url)) };
}

async function sender(files = POLICIES, options = { episodes: 200, seed: 7, stochastic: true }) {
  const page = await visit(STILL);
  await open(page, files);
  await call(page, "evaluate", options);
  await page.getByRole("heading", { name: "Worst episode" }).waitFor();
  return page;
}

test("the default link of three policies is short, shows the same numbers, and needs no worker", async () => {
  const third = {
    name: `${"a_long_name_".repeat(9)}pendulum.zip`,
    buffer: readFileSync(fixture("policies/sb3/ppo_normalized_Pendulum-v1.zip")),
  };
  const from = await sender([...POLICIES, third], { episodes: 20_000, horizon: 20, normalize: false });
  const link = await call(from, "link");
  assert.ok(link.length <= 2000, `${link.length} characters`);
  const { page, workers } = await follow(link);
  await assertSummary(page, await summaryText(from));
  await page.getByRole("button", { name: /\(without statistics\)/ }).waitFor();
  await page.getByText("20,000 episodes · seeds 0–19999 · greedy · horizon 20 · CPU").first().waitFor();
  await page.locator(".legend span").nth(2).waitFor();
  await until(async () => (await pixels(page.locator(".histogram canvas"))).drawn > 10_000);
  assert.deepEqual(workers(), []);
});

test("longer links hold every return, the episode and the open view", async () => {
  const from = await sender();
  await from.getByRole("tab", { name: "Episodes" }).click();
  await from.getByRole("listbox").getByRole("option").nth(3).click();
  const rows = await from.getByRole("listbox").innerText();
  await from.getByRole("heading", { name: "Episode", exact: true }).waitFor();
  await from.getByLabel("Step", { exact: true }).fill("33");
  const [facts, position] = [
    await from.locator(".facts").innerText(),
    await from.locator(".position").innerText(),
  ];
  await from.getByRole("button", { name: "Share" }).click();
  await from.getByLabel("Add every episode's return").check();
  await from.getByLabel("Add the selected episode").check();
  const stated = await from.getByText(/characters\. Chat programs/).innerText();
  const link = await from.getByLabel("Link", { exact: true }).inputValue();
  assert.ok(stated.startsWith(link.length.toLocaleString("en")));

  const { page, workers } = await follow(link);
  await page.getByText(position).waitFor();
  assert.equal(await page.locator(".facts").innerText(), facts);
  await page.getByRole("listbox").getByRole("option").first().waitFor();
  assert.equal((await page.getByRole("listbox").innerText()).slice(0, 200), rows.slice(0, 200));
  assert.ok(!workers().some((url) => url.includes("engine")));
});

test("a link with the policies can be rerun, and says that the numbers reproduce", async () => {
  const name = "policies/sb3/ppo_normalized_Pendulum-v1";
  const from = await sender([POLICIES[0], fixture(`${name}.zip`), fixture(`${name}_vecnormalize.pkl`)]);
  const { page } = await follow(await call(from, "link", { policies: true }));
  await clickRun(page);
  await page.getByText("reproduces the saved statistics exactly").nth(1).waitFor();
  await assertSummary(page, await summaryText(from));
});

test("a recipient who drops the policy is told whether the numbers reproduce", async () => {
  const name = "policies/sb3/ppo_normalized_Pendulum-v1";
  const files = [fixture(`${name}.zip`), fixture(`${name}_vecnormalize.pkl`)];
  const link = await call(await sender(files), "link", { returns: true });
  const [whole, lacking] = [(await follow(link)).page, (await follow(link)).page];
  await open(whole, files);
  await whole.getByText("reproduces every episode's return exactly").waitFor();
  await open(lacking, [files[0]]);
  await lacking.getByRole("button", { name: "Run without statistics" }).click();
  await lacking.getByText(/does not reproduce .* 200 episodes differ/).waitFor();
});

test("rollouts and logs are shared reduced, and marked so", async () => {
  const from = await visit(STILL);
  await open(from, [example("rollout_cartpole.npz"), example("logs.zip")]);
  const [numbers, link] = [await summaryText(from), await call(from, "link")];
  assert.ok(link.length <= 2000, `${link.length} characters`);
  const { page, workers } = await follow(link);
  await assertSummary(page, numbers);
  await page.getByText("reduced for a link").waitFor();
  await page.getByRole("tab", { name: "Training" }).click();
  await page.getByText(/Reduced for a link/).waitFor();
  assert.match(await page.locator(".legend").innerText(), /a2c \(3 runs\)\s+.*ppo \(3 runs\)/);
  assert.deepEqual(workers(), []);
});

test("a cut, altered or newer link gets a clear message", async () => {
  const link = fragment(run("eval", POLICIES[0], "--episodes", "5", "--link").trim());
  const altered = link.slice(0, 40) + (link[40] === "A" ? "B" : "A") + link.slice(41);
  for (const [bad, cause] of [
    [link.slice(0, -9), /cut short/],
    [altered, /altered/],
    [link.replace(/#e\d+/, "#e99"), /newer version/],
  ]) {
    await (await follow(bad)).page.getByRole("alert").filter({ hasText: cause }).waitFor();
  }
});

test("the command line's link and workspace open in the page, and the page's workspace in the command line", async () => {
  const file = join(scratch(), "cluster.episcope");
  const { link, results } = JSON.parse(
    run("eval", ...POLICIES, "--episodes", "50", "--link", "--json", "--save", file),
  );
  const numbers = await summaryText((await follow(link)).page);
  assert.ok(numbers.includes(results[0].summary.mean.toFixed(1).replace("-", "−")));

  const page = await visit(STILL);
  await open(page, [file]);
  await assertSummary(page, numbers);
  await page.getByRole("heading", { name: "Worst episode" }).waitFor();
  await clickRun(page);
  await page.getByText("reproduces every episode's return exactly").nth(1).waitFor();
  const again = await saved(page, "Save the workspace");
  const returns = (report) => report.map((result) => result.returns);
  assert.deepEqual(returns(JSON.parse(run("show", again, "--json")).results), returns(results));
  assert.deepEqual(
    returns(JSON.parse(run("eval", again, "--episodes", "50", "--json")).results),
    returns(results),
  );
});

test("a workspace keeps rollouts, logs and corrections, and no host, address or home path", async () => {
  const page = await visit(STILL);
  const secret = { hostname: "secret-host", node_ip: "10.9.8.7", config: { dir: "/home/ada/x" } };
  const lines = [1, 2].map((step) =>
    JSON.stringify({ timesteps_total: step, episode_reward_mean: step, ...secret }),
  );
  await open(page, [
    { name: "home/ada/run/result.json", buffer: Buffer.from(lines.join("\n")) },
    {
      name: "events.out.tfevents.1.secret-host.0",
      buffer: readFileSync(fixture("records/logs/sb3/events.out.tfevents.0")),
    },
    { name: "p/model.zip", buffer: readFileSync(example("ppo_CartPole-v1.zip")) },
    { name: "p/config.yml", buffer: Buffer.from("env_kwargs: {path: /home/ada/secret-host}\n") },
    fixture("records/rollouts/unnamed.npz"),
    example("rollout_cartpole.npz"),
  ]);
  await call(page, "evaluate", { episodes: 5, head: "q-values", wrappers: "known" });
  await page.getByRole("button", { name: "Details of unnamed.npz" }).click();
  await page.getByLabel(/^arr_1/).selectOption("reward");
  await page.getByText("1 saved episode").waitFor();
  const [numbers, file] = [await summaryText(page), await saved(page, "Save the workspace")];
  assert.equal(
    readFileSync(file, "latin1").match(/secret-host|10\.9\.8\.7|ada\/|cloudpickle|system_info/)?.[0],
    undefined,
  );
  assert.doesNotMatch(run("show", await call(page, "link"), "--json"), /secret-host|ada\b/);

  const other = await visit(STILL);
  await open(other, [file]);
  await assertSummary(other, numbers);
  const series = (report) =>
    Object.values(report.files).flatMap((one) => one.series.episode_reward_mean ?? []);
  assert.deepEqual(series(await call(other, "inspect")), series(await call(page, "inspect")));
  assert.equal(Object.keys(JSON.parse(run("inspect", file, "--json")).files).length, 4);
  assert.equal((await call(other, "evaluate", { episodes: 5 })).results[0].head, "q-values");
  await assert.rejects(
    open(other, [{ name: "cut.episcope", buffer: readFileSync(file).subarray(0, -5) }]),
    /cut short/,
  );
});

test("a link and a workspace name no folder above what was opened, and no host", async () => {
  const page = await visit(STILL);
  const buffer = readFileSync(fixture("records/logs/sb3/events.out.tfevents.0"));
  const runs = ["ppo/seed_1", "ppo/seed_2", "Dec31_11-08-23_babbage1", "Dec31_11-08-23_babbage2"];
  await open(
    page,
    runs.map((run) => ({ name: `/scratch/lovelace/${run}/events.out.tfevents.1.babbage1.0`, buffer })),
  );
  const names = (target, list) => JSON.parse(run("show", target, "--json"))[list].map(({ name }) => name);
  const times = ["Dec31_11-08-23", "Dec31_11-08-23 (2)"];
  assert.deepEqual(names(await call(page, "link"), "curves").sort(), [...times, "ppo"]);
  const file = await saved(page, "Save the workspace");
  assert.deepEqual(names(file, "logs").sort(), [...times, ...runs.slice(0, 2)]);
  assert.doesNotMatch(readFileSync(file, "latin1"), /scratch|lovelace|babbage/);
});

for (const format of FORMATS) {
  test(`the frozen link and workspace of format ${format} open whole`, async () => {
    const frozen = (name) => fixture(`saved/v${format}/${name}`);
    const { logs } = readJson(frozen("shown.json"));
    const { page } = await follow(readFileSync(frozen("link.txt"), "utf8").trim());
    await assertFrozen(page, format);
    await page.locator(".player canvas").waitFor();
    await clickRun(page);
    await page.getByText("reproduces every episode's return exactly").nth(1).waitFor();
    await page.getByRole("tab", { name: "Training" }).click();
    await page.getByText(/Reduced for a link/).waitFor();

    const other = await visit(STILL);
    assert.equal((await open(other, [frozen("workspace.episcope")])).logs.length, logs);
    await assertFrozen(other, format);
  });
}

for (const format of FORMATS.filter((number) => existsSync(fixture(`saved/v${number}/views.json`)))) {
  test(`the frozen link to each view of format ${format} shows its numbers`, async () => {
    for (const { tab, shown, fragment: frozen } of readJson(fixture(`saved/v${format}/views.json`))) {
      const { page } = await follow(frozen);
      await page.getByRole("tab", { name: tab.replace("Dynamics", "Robustness"), selected: true }).waitFor();
      await page.locator(".panel :is(canvas, table):visible").first().waitFor();
      if (shown.includes("Return")) await page.getByRole("button", { name: "More columns" }).click();
      for (const text of shown.filter((own) => /\d/.test(own))) {
        await page.locator(".panel").getByText(text).first().waitFor();
      }
      const alerts = page.getByRole("alert").filter({ hasNotText: "does not hold this episode" });
      // That link holds its policy but not each episode's return, and its release prompts likewise.
      const prompts = tab === "Policy" ? ["Press Run to repeat these episodes and watch them."] : [];
      if (prompts.length > 0) await alerts.first().waitFor();
      assert.deepEqual(await alerts.allInnerTexts(), prompts, tab);
      await page.context().close();
    }
  });
}

test("hosted files open after consent, and failures are explained", async (context) => {
  const asked = [];
  const server = createServer(({ url }, response) => {
    asked.push(url);
    const bodies = {
      "/ppo.zip": readFileSync(example("ppo_CartPole-v1.zip")),
      "/private.zip": "x",
      "/lfs.zip": "version https://git-lfs.github.com/spec/v1\n",
    };
    response
      .writeHead(
        bodies[url] ? 200 : 404,
        url === "/private.zip" ? {} : { "access-control-allow-origin": "*" },
      )
      .end(bodies[url]);
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  context.after(() => server.close().closeAllConnections());
  const query = ["ppo", "absent", "private", "lfs"]
    .map((name) => `open=http://127.0.0.1:${server.address().port}/${name}.zip`)
    .join("&");
  const page = await visit({ ...STILL, contactsOthers: true }, undefined, `?${query}`);
  await page.getByRole("dialog").waitFor();
  assert.deepEqual(asked, []);
  await page.getByRole("button", { name: "Download" }).click();
  await page.getByRole("heading", { name: "Worst episode" }).waitFor();
  for (const cause of [
    /absent\.zip was not found \(404\)/,
    /private\.zip .*CORS/,
    /lfs\.zip.*Git LFS pointer/,
  ]) {
    await page.getByRole("alert").filter({ hasText: cause }).waitFor();
  }
  await (await visit(STILL, undefined, "?open=examples/rollout_cartpole.npz"))
    .getByText("6 saved episodes")
    .waitFor();
});

test("a Hugging Face model id brings its policy and statistics", async () => {
  const name = "policies/sb3/ppo_normalized_Pendulum-v1";
  const files = { "ppo-Pendulum-v1.zip": `${name}.zip`, "vec_normalize.pkl": `${name}_vecnormalize.pkl` };
  const siblings = [...Object.keys(files), "replay.mp4", "ppo-Pendulum-v1/policy.pth"].map((rfilename) => ({
    rfilename,
  }));
  const mockHub = (page) =>
    page.route("https://huggingface.co/**", (route) => {
      const [url, headers] = [route.request().url(), { "access-control-allow-origin": "*" }];
      if (url.endsWith("/api/models/sb3/ppo-Pendulum-v1"))
        return route.fulfill({ headers, json: { siblings } });
      return route.fulfill({
        headers,
        path: fixture(files[url.split("/sb3/ppo-Pendulum-v1/resolve/main/")[1]]),
      });
    });
  const page = await visit({ ...STILL, contactsOthers: true }, mockHub, "?open=sb3/ppo-Pendulum-v1");
  await page.getByRole("button", { name: "Download" }).click();
  await page.getByRole("heading", { name: "Worst episode" }).waitFor();
  const { results, warnings } = await call(page, "evaluate", { episodes: 1 });
  assert.deepEqual([results[0].normalize, warnings], [true, []]);
});
