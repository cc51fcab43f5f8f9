// The MuJoCo tasks in the page: against Gymnasium, and when downloads or the physics go wrong.

import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import {
  assertClose,
  CONFORMANCE,
  call,
  example,
  fixture,
  open,
  patchWorkers,
  REFERENCE,
  readJson,
  tree,
  useSite,
} from "./support.mjs";

const visit = useSite();
const STILL = { reducedMotion: "reduce" };
const DATA = join(REFERENCE, "mujoco");
const HOPPER = tree(example("hopper"), "hopper");
const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];
const clickRun = (page) => page.getByRole("button", { name: "Run", exact: true }).click();

test("every task and version follows Gymnasium from its seeded resets", async () => {
  const page = await visit();
  for (const trace of readJson(fixture("robots/traces.json")).traces) {
    const { env, actions } = trace;
    const played = await call(page, "play", { env, seed: 0, actions });
    assertClose(played.rewards, trace.rewards, 1e-5, `${env} rewards`);
    assertClose(played.observations.at(-1), trace.last_obs, 1e-5, `${env} observation`);
    assert.equal(played.terminated, trace.terminated, env);
    for (const [index, reset] of trace.resets.entries()) {
      const { observations } = await call(page, "play", { env, seed: [1, 2, 3, 2 ** 32][index] });
      assertClose(observations[0], reset, 1e-6, `${env} reset`);
    }
  }
});

test("the ten reference traces meet their tolerances", CONFORMANCE, async () => {
  const page = await visit();
  const names = readdirSync(join(DATA, "traces"));
  assert.equal(names.length, 10);
  for (const { env, setup, nq, episodes } of names.map((name) => readJson(join(DATA, "traces", name)))) {
    for (const episode of episodes) {
      const { seed, actions, qpos, qvel, obs, reward, desired_goal: goal, achieved_goal: achieved } = episode;
      const steps = env === "FetchSlide-v4" && episode.action_source !== "random" ? 20 : 50;
      const first = (rows, more = 0) => rows.slice(0, steps + more);
      const played = await call(page, "play", { env, seed, actions: first(actions) });
      const states = qpos.map((row, step) => [
        ...(goal ? [...achieved[step], ...goal] : []),
        ...row,
        ...qvel[step],
      ]);
      const rows = obs.map((row, step) => (goal ? [...achieved[step], ...goal, ...row] : row));
      assertClose(played.states[0], states[0], goal ? 1e-9 : 1e-14, `${env} reset`);
      assertClose(played.observations, first(rows, 1), 1e-5, `${env} observations`);
      assertClose(played.rewards, first(reward), goal ? 0 : 1e-5, `${env} rewards`);
      assert.equal(played.terminated, first(episode.terminated).at(-1), env);
      if (goal) {
        assert.deepEqual(played.successes, first(episode.success), env);
        // A reset moves the object along x and y, and leaves all else as it was set up.
        const unmoved = (joints) => joints.filter((_, index) => index !== 15 && index !== 16);
        assertClose(unmoved(played.states[0].slice(6, 6 + nq)), unmoved(setup.qpos), 1e-9, `${env} set-up`);
      } else {
        const stepwise = await call(page, "play", { env, seed, actions, states: states.slice(0, -1) });
        assertClose(stepwise.states, states, 1e-8, `${env} single steps`);
      }
    }
  }
});

for (const [folder, tolerance] of [
  ["trpo/Hopper-v3_1", 0.01],
  ["a2c/HalfCheetah-v3_1", 0.1],
]) {
  test(`the zoo's ${folder} scores as in Python, and is said to be older`, CONFORMANCE, async () => {
    const page = await visit(STILL);
    const { measured, probes } = readJson(join(DATA, "agents", folder, "expected.json"));
    await open(page, tree(join(DATA, "agents", folder), folder));
    const { results, warnings } = await call(page, "evaluate", { episodes: 20 });
    assert.equal(results[0].env, measured.env);
    assert.equal(results[0].made_with.MuJoCo, "4.1.0");
    assertClose(median(results[0].returns), measured.median, tolerance * measured.median, "median");
    assert.equal(warnings.length, 1, warnings.join());
    assert.match(warnings[0], /-v3, on mujoco-py/);
    const probed = await call(page, "probe", { observations: probes.map((probe) => probe.observation) });
    assertClose(
      probed.results[0].actions,
      probes.map((probe) => probe.action),
      1e-5,
      "actions",
    );
    for (const [seed, { qpos, qvel }] of measured.starts.entries()) {
      const { states } = await call(page, "play", { env: measured.env, seed });
      assertClose(states[0], [qpos, qvel], 1e-14, `start ${seed}`);
    }
  });
}

test("the examples score as in Stable-Baselines3, whatever the number of workers", async () => {
  for (const { folder, env, returns } of readJson(fixture("robots/examples.json")).agents) {
    const page = await visit(STILL);
    await open(page, tree(example(folder), folder));
    const { results, warnings } = await call(page, "evaluate", { episodes: 9, workers: 2 });
    assert.deepEqual([results[0].env, warnings], [env, []]);
    assertClose(results[0].returns, returns.slice(0, 9), 0.01 * Math.abs(returns[0]), env);
    const alone = await call(page, "evaluate", { seed: 6, episodes: 1, workers: 1 });
    assert.equal(alone.results[0].returns[0], results[0].returns[6]);
  }
});

