// Connects a page that `episcope-bridge` has served, before the app starts.

import { Bridge } from "./bridge.js";

const KEY = "episcope-bridge";

const given = /^#bridge=(\w*)$/.exec(location.hash)?.[1];

/** The token leaves the address at once, so that it cannot be copied or bookmarked, and lasts as long as the tab. */
function takeToken() {
  if (given !== undefined) history.replaceState(null, "", location.pathname + location.search);
  try {
    if (given) sessionStorage.setItem(KEY, given);
    return sessionStorage.getItem(KEY);
  } catch {
    return given;
  }
}

/** Opens the files of `episcope view`, once the app has started. */
async function openFiles() {
  /** @param {number | string} number */
  const get = (number) => fetch(`opened/${number}`, { headers: { Authorization: `Bearer ${given}` } });
  /** @type {string[]} */
  const names = await (await get("")).json();
  const files = [];
  for (const [number, name] of names.entries()) {
    const response = await get(number);
    // The page reports a file that has gone meanwhile as empty.
    files.push(new File(response.ok ? [await response.blob()] : [], name));
  }
  if (files.length === 0) return;
  while (!("episcope" in globalThis)) await new Promise((resolve) => setTimeout(resolve, 20));
  await Reflect.get(globalThis, "episcope").open(files);
}

const token = takeToken();
const bridge = new Bridge(token ?? "");
if (token) await bridge.list();
Object.assign(globalThis, { episcopeBridge: bridge });
// Not after a reload, which finds them in the stored workspace. The page shows every failure itself.
if (given) openFiles().catch(() => {});
