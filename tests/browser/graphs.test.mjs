// TorchScript, Keras and JAX files in the page. Keras needs a part of the engine that comes on demand.

import { test } from "node:test";
import { assertClose, call, fixture, open, readJson, useSite } from "./support.mjs";

const visit = useSite();

for (const [folder, name] of [
  ["torchscript", "lstm_scripted.pt"],
  ["keras_2", "recurrent.h5"],
  ["keras_3", "actor.keras"],
  ["jax", "sbx_SAC.zip"],
]) {
  test(`${folder}/${name} acts as in its library`, async () => {
    const { cases, observations } = readJson(fixture(`graphs/${folder}/expected.json`));
    const { env, actions } = cases.find(({ file }) => file === name);
    const page = await visit();
    await open(page, [fixture(`graphs/${folder}/${name}`)]);
    const { results } = await call(page, "probe", { env, observations: observations[env], sequential: true });
    assertClose(results[0].actions, actions, 2e-5, name);
  });
}
