// The worker's end of MuJoCo, without a page: models that are made, freed and refused many times over.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { mock, test } from "node:test";
import { open } from "../../public/robots/physics.js";

const MODEL = `<mujoco><option timestep="0.01"/><worldbody><body><freejoint/><geom size="1" mass="3"/></body></worldbody></mujoco>`;
const module = await WebAssembly.compile(
  readFileSync(new URL(import.meta.resolve("@mujoco/mujoco/mujoco.wasm"))),
);
const instantiate = mock.method(WebAssembly, "instantiate");
const engine = await open({ module, files: [] }, "", "qvel", "mj_step");
const { memory } = (await instantiate.mock.calls[0].result).exports;

function compile(xml) {
  engine.add("model.xml", new TextEncoder().encode(xml));
  return engine.compile();
}

test("a fatal error gives MuJoCo's message, and the model runs on", () => {
  const simulation = compile(MODEL);
  assert.deepEqual(
    ["nq", "body_mass", "opt.timestep"].map((field) => [...simulation.numbers(field)]),
    [[7], [0, 3], [0.01]],
  );
  simulation.setNumbers("opt.integrator", Float64Array.of(77));
  assert.throws(() => simulation.call(0, 1), { message: "mj_step: invalid integrator" });
  simulation.setNumbers("opt.integrator", Float64Array.of(0));
  simulation.call(0, 2);
  assert.ok(Math.abs(simulation.numbers("qvel")[2] + 9.81 * 0.02) < 1e-14);
  simulation.free();
});

test("memory stays flat over models that are freed, and thousands that are refused", () => {
  compile(MODEL).free();
  const before = memory.buffer.byteLength;
  for (let count = 0; count < 100; count++) compile(MODEL).free();
  for (let count = 0; count < 4000; count++)
    assert.throws(() => compile("<mujoco><x/></mujoco>"), /Element 'x', line 1/);
  compile(MODEL).free();
  assert.equal(memory.buffer.byteLength, before);
});
