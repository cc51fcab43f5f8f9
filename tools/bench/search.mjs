// The search for rare failures against plain sampling: its error on a plant, and its time on CartPole.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { call, launch, open, PROGRAM } from "../site/driver.mjs";
import { CARTPOLE, evaluateInPage, reference } from "./episodes.mjs";
import { json, rounded, verdict } from "./report.mjs";

const BUDGET = 200_000;
const SEEDS = 100;
/** Both make a failure about one in a million. */
const PLANT_PUSH = 1.105;
const CARTPOLE_PUSH = 5.8;

/** The chance that the plant of reference/stress leaves ±1 in 100 steps, integrated on a grid out to ±2. */
function plantProbability() {
  const [cells, width, deviation] = [2000, 0.002, 0.1 * PLANT_PUSH];
  const places = Array.from({ length: cells }, (_, cell) => -2 + (cell + 0.5) * width);
  const flows = places.map((from) => {
    const centre = 1.05 * from + 0.1 * Math.max(-2, Math.min(2, -3 * from));
    const density = (/** @type {number} */ to) => Math.exp(-0.5 * ((to - centre) / deviation) ** 2);
    return Float64Array.from(places, (to) => (density(to) * width) / (deviation * Math.sqrt(2 * Math.PI)));
  });
  let [mass, lost] = [Float64Array.from(places, (place) => (Math.abs(place) < 0.2 ? width / 0.4 : 0)), 0];
  for (let step = 0; step < 100; step++) {
    const next = new Float64Array(cells);
    for (let from = 0; from < cells; from++) {
      if (Math.abs(places[from]) > 1) continue;
      for (let to = 0; to < cells; to++) next[to] += mass[from] * flows[from][to];
    }
    lost += next.reduce((sum, share, cell) => (Math.abs(places[cell]) > 1 ? sum + share : sum), 0);
    mass = next;
  }
  return lost;
}

function gainOnThePlant() {
  const [truth, files] = [
    plantProbability(),
    ["gain.onnx", "plant.json"].map((name) => join(reference, "stress", name)),
  ];
  let [squares, stated, episodes] = [0, 0, 0];
  for (let seed = 0; seed < SEEDS; seed++) {
    const flags = ["--push", PLANT_PUSH, "--budget", BUDGET, "--seed", seed, "--json"].map(String);
    const [search] = json(PROGRAM, ["stress", ...files, ...flags]).searches;
    squares += (search.probability - truth) ** 2;
    stated += search.standard_error ** 2;
    episodes += search.episodes;
  }
  // Plain sampling has the same squared error after this many episodes.
  const gain = (/** @type {number} */ sum) => (truth * (1 - truth)) / (sum / SEEDS) / (episodes / SEEDS);
  const error = rounded((100 * Math.sqrt(squares / SEEDS)) / truth);
  const measured = `${rounded(gain(squares))} × fewer episodes than plain sampling for an error of ${error}% at ${rounded(truth)}`;
  verdict(
    gain(squares) >= 500,
    `${measured}, over ${SEEDS} seeds; ${rounded(gain(stated))} × by the spread of their rounds`,
    "500 ×",
  );
}

async function timeOnCartPole() {
  const site = await launch();
  const page = await site.visit({ reducedMotion: "reduce" });
  await open(page, [CARTPOLE]);
  await evaluateInPage(page, { episodes: 1000 });
  const [plain] = (await call(page, "evaluate", { episodes: 500_000, horizon: 100, backend: "cpu" })).results;
  const started = performance.now();
  const [search] = (await call(page, "stress", { push: CARTPOLE_PUSH, horizon: 100, budget: BUDGET }))
    .searches;
  await page.getByRole("list", { name: "Ways of failing" }).getByRole("button").first().click();
  await page.getByRole("heading", { name: "Undisturbed" }).waitFor();
  const seconds = (performance.now() - started) / 1000;
  await site.close();
  const measured = `a failure of probability ${rounded(search.probability)} plays after ${rounded(seconds)} s, ${rounded(seconds / plain.seconds)} × the time of 500,000 plain episodes`;
  verdict(seconds <= plain.seconds && search.probability < 1e-5, measured, "1 ×, at about 1e-6");
}

if (existsSync(reference)) gainOnThePlant();
else console.log(`skipped the plant: no reference data at ${reference}`);
await timeOnCartPole();
