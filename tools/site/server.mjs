// The plainest of file servers: a sub-path, no special headers, and no media type for WebAssembly.

import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { extname, join, normalize } from "node:path";

const SUB_PATH = "/some/sub-path/";
/** @type {Record<string, string>} */
const MEDIA_TYPES = {
  ".html": "text/html",
  ".js": "text/javascript",
  ".mjs": "text/javascript",
  ".css": "text/css",
  ".svg": "image/svg+xml",
};

/**
 * @param {string} folder
 * @returns {Promise<{ url: string, close: () => void }>}
 */
export async function serve(folder) {
  const server = createServer(async (request, response) => {
    const path = normalize(new URL(request.url ?? "", "http://localhost").pathname);
    const relative = path.slice(SUB_PATH.length) || "index.html";
    const body = path.startsWith(SUB_PATH) && (await readFile(join(folder, relative)).catch(() => undefined));
    const type = MEDIA_TYPES[extname(relative)] ?? "application/octet-stream";
    response.writeHead(body ? 200 : 404, { "content-type": type }).end(body || undefined);
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", () => resolve(undefined)));
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  return { url: `http://127.0.0.1:${port}${SUB_PATH}`, close: () => server.close().closeAllConnections() };
}
