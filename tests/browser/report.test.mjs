// Titles, notes, and the report that opens from disk.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { assertSummary, call, changes, downloaded, example, open, summaryText, useSite } from "./support.mjs";

const visit = useSite();
const STILL = { reducedMotion: "reduce" };
const [TITLE, NOTE] = ["λ <b>sweep</b>", 'Two lines,\n"</script><img src=x onerror=alert(1)>'];

async function savedReport(page) {
  await page.locator("header summary", { hasText: "Export" }).click();
  await page.getByRole("button", { name: /^Report/ }).click();
  await page.getByLabel("Title").fill(TITLE);
  await page.getByLabel("Note").fill(NOTE);
  return downloaded(page, page.getByRole("button", { name: "Save the report" }));
}

/** From disk, with the network off. */
async function opened(path) {
  const [reader, requests] = [await visit({ ...STILL, contactsOthers: true }), []];
  await reader.goto("about:blank");
  await reader.context().setOffline(true);
  reader.on("request", (request) => request.url().startsWith("data:") || requests.push(request.url()));
  await reader.goto(pathToFileURL(path).href);
  assert.deepEqual(requests, [pathToFileURL(path).href]);
  return reader;
}

test("a report opens from disk, plays its worst episode, and opens again as a workspace", async () => {
  const page = await visit(STILL);
  await open(page, [example("ppo_CartPole-v1.zip"), example("logs.zip")]);
  const [{ returns }] = (await call(page, "evaluate", { episodes: 20, seed: 5 })).results;
  const [numbers, path] = [await summaryText(page), await savedReport(page)];

  const reader = await opened(path);
  assert.equal(await reader.getByRole("heading", { level: 1 }).innerText(), TITLE);
  assert.equal(await reader.locator(".own-note").innerText(), NOTE);
  await reader.getByRole("heading", { name: /^Training/ }).waitFor();
  await reader.getByRole("cell", { name: "5–24" }).waitFor();
  const worst = Math.min(...returns);
  await reader.getByText(`seed ${5 + returns.indexOf(worst)}: return ${worst} in ${worst} steps`).waitFor();
  await changes(reader.locator("canvas"), () => reader.getByRole("button", { name: "Play" }).click());

  const recipient = await visit(STILL);
  await open(recipient, [path]);
  await assertSummary(recipient, numbers);
  await recipient.getByRole("heading", { name: TITLE }).waitFor();
  assert.equal(await recipient.locator(".cover p").innerText(), NOTE);
  await open(recipient, [example("ppo_CartPole-v1.zip")]);
  await recipient.getByText("The rerun reproduces every episode's return exactly.").waitFor();
});

test("a link takes a title and a note, and they are kept", async () => {
  const page = await visit(STILL);
  await open(page, [example("rollout_cartpole.npz")]);
  const link = await call(page, "link", { title: TITLE, note: NOTE });
  await page.getByText("Kept in this browser.").waitFor();
  await page.reload();
  await page.getByRole("heading", { name: TITLE }).waitFor();
  const recipient = await visit(STILL, undefined, link.slice(link.indexOf("#")));
  await recipient.getByRole("heading", { name: TITLE }).waitFor();
  assert.equal(await recipient.title(), `${TITLE} · Episcope`);
  assert.match(await call(recipient, "report", { note: null }), /^<!doctype html>[\s\S]*Each result/);
  await assert.rejects(call(page, "link", { title: "x".repeat(201) }), /at most 200 characters/);
});

test("a robot's worst episode is a video", async () => {
  const page = await visit(STILL);
  await open(page, [example("hopper/ppo_Hopper-v5.zip"), example("hopper/vecnormalize.pkl")]);
  await call(page, "evaluate", { episodes: 2, horizon: 12 });
  const path = await savedReport(page);
  assert.match(readFileSync(path, "utf8"), /<video [^>]*src="data:video/);
  const reader = await opened(path);
  await reader.waitForFunction(() => document.querySelector("video").videoWidth > 0);
});
