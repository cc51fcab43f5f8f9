// ONNX Runtime Web's inference alone, on one thread in Chromium.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { serve } from "../site/server.mjs";
import { REPEATS } from "./episodes.mjs";
import { CACHE } from "./report.mjs";

const BATCHES = [64, 256, 1024];

/**
 * @param {import("playwright-core").Browser} browser
 * @param {string} onnx
 * @returns {Promise<import("./episodes.mjs").Timing[]>}
 */
export async function timeOrtWeb(browser, onnx) {
  const server = await serve([join(CACHE, "ort-web/node_modules/onnxruntime-web/dist")]);
  const page = await browser.newPage();
  const script = `${server.url}ort.wasm.min.mjs`;
  await page.goto(script);
  const timings = await page.evaluate(
    async ({ script, model, batches, repeats }) => {
      const ort = await import(script);
      ort.env.wasm.numThreads = 1;
      const session = await ort.InferenceSession.create(Uint8Array.from(atob(model), (c) => c.charCodeAt(0)));
      const width = session.inputMetadata[0].shape[1];
      /** @param {number} batch */
      const speed = async (batch) => {
        const obs = new ort.Tensor(new Float32Array(batch * width).map(Math.random), [batch, width]);
        const started = performance.now();
        let steps = 0;
        for (; performance.now() - started < 500; steps += batch) await session.run({ obs });
        return (1000 * steps) / (performance.now() - started);
      };
      const timings = [];
      for (const batch of batches) {
        const speeds = [];
        for (let repeat = 0; repeat <= repeats; repeat++) speeds.push(await speed(batch));
        timings.push({ batch, steps_per_second: speeds.slice(1) });
      }
      return timings;
    },
    { script, model: readFileSync(onnx).toString("base64"), batches: BATCHES, repeats: REPEATS },
  );
  await page.close();
  server.close();
  return timings.map((timing) => ({ runner: "ONNX Runtime Web, inference on one core", ...timing }));
}
