// The plainest of file servers: a sub-path, no special headers, and by default no media type for WebAssembly.

import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { extname, join, normalize } from "node:path";

/** @type {Record<string, string>} */
const MEDIA_TYPES = {
  ".html": "text/html",
  ".js": "text/javascript",
  ".mjs": "text/javascript",
  ".css": "text/css",
  ".svg": "image/svg+xml",
};

/**
 * @param {string[]} folders A file comes from the first that has it.
 * @returns {Promise<{ url: string, close: () => void }>}
 */
export async function serve(folders, { port = 0, subPath = "/some/sub-path/", mediaTypes = {} } = {}) {
  /** @type {Record<string, string>} */
  const types = { ...MEDIA_TYPES, ...mediaTypes };
  const server = createServer(async (request, response) => {
    const path = normalize((request.url ?? "").split("?")[0]).replace(/\/$/, "/index.html");
    let body;
    for (const folder of path.startsWith(subPath) ? folders : [])
      body ??= await readFile(join(folder, path.slice(subPath.length))).catch(() => undefined);
    const type = types[extname(path)] ?? "application/octet-stream";
    response.writeHead(body ? 200 : 404, { "content-type": type }).end(body);
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  const address = /** @type {import("node:net").AddressInfo} */ (server.address());
  return {
    url: `http://127.0.0.1:${address.port}${subPath}`,
    close: () => server.close().closeAllConnections(),
  };
}
