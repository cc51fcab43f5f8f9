// Other libraries' checkpoints in the page: dropped, answered, probed, and then saved, reloaded and linked.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import {
  assertClose,
  CONFORMANCE,
  call,
  fixture,
  open,
  REFERENCE,
  readJson,
  saved,
  tree,
  useSite,
} from "./support.mjs";

const visit = useSite();
const STILL = { reducedMotion: "reduce" };

/** The files of a case's folder, without the other cases that lie in it. */
function filesOf(root, { file }, all) {
  const [folder] = file.split("/");
  const isAnothers = ({ name }) => name !== file && all.some((other) => other.file === name);
  return tree(join(root, folder), folder).filter((own) => !isAnothers(own));
}

test("every reference checkpoint gives its library's actions, and is kept whole", CONFORMANCE, async () => {
  const root = join(REFERENCE, "checkpoints");
  const { observations, checkpoints } = readJson(join(root, "expected.json"));
  const { answers, corrections } = readJson(fixture("reference_checkpoints.json"));
  for (const own of checkpoints) {
    const { name, env_id: env } = own;
    const page = await visit(STILL);
    const { questions, warnings } = await open(page, filesOf(root, own, checkpoints));
    assert.deepEqual(warnings, [], name);
    const asked = questions.map(({ option }) => option);
    assert.ok(!answers[name]?.activation || asked.includes("activation") || asked.includes("env"), name);
    const options = { env, ...answers[name], ...corrections[name] };
    await call(page, "evaluate", { ...options, episodes: 2, horizon: 5 });

    const check = async (where, what) => {
      const probe = { env, observations: observations[env], sequential: own.recurrent === true };
      const [{ actions }] = (await call(where, "probe", probe)).results;
      // A probe gives what the environment gets, and rsl_rl leaves clipping to that.
      const clipped = own.actions.flat().map((action) => Math.max(-2, Math.min(2, action)));
      assertClose(actions, clipped, 5e-5, `${name}, ${what}`);
    };
    await check(page, "dropped");
    const link = await call(page, "link", { policies: true });
    const file = await saved(page, "Save the workspace");
    await page.getByText("Kept in this browser.").waitFor();
    await page.reload();
    await page.locator("table.summary tbody tr").first().waitFor();
    await check(page, "reloaded");
    await page.context().close();

    const linked = await visit(STILL, undefined, link.slice(link.indexOf("#")));
    await linked.locator("table.summary tbody tr").first().waitFor();
    await check(linked, "linked");
    await linked.context().close();

    const other = await visit(STILL);
    await open(other, [file]);
    await check(other, "saved");
    await other.context().close();
  }
});
