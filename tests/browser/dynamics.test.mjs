// The Robustness tab, on the CPU and on WebGPU.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import {
  assertClose,
  CONFORMANCE,
  call,
  changes,
  downloaded,
  eventually,
  example,
  fixture,
  open,
  PROGRAM,
  patchWorkers,
  REFERENCE,
  readJson,
  tree,
  useSite,
} from "./support.mjs";

const visit = useSite({ webgpu: true });
const STILL = { reducedMotion: "reduce" };
const REN = "ren/checkpoint_000010/checkpoint-10";
const named = (root, paths) => paths.map((name) => ({ name, buffer: readFileSync(join(root, name)) }));
const own = (...paths) => named(fixture("controllers"), paths);
const BOTH = own(REN, "ren/params.json", "rnn/weights.pt", "rnn/params.json");
const probesOf = (expected) => expected.probes.map(({ xi, y }) => [...xi, ...y].join(",")).join(";");
const program = (...flags) =>
  JSON.parse(execFileSync(PROGRAM, ["portrait", "--json", ...flags], { maxBuffer: 1e8 }));
const plots = (page) => page.locator(".board canvas");

async function opened(files, prepare) {
  const page = await visit(STILL, prepare);
  await open(page, files);
  return page;
}

async function clickAt(canvas, across, down) {
  const { width, height } = await canvas.boundingBox();
  await canvas.click({ position: { x: across * width, y: down * height } });
}

function checkController(portrait, expected) {
  assert.deepEqual(portrait.converged, expected.converged, portrait.policy);
  for (const [name, matrix] of Object.entries(expected.matrices)) {
    assertClose(portrait.matrices[name], matrix, 1e-3 * Math.max(...matrix.flat().map(Math.abs)), name);
  }
  for (const [index, probe] of expected.probes.entries()) {
    for (const name of ["z", "u", "xi_next"])
      assertClose(portrait.probes[index][name], probe[name], 1e-3, name);
  }
}

test("the page and the program give NumPy's portrait, and the same numbers", async () => {
  const [expected] = readJson(fixture("controllers/expected.json")).controllers;
  const page = await opened(own(REN, "ren/params.json"));
  const { portraits, warnings } = await call(page, "portrait", { grid: 5, probes: probesOf(expected) });
  checkController(portraits[0], expected);
  assert.deepEqual(warnings, []);
  await page.getByRole("heading", { name: /7 of 25 converge/ }).waitFor();
  const [native] = program(fixture(`controllers/${REN}`), "--grid", "5").portraits;
  assert.deepEqual(native.final_states, portraits[0].final_states);
  await assert.rejects(
    call(page, "portrait", { view: "map", grid: 5, resolution: 4 }),
    /'grid' has no effect/,
  );
  await assert.rejects(call(page, "portrait", { xRange: [1, -1] }), /a lower number, then a higher/);
});

test("the reference controllers, in the page and through the program", CONFORMANCE, async () => {
  const page = await visit(STILL);
  for (const run of ["ren", "rnn", "ren_learned"]) {
    const folder = join(REFERENCE, "control", run);
    const expected = readJson(join(folder, "expected.json"));
    await open(page, tree(folder, run));
    const probes = probesOf(expected);
    for (const report of [
      await call(page, "portrait", { grid: 7, probes, checkpoint: "all" }),
      program(folder, "--probes", probes, "--checkpoint", "all"),
    ]) {
      assert.equal(report.portraits.length, run === "rnn" ? 3 : 2);
      assert.deepEqual(report.warnings, []);
      for (const portrait of report.portraits) checkController(portrait, expected);
    }
  }
});

