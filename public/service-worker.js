// Keeps one build of the site for use offline. The build fills in its name and files.
//
// The page itself always comes from the network if it can. Every file that it loads is named after its content,
// so a page can only ever get the files of its own build.

const BUILD = "BUILD_NAME";
const FILES = "BUILD_FILES".split(" ");
// The app has scores of small files.
const AT_ONCE = 16;
// Parts of a worker that few visitors need. The others are kept with it.
const KEPT_ON_USE = /-(onnx|parquet|trackers)\.wasm$/;

const worker = /** @type {ServiceWorkerGlobalScope} */ (/** @type {unknown} */ (self));
const { scope } = worker.registration;
const [PREFIX, CACHE] = [`episcope ${scope} `, `episcope ${scope} ${BUILD}`];

/** @param {string} url */
const ownFile = (url) => FILES.find((file) => scope + file === url);

/**
 * A worker's module brings its scripts along. Each is kept on first use, so that a summary costs no engine.
 * @param {string} file
 */
async function keep(file) {
  const cache = await caches.open(CACHE);
  const scripts = file.startsWith("workers-")
    ? [file.replace("_bg.wasm", ".js"), file.replace(/\/.*/, "/worker.js")]
    : [];
  const start = file.endsWith("_bg.wasm") && file.includes("/") && file.replace("_bg.wasm", "-");
  const parts = FILES.filter((name) => start && name.startsWith(start) && !KEPT_ON_USE.test(name));
  for (const needed of [file, ...scripts, ...parts]) {
    if (!(await cache.match(needed))) await cache.add(needed);
  }
}

async function install() {
  const page = await fetch(scope, { cache: "no-cache" });
  if (!(await page.clone().text()).includes(BUILD)) throw new Error("the site is being deployed");
  const files = FILES.filter((name) => !name.includes("/") || name.endsWith("/boot.js"));
  for (let at = 0; at < files.length; at += AT_ONCE)
    await Promise.all(files.slice(at, at + AT_ONCE).map(keep));
  await (await caches.open(CACHE)).put(scope, page);
  await worker.skipWaiting();
}

async function activate() {
  for (const name of await caches.keys()) {
    if (name.startsWith(PREFIX) && name !== CACHE) await caches.delete(name);
  }
  await worker.clients.claim();
}

/**
 * @param {FetchEvent} event
 * @param {string} file
 */
async function fromCacheOrNetwork(event, file) {
  const cache = await caches.open(CACHE);
  const kept = await cache.match(file);
  if (kept) return kept;
  const response = await fetch(event.request);
  if (response.ok)
    event.waitUntil(
      cache
        .put(file, response.clone())
        .then(() => keep(file))
        .catch(() => {}),
    );
  return response;
}

worker.addEventListener("install", (event) => event.waitUntil(install()));
worker.addEventListener("activate", (event) => event.waitUntil(activate()));
worker.addEventListener("message", (event) => {
  const file = ownFile(event.data);
  if (file) event.waitUntil(keep(file).catch(() => {}));
});
worker.addEventListener("fetch", (event) => {
  const [{ url, mode }, file] = [event.request, ownFile(event.request.url)];
  if (mode === "navigate" && [scope, `${scope}index.html`].includes(url.replace(/[?#].*/, ""))) {
    const offline = async () => (await caches.match(scope, { cacheName: CACHE })) ?? Response.error();
    event.respondWith(fetch(scope, { cache: "no-cache" }).catch(offline));
  } else if (file) {
    event.respondWith(fromCacheOrNetwork(event, file));
  }
});