test("a suite runs one policy on two versions", async () => {
  const page = await visit(STILL);
  await open(page, tree(fixture("robots/prone"), "prone"));
  const env = ["HalfCheetah-v5", "Walker2d-v5", "Walker2d-v4"];
  const { results } = await call(page, "evaluate", { env, episodes: 4, horizon: 300 });
  assert.deepEqual(
    results.map((result) => result.env),
    env,
  );
  assert.equal(new Set(results.map((result) => result.returns[0])).size, 3);
  await page.locator(".matrix table").waitFor();
});

for (const file of ["player.js", "physics.js", "mujoco.wasm", "hopper.xml"]) {
  test(`a failed download of ${file} can be retried`, async () => {
    const pattern = RegExp(`/robots-\\d+/${file}`);
    const page = await visit(STILL, (fresh) => fresh.context().route(pattern, (route) => route.abort()));
    await open(page, HOPPER);
    await page
      .getByText(/MuJoCo.* could not be loaded.*press Run to try again/)
      .first()
      .waitFor();
    await page.context().unroute(pattern);
    await page.getByLabel("Episodes", { exact: true }).fill("8");
    await clickRun(page);
    await page.getByRole("img", { name: "The robot at this step" }).waitFor();
    assert.equal(await page.getByText(/could not be loaded/).count(), 0);
  });
}

test("MuJoCo is fetched on first use, once for all workers, with progress", async () => {
  const [requests, gate] = [[], {}];
  gate.promise = new Promise((resolve) => Object.assign(gate, { resolve }));
  const page = await visit(STILL, async (fresh) => {
    fresh.on("request", (request) => /robots-\d+\//.test(request.url()) && requests.push(request.url()));
    await fresh.route("**/mujoco.wasm", (route) => gate.promise.then(() => route.continue()));
  });
  await open(page, [example("ppo_CartPole-v1.zip")]);
  await call(page, "evaluate", { episodes: 2 });
  assert.deepEqual(requests, []);
  await open(page, HOPPER);
  await page.getByText(/Loading MuJoCo: 0\.0 of 5\.9 MB/).waitFor();
  gate.resolve();
  await call(page, "evaluate", { episodes: 12, horizon: 20, workers: 3 });
  assert.equal(requests.filter((url) => url.endsWith("mujoco.wasm")).length, 1);
  assert.ok(!requests.some((url) => url.includes("fetch/")));
  await page.getByText(/Loading MuJoCo/).waitFor({ state: "detached" });
});

test("a simulation that diverges fails its episode, and no other", async () => {
  // A bad number is slipped into the first episode's third step, which MuJoCo answers with a silent reset.
  const spoil = `
    Object.defineProperty(globalThis, "loadSimulation", { set(load) { this.own = load; }, get() {
      return async (...names) => {
        const simulation = await this.own(...names);
        const call = simulation.call.bind(simulation);
        let [start, steps] = [undefined, 0];
        simulation.call = (index, times) => {
          if (times > 1) start ??= simulation.data.qpos[0];
          if (times > 1 && simulation.data.qpos[0] === start) steps = 0;
          if (times > 1 && steps++ === 8) simulation.data.qvel[0] = NaN;
          call(index, times);
        };
        return simulation;
      };
    } });`;
  const [page, sound] = [await visit(STILL, patchWorkers(spoil)), await visit(STILL)];
  const results = [];
  for (const each of [page, sound]) {
    await open(each, HOPPER);
    results.push((await call(each, "evaluate", { episodes: 4, horizon: 50, workers: 1 })).results[0]);
  }
  assert.deepEqual(results[0].failed, [true, false, false, false]);
  assert.deepEqual(results[0].lengths, [3, 50, 50, 50]);
  assert.deepEqual(results[0].returns.slice(1), results[1].returns.slice(1));
  await page
    .getByText(/diverged/)
    .first()
    .waitFor();
});

test("memory stays flat over 1,000 episodes", async () => {
  const spy = `
    const instantiate = WebAssembly.instantiate;
    globalThis.memories = [];
    WebAssembly.instantiate = async (...given) => {
      const made = await instantiate(...given);
      const { memory } = (made.instance ?? made).exports;
      if (memory) memories.push(memory);
      return made;
    };`;
  for (const folder of ["hopper", "fetch_reach"]) {
    const page = await visit(STILL, patchWorkers(spy));
    const bytes = async (episodes) => {
      await call(page, "evaluate", { episodes, horizon: folder === "hopper" ? 30 : 3, workers: 1 });
      const sizes = page
        .workers()
        .map((worker) => worker.evaluate("memories.map((own) => own.buffer.byteLength)").catch(() => []));
      const withMujoco = (await Promise.all(sizes)).filter((own) => own.length === 2);
      assert.ok(withMujoco.length > 0);
      return [0, 1].map((index) => Math.max(...withMujoco.map((own) => own[index])));
    };
    await open(page, tree(example(folder), folder));
    const [[engine, mujoco], after] = [await bytes(20), await bytes(1000)];
    assert.equal(after[1], mujoco, folder);
    assert.ok(after[0] <= engine + 2 ** 20, `${folder}: from ${engine} to ${after[0]}`);
  }
});
