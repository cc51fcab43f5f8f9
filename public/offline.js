// Starts the service worker, and tells it what was fetched without it, so that it keeps that too.

// The service worker fetches the whole app, which must not hold up what the visitor is waiting for.
const QUIET_MILLISECONDS = 2_000;

/** @type {Set<string>} */
const fetched = new Set();
/** @type {ServiceWorkerRegistration | undefined} */
let registration;
let lastFetch = 0;

/**
 * The app calls this for what its workers fetch.
 * @param {string} url
 */
function keepOffline(url) {
  lastFetch = performance.now();
  if (fetched.has(url) || !url.startsWith(new URL(".", document.baseURI).href)) return;
  fetched.add(url);
  // A new deployment's service worker may have to wait until the page is closed, and would then hear of nothing.
  (registration?.waiting ?? registration?.active)?.postMessage(url);
}

/** @param {ServiceWorker | null} worker */
function tellAll(worker) {
  for (const url of fetched) worker?.postMessage(url);
}

/** @this {ServiceWorker} */
function tellIfInstalled() {
  if (this.state === "installed") tellAll(this);
}

function tellOnceInstalled() {
  registration?.installing?.addEventListener("statechange", tellIfInstalled);
}

async function quietNetwork() {
  lastFetch = performance.now();
  for (let left = QUIET_MILLISECONDS; left > 0; left = lastFetch + QUIET_MILLISECONDS - performance.now())
    await new Promise((resolve) => setTimeout(resolve, left));
}

export async function prepareForOffline() {
  await quietNetwork();
  try {
    registration = await navigator.serviceWorker.register("service-worker.js");
    // The browser looks for a new deployment unasked, so that may be here already, on its way, or yet to come.
    tellAll(registration.waiting ?? registration.active);
    tellOnceInstalled();
    registration.addEventListener("updatefound", tellOnceInstalled);
  } catch {
    // Without one, as on plain HTTP or where they are blocked, the site works but not offline.
  }
}

new PerformanceObserver((entries) => {
  for (const { name } of entries.getEntries()) keepOffline(name);
}).observe({ type: "resource", buffered: true });

Object.assign(globalThis, { keepOffline });
