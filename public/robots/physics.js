// MuJoCo in an engine worker. Only this runs MuJoCo's glue, which needs `new Function`; the page never does.

import loadMujoco from "@mujoco/mujoco";

/** @typedef {import("@mujoco/mujoco").MainModule} Mujoco */

/** @type {Mujoco | undefined} */
let engine;

/**
 * @param {Mujoco} mujoco
 * @param {string} model
 * @param {[string, Uint8Array][]} files
 */
export function compile(mujoco, model, files) {
  const { FS } = /** @type {any} */ (mujoco);
  for (const [path, bytes] of files) {
    FS.mkdirTree(`/models/${path}`.replace(/\/[^/]*$/, ""));
    FS.writeFile(`/models/${path}`, bytes);
  }
  const compiled = mujoco.MjModel.from_xml_path(`/models/${model}.xml`);
  for (const [path] of files) FS.unlink(`/models/${path}`);
  return compiled;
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
  }

  /**
   * A view turns empty when MuJoCo's memory grows.
   * @param {number} array
   */
  view(array) {
    const name = this.arrays[array];
    if (!this.views[array]?.length)
      this.views[array] = Reflect.get(name in this.data ? this.data : this.model, name);
    return this.views[array];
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
    for (let done = 0; done < times; done++) this.functions[index](this.model, this.data);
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

/**
 * @param {import("./downloads.js").Supplies} supplies
 * @param {string} model
 * @param {string} arrays Names, with spaces between.
 * @param {string} functions
 */
export async function open({ module, files }, model, arrays, functions) {
  engine ??= await new Promise((resolve, reject) => {
    /** @type {(imports: WebAssembly.Imports, done: (instance: WebAssembly.Instance) => void) => unknown} */
    const instantiateWasm = (imports, done) => WebAssembly.instantiate(module, imports).then(done, reject);
    // Its warnings are counted, and would otherwise fill the console.
    loadMujoco({ instantiateWasm, print() {}, printErr() {} }).then(resolve, reject);
  });
  const mujoco = /** @type {Mujoco} */ (engine);
  return new Simulation(mujoco, compile(mujoco, model, files), arrays.split(" "), functions.split(" "));
}
