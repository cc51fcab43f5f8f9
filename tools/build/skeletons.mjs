// Reads out of a compiled MuJoCo model what the 3D player needs: its bodies, joints and shapes.

import { basename } from "node:path";
import { Quaternion, Vector3 } from "three";

/**
 * @typedef {import("@mujoco/mujoco").MjModel} Model
 * @typedef {import("../../public/robots/skeleton.js").Body} Body
 */

const JOINTS = /** @type {const} */ ({ 0: "free", 2: "slide", 3: "hinge" });
const SHAPES = { 0: "plane", 2: "sphere", 3: "capsule", 5: "cylinder", 6: "box", 7: "mesh" };

/** @type {(array: ArrayLike<number>, index: number, width: number) => number[]} */
const row = (array, index, width) => Array.from({ length: width }, (_, part) => array[index * width + part]);
/** @type {(first: number, count: number) => number[]} */
const range = (first, count) => Array.from({ length: count }, (_, offset) => first + offset);

/**
 * @template Name
 * @param {Record<number, Name>} names
 * @param {number} type
 */
function known(names, type) {
  if (!(type in names)) throw new Error(`the player knows only ${Object.values(names)}, not type ${type}`);
  return names[type];
}

/**
 * MuJoCo centres a mesh and moves its geom to match. The player draws the file as it is, so that is undone.
 * @param {Model} model
 * @param {number} geom
 */
function meshPlacement(model, geom) {
  /** @param {number[]} values */
  const turn = ([w, x, y, z]) => new Quaternion(x, y, z, w);
  const mesh = model.geom_dataid[geom];
  const rotation = turn(row(model.geom_quat, geom, 4)).multiply(turn(row(model.mesh_quat, mesh, 4)).invert());
  const shift = new Vector3(...row(model.mesh_pos, mesh, 3)).applyQuaternion(rotation);
  const paths = typeof model.paths === "string" ? model.paths : Buffer.from(model.paths).toString();
  return {
    position: new Vector3(...row(model.geom_pos, geom, 3)).sub(shift).toArray(),
    rotation: [rotation.w, rotation.x, rotation.y, rotation.z],
    mesh: `stls/fetch/${basename(paths.slice(model.mesh_pathadr[mesh]).split("\0")[0])}`,
  };
}

/**
 * @param {import("@mujoco/mujoco").MainModule} mujoco
 * @param {Model} model
 * @returns {Body[]}
 */
export function describe(mujoco, model) {
  /** @param {number} index */
  const joint = (index) => ({
    type: known(JOINTS, model.jnt_type[index]),
    address: model.jnt_qposadr[index],
    rest: model.qpos0[model.jnt_qposadr[index]],
    anchor: row(model.jnt_pos, index, 3),
    axis: row(model.jnt_axis, index, 3),
  });
  /** @param {number} index */
  const geom = (index) => {
    const [own, material] = [row(model.geom_rgba, index, 4), model.geom_matid[index]];
    const type = known(SHAPES, model.geom_type[index]);
    return {
      type,
      size: row(model.geom_size, index, 3),
      // A material's colour shows unless the geom has changed its own from the default.
      colour: material >= 0 && own.join() === "0.5,0.5,0.5,1" ? row(model.mat_rgba, material, 4) : own,
      position: row(model.geom_pos, index, 3),
      rotation: row(model.geom_quat, index, 4),
      ...(type === "mesh" && meshPlacement(model, index)),
    };
  };
  return range(0, model.nbody).map((body) => ({
    name: mujoco.mj_id2name(model, mujoco.mjtObj.mjOBJ_BODY.value, body),
    parent: model.body_parentid[body],
    position: row(model.body_pos, body, 3),
    rotation: row(model.body_quat, body, 4),
    joints: range(model.body_jntadr[body], model.body_jntnum[body]).map(joint),
    // A mocap body is a handle, not a thing, and `qpos` does not place it.
    geoms:
      model.body_mocapid[body] < 0 ? range(model.body_geomadr[body], model.body_geomnum[body]).map(geom) : [],
  }));
}
