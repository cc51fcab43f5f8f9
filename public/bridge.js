// The connection to `episcope-bridge`, for the page and for each engine worker. Only a page that the bridge
// has served loads this.

const SUBPROTOCOL = "episcope-bridge";
/** The first byte of a reply whose rest is compressed. */
const DEFLATED = 2;
const LOST =
  "the connection to the bridge was lost; if it has stopped, start it again and open its new address";

/** @typedef {{ resolve: (reply: Uint8Array<ArrayBuffer>) => void, reject: (why: string) => void }} Waiter */

/** @param {Uint8Array<ArrayBuffer>} reply */
async function inflated(reply) {
  const stream = new Blob([reply.subarray(1)]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

/** One WebSocket, and so one Python process. Replies come in the order of their requests. */
class Connection {
  /** @type {Waiter[]} */
  #waiters = [];
  /** @type {Uint8Array<ArrayBuffer>[]} */
  #unsent = [];
  #socket;

  /** @param {string} token */
  constructor(token) {
    const socket = new WebSocket(`ws://${location.host}/bridge`, [SUBPROTOCOL, token]);
    socket.binaryType = "arraybuffer";
    socket.onopen = () => {
      for (const request of this.#unsent.splice(0)) socket.send(request);
    };
    socket.onmessage = ({ data }) => this.#waiters.shift()?.resolve(new Uint8Array(data));
    socket.onclose = () => {
      for (const { reject } of this.#waiters.splice(0)) reject(LOST);
    };
    this.#socket = socket;
  }

  get isClosed() {
    return this.#socket.readyState > WebSocket.OPEN;
  }

  /**
   * @param {Uint8Array<ArrayBuffer>} request It may be a view of WebAssembly's memory, valid only until this returns.
   * @returns {Promise<Uint8Array<ArrayBuffer>>}
   */
  async exchange(request) {
    if (this.#socket.readyState === WebSocket.OPEN) this.#socket.send(request);
    else this.#unsent.push(request.slice());
    /** @type {Uint8Array<ArrayBuffer>} */
    const reply = await new Promise((resolve, reject) => this.#waiters.push({ resolve, reject }));
    return reply[0] === DEFLATED ? inflated(reply) : reply;
  }

  close() {
    this.#socket.close();
  }
}

export class Bridge {
  /** @type {Connection[]} */
  #connections = [];
  /** @type {Uint8Array | undefined} */
  catalogue;

  /** @param {string} token */
  constructor(token) {
    this.token = token;
  }

  /**
   * Rejects with a message for the user.
   * @param {number} index Each number has a connection of its own, which is made when it is needed.
   * @param {Uint8Array<ArrayBuffer>} request
   */
  exchange(index, request) {
    if (this.#connections[index]?.isClosed !== false) this.#connections[index] = new Connection(this.token);
    return this.#connections[index].exchange(request);
  }

  /** Gives the list of environments, or nothing if the bridge refuses or cannot be reached. */
  async list() {
    this.catalogue = await this.exchange(0, Uint8Array.of(0)).catch(() => undefined);
    // This frees its process for the first run.
    this.#connections.pop()?.close();
    return this.catalogue;
  }
}
