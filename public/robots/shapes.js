// The geometry of MuJoCo's geoms, and of the arrows that are drawn among them.

import * as three from "three";
import { STLLoader } from "three/addons/loaders/STLLoader.js";
import { file } from "./downloads.js";

/**
 * Coordinates are whole multiples of `unit`.
 * @typedef {{ unit: number, vertices: number[], faces: number[] }} Mesh
 */

/** Half the side of an endless plane other than the floor, in metres. */
const WALL_REACH = 10;

/**
 * It has no normals, so its paint must be shaded flat.
 * @param {Mesh} mesh
 */
export function meshShape({ unit, vertices, faces }) {
  const positions = new Float32Array(vertices).map((value) => value * unit);
  return new three.BufferGeometry()
    .setAttribute("position", new three.BufferAttribute(positions, 3))
    .setIndex(new three.BufferAttribute(new Uint32Array(faces), 1));
}

/**
 * @param {import("./skeleton.js").Geom} geom
 * @param {three.BufferGeometry[]} meshes Those that came with the model.
 */
export async function shape({ type, size: [a, b, c], mesh }, meshes) {
  if (typeof mesh === "number") return meshes[mesh];
  if (mesh) return new STLLoader().parse((await file(mesh)).buffer);
  if (type === "plane") return new three.PlaneGeometry(2 * (a || WALL_REACH), 2 * (b || WALL_REACH));
  if (type === "box") return new three.BoxGeometry(2 * a, 2 * b, 2 * c);
  if (type === "sphere") return new three.SphereGeometry(a, 24, 16);
  if (type === "ellipsoid") return new three.SphereGeometry(1, 24, 16).scale(a, b, c);
  const upright =
    type === "capsule"
      ? new three.CapsuleGeometry(a, 2 * b, 8, 20)
      : new three.CylinderGeometry(a, a, 2 * b, 32);
  return upright.rotateX(Math.PI / 2);
}

/**
 * The triangles of a flat arrow along a path, with its head beyond the last point.
 * @param {three.Vector2[]} path
 * @param {number} width
 */
function arrowCorners(path, width) {
  const ends = path.map((point, index) => {
    const ahead = path[Math.min(index + 1, path.length - 1)]
      .clone()
      .sub(path[Math.max(index - 1, 0)])
      .setLength(width);
    /** @type {(forward: number, left: number) => three.Vector3} */
    return (forward, left) =>
      new three.Vector3(
        point.x + ahead.x * forward - ahead.y * left,
        point.y + ahead.y * forward + ahead.x * left,
      );
  });
  const shaft = ends.slice(1).flatMap((to, index) => {
    const from = ends[index];
    return [from(0, 0.5), from(0, -0.5), to(0, -0.5), from(0, 0.5), to(0, -0.5), to(0, 0.5)];
  });
  const tip = ends[ends.length - 1];
  return [...shaft, tip(0, 1.5), tip(0, -1.5), tip(2.6, 0)];
}

/** Level arrows around a robot: one straight, and one that turns. */
export class Arrows extends three.Mesh {
  shown = "";

  /**
   * @param {number} radius Of the robot, as seen from above.
   * @param {three.Material} paint
   */
  constructor(radius, paint) {
    super(new three.BufferGeometry(), paint);
    this.radius = radius;
  }

  /** @param {number[]} arrow The straight one's x and y in metres, and the other's sweep in radians. */
  point([x = 0, y = 0, sweep = 0]) {
    if (this.shown === `${[x, y, sweep]}`) return;
    this.shown = `${[x, y, sweep]}`;
    const [straight, width] = [new three.Vector2(x, y), this.radius / 12];
    const start = straight.clone().setLength(this.radius);
    const arc = new three.EllipseCurve(0, 0, this.radius, this.radius, 0, sweep, sweep < 0);
    const corners = [
      ...(straight.length() > width / 2 ? arrowCorners([start, straight.add(start)], width) : []),
      ...(Math.abs(sweep) > 0.04 ? arrowCorners(arc.getPoints(16), width) : []),
    ];
    this.geometry.dispose();
    this.geometry = new three.BufferGeometry().setFromPoints(corners);
  }
}
