// The workers' parts: which of them a file or an environment costs, and what happens when one cannot be fetched.

import assert from "node:assert/strict";
import { test } from "node:test";
import { call, example, nativeReport, open, until, useSite } from "./support.mjs";

const visit = useSite();
const CARTPOLE = example("ppo_CartPole-v1.zip");
const LOG = { name: "log.csv", buffer: Buffer.from("step,return\n0,1\n1,3\n") };

/** Gives those of some parts that have been fetched. */
function watch(page) {
  const urls = [];
  page.context().on("request", (request) => urls.push(request.url()));
  return (...parts) => parts.filter((part) => urls.some((url) => url.endsWith(`/${part}.wasm`)));
}

const evaluate = async (page) => (await call(page, "evaluate", { episodes: 5, backend: "cpu" })).results[0];

test("a lone zip costs only the code of its own environment", async () => {
  const page = await visit();
  const fetched = watch(page);
  await open(page, [example("ppo_LunarLander-v3.zip")]);
  await evaluate(page);
  const parts = ["box2d", "equations", "racing", "grids", "tasks", "companions"].map(
    (name) => `engine-${name}`,
  );
  assert.deepEqual(fetched(...parts, "reader-importers", "reader-records"), ["engine-box2d"]);
});

test("an environment that cannot be fetched gives an error, and then the command line's returns", async () => {
  const page = await visit();
  await page.context().route("**/engine-equations.wasm", (route) => route.abort());
  await assert.rejects(
    open(page, [CARTPOLE]).then(() => evaluate(page)),
    /part of the engine could not be loaded/i,
  );
  await page.context().unroute("**/engine-equations.wasm");
  assert.deepEqual(
    (await evaluate(page)).returns,
    nativeReport("eval", CARTPOLE, "--episodes=5").results[0].returns,
  );
});

test("a file is not taken for a foreign one when the importers cannot be fetched", async () => {
  const page = await visit();
  await page.context().route("**/reader-importers.wasm", (route) => route.abort());
  await assert.rejects(open(page, [LOG]), /part of the reader could not be loaded/i);
  await page.context().unroute("**/reader-importers.wasm");
  assert.equal((await open(page, [LOG])).logs.length, 1);
});

test("the code for logs comes while the file dialog is open", async () => {
  let fetched;
  const page = await visit({}, (fresh) => {
    fetched = watch(fresh);
  });
  await until(() => page.workers().length === 1);
  assert.deepEqual(fetched("reader-records"), []);
  const dialog = page.waitForEvent("filechooser");
  await page.getByRole("button", { name: "Choose files" }).click();
  await until(() => fetched("reader-records", "reader-viewing").length === 2);
  await (await dialog).setFiles({ ...LOG, mimeType: "text/csv" });
  await page.locator(".chart").first().waitFor();
});
