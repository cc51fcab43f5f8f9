// Starts the app, and the service worker that lets it start again offline.
// This is a file of its own because the content security policy forbids inline scripts.

import "./robots/lazy.js";

// The service worker fetches the whole app, which must not hold up what the visitor is waiting for.
const QUIET_MILLISECONDS = 2_000;

const { glue, wasm } = /** @type {HTMLElement} */ (document.getElementById("boot")).dataset;
// The bridge marks the page that it serves.
if (document.querySelector("meta[name=episcope-bridge]"))
  await import(new URL("bridge-start.js", import.meta.url).href);
const script = new URL(glue ?? "", document.baseURI).href;
const [app, parts] = await Promise.all([import(script), import(script.replace(/\.js$/, "-link.js"))]);
if (!location.hash) parts.prefetch("start").catch(() => {});
await app.default({ module_or_path: wasm });

// What was fetched before the service worker took over is asked for again, so that it keeps that too.
/** @param {Performance | PerformanceObserverEntryList} loaded */
function keepWhatIsLoaded(loaded) {
  for (const { name } of loaded.getEntriesByType("resource")) {
    if (name.startsWith(new URL(".", document.baseURI).href))
      navigator.serviceWorker.controller?.postMessage(name);
  }
}

await new Promise((resolve) => {
  let timer = setTimeout(resolve, QUIET_MILLISECONDS);
  new PerformanceObserver(() => {
    clearTimeout(timer);
    timer = setTimeout(resolve, QUIET_MILLISECONDS);
  }).observe({ type: "resource" });
});

try {
  navigator.serviceWorker.addEventListener("controllerchange", () => keepWhatIsLoaded(performance));
  // A new deployment's service worker may have taken over already, since the browser looks for it unasked.
  new PerformanceObserver(keepWhatIsLoaded).observe({ type: "resource", buffered: true });
  await navigator.serviceWorker.register("service-worker.js");
} catch {
  // Without one, as on plain HTTP, the site works but not offline.
}
