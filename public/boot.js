// Starts the app, and the service worker that lets it start again offline.
// This is a file of its own because the content security policy forbids inline scripts.

import "./robots/lazy.js";

// The usual 250 entries would be full of the app's small files before a worker is listed.
performance.setResourceTimingBufferSize(5_000);

const { glue, wasm } = /** @type {HTMLElement} */ (document.getElementById("boot")).dataset;
// The bridge marks the page that it serves.
if (document.querySelector("meta[name=episcope-bridge]"))
  await import(new URL("bridge-start.js", import.meta.url).href);
const app = await import(new URL(glue ?? "", document.baseURI).href);
await app.default({ module_or_path: wasm });

// What was fetched before the service worker took over is asked for again, so that it keeps that too.
/** @param {Performance | PerformanceObserverEntryList} loaded */
function keepWhatIsLoaded(loaded) {
  for (const { name } of loaded.getEntriesByType("resource")) {
    if (name.startsWith(new URL(".", document.baseURI).href))
      navigator.serviceWorker.controller?.postMessage(name);
  }
}

try {
  navigator.serviceWorker.addEventListener("controllerchange", () => {
    keepWhatIsLoaded(performance);
    new PerformanceObserver(keepWhatIsLoaded).observe({ type: "resource" });
  });
  await navigator.serviceWorker.register("service-worker.js");
} catch {
  // Without one, as on plain HTTP, the site works but not offline.
}
