// MuJoCo in an engine worker. Only this runs MuJoCo's glue, which needs `new Function`; the page never does.

import loadMujoco from "@mujoco/mujoco";

/** @typedef {import("@mujoco/mujoco").MainModule} Mujoco */

/** @type {Mujoco | undefined} */
let engine;
/** An error is thrown past the frames on MuJoCo's stack. Left there, those of a few thousand would overflow it. */
let emptyStack = () => {};

/**
 * Clears up after an error, and gives MuJoCo's words without those that its glue puts before them.
 * @param {unknown} error
 */
function recovered(error) {
  emptyStack();
  const message = error instanceof Error ? error.message : "it ran out of memory";
  return new Error(message.replace(/^MuJoCo Error: (Loading error: )?/, "").replaceAll("/models/", ""));
}

/**
 * Files pass through the module's own file system, which lies in memory. Its `MjVFS` takes two seconds a megabyte.
 * @param {Mujoco} mujoco
 * @param {string} path
 * @param {Uint8Array} bytes
 */
function addFile(mujoco, path, bytes) {
  const { FS } = /** @type {any} */ (mujoco);
  FS.mkdirTree(`/models/${path}`.replace(/\/[^/]*$/, ""));
  FS.writeFile(`/models/${path}`, bytes);
}

/**
 * @param {Mujoco} mujoco
 * @param {string} main
 * @param {string[]} paths Of the files that were added, which are removed again.
 */
function compileAdded(mujoco, main, paths) {
  try {
    return mujoco.MjModel.from_xml_path(`/models/${main}`);
  } finally {
    for (const path of paths) /** @type {any} */ (mujoco).FS.unlink(`/models/${path}`);
  }
}

/**
 * @param {Mujoco} mujoco
 * @param {string} model
 * @param {[string, Uint8Array][]} files
 */
export function compile(mujoco, model, files) {
  for (const [path, bytes] of files) addFile(mujoco, path, bytes);
  return compileAdded(
    mujoco,
    `${model}.xml`,
    files.map(([path]) => path),
  );
}

/** The worker's end of the `Physics` trait. It keeps nothing more in MuJoCo than it is made with. */
class Simulation {
  /**
   * @param {Mujoco} mujoco
   * @param {import("@mujoco/mujoco").MjModel} model
   * @param {string[]} arrays
   * @param {string[]} functions
   */
  constructor(mujoco, model, arrays, functions) {
    this.mujoco = mujoco;
    this.version = mujoco.mj_versionString();
    this.model = model;
    this.data = new mujoco.MjData(model);
    this.arrays = arrays;
    /** @type {Float64Array[]} */
    this.views = [];
    this.functions = functions.map((name) => Reflect.get(mujoco, name));
    this.jacobians = [0, 1].map(() => new mujoco.DoubleBuffer(3 * model.nv));
    this.warnings = this.data.warning;
    this.kindsOfWarning = this.warnings.size();
    this.groups = { opt: model.opt, stat: model.stat };
  }

  /**
   * A view turns empty when MuJoCo's memory grows.
   * @param {number} array
   */
  view(array) {
    if (!this.views[array]?.length) this.views[array] = Reflect.get(...this.locate(this.arrays[array]));
    return this.views[array];
  }

  /**
   * @param {string} field
   * @returns {[object, string]}
   */
  locate(field) {
    const [first, second] = field.split(".");
    const owner = second ? Reflect.get(this.groups, first) : first in this.data ? this.data : this.model;
    if (!((second ?? first) in owner)) throw new Error(`MuJoCo has no ${field}`);
    return [owner, second ?? first];
  }

  /** @param {string} field */
  numbers(field) {
    const value = Reflect.get(...this.locate(field));
    if (typeof value !== "object") return Float64Array.of(Number(value));
    return value instanceof BigInt64Array ? Float64Array.from(value, Number) : new Float64Array(value);
  }

  /**
   * @param {string} field
   * @param {Float64Array} values
   */
  setNumbers(field, values) {
    const [owner, name] = this.locate(field);
    const value = Reflect.get(owner, name);
    if (typeof value === "object") value.set(values);
    else Reflect.set(owner, name, values[0]);
  }

