// The engine's parts that come on demand, and the two arithmetics.

import assert from "node:assert/strict";
import { test } from "node:test";
import { call, example, fixture, nativeReport, open, patchWorkers, useSite } from "./support.mjs";

const visit = useSite();
const POLICY = example("sac_Pendulum-v1.onnx");
const WITHOUT_RELAXED_SIMD = patchWorkers("WebAssembly.validate = () => false;");

/** Gives the names of the engine's modules that have been fetched. */
function watchModules(page) {
  const names = new Set();
  page.context().on("request", (request) => names.add(request.url().match(/engine-(\w+)\.wasm/)?.[1]));
  return () => [...names].filter((name) => ["onnx", "relaxed"].includes(name)).sort();
}

async function evaluate(page, options) {
  return (await call(page, "evaluate", { episodes: 70, backend: "cpu", ...options })).results[0];
}

for (const [browser, prepare] of [
  ["with relaxed SIMD", undefined],
  ["without it", WITHOUT_RELAXED_SIMD],
]) {
  test(`a browser ${browser} gives the command line's bits in either arithmetic`, async () => {
    const page = await visit({}, prepare);
    await open(page, [POLICY]);
    const returns = [];
    for (const arithmetic of ["fused", "plain"]) {
      const ours = await evaluate(page, { arithmetic });
      const [theirs] = nativeReport("eval", POLICY, "--episodes=70", `--arithmetic=${arithmetic}`).results;
      assert.equal(ours.made_with.arithmetic, arithmetic);
      assert.deepEqual(ours.returns, theirs.returns);
      returns.push(ours.returns);
    }
    assert.notDeepEqual(returns[0], returns[1]);
  });

  test(`a browser ${browser} lets no activation swallow NaN`, async () => {
    const page = await visit({}, prepare);
    for (const activation of ["relu", "tanh"]) {
      await open(page, [fixture(`policies/broken/nan_${activation}_pendulum.onnx`)]);
      await assert.rejects(evaluate(page), new RegExp(`nan_${activation}.*NaN`));
    }
  });
}

test("a browser without relaxed SIMD never fetches those kernels, and says that it ran plain", async () => {
  const page = await visit({}, WITHOUT_RELAXED_SIMD);
  const fetched = watchModules(page);
  await open(page, [POLICY]);
  assert.equal((await evaluate(page)).made_with.arithmetic, "plain");
  assert.deepEqual(fetched(), ["onnx"]);
});

test("tract is fetched only for a policy that needs it, and again after a failure", async () => {
  const page = await visit();
  const fetched = watchModules(page);
  await open(page, [example("ppo_CartPole-v1.zip")]);
  await evaluate(page);
  assert.deepEqual(fetched(), ["relaxed"]);

  await page.context().route("**/engine-onnx.wasm", (route) => route.abort());
  await assert.rejects(
    open(page, [POLICY]).then(() => evaluate(page)),
    /part of the engine could not be loaded/i,
  );
  await page.context().unroute("**/engine-onnx.wasm");
  assert.equal((await evaluate(page)).env, "Pendulum-v1");
});
