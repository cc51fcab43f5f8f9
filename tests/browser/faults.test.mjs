// Whatever goes wrong is named, and the page carries on.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { describe, test } from "node:test";
import { call, example, fixture, open, patchWorkers, useSite } from "./support.mjs";

const CARTPOLE = example("ppo_CartPole-v1.zip");

async function assertCarriesOn(page) {
  await open(page, [CARTPOLE]);
  assert.equal((await call(page, "evaluate", { episodes: 3, backend: "cpu" })).results[0].returns.length, 3);
}

async function assertShown(page, rejected, cause) {
  await assert.rejects(rejected, cause);
  await page.getByRole("alert").filter({ hasText: cause }).waitFor();
}

/** Resolves, once the run is under way, with the promise of its error message. */
async function startLongRun(page, options) {
  await open(page, [CARTPOLE]);
  const ended = call(page, "evaluate", { episodes: 1_000_000, ...options }).catch((error) => error.message);
  await page.getByText(/\/ 1,000,000 · .* steps\/s/).waitFor();
  return { ended };
}

describe("without WebGPU", () => {
  const visit = useSite();

  test("asking for the GPU fails, and Auto takes the CPU", async () => {
    const page = await visit();
    await open(page, [CARTPOLE]);
    await assertShown(page, call(page, "evaluate", { backend: "gpu" }), /no WebGPU adapter/);
    assert.equal((await call(page, "evaluate", { episodes: 5000 })).results[0].backend, "cpu");
  });

  test("bad files are named with their cause, and what is loaded stays", async () => {
    const page = await visit();
    await assertCarriesOn(page);
    const cut = { name: "cut.zip", buffer: readFileSync(CARTPOLE).subarray(0, 30_000) };
    await assertShown(page, open(page, [cut]), /cut short/);
    await assertShown(
      page,
      open(page, [fixture("policies/broken/unsupported_operator.onnx")]),
      /unsupported operator: FancyAttention/,
    );
    await assertShown(
      page,
      open(page, [{ name: "photo.png", buffer: Buffer.from([137, 80, 78, 71, 0, 1]) }]),
      /photo\.png/,
    );
    await open(page, [fixture("policies/broken/nan_actions_pendulum.onnx")]);
    await assertShown(page, call(page, "evaluate"), /NaN .* \(seed \d+, step \d+\)/);
    await page.getByRole("checkbox", { name: "ppo_CartPole-v1.zip" }).check();
    await page.getByText("3 episodes · seeds 0–2").waitFor();
    await assertCarriesOn(page);
    await assertShown(
      page,
      call(page, "evaluate", { env: ["Acrobot-v1"] }),
      /does not fit Acrobot-v1: the policy takes 4/,
    );
    await assertCarriesOn(page);
  });

  test("a missing weights file is asked for, and can be added", async () => {
    const [page, path] = [await visit(), fixture("policies/onnx/gaussian_pendulum.onnx")];
    await assertShown(page, open(page, [path]), /'gaussian_pendulum\.onnx\.data', which is missing/);
    await open(page, [`${path}.data`]);
    assert.equal((await call(page, "evaluate", { episodes: 2 })).results[0].env, "Pendulum-v1");
  });

  test("bad options are refused", async () => {
    const page = await visit();
    await assert.rejects(call(page, "evaluate"), /Open or select a policy/);
    await open(page, [CARTPOLE]);
    await assert.rejects(call(page, "evaluate", { epsiodes: 5 }), /no option 'epsiodes'/);
    await assert.rejects(call(page, "evaluate", { episodes: 0 }), /number of episodes/);
    await assert.rejects(call(page, "evaluate", { seed: -1 }), /'seed' must be a whole number/);
    await assert.rejects(call(page, "evaluate", { env: ["Pong-v5"] }), /Pong-v5 is not built in/);
  });

  test("Cancel stops a run on the CPU", async () => {
    const page = await visit();
    const { ended } = await startLongRun(page, {});
    await page.getByRole("button", { name: "Cancel" }).click();
    assert.match(await ended, /cancelled/);
    assert.equal(await page.getByRole("progressbar").count(), 0);
    await assertCarriesOn(page);
  });

  for (const [fate, source] of [
    ["fails", "Promise.reject(new Error('out of memory')); 0"],
    ["vanishes", "setTimeout(close); 0"],
  ]) {
    test(`a worker that ${fate} is reported and replaced`, async () => {
      const page = await visit();
      const { ended } = await startLongRun(page, {});
      await Promise.allSettled(page.workers().map((worker) => worker.evaluate(source)));
      assert.match(await ended, /worker crashed/);
      await page.getByRole("alert").filter({ hasText: "worker crashed" }).waitFor();
      await assertCarriesOn(page);
    });
  }

  test("an engine that cannot be downloaded is tried again", async () => {
    const page = await visit({}, (fresh) =>
      fresh.route("**/engine_bg.wasm", (route) => route.abort(), { times: 1 }),
    );
    await assertShown(page, open(page, [CARTPOLE]), /engine could not be loaded/);
    await assertCarriesOn(page);
  });
});