  /** @param {string} field */
  bytes(field) {
    const { buffer, byteOffset, byteLength } = Reflect.get(...this.locate(field));
    return new Uint8Array(buffer, byteOffset, byteLength);
  }

  /** The warnings and the groups are references into the data and the model, and go with them. */
  free() {
    for (const handle of [...this.jacobians, this.data, this.model]) handle.delete();
  }

  /**
   * @param {number} array
   * @param {number} start
   * @param {Float64Array} values
   */
  read(array, start, values) {
    values.set(this.view(array).subarray(start, start + values.length));
  }

  /**
   * @param {number} array
   * @param {number} start
   * @param {Float64Array} values
   */
  write(array, start, values) {
    this.view(array).set(values, start);
  }

  /**
   * @param {number} index
   * @param {number} times
   */
  call(index, times) {
    try {
      for (let done = 0; done < times; done++) this.functions[index](this.model, this.data);
    } catch (error) {
      this.mujoco.mj_resetData(this.model, this.data);
      throw recovered(error);
    }
  }

  /**
   * @param {number} part
   * @param {string} name
   */
  id(part, name) {
    return this.mujoco.mj_name2id(this.model, part, name);
  }

  /**
   * @param {number} site
   * @param {Float64Array} rows
   */
  jacobian(site, rows) {
    const [movement, rotation] = this.jacobians;
    this.mujoco.mj_jacSite(this.model, this.data, movement, rotation, site);
    rows.set(movement.GetView());
    rows.set(rotation.GetView(), rows.length / 2);
  }

  hasWarned() {
    let count = 0;
    for (let kind = 0; kind < this.kindsOfWarning; kind++) {
      // This is a copy, which neither follows the counter nor can clear it.
      const warning = this.warnings.get(kind);
      count += warning?.number ?? 0;
      warning?.delete();
    }
    if (count > 0) this.mujoco.mj_resetData(this.model, this.data);
    return count > 0;
  }
}

/** The worker's end of the `Compiler` trait. */
class Engine {
  /**
   * @param {Mujoco} mujoco
   * @param {string[]} arrays
   * @param {string[]} functions
   */
  constructor(mujoco, arrays, functions) {
    this.mujoco = mujoco;
    this.version = mujoco.mj_versionString();
    this.arrays = arrays;
    this.functions = functions;
    /** @type {string[]} */
    this.added = [];
  }

  /**
   * @param {string} name
   * @param {Uint8Array} bytes
   */
  add(name, bytes) {
    addFile(this.mujoco, name, bytes);
    this.added.push(name);
  }

  /** The model is the file that was added first. */
  compile() {
    const names = this.added.splice(0);
    try {
      return new Simulation(
        this.mujoco,
        compileAdded(this.mujoco, names[0], names),
        this.arrays,
        this.functions,
      );
    } catch (error) {
      throw recovered(error);
    }
  }
}

/**
 * @param {import("./downloads.js").Supplies} supplies
 * @param {string} model A built-in one, or empty for an engine that compiles any.
 * @param {string} arrays Names, with spaces between.
 * @param {string} functions
 */
export async function open({ module, files }, model, arrays, functions) {
  engine ??= await new Promise((resolve, reject) => {
    /** @type {(imports: WebAssembly.Imports, done: (instance: WebAssembly.Instance) => void) => unknown} */
    const instantiateWasm = (imports, done) =>
      WebAssembly.instantiate(module, imports).then((instance) => {
        const stack = /** @type {any} */ (instance.exports);
        emptyStack = () => stack._emscripten_stack_restore(stack.emscripten_stack_get_base());
        done(instance);
      }, reject);
    // Its warnings are counted, and would otherwise fill the console.
    loadMujoco({ instantiateWasm, print() {}, printErr() {} }).then(resolve, reject);
  });
  const mujoco = /** @type {Mujoco} */ (engine);
  if (!model) return new Engine(mujoco, arrays.split(" "), functions.split(" "));
  return new Simulation(mujoco, compile(mujoco, model, files), arrays.split(" "), functions.split(" "));
}
