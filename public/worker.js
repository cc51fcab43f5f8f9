// Loads one of the two WebAssembly workers and passes it the page's requests, one at a time.

/**
 * @typedef {object} Glue
 * @property {(options: { module_or_path: WebAssembly.Module }) => Promise<unknown>} default
 * @property {(request: Uint8Array, files: [string, File][], onProgress: typeof reportProgress) =>
 *   Uint8Array | Promise<Uint8Array>} serve
 * @property {(reply: Uint8Array) => void} [supply]
 * @property {() => Promise<void>} [expectFiles]
 * @property {(catalogue: Uint8Array) => void} [installBridge]
 */

/** @type {Promise<Glue>} */
let loaded;

/** @param {unknown} cause */
function reportCrash(cause) {
  postMessage({ crash: cause instanceof Error ? cause.message : String(cause) });
}

/**
 * @param {number} episodes
 * @param {number} steps
 */
function reportProgress(episodes, steps) {
  postMessage({ episodes, steps });
}

/**
 * @param {string} url
 * @param {WebAssembly.Module} module
 * @param {{ token: string, catalogue?: Uint8Array }} [bridge]
 */
async function load(url, module, bridge) {
  /** @type {Glue} */
  const glue = await import(url);
  await glue.default({ module_or_path: module });
  if (bridge?.catalogue && glue.installBridge) {
    const { Bridge } = await import("./bridge.js");
    Object.assign(globalThis, { episcopeBridge: new Bridge(bridge.token) });
    glue.installBridge(bridge.catalogue);
  }
  return glue;
}

let physicsImports = 0;

/**
 * The page downloads MuJoCo and each model once, for all of its workers.
 * @param {string} model
 * @param {string} arrays
 * @param {string} functions
 */
async function loadSimulation(model, arrays, functions) {
  const { port1, port2: port } = new MessageChannel();
  postMessage({ model, port }, { transfer: [port] });
  const { data } = await new Promise((onmessage) => Object.assign(port1, { onmessage }));
  port1.close();
  if (typeof data === "string") throw new Error(data);
  // A browser remembers that an import failed, so each further try needs an address of its own.
  const physics = await import(data.script + (physicsImports ? `?try=${physicsImports}` : "")).catch(() => {
    physicsImports++;
    throw new Error("MuJoCo's script could not be loaded; check the connection, and press Run to try again");
  });
  return physics.open(data, model, arrays, functions);
}

// A worker that is killed sends no event, but it does release its locks, and the page waits for this one.
const lock = `episcope-worker-${Math.random()}`;
navigator.locks
  ?.request(lock, () => {
    postMessage({ lock });
    return new Promise(() => {});
  })
  .catch(() => {});

// The page has the service worker keep these.
new PerformanceObserver((entries) => {
  for (const { name } of entries.getEntries()) postMessage({ fetched: name });
}).observe({ type: "resource" });

Object.assign(globalThis, { reportCrash, loadSimulation });
addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  reportCrash(event.reason);
});
addEventListener("message", async ({ data }) => {
  if (data.module) {
    loaded = load(data.url, data.module, data.bridge);
    return;
  }
  if (data.supplied) return (await loaded).supply?.(data.supplied);
  if (data.expects) return (await loaded).expectFiles?.();
  const reply = await (await loaded).serve(data.request, data.files, reportProgress);
  postMessage({ reply }, { transfer: [reply.buffer] });
});
