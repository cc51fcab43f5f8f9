// A robot as a tree of three.js objects, placed from joint positions. No physics is needed for that, so a shared
// episode plays without MuJoCo.

import { Object3D, Quaternion, Vector3 } from "three";

/**
 * These are read out of the compiled model: by the build, or for a user's robot by the engine. Quaternions have w
 * first, as in MuJoCo. A mesh is a file of the site, or one that came with the model. A geom without a colour has the
 * policy's.
 * @typedef {{ position: number[], rotation: number[] }} Placed
 * @typedef {{ type: "free" | "ball" | "slide" | "hinge", address: number, rest: number, anchor: number[], axis: number[] }} Joint
 * @typedef {Placed & { type: string, size: number[], colour: number[] | null, gloss?: number, mesh?: string | number | null }} Geom
 * @typedef {Placed & { name: string, parent: number, joints: Joint[], geoms: Geom[] }} Body
 */

/**
 * @param {Object3D} object
 * @param {Placed} placed
 */
export function place(object, { position, rotation: [w, x, y, z] }) {
  object.position.fromArray(position);
  object.quaternion.set(x, y, z, w).normalize();
  return object;
}

export class Skeleton {
  /** @param {Body[]} bodies The world first, and each after its parent. */
  constructor(bodies) {
    this.bodies = bodies;
    this.objects = bodies.map(() => new Object3D());
    for (const [index, { parent }] of bodies.entries()) {
      if (index > 0) this.objects[parent].add(this.objects[index]);
    }
  }

  /** @param {number[]} positions MuJoCo's `qpos`. */
  pose(positions) {
    for (const [index, body] of this.bodies.entries()) {
      const object = place(this.objects[index], body);
      for (const joint of body.joints) move(object, joint, positions.slice(joint.address));
    }
    this.objects[0].updateMatrixWorld(true);
  }
}

/**
 * @param {Object3D} object
 * @param {Joint} joint
 * @param {number[]} values
 */
function move(object, { type, rest, anchor, axis }, values) {
  const [direction, amount] = [new Vector3(...axis), values[0] - rest];
  if (type === "free") {
    place(object, { position: values, rotation: values.slice(3) });
  } else if (type === "slide") {
    object.translateOnAxis(direction, amount);
  } else {
    // The body turns about the joint's anchor, which stays where it is.
    const [w, x, y, z] = values;
    const turn =
      type === "ball" ? new Quaternion(x, y, z, w) : new Quaternion().setFromAxisAngle(direction, amount);
    const toAnchor = () => new Vector3(...anchor).applyQuaternion(object.quaternion);
    object.position.add(toAnchor());
    object.quaternion.multiply(turn.normalize());
    object.position.sub(toAnchor());
  }
}