test("the example opens two portraits side by side, and a click starts a trajectory in both", async () => {
  const page = await visit(STILL);
  await page
    .getByRole("button", { name: /Phase portraits/ })
    .first()
    .click();
  await page.getByRole("heading", { name: /ren.*31 of 49 converge/ }).waitFor();
  await page.getByRole("heading", { name: /rnn.*19 of 49 converge/ }).waitFor();
  const [left, right] = [await plots(page).first().boundingBox(), await plots(page).last().boundingBox()];
  assert.ok(left.y === right.y && left.x + left.width <= right.x);
  await page.getByRole("progressbar").waitFor({ state: "hidden" });
  await changes(plots(page).last(), () => clickAt(plots(page).first(), 0.45, 0.38));
  await page
    .locator("#trial")
    .getByText(/ren.*angle.*angular velocity/)
    .first()
    .waitFor();
  await page.locator("#trial .verdict", { hasText: /(converges|does not converge): it ends/ }).waitFor();
  assert.match(await page.getByLabel("Added starts").inputValue(), /^-?[\d.]+, -?[\d.]+$/);
  const svg = await (async () => {
    await page.getByRole("button", { name: "Export all" }).first().click();
    return readFileSync(await downloaded(page, page.getByRole("button", { name: /SVG/ })), "utf8");
  })();
  assert.match(svg, /31 of 49 converge[\s\S]*19 of 49 converge/);
});

test("maps agree between the backends, show their difference, and open episodes by keyboard", async () => {
  const page = await opened(BOTH);
  const map = async (backend) =>
    (await call(page, "portrait", { view: "map", resolution: 24, backend })).portraits;
  const [cpu, gpu] = [await map("cpu"), await map("gpu")];
  for (const [index, { converged, backend }] of gpu.entries()) {
    const same = converged.flat().filter((flag, cell) => flag === cpu[index].converged.flat()[cell]);
    assert.equal(backend, "gpu");
    assert.ok(same.length >= 0.99 * 24 * 24);
  }
  await page.getByRole("heading", { name: "Difference" }).waitFor();
  await plots(page).first().press("Enter");
  const text = await page.locator("#trial .facts").innerText();
  const total = Number(/return (\S+)/.exec(text)[1].replace("−", "-").replaceAll(",", ""));
  const middle = [11, 12].flatMap((row) => gpu[0].returns[row].slice(11, 13));
  assert.ok(
    middle.some((value) => Math.abs(value - total) < 0.06),
    text,
  );
});

test("changing a parameter or a sweep compiles no shader", async () => {
  const compiled = [];
  const count = `{
    const original = GPUDevice.prototype.createShaderModule;
    GPUDevice.prototype.createShaderModule = function (...all) { console.log("compiled"); return original.apply(this, all); };
  }`;
  const page = await opened(own("rnn/weights.pt", "rnn/params.json"), async (fresh) => {
    fresh.on("console", (message) => message.text() === "compiled" && compiled.push(1));
    await patchWorkers(count)(fresh);
  });
  await call(page, "evaluate", { episodes: 4, backend: "cpu" });
  const sweep = async (options) =>
    (await call(page, "portrait", { view: "sweep", points: 3, episodes: 4, backend: "gpu", ...options }))
      .portraits[0];
  const sweeps = [await sweep({}), await sweep({ sweep: "gravity", versus: "delay" })];
  sweeps.push(await sweep({ env: "InvertedPendulumPlant-v0:length=0.6" }));
  assert.deepEqual(sweeps[0].axes, [{ name: "mass", values: [0.075, 0.1875, 0.3] }]);
  assert.notDeepEqual(sweeps[0].returns, sweeps[2].returns);
  assert.deepEqual([compiled.length, ...sweeps.map(({ backend }) => backend)], [1, "gpu", "gpu", "gpu"]);
});

test("a comparison starts both controllers from the same states", async () => {
  const page = await opened(BOTH);
  const { portraits } = await call(page, "portrait", { view: "comparison" });
  const starts = portraits.map(({ trajectories }) =>
    trajectories.map(({ states }) => states.map(([first]) => first)),
  );
  assert.deepEqual([starts[0].length, portraits[0].length], [10, 201]);
  assert.deepEqual(starts[0], starts[1]);
  await page.getByRole("img", { name: /applied torque/ }).waitFor();
  assert.equal(await plots(page).count(), 4);
});

