// Fetches MuJoCo and its models once, for all workers and for the player, and shows how far that has come.

/**
 * @typedef {object} Manifest Written by the build.
 * @property {Record<string, number>} sizes
 * @property {Record<string, string[]>} models The files that each is compiled from.
 *
 * @typedef {{ script: string, module: WebAssembly.Module, files: [string, Uint8Array][] }} Supplies
 */

import { MANIFEST } from "./manifest.js";

/** @type {Map<string, Promise<Uint8Array<ArrayBuffer>>>} */
const files = new Map();
/** @type {Promise<WebAssembly.Module> | undefined} */
let engine;

const transfer = { active: 0, wanted: 0, received: 0 };
const [notice, bar, caption] = ["div", "progress", "span"].map((tag) => document.createElement(tag));
notice.className = "card downloading";
bar.ariaLabel = "Download of MuJoCo";
notice.append(caption, bar);

function showProgress() {
  if (transfer.active === 0) {
    transfer.wanted = transfer.received = 0;
    notice.remove();
    return;
  }
  const [received, wanted] = [transfer.received, transfer.wanted].map((bytes) => (bytes / 1e6).toFixed(1));
  caption.textContent = `Loading MuJoCo: ${received} of ${wanted} MB`;
  bar.setAttribute("value", String(transfer.received / transfer.wanted));
  if (!notice.isConnected) document.body.append(notice);
}

/** @param {string} path */
async function download(path) {
  const bytes = new Uint8Array(MANIFEST.sizes[path]);
  const stall = new AbortController();
  const watch = () => setTimeout(() => stall.abort(new Error("nothing has arrived for a minute")), 60_000);
  let timer = watch();
  transfer.active++;
  transfer.wanted += bytes.length;
  try {
    showProgress();
    const response = await fetch(new URL(path, import.meta.url), { signal: stall.signal });
    if (!response.ok || !response.body) throw new Error(`status ${response.status}`);
    const reader = response.body.getReader();
    let filled = 0;
    for (let part = await reader.read(); !part.done; part = await reader.read()) {
      if (filled + part.value.length > bytes.length) throw new Error("it is too long");
      clearTimeout(timer);
      timer = watch();
      bytes.set(part.value, filled);
      filled += part.value.length;
      transfer.received += part.value.length;
      showProgress();
    }
    if (filled < bytes.length) throw new Error("it is cut short");
    return bytes;
  } catch (error) {
    files.delete(path);
    throw new Error(`MuJoCo could not be loaded (${path}: ${/** @type {Error} */ (error).message})`);
  } finally {
    clearTimeout(timer);
    transfer.active--;
    showProgress();
  }
}

/**
 * A failed download is tried again by the next call.
 * @param {string} path
 */
export function file(path) {
  const bytes = files.get(path) ?? download(path);
  files.set(path, bytes);
  return bytes;
}

/**
 * Why this site cannot show or run a model, if it cannot.
 * @param {string} model
 */
export function absence(model) {
  return !model || model in MANIFEST.models
    ? undefined
    : "this site was built without the Fetch robot's meshes";
}

/**
 * What a worker needs to simulate a model.
 * @param {string} model Empty for MuJoCo alone.
 * @returns {Promise<Supplies>}
 */
export async function supplies(model) {
  engine ??= file("mujoco.wasm")
    .then((bytes) => WebAssembly.compile(bytes))
    .catch((error) => {
      engine = undefined;
      throw error;
    })
    .finally(() => files.delete("mujoco.wasm"));
  /** @type {(path: string) => Promise<[string, Uint8Array]>} */
  const named = async (path) => [path, await file(path)];
  const [module, ...sources] = await Promise.all([engine, ...(MANIFEST.models[model] ?? []).map(named)]);
  return { script: new URL("physics.js", import.meta.url).href, module, files: sources };
}
