// Starts the app, and the service worker that lets it start again offline.
// This is a file of its own because the content security policy forbids inline scripts.

import { prepareForOffline } from "./offline.js";
import "./robots/lazy.js";

const { glue, wasm } = /** @type {HTMLElement} */ (document.getElementById("boot")).dataset;
// The bridge marks the page that it serves.
if (document.querySelector("meta[name=episcope-bridge]"))
  await import(new URL("bridge-start.js", import.meta.url).href);
const script = new URL(glue ?? "", document.baseURI).href;
const [app, parts] = await Promise.all([import(script), import(script.replace(/\.js$/, "-link.js"))]);
if (!location.hash) parts.prefetch("start").catch(() => {});
await app.default({ module_or_path: wasm });
await prepareForOffline();
