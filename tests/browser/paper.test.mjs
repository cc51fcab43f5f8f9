// From an experiment's folder to a paper's figure and table.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import {
  CONFORMANCE,
  call,
  downloaded,
  eventually,
  example,
  open,
  REFERENCE,
  scratch,
  tree,
  type,
  useSite,
} from "./support.mjs";

const visit = useSite();
const STILL = { reducedMotion: "reduce" };
const printed = (program, ...flags) => execFileSync(program, flags, { encoding: "utf8" });
const pdfText = (path) => printed("pdftotext", path, "-");
const button = (scope, name) => scope.getByRole("button", { name, exact: true });

function monitors() {
  const monitor = (method, length, seed) => {
    const rows = Array.from(
      { length: 5_000 },
      (_, episode) => `${(episode % 97) + seed},${length},${episode}.5`,
    );
    const buffer = Buffer.from(['#{"t_start": 1.0}', "r,l,t", ...rows].join("\n"));
    return { name: `runs/${method}/seed_${seed}/monitor.csv`, buffer };
  };
  return [0, 1, 2].flatMap((seed) => [monitor("fast", 10, seed), monitor("slow", 20, seed)]);
}

test("three clicks after the run give a figure and a table that compile", CONFORMANCE, async () => {
  const page = await visit(STILL);
  await open(page, tree(join(REFERENCE, "experiment/runs"), "runs"));
  await call(page, "evaluate", { episodes: 10 });
  await page.locator("header summary", { hasText: "Export" }).click();
  const figure = await downloaded(page, button(page, "Training curves as PDF"));
  const table = await downloaded(page, button(page, "Methods as LaTeX"));

  assert.match(printed("pdffonts", figure), /\+DejaVuSerif.* yes yes yes/);
  assert.match(pdfText(figure), /Band: 95% CI of the mean/);
  assert.match(readFileSync(table, "utf8"), /\(95\\% CI\).* & Runs \\\\[\s\S]*\\textbf.* & \$3\$/);
  const folder = scratch();
  copyFileSync(figure, join(folder, "figure.pdf"));
  copyFileSync(table, join(folder, "table.tex"));
  const body = String.raw`\noindent\includegraphics{figure.pdf}\par\input{table.tex}`;
  const article = String.raw`\documentclass{article}\usepackage{graphicx}\begin{document}${body}\end{document}`;
  writeFileSync(join(folder, "paper.tex"), article);
  const log = execFileSync("pdflatex", ["-interaction=nonstopmode", "paper.tex"], { cwd: folder });
  assert.doesNotMatch(`${log}`, /Overfull/);
});

test("a figure's style reaches its files, and outlasts a reload", async () => {
  const page = await visit(STILL);
  await open(page, monitors());
  const dialog = page.getByRole("dialog");
  const openDialog = async () => {
    await page.getByRole("img", { name: "Episode return by Environment steps" }).waitFor();
    await button(page.locator(".main-curve"), "Export figure").click();
  };
  await openDialog();
  const rename = async (name) => {
    await dialog
      .getByLabel(/^Name of/)
      .first()
      .fill(name);
    await page.keyboard.press("Enter");
  };
  await rename("学习");
  await button(dialog, "PDF").click();
  await dialog.getByText(/font has no '学'/).waitFor();
  await rename("λ=0.95");
  await dialog
    .getByLabel(/^Colour of/)
    .first()
    .fill("#ff0000");
  await dialog
    .getByLabel(/^Line style of/)
    .first()
    .selectOption("dotted");
  await dialog.getByLabel("Fits").selectOption("234");
  await type(page, "Y from", "5000");
  await dialog.getByText("The y axis must start below its end.").waitFor();
  await type(page, "Y to", "7000");
  const first = await downloaded(page, button(dialog, "PDF"));
  assert.match(pdfText(first), /λ=0\.95 \(3 runs\)/);
  assert.match(pdfText(first), /7000/);
  assert.match(printed("pdfinfo", first), /Page size: +233\.1/);
  assert.match(readFileSync(await downloaded(page, button(dialog, "SVG")), "utf8"), /#FF0000/);
  const csv = readFileSync(await downloaded(page, button(dialog, "CSV")), "utf8");
  assert.equal(csv.split("\n").filter((row) => row.startsWith("λ=0.95 (3 runs)")).length, 5_000);

  await page.keyboard.press("Escape");
  await page.getByText("Kept in this browser.").waitFor();
  await page.reload();
  await openDialog();
  assert.deepEqual(readFileSync(await downloaded(page, button(dialog, "PDF"))), readFileSync(first));
});

test("charts are added and removed, each with its own settings, and a link has them all", async () => {
  const page = await visit(STILL);
  await open(page, monitors());
  await button(page, "Add a chart").click();
  const [charts, second] = [page.locator(".main-curve"), page.locator(".main-curve").nth(1)];
  await second.getByRole("img", { name: /^Episode length by/ }).waitFor();
  await second.getByLabel("Band", { exact: true }).selectOption("range");
  const bands = (scope) => scope.locator(".main-curve .legend p").allInnerTexts();
  const hasBoth = (scope) =>
    eventually(async () => assert.match((await bands(scope)).join("|"), /95% CI.*\|.*full range/));
  await hasBoth(page);
  await hasBoth(await visit(STILL, undefined, await call(page, "link")));
  await button(charts.first(), "Remove this chart").click();
  await eventually(async () => assert.match((await bands(page)).join("|"), /^[^|]*full range\.$/));
});

test("the summary sorts by pointer and keyboard, and its export has the chosen columns in that order", async () => {
  const page = await visit(STILL);
  await open(page, [example("sac_early_Pendulum-v1.onnx"), example("sac_Pendulum-v1.onnx")]);
  const { results } = await call(page, "evaluate", { episodes: 10 });
  const [best, worst] = results.sort((a, b) => b.summary.mean - a.summary.mean).map(({ policy }) => policy);
  const hasOrder = (names) =>
    eventually(async () =>
      assert.deepEqual(
        (await page.locator(".summary tbody .link").allInnerTexts()).map((name) => name.trim()),
        names,
      ),
    );
  await button(page.locator(".summary"), "Mean (95% CI)").click();
  await hasOrder([best, worst]);
  await page.keyboard.press("Enter");
  await hasOrder([worst, best]);
  assert.equal(await page.locator(".summary [aria-sort=ascending]").count(), 1);

  await button(page, "Export summary").click();
  const dialog = page.getByRole("dialog");
  await dialog.getByRole("checkbox", { name: "Std" }).uncheck();
  await dialog.getByRole("checkbox", { name: "Length" }).check();
  const rows = readFileSync(await downloaded(page, button(dialog, "Markdown")), "utf8").split("\n");
  assert.equal(rows[0], "| Source | Environment | Episodes | Mean (95% CI) | Length |");
  assert.ok(rows[2].includes("early") && !rows[2].includes("**") && rows[3].includes("**"));
});
