// Fetches the parts of a split WebAssembly module, and joins them to it. `tools/build/link.mjs` supplies the layout.

/**
 * @typedef {object} Layout
 * @property {string[]} parts
 * @property {[name: string, users: number[], lengths: number[]][]} files Each holds modules, one after another. A
 *   module's users have a bit for each part that needs it. A part's own module comes after those that it shares.
 * @property {string[]} shared The main module's exports that the others import.
 */

/**
 * Remembers what succeeded, so that what failed is tried again.
 * @template Key, Value
 * @param {(key: Key) => Promise<Value>} make
 */
function once(make) {
  /** @type {Map<Key, Promise<Value>>} */
  const known = new Map();
  return (/** @type {Key} */ key) => {
    const promise = known.get(key) ?? make(key);
    known.set(key, promise);
    promise.catch(() => known.get(key) === promise && known.delete(key));
    return promise;
  };
}

/**
 * @param {Layout} layout
 * @param {() => WebAssembly.Exports} exportsOfMain
 */
export function link({ parts, files, shared }, exportsOfMain) {
  /** @typedef {{ file: string, users: number, start: number, length: number }} Piece */
  const pieces = files.flatMap(([file, users, lengths]) => {
    let end = 0;
    return lengths.map((length, index) => {
      end += length;
      return { file, users: users[index], start: end - length, length };
    });
  });
  // Not streamed: a plain file server may not give WebAssembly its media type.
  const download = async (/** @type {string} */ file) => {
    const response = await fetch(new URL(file, import.meta.url));
    if (!response.ok) throw new Error(`${file}: ${response.status}`);
    return response.arrayBuffer();
  };
  const downloadPack = once(download);
  const compile = once(async (/** @type {Piece} */ { file, start, length }) => {
    if (file.endsWith(".wasm")) return WebAssembly.compile(await download(file));
    // Below 4 kB, every browser compiles at once.
    return new WebAssembly.Module(new Uint8Array(await downloadPack(file), start, length));
  });
  const join = once(async (/** @type {Piece} */ piece) => {
    const [module, main] = [await compile(piece), exportsOfMain()];
    const imports = { __wasm_split: Object.fromEntries(shared.map((name) => [name, main[name]])) };
    return WebAssembly.instantiate(module, imports);
  });
  const piecesOf = (/** @type {string} */ part) =>
    pieces.filter(({ users }) => users & (1 << parts.indexOf(part)));
  const prefetch = (/** @type {string} */ part) => Promise.all(piecesOf(part).map(compile));

  /** @param {string} part */
  const loader = (part) => async (/** @type {number} */ callback, /** @type {number} */ data) => {
    let isLoaded = false;
    try {
      await prefetch(part);
      await Promise.all(piecesOf(part).slice(0, -1).map(join));
      await Promise.all(piecesOf(part).map(join));
      isLoaded = true;
    } catch (error) {
      console.error(error);
    }
    /** @type {WebAssembly.Table} */ (exportsOfMain().__indirect_function_table).get(callback)(
      data,
      isLoaded,
    );
  };
  return { prefetch, loader };
}
