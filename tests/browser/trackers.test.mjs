// Trackers' files, Parquet and printed lines.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { inflateRawSync } from "node:zlib";
import {
  assertClose,
  CONFORMANCE,
  call,
  downloaded,
  fixture,
  open,
  REFERENCE,
  readJson,
  saved,
  storedTexts,
  tree,
  useSite,
} from "./support.mjs";

const visit = useSite();
const STILL = { reducedMotion: "reduce" };
const tracked = (name) => fixture(`records/trackers/${name}`);
const hasChart = (page) => page.locator(".chart").first().waitFor();

test("trackers' runs are drawn, saved, reloaded and linked, with nothing private", async () => {
  const fetched = [];
  const page = await visit(STILL, (page) => page.on("request", (request) => fetched.push(request.url())));
  const parts = () => fetched.flatMap((url) => url.match(/reader-(trackers|parquet)\.wasm/)?.[1] ?? []);
  await open(page, [
    { name: "train.log", buffer: Buffer.from("Episode 1, Reward: 3\nEpisode 2, Reward: 5\n") },
  ]);
  await hasChart(page);
  assert.deepEqual(parts(), []);
  const { logs } = await open(page, [...tree(tracked("trackio"), "trackio"), tracked("axes.wandb.gz")]);
  assert.equal(logs.length, 5);
  assert.deepEqual(parts(), ["trackers"]);

  const groups = Object.keys((await call(page, "inspect")).groups);
  assert.equal(groups.length, 3);
  await page.getByText("Kept in this browser.").waitFor();
  const link = await call(page, "link");
  const linked = inflateRawSync(Buffer.from(link.split(/#e\d+\./)[1], "base64url").subarray(4));
  const file = await saved(page, "Save the workspace");
  await page.reload();
  await hasChart(page);
  assert.deepEqual(Object.keys((await call(page, "inspect")).groups), groups);
  await page.locator("header summary", { hasText: "Export" }).click();
  await page.getByRole("button", { name: /^Report/ }).click();
  const report = await downloaded(page, page.getByRole("button", { name: "Save the report" }));
  for (const content of [linked, readFileSync(file), readFileSync(report), ...(await storedTexts(page))]) {
    assert.doesNotMatch(
      content.toString(),
      /lovelace|difference-engine|not-a-real|SQLite format|pendulum\.db/,
    );
  }

  const recipient = await visit(STILL, undefined, link);
  await hasChart(recipient);
  await recipient.getByText("trackio lr=0.001 (2 runs)").first().waitFor();
  assert.equal((await open(recipient, [file])).logs.length, 5);
  await recipient.getByText("train", { exact: true }).waitFor();
  await open(recipient, tree(tracked("parquet/rollouts/lerobot"), "lerobot"));
  const [{ returns }] = Object.values((await call(recipient, "inspect")).files);
  assertClose(returns, readJson(tracked("expected.json")).rollout.returns, 1e-12, "returns");
});

test("every reference file of a tracker gives its series", CONFORMANCE, async () => {
  const [page, root] = [await visit(STILL), join(REFERENCE, "trackers")];
  for (const { file, runs } of readJson(join(root, "expected.json")).logs) {
    const folder = file.replace("/pendulum.db", "");
    await open(page, /\.\w+$/.test(folder) ? [join(root, file)] : tree(join(root, folder), folder));
    const reports = Object.values((await call(page, "inspect")).files);
    for (const name of Object.keys(runs[0].series)) {
      const totals = (all) =>
        all.reduce(
          ([points, sum], { series: { [name]: own } }) => {
            const finite = own.count - (own.non_finite ?? 0);
            return [points + finite, sum + finite * own.mean];
          },
          [0, 0],
        );
      assertClose(totals(reports), totals(runs), 1e-6, `${file}: ${name}`);
    }
  }
});
