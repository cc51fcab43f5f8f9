// What is drawn of one model: its shapes, a chequered floor, the goal and the light.

import * as three from "three";
import { framing } from "./camera.js";
import { absence, file } from "./downloads.js";
import { shape } from "./shapes.js";
import { place, Skeleton } from "./skeleton.js";

/** Within this distance of its goal, in metres, a Fetch task is solved. */
const GOAL_RADIUS = 0.05;
const FLOOR_TILES = 200;

/** @param {string} name Of a colour in the style sheet. */
export const variable = (name) => getComputedStyle(document.documentElement).getPropertyValue(name).trim();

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
  /** The floor's plane, within which its squares move with the camera. */
  ground = new three.Group();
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
  framing = framing("");

  /**
   * @param {import("./skeleton.js").Body[]} bodies
   * @param {number} base The body that the camera follows.
   * @param {three.BufferGeometry[]} meshes
   */
  constructor(bodies, base = 1, meshes = []) {
    this.skeleton = new Skeleton(bodies);
    this.base = this.skeleton.objects[base];
    this.meshes = meshes;
    const sky = new three.HemisphereLight("white", "#778", 1.9);
    sky.position.set(0, 0, 1);
    this.sun.shadow.mapSize.setScalar(1024);
    this.sun.castShadow = this.goal.castShadow = this.floor.receiveShadow = true;
    this.goal.add(new three.Mesh(new three.SphereGeometry(GOAL_RADIUS), this.reachPaint));
    this.scene.add(this.skeleton.objects[0], this.ground.add(this.floor), this.goal);
    this.scene.add(sky, this.sun, this.sun.target);
    this.scene.fog = this.fog;
  }

  /** @param {string} model One of the site's own. */
  static async load(model) {
    if (absence(model)) throw new Error(absence(model));
    const world = new World(JSON.parse(new TextDecoder().decode(await file(`${model}.json`))));
    await world.addShapes();
    world.frame(framing(model));
    return world;
  }

  /** The first plane is the floor. Tells whether there is one. */
  async addShapes() {
    const planes = this.skeleton.bodies.map((body) => body.geoms.find((geom) => geom.type === "plane"));
    const floor = planes.find(Boolean);
    if (floor) this.skeleton.objects[planes.indexOf(floor)].add(place(this.ground, floor));
    const added = this.skeleton.bodies.flatMap((body, index) =>
      body.geoms.filter((geom) => geom !== floor).map((geom) => this.add(geom, index)),
    );
    await Promise.all(added);
    return Boolean(floor);
  }

  /** @param {import("./camera.js").Framing} framing */
  frame(framing) {
    const reach = framing.distance * 0.6;
    const sides = { left: -reach, right: reach, bottom: -reach, top: reach };
    Object.assign(this.sun.shadow.camera, { ...sides, far: 30 });
    this.sun.shadow.normalBias = reach / 150;
    this.floor.scale.setScalar(framing.tile);
    this.ground.position.z = framing.floor ?? this.ground.position.z;
    this.framing = framing;
  }

  /**
   * @param {import("./skeleton.js").Geom} geom
   * @param {number} body
   */
  async add(geom, body) {
    const mesh = new three.Mesh(await shape(geom, this.meshes), this.paint(geom, body));
    mesh.castShadow = true;
    const { parent, joints } = this.skeleton.bodies[body];
    mesh.receiveShadow = geom.type !== "mesh" || (parent === 0 && joints.length === 0);
    this.skeleton.objects[body].add(place(mesh, geom));
  }

  /**
   * What the policy moves has the policy's colour. Fetch keeps its own, and gives that colour to its object.
   * @param {import("./skeleton.js").Geom} geom
   * @param {number} body
   * @returns {three.Material}
   */
  paint({ colour }, body) {
    const { name } = this.skeleton.bodies[body];
    if (name === "target" || name === "goal") return this.goalPaint;
    if (body === 0 || name === "object") return new three.MeshLambertMaterial({ color: "#8f98a5" });
    if (/^left_|_left$/.test(name)) return this.leftPaint;
    if (!colour || !/^(robot0|table)/.test(name)) return this.agentPaint;
    const grey = Math.min(0.88, (colour[0] + colour[1] + colour[2]) / 3);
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
    this.floor.position.copy(this.ground.worldToLocal(centre.clone())).setZ(0);
    this.floor.position.divideScalar(period).round().multiplyScalar(period);
    this.sun.target.position.copy(centre);
    this.sun.position.set(1.5, -2, 6).add(centre);
    this.fog.near = distance * 1.3;
    this.fog.far = distance * 5;
  }

  /** @param {number[]} goal */
  showGoal(goal) {
    this.goal.visible = goal.length === 3;
    if (this.goal.visible) this.goal.position.fromArray(goal);
  }

  /** @param {import("./player.js").Pose} pose */
  arrange({ joints, goal, colour }) {
    this.skeleton.pose(joints);
    this.showGoal(goal);
    this.leftPaint.color.copy(this.agentPaint.color.set(colour)).lerp(new three.Color("white"), 0.35);
    this.reachPaint.color.copy(this.goalPaint.color.set(variable("--goal")));
    this.floor.material.color.set(variable("--floor"));
    this.scene.background = this.fog.color.set(variable("--page"));
  }
}
