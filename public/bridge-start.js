// Connects a page that `episcope-bridge` has served, before the app starts.

import { Bridge } from "./bridge.js";

const KEY = "episcope-bridge";

/** The token leaves the address at once, so that it cannot be copied or bookmarked, and lasts as long as the tab. */
function takeToken() {
  const given = /^#bridge=(\w*)$/.exec(location.hash)?.[1];
  if (given !== undefined) history.replaceState(null, "", location.pathname + location.search);
  try {
    if (given) sessionStorage.setItem(KEY, given);
    return sessionStorage.getItem(KEY);
  } catch {
    return given;
  }
}

const token = takeToken();
const bridge = new Bridge(token ?? "");
if (token) await bridge.list();
Object.assign(globalThis, { episcopeBridge: bridge });