test("each view's default link is short, and shows its picture without the policy", async () => {
  const page = await opened(BOTH);
  for (const options of [
    {},
    { view: "map", resolution: 64 },
    { view: "comparison" },
    { view: "sweep", versus: "noise", episodes: 4 },
  ]) {
    await call(page, "portrait", options);
    const link = await call(page, "link");
    assert.ok(link.length <= 2000, `${options.view}: ${link.length}`);
    const other = await visit(STILL, undefined, link.slice(link.indexOf("#")));
    await other.getByText("drawn coarsely").first().waitFor();
    await eventually(async () => {
      const [ours, theirs] = await Promise.all(
        [page, other].map((one) => one.locator(".board h3").allInnerTexts()),
      );
      assert.ok(ours.length > 0);
      assert.deepEqual(theirs, ours);
    });
  }
  await call(page, "portrait", { grid: 5 });
  const whole = await call(page, "link", { policies: true });
  const other = await visit(STILL, undefined, whole.slice(whole.indexOf("#")));
  await other.getByRole("heading", { name: /7 of 25 converge/ }).waitFor();
  assert.equal(await other.getByLabel("Grid", { exact: true }).inputValue(), "5");
});

test("without params.json the page asks, and the answers give the portrait", async () => {
  const page = await opened(own(REN));
  await page
    .getByText(/params.json is missing/)
    .first()
    .waitFor();
  await assert.rejects(call(page, "portrait"), /params.json is missing/);
  for (const name of ["InvertedPendulumPlant-v0", "Yes", "Tanh", "2"]) {
    const answer = page.locator(".question").getByRole("button", { name, exact: true });
    await answer.click();
    await answer.waitFor({ state: "detached" });
  }
  await page
    .getByRole("button", { name: /^Used as they are/ })
    .first()
    .click();
  await page.locator(".view-fields:not(.search *) summary").click();
  await page.getByLabel("Grid", { exact: true }).fill("5");
  await page.getByLabel("Grid", { exact: true }).press("Enter");
  await page.getByRole("heading", { name: /7 of 25 converge/ }).waitFor();
  await page.getByText(/action scaling off/).waitFor();
});

test("a broken plant is named, and the policy that came with it does not run", async () => {
  const page = await visit(STILL);
  const broken = {
    name: "mine.json",
    buffer: Buffer.from('{"A": [[1]], "B": [[1]], "dt": 0.1, "x_max": 1,}'),
  };
  await assert.rejects(open(page, [...own("rnn/weights.pt", "rnn/params.json"), broken]), /trailing comma/);
  await assert.rejects(call(page, "portrait"));
});

test("a dropped plant becomes the environment, and a Gymnasium task has the views too", async () => {
  const page = await opened(own("rnn/weights.pt", "rnn/params.json"));
  await open(page, own("linear_pendulum.json"));
  const [linear] = (await call(page, "portrait", { xRange: [-0.2, 0.2], yRange: [-1, 1] })).portraits;
  assert.deepEqual(
    [linear.env.split(":")[0], linear.axes[1].name, linear.converged_count],
    ["LinearPlant-v0", "rate", 49],
  );
  await open(page, [example("ppo_CartPole-v1.zip")]);
  const [cartpole] = (await call(page, "portrait", { length: 50 })).portraits;
  assert.deepEqual([cartpole.converged[3][3], cartpole.converged[6][6]], [true, false]);
});

test("a task's map is near its own starts, and has few fields", async () => {
  const page = await opened([example("ppo_CartPole-v1.zip")]);
  const [map] = (await call(page, "portrait", { view: "map", resolution: 16, length: 20 })).portraits;
  assertClose([map.axes[0].values[0], map.axes[1].values[15]], [-0.15, 0.15], 1e-12, "the ends");
  await page.getByRole("heading", { name: /100% succeed in the box of the task's own starts/ }).waitFor();
  await page.locator(".legend").getByText("the task's own starts").waitFor();
  const shown = await page.locator(".view-fields:not(.search *) .field:visible > span").allInnerTexts();
  assert.deepEqual(shown, ["Starts", "x axis", "y axis", "Show"]);
  await page.getByLabel("Starts", { exact: true }).selectOption("all");
  await page.getByRole("heading", { name: /% of the starts on this map succeed/ }).waitFor();
});

test("a maze suite gets one sentence, and no controls", async () => {
  const page = await opened(tree(example("mazes"), "mazes"));
  await assert.rejects(call(page, "portrait", { env: ["MultiGrid-Maze-v0", "MultiGrid-Labyrinth-v0"] }));
  await page.locator(".study").getByText("vary starts and physics").waitFor();
  assert.equal(await page.locator(".study p").count(), 1);
  assert.equal(await page.locator(".study button:visible").count(), 0);
});
