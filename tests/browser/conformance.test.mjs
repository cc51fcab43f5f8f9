// The page against Stable-Baselines3 and ONNX Runtime, on the CPU and on WebGPU.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import {
  assertClose,
  CONFORMANCE,
  call,
  example,
  fixture,
  mean,
  open,
  PROGRAM,
  REFERENCE,
  readJson,
  tree,
  useSite,
} from "./support.mjs";

const visit = useSite({ webgpu: true });

async function checkReturns(page, expected, options, name) {
  const [result] = (await call(page, "evaluate", { ...options, episodes: expected.returns.length })).results;
  assert.deepEqual([result.env, result.backend], [expected.env_id, options.backend], name);
  if (options.backend === "cpu") {
    assert.deepEqual(result.lengths, expected.lengths, name);
    return assertClose(result.returns, expected.returns, 0.01, name);
  }
  const close = result.returns.filter((value, seed) => Math.abs(value - expected.returns[seed]) <= 0.05);
  assert.ok(close.length >= 0.9 * expected.returns.length, `${name}: only ${close.length} GPU returns match`);
  assertClose(mean(result.returns), mean(expected.returns), 1.5, name);
}

async function checkAgents(folder, agents, backend) {
  const page = await visit({ reducedMotion: "reduce" });
  for (const agent of agents.filter(({ probes }) => backend === "cpu" || !probes.sequential)) {
    const { warnings } = await open(
      page,
      [agent.path, agent.vecnormalize].filter(Boolean).map((path) => join(folder, path)),
    );
    assert.deepEqual(warnings, []);
    await checkReturns(page, agent, { backend }, agent.path);
    const { obs, action, output, sequential } = agent.probes;
    const [probe] = (await call(page, "probe", { observations: obs, sequential, backend })).results;
    assertClose(probe.actions, action, 1e-4, agent.path);
    const squash = probe.head === "squashed-gaussian" ? Math.tanh : Number;
    for (const [row, values] of (output ?? []).entries()) {
      assertClose(probe.outputs[row].slice(0, values.length).map(squash), values, 1e-4, agent.path);
    }
  }
}

async function checkExports(folder, policies, options) {
  const page = await visit({ reducedMotion: "reduce" });
  for (const policy of policies.filter(({ state }) => options.backend === "cpu" || state.length === 0)) {
    const files = [policy.file, [policy.external_data].flat()[0]]
      .filter(Boolean)
      .map((path) => join(folder, path));
    await open(page, policy.vecnormalize ? [...files, join(REFERENCE, "zoo", policy.vecnormalize)] : files);
    const head = policy.head === "squashed-gaussian" ? policy.head : undefined;
    await checkReturns(page, policy, { ...options, head }, policy.file);
    const observations = policy.cases.map(({ inputs }) => (inputs.obs ?? inputs.input).data);
    const asked = { ...options, observations, sequential: policy.state.length > 0, normalize: false };
    const [probe] = (await call(page, "probe", asked)).results;
    assertClose(
      probe.actions,
      policy.cases.map(({ action }) => action),
      1e-4,
      policy.file,
    );
    const outputs = policy.cases.map((one) => probe.output_names.map((name) => one.outputs[name].data));
    assertClose(probe.outputs, outputs, 1e-4, policy.file);
  }
}

function zooAgents() {
  const { agents, constructed } = readJson(join(REFERENCE, "zoo/expected.json"));
  return [...agents, ...constructed];
}

for (const backend of ["cpu", "gpu"]) {
  test(`the zoo matches on the ${backend}`, CONFORMANCE, () =>
    checkAgents(join(REFERENCE, "zoo"), zooAgents(), backend),
  );
}

for (const options of [
  { backend: "cpu", runtime: "kernels" },
  { backend: "cpu", runtime: "tract" },
  { backend: "gpu" },
]) {
  test(`the reference exports match with ${JSON.stringify(options)}`, CONFORMANCE, () =>
    checkExports(join(REFERENCE, "onnx"), readJson(join(REFERENCE, "onnx/expected.json")).policies, options),
  );
}

test("a dropped zoo folder gives each agent its own statistics", CONFORMANCE, async () => {
  const page = await visit();
  await open(page, tree(join(REFERENCE, "zoo"), "zoo"));
  const { results, warnings } = await call(page, "evaluate", { episodes: 5 });
  assert.deepEqual([results.length, warnings], [zooAgents().length, []]);
  for (const { path, returns } of zooAgents()) {
    assertClose(
      results.find(({ policy }) => policy === `zoo/${path}`).returns,
      returns.slice(0, 5),
      0.01,
      path,
    );
  }
});

test("every algorithm and activation matches", () =>
  checkAgents(fixture("policies/sb3"), readJson(fixture("policies/sb3/expected.json")).agents, "cpu"));

test("every form of export matches", () =>
  checkExports(fixture("policies/onnx"), readJson(fixture("policies/onnx/expected.json")).policies, {
    backend: "cpu",
  }));

test("sampled actions follow the recorded distributions on WebGPU", async () => {
  const [page, samples, tolerance] = [await visit(), 20_000, 0.0165];
  for (const { path, obs, quantiles, frequencies } of readJson(fixture("policies/sampling.json")).cases) {
    if (/lstm|normalized|onnx\/gaussian/.test(path)) continue;
    await open(page, [fixture(`policies/${path}`)]);
    const head = path.includes("onnx/squashed") ? "squashed-gaussian" : undefined;
    const asked = { observations: Array(samples).fill(obs), stochastic: true, backend: "gpu", head };
    const actions = (await call(page, "probe", asked)).results[0].actions.flat();
    const share = (holds) => actions.filter(holds).length / samples;
    for (const [choice, expected] of (frequencies ?? []).entries()) {
      assertClose(
        share((action) => action === choice),
        expected,
        tolerance,
        path,
      );
    }
    for (const [index, quantile] of (quantiles ?? []).entries()) {
      const probability = (index + 1) * 0.005;
      assert.ok(share((action) => action < quantile - 1e-5) < probability + tolerance, path);
      assert.ok(share((action) => action <= quantile + 1e-5) > probability - tolerance, path);
    }
  }
});

test("any number of workers, and the command line, give the same bits", async () => {
  const page = await visit();
  for (const path of [example("sac_Pendulum-v1.onnx"), example("ppo_Acrobot-v1.zip")]) {
    await open(page, [path]);
    const flags = ["--episodes", "300", "--seed", "5", "--stochastic", "--json"];
    const [native] = JSON.parse(execFileSync(PROGRAM, ["eval", path, ...flags])).results;
    for (const workers of [1, 3]) {
      const [result] = (await call(page, "evaluate", { episodes: 300, seed: 5, stochastic: true, workers }))
        .results;
      assert.deepEqual({ ...result, policy: path, seconds: 0 }, { ...native, seconds: 0 });
    }
  }
});

test("a replay reproduces its stored return on either backend", async () => {
  const page = await visit();
  await open(page, [example("sac_Pendulum-v1.onnx")]);
  for (const backend of ["cpu", "gpu"]) {
    const seed = backend === "cpu" ? 0 : 1000;
    const [{ returns }] = (await call(page, "evaluate", { episodes: 40, seed, stochastic: true, backend }))
      .results;
    await page.getByText(`seed ${seed + returns.indexOf(Math.min(...returns))} ·`).waitFor();
    assert.equal(await page.getByText("Re-simulated").count(), 0);
  }
});
