// A user's robot, in its own colours, with the command as arrows on the floor.

import * as three from "three";
import { framingAround } from "./camera.js";
import { Arrows, meshShape } from "./shapes.js";
import { variable, World } from "./world.js";

/**
 * Written by `crates/engine/src/robot/likeness.rs`.
 * @typedef {object} Likeness
 * @property {import("./skeleton.js").Body[]} bodies
 * @property {import("./shapes.js").Mesh[]} meshes
 * @property {number} base
 * @property {number[]} start Its `qpos`.
 */

/** An arrow shows how far a command leads in this time. */
const ARROW_SECONDS = 0.35;
/** Black would show no shape, and be lost on a dark page. */
const DARKEST = 0.28;

export class OwnWorld extends World {
  commandPaint = new three.MeshBasicMaterial({ polygonOffset: true, polygonOffsetFactor: -4 });
  pushPaint = new three.MeshBasicMaterial({ depthTest: false, transparent: true });
  command = new Arrows(1, this.commandPaint);
  push = new Arrows(1, this.pushPaint);
  /** The policy's colour on a mesh. */
  facetedPaint = Object.assign(this.agentPaint.clone(), { flatShading: true, color: this.agentPaint.color });

  /** @param {string} text */
  static async of(text) {
    /** @type {Likeness} */
    const { bodies, meshes, base, start } = JSON.parse(text);
    const world = new OwnWorld(bodies, base, meshes.map(meshShape));
    world.floor.visible = await world.addShapes();
    world.skeleton.pose(start);
    const bounds = new three.Box3().setFromObject(world.base);
    if (bounds.isEmpty()) bounds.setFromCenterAndSize(world.base.position, new three.Vector3(1, 1, 1));
    world.frame(framingAround(bounds));
    const size = bounds.getSize(new three.Vector3());
    world.command.radius = Math.max(0.6 * size.x, 0.6 * size.y, 0.3 * size.z);
    world.push.radius = world.command.radius;
    world.goal.visible = false;
    world.scene.add(world.command, world.push);
    return world;
  }

  /**
   * @param {import("./skeleton.js").Geom} geom
   * @returns {three.Material}
   */
  paint({ type, colour, gloss = 0.5 }) {
    const flatShading = type === "mesh";
    if (!colour) return flatShading ? this.facetedPaint : this.agentPaint;
    const [red, green, blue] = colour.map((level) => DARKEST + (1 - DARKEST) * level);
    return new three.MeshPhongMaterial({
      color: new three.Color().setRGB(red, green, blue, "srgb"),
      specular: new three.Color().setScalar(0.06 * gloss),
      shininess: 40,
      transparent: colour[3] < 1,
      opacity: colour[3],
      flatShading,
      // Thinning a mesh turns a few of its faces over.
      side: flatShading ? three.DoubleSide : three.FrontSide,
    });
  }

  /** Where the base faces, in radians from the world's x. */
  heading() {
    const forward = new three.Vector3(1, 0, 0).transformDirection(this.base.matrixWorld);
    return Math.atan2(forward.y, forward.x);
  }

  /** @param {number[]} command */
  showGoal(command) {
    const centre = this.base.getWorldPosition(this.push.position);
    const floor = this.floor.visible ? this.ground.getWorldPosition(new three.Vector3()).z : centre.z;
    this.command.position.copy(centre).setZ(floor + this.command.radius / 200);
    this.command.rotation.z = this.heading();
    this.command.point(command.map((speed) => speed * ARROW_SECONDS));
    this.commandPaint.color.set(variable("--goal"));
    this.pushPaint.color.set(variable("--error"));
  }

  /** @param {number[]} push The world's x and y in m/s, or nothing. */
  aimPush(push) {
    this.push.point(push.map((speed) => (speed * this.push.radius) / 2));
  }
}
