// A camera that circles a point, in MuJoCo's terms: azimuth and elevation, in degrees, are the way it looks.

import { MathUtils, PerspectiveCamera, Vector3 } from "three";

/**
 * @typedef {object} Framing
 * @property {number[]} target
 * @property {number} distance
 * @property {number} azimuth
 * @property {number} elevation
 * @property {number} tile The side of the floor's squares, in metres.
 * @property {boolean} travels Whether the robot leaves its place, and so can be followed.
 * @property {number} [floor] Its height, where the model has none or a distant one.
 */

/** @type {Framing} */
const WALKER = { target: [0, 0, 0.85], distance: 3.1, azimuth: 78, elevation: -12, tile: 0.5, travels: true };
const CART = { azimuth: 86, elevation: -14, tile: 0.25, travels: false, floor: -0.3 };
/** @type {Record<string, Partial<Framing>>} */
const FRAMINGS = {
  half_cheetah: { target: [0, 0, 0.45], distance: 2.4 },
  ant: { target: [0, 0, 0.4], distance: 3.2, elevation: -28 },
  swimmer: { target: [0, 0, 0], distance: 4.5, elevation: -50 },
  reacher: { target: [0, 0, 0], distance: 0.95, azimuth: 90, elevation: -62, tile: 0.1, travels: false },
  humanoid: { distance: 3, azimuth: 125 },
  humanoidstandup: { target: [0, 0, 0.55], distance: 3, azimuth: 125, elevation: -22 },
  inverted_pendulum: { ...CART, target: [0, 0, 0.25], distance: 2.4 },
  inverted_double_pendulum: { ...CART, target: [0, 0, 0.5], distance: 2.7 },
  pusher_v5: {
    target: [0.35, -0.3, -0.15],
    distance: 1.9,
    azimuth: 235,
    elevation: -32,
    tile: 0.2,
    travels: false,
  },
  fetch: {
    target: [1.2, 0.75, 0.6],
    distance: 1.6,
    azimuth: 132,
    elevation: -14,
    tile: 0.25,
    travels: false,
  },
  "fetch/slide": { target: [1.2, 0.75, 0.5], distance: 2, azimuth: 115, elevation: -20 },
};

/** @param {string} model */
export const framing = (model) => ({ ...WALKER, ...FRAMINGS[model.split("/")[0]], ...FRAMINGS[model] });

/**
 * For a robot of any size.
 * @param {import("three").Box3} bounds Around it, as it starts.
 * @returns {Framing}
 */
export function framingAround(bounds) {
  const size = bounds.getSize(new Vector3());
  const distance = Math.max(1.75 * size.z, 1.9 * size.x, 1.9 * size.y, 0.1) + 0.3 * size.length();
  const target = bounds.getCenter(new Vector3()).toArray();
  return { target, distance, azimuth: 125, elevation: -18, tile: distance > 2 ? 0.5 : 0.25, travels: true };
}

/** How far a chasing camera lags behind the robot's heading, which hides its sway. */
const CHASE_MILLISECONDS = 300;

export class Orbit {
  camera = new PerspectiveCamera(45);
  /** Where the robot was last followed to. */
  centre = new Vector3();
  follows = true;
  /** What the azimuth is measured from, in radians. */
  heading = 0;
  chasedAt = -Infinity;

  /** @param {Framing} usual */
  constructor(usual) {
    this.usual = usual;
    this.view = { ...usual };
    this.camera.up.set(0, 0, 1);
    this.centre.fromArray(usual.target);
  }

  reset() {
    [this.view, this.follows] = [{ ...this.usual }, true];
  }

  /**
   * @param {number} across
   * @param {number} up
   */
  turn(across, up) {
    this.view.azimuth += across;
    this.view.elevation = MathUtils.clamp(this.view.elevation + up, -89, -1);
  }

  /** @param {number} factor */
  zoom(factor) {
    const usual = this.usual.distance;
    this.view.distance = MathUtils.clamp(this.view.distance * factor, usual / 5, usual * 5);
  }

  /** @param {number} heading The robot's, in radians. */
  chase(heading) {
    if (!this.follows || !Number.isFinite(heading)) return;
    const share = 1 - Math.exp((this.chasedAt - performance.now()) / CHASE_MILLISECONDS);
    this.chasedAt = performance.now();
    this.heading += share * Math.atan2(Math.sin(heading - this.heading), Math.cos(heading - this.heading));
  }

  /**
   * @param {Vector3} robot Where its torso is. Its height is followed only once it would leave the view, so that a hop
   * looks like one.
   * @param {number} aspect
   */
  aim(robot, aspect) {
    if (this.follows && this.usual.travels) {
      const slack = this.usual.distance / 3;
      const height = MathUtils.clamp(this.usual.target[2], robot.z - slack, robot.z + slack);
      this.centre.set(robot.x, robot.y, height);
    }
    // A narrow view steps back, to show as much from side to side.
    const distance = this.view.distance * Math.max(1, 1.3 / aspect);
    const azimuth = MathUtils.degToRad(this.view.azimuth) + this.heading;
    const elevation = MathUtils.degToRad(this.view.elevation);
    const level = Math.cos(elevation);
    const gaze = new Vector3(level * Math.cos(azimuth), level * Math.sin(azimuth), Math.sin(elevation));
    Object.assign(this.camera, { aspect, near: distance / 50, far: distance * 6 });
    this.camera.position.copy(this.centre).addScaledVector(gaze, -distance);
    this.camera.lookAt(this.centre);
    this.camera.updateProjectionMatrix();
    return distance;
  }
}