describe("with WebGPU", () => {
  const visit = useSite({ webgpu: true });

  test("Auto never takes a software adapter", async () => {
    const page = await visit(
      {},
      patchWorkers("Object.defineProperty(GPUAdapterInfo.prototype, 'isFallbackAdapter', { value: true });"),
    );
    await open(page, [CARTPOLE]);
    assert.equal((await call(page, "evaluate", { episodes: 5000 })).results[0].backend, "cpu");
  });

  for (const [when, command] of [
    ["at once", 1],
    ["midway", 9],
  ]) {
    test(`the CPU redoes a run whose device is lost ${when}, and says so`, async () => {
      const loseDevice = `
      const { createCommandEncoder } = GPUDevice.prototype;
      let calls = 0;
      GPUDevice.prototype.createCommandEncoder = function (...rest) {
        if (++calls === ${command}) this.destroy();
        return createCommandEncoder.apply(this, rest);
      };`;
      const page = await visit({}, patchWorkers(loseDevice));
      await open(page, [CARTPOLE]);
      // It is the page's first run, since the replays that follow one could take the loss instead.
      const { results, warnings } = await call(page, "evaluate", { episodes: 64, backend: "gpu" });
      assert.equal(results[0].backend, "cpu");
      assert.match(warnings[0], /redone on the CPU, because the GPU device was lost/);
      await page.locator(".warning", { hasText: "redone on the CPU" }).waitFor();
      assert.deepEqual(
        results[0].returns,
        (await call(page, "evaluate", { episodes: 64, backend: "cpu" })).results[0].returns,
      );
    });
  }

  test("Cancel stops a run on the GPU", async () => {
    const page = await visit();
    const { ended } = await startLongRun(page, { backend: "gpu" });
    await page.getByRole("button", { name: "Cancel" }).click();
    assert.match(await ended, /cancelled/);
    assert.equal(
      (await call(page, "evaluate", { episodes: 4, horizon: 5, backend: "gpu" })).results[0].backend,
      "gpu",
    );
  });

  test("NaN actions, and a policy that the GPU cannot run, are named", async () => {
    const page = await visit();
    await open(page, [fixture("policies/broken/nan_logits_cartpole.onnx")]);
    await assertShown(page, call(page, "evaluate", { episodes: 20, backend: "gpu" }), /NaN/);
    await open(page, [fixture("policies/onnx/lstm_cartpole.onnx")]);
    await assertShown(page, call(page, "evaluate", { backend: "gpu", runtime: "tract" }), /through tract/);
  });
});

describe("the parts that come on demand", () => {
  const visit = useSite();

  test("are not fetched for the first screen, and a failed download is tried again", async () => {
    const [requested, blocked] = [[], new Set(["api", "views"])];
    const page = await visit({}, (fresh) =>
      fresh.route(/episcope-(api|views)-/, (route) => {
        requested.push(
          route
            .request()
            .url()
            .match(/episcope-(api|views)-/)[1],
        );
        return blocked.has(requested.at(-1)) ? route.abort() : route.continue();
      }),
    );
    await page.getByRole("button", { name: "Choose files" }).waitFor();
    assert.deepEqual(requested, []);
    await assert.rejects(open(page, [example("ppo_CartPole-v1.zip")]), /could not be loaded/);
    blocked.delete("api");
    await open(page, [example("ppo_CartPole-v1.zip")]);
    await page.getByRole("tab", { name: "Episodes" }).click();
    await page.getByText(/could not be loaded/).waitFor();
    blocked.clear();
    await page.getByRole("tab", { name: "Results" }).click();
    await page.getByRole("tab", { name: "Episodes" }).click();
    await page.locator(".episode-list").waitFor();
  });
});
