import assert from "node:assert/strict";
import { test } from "node:test";
import { assertClose, call, example, fixture, open, patchWorkers, readJson, useSite } from "./support.mjs";

const visit = useSite({ webgpu: true });
/** Large enough for Auto to consider a GPU. */
const LARGE = { episodes: 5000 };

/** Passes the software adapter off as hardware. */
const HARDWARE = `
  for (const [name, value] of Object.entries({ isFallbackAdapter: false, description: "Test GPU", device: "", architecture: "" }))
    Object.defineProperty(GPUAdapterInfo.prototype, name, { value });`;
const MISCOMPILING = `
  const { createShaderModule } = GPUDevice.prototype;
  GPUDevice.prototype.createShaderModule = function (module) {
    return createShaderModule.call(this, { ...module, code: module.code.replace("output[i] = ", "output[i] = -") });
  };`;

async function benchmark(page) {
  await page.locator("header summary", { hasText: "Examples" }).click();
  await page.getByRole("button", { name: "Benchmark…" }).click();
  await page.getByLabel("Time the ticked policies").check();
  await page.getByRole("button", { name: "Measure" }).click();
  await page.getByRole("button", { name: "Copy" }).click();
  await page.getByRole("button", { name: "Copied" }).waitFor();
  return page.evaluate(() => navigator.clipboard.readText());
}

test("tiled networks and the discounted return agree with the CPU in the browser's own compiler", async () => {
  const page = await visit();
  for (const { file, observations, sequential, outputs } of readJson(fixture("wide/expected.json"))
    .policies) {
    await open(page, [fixture(`wide/${file}`)]);
    const [probed] = (await call(page, "probe", { observations, sequential, backend: "gpu" })).results;
    assertClose(probed.outputs, outputs, 1e-4, file);
    const run = async (backend) =>
      (await call(page, "evaluate", { episodes: 21, horizon: 15, discount: 0.9, backend })).results[0];
    const [ours, theirs] = [await run("gpu"), await run("cpu")];
    assert.deepEqual([ours.backend, ours.returns], ["gpu", theirs.returns]);
    assertClose(ours.measures.discounted_return, theirs.measures.discounted_return, 1e-4, file);
  }
});

test("Auto leaves a slow GPU in silence, and a wrong one with a warning", async () => {
  for (const [patch, expected] of [
    [HARDWARE, /^$/],
    [HARDWARE + MISCOMPILING, /failed its self-test, so the CPU ran this/],
  ]) {
    const page = await visit({}, patchWorkers(patch));
    await open(page, [example("ppo_CartPole-v1.zip")]);
    const { results, warnings } = await call(page, "evaluate", LARGE);
    assert.equal(results[0].backend, "cpu");
    assert.match(warnings.join(), expected);
  }
});

test("the benchmark times the CPU, and a GPU unless it is software", async () => {
  const speed = String.raw`[\d.]+[kM]? \([\d.]+[kM]? to [\d.]+[kM]?\)`;
  for (const [patch, onGpu] of [
    ["", "not timed: a software adapter"],
    [HARDWARE, speed],
  ]) {
    const page = await visit({ permissions: ["clipboard-read", "clipboard-write"] }, patchWorkers(patch));
    await open(page, [example("sac_Pendulum-v1.onnx")]);
    assert.match(
      await benchmark(page),
      new RegExp(String.raw`\| Pendulum-v1 \| [\d,]+ weights \| ${speed} \| ${onGpu} \| passed \|`),
    );
  }
});
