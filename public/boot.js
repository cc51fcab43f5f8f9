// Starts the app, and the service worker that lets it start again offline.
// This is a file of its own because the content security policy forbids inline scripts.

import "./robots/lazy.js";

const { glue, wasm } = /** @type {HTMLElement} */ (document.getElementById("boot")).dataset;
// The bridge marks the page that it serves.
if (document.querySelector("meta[name=episcope-bridge]"))
  await import(new URL("bridge-start.js", import.meta.url).href);
const app = await import(new URL(glue ?? "", document.baseURI).href);
await app.default({ module_or_path: wasm });

// What was fetched before the service worker took over is asked for again, so that it keeps that too.
function keepWhatIsLoaded() {
  for (const { name } of performance.getEntriesByType("resource")) {
    if (name.startsWith(new URL(".", document.baseURI).href))
      navigator.serviceWorker.controller?.postMessage(name);
  }
}

try {
  navigator.serviceWorker.addEventListener("controllerchange", () => {
    keepWhatIsLoaded();
    new PerformanceObserver(keepWhatIsLoaded).observe({ type: "resource" });
  });
  await navigator.serviceWorker.register("service-worker.js");
} catch {
  // Without one, as on plain HTTP, the site works but not offline.
}
