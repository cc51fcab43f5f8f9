// What is drawn of one model: its shapes, a chequered floor, the goal and the light.

import * as three from "three";
import { STLLoader } from "three/addons/loaders/STLLoader.js";
import { absence, file } from "./downloads.js";
import { place, Skeleton } from "./skeleton.js";

/** Within this distance of its goal, in metres, a Fetch task is solved. */
const GOAL_RADIUS = 0.05;
const FLOOR_TILES = 200;

/** @param {import("./skeleton.js").Geom} geom */
async function shape({ type, size: [a, b, c], mesh }) {
  if (mesh) return new STLLoader().parse((await file(mesh)).buffer);
  if (type === "box") return new three.BoxGeometry(2 * a, 2 * b, 2 * c);
  if (type === "sphere") return new three.SphereGeometry(a, 24, 16);
  const upright =
    type === "capsule"
      ? new three.CapsuleGeometry(a, 2 * b, 8, 20)
      : new three.CylinderGeometry(a, a, 2 * b, 32);
  return upright.rotateX(Math.PI / 2);
}

function chequers() {
  const texture = new three.DataTexture(new Uint8Array(16 * 64 * 4 * 4), 64, 64);
  const levels = /** @type {Uint8Array} */ (texture.image.data);
  for (const index of levels.keys()) levels[index] = (index >> 7) % 2 === (index >> 13) % 2 ? 255 : 205;
  return Object.assign(texture, {
    wrapS: three.RepeatWrapping,
    wrapT: three.RepeatWrapping,
    magFilter: three.LinearFilter,
    minFilter: three.LinearMipmapLinearFilter,
    repeat: new three.Vector2().setScalar(FLOOR_TILES / 2),
    generateMipmaps: true,
    anisotropy: 4,
    needsUpdate: true,
  });
}

export class World {
  scene = new three.Scene();
  fog = new three.Fog("white");
  sun = new three.DirectionalLight("white", 1.5);
  floor = new three.Mesh(
    new three.PlaneGeometry(FLOOR_TILES, FLOOR_TILES, 20, 20),
    new three.MeshLambertMaterial({ map: chequers() }),
  );
  agentPaint = new three.MeshPhongMaterial({ shininess: 40, specular: "#222" });
  /** Tells the left limbs from the right, which in Walker2d lie in one plane. */
  leftPaint = this.agentPaint.clone();
  goalPaint = new three.MeshLambertMaterial();
  reachPaint = new three.MeshBasicMaterial({ transparent: true, opacity: 0.25, depthWrite: false });
  goal = new three.Mesh(new three.SphereGeometry(GOAL_RADIUS / 3), this.goalPaint);

  /**
   * @param {import("./skeleton.js").Body[]} bodies
   * @param {import("./camera.js").Framing} framing
   */
  constructor(bodies, framing) {
    this.skeleton = new Skeleton(bodies);
    this.framing = framing;
    const sky = new three.HemisphereLight("white", "#778", 1.9);
    sky.position.set(0, 0, 1);
    const reach = framing.distance * 0.6;
    Object.assign(this.sun.shadow.camera, {
      left: -reach,
      right: reach,
      bottom: -reach,
      top: reach,
      far: 30,
    });
    this.sun.shadow.mapSize.setScalar(1024);
    this.sun.shadow.normalBias = reach / 150;
    this.sun.castShadow = this.goal.castShadow = this.floor.receiveShadow = true;
    this.floor.scale.setScalar(framing.tile);
    this.floor.position.z = framing.floor ?? 0;
    this.goal.add(new three.Mesh(new three.SphereGeometry(GOAL_RADIUS), this.reachPaint));
    this.scene.add(this.skeleton.objects[0], this.floor, this.goal, sky, this.sun, this.sun.target);
    this.scene.fog = this.fog;
  }

  /**
   * @param {string} model
   * @param {import("./camera.js").Framing} framing
   */
  static async load(model, framing) {
    if (absence(model)) throw new Error(absence(model));
    const world = new World(JSON.parse(new TextDecoder().decode(await file(`${model}.json`))), framing);
    const added = world.skeleton.bodies.flatMap((body, index) =>
      body.geoms.map((geom) => world.add(geom, index)),
    );
    await Promise.all(added);
    return world;
  }

  /**
   * @param {import("./skeleton.js").Geom} geom
   * @param {number} body
   */
  async add(geom, body) {
    if (geom.type === "plane") {
      this.floor.position.z = this.framing.floor ?? geom.position[2];
      return;
    }
    const mesh = new three.Mesh(await shape(geom), this.paint(geom, body));
    mesh.castShadow = true;
    mesh.receiveShadow = !geom.mesh;
    this.skeleton.objects[body].add(place(mesh, geom));
  }

  /**
   * What the policy moves has the policy's colour. Fetch keeps its own, and gives that colour to its object.
   * @param {import("./skeleton.js").Geom} geom
   * @param {number} body
   */
  paint({ colour: [red, green, blue] }, body) {
    const { name } = this.skeleton.bodies[body];
    if (name === "target" || name === "goal") return this.goalPaint;
    if (body === 0 || name === "object") return new three.MeshLambertMaterial({ color: "#8f98a5" });
    if (/^left_|_left$/.test(name)) return this.leftPaint;
    if (!/^(robot0|table)/.test(name)) return this.agentPaint;
    const grey = Math.min(0.88, (red + green + blue) / 3);
    return new three.MeshLambertMaterial({
      color: new three.Color().setRGB(grey, grey, grey * 1.03, "srgb"),
    });
  }

  /**
   * Keeps the light, the fog and the endless floor around the point that is looked at.
   * @param {three.Vector3} centre
   * @param {number} distance
   */
  surround(centre, distance) {
    const period = 2 * this.framing.tile;
    this.floor.position
      .setX(Math.round(centre.x / period) * period)
      .setY(Math.round(centre.y / period) * period);
    this.sun.target.position.copy(centre);
    this.sun.position.set(1.5, -2, 6).add(centre);
    this.fog.near = distance * 1.3;
    this.fog.far = distance * 5;
  }

  /** @param {import("./player.js").Pose} pose */
  arrange({ joints, goal, colour }) {
    const style = getComputedStyle(document.documentElement);
    const variable = (/** @type {string} */ name) => style.getPropertyValue(name).trim();
    this.skeleton.pose(joints);
    this.goal.visible = goal.length === 3;
    if (this.goal.visible) this.goal.position.fromArray(goal);
    this.leftPaint.color.copy(this.agentPaint.color.set(colour)).lerp(new three.Color("white"), 0.35);
    this.reachPaint.color.copy(this.goalPaint.color.set(variable("--goal")));
    this.floor.material.color.set(variable("--floor"));
    this.scene.background = this.fog.color.set(variable("--page"));
  }
}
