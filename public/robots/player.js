// The 3D player. One WebGL2 context draws every view and film and is copied to their canvases, since a browser
// allows few contexts and a contact sheet has many views. All views of a robot share its camera.

import { Vector3, WebGLRenderer } from "three";
import { framing, Orbit } from "./camera.js";
import { buttons, listen } from "./controls.js";
import { World } from "./world.js";

export { absence, supplies } from "./downloads.js";

/**
 * @typedef {{ model: string, joints: number[], goal: number[], colour: string }} Pose
 * @typedef {{ world: World, orbit: Orbit }} Stage
 */

/** Finer pixels cost more than they show. */
const HIGHEST_PIXEL_RATIO = 2;

/** @type {Map<string, Promise<Stage>>} */
const stages = new Map();
/** @type {Map<HTMLElement, View>} */
const views = new Map();
/** @type {WebGLRenderer | undefined} */
let shared;

function renderer() {
  // A lost context is replaced, and three.js uploads everything to the new one.
  if (shared && !shared.getContext().isContextLost()) return shared;
  const canvas = document.createElement("canvas");
  const context = canvas.getContext("webgl2", { antialias: true });
  if (!context) throw new Error("this browser has no WebGL2, or has it turned off");
  shared = new WebGLRenderer({ canvas, context });
  shared.shadowMap.enabled = true;
  return shared;
}

/** @param {string} model */
function stage(model) {
  const load = async () => ({
    world: await World.load(model, framing(model)),
    orbit: new Orbit(framing(model)),
  });
  const loaded = stages.get(model) ?? load();
  stages.set(model, loaded);
  loaded.catch(() => stages.delete(model));
  return loaded;
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Stage} stage
 * @param {Pose} pose
 */
function paint(canvas, { world, orbit }, pose) {
  const [{ width, height }, drawer] = [canvas, renderer()];
  const source = drawer.domElement;
  if (width === 0 || height === 0) return;
  world.arrange(pose);
  const torso = world.skeleton.objects[1].getWorldPosition(new Vector3());
  world.surround(
    orbit.centre,
    orbit.aim(Number.isFinite(torso.length()) ? torso : orbit.centre, width / height),
  );
  if (source.width !== width || source.height !== height) drawer.setSize(width, height, false);
  drawer.render(world.scene, orbit.camera);
  canvas.getContext("2d")?.drawImage(source, 0, 0);
}

class View {
  canvas = Object.assign(document.createElement("canvas"), {
    role: "img",
    ariaLabel: "The robot at this step",
  });
  resizes = new ResizeObserver(() => this.redraw());
  isDue = false;

  /**
   * @param {HTMLElement} host
   * @param {Stage} stage
   * @param {() => Pose} pose
   */
  constructor(host, stage, pose) {
    this.stage = stage;
    this.pose = pose;
    this.model = pose().model;
    /** @type {import("./controls.js").Steer} */
    const steer = (change) => {
      change(stage.orbit);
      for (const view of views.values()) view.redraw();
    };
    host.replaceChildren(this.canvas);
    // Within a button, as on a contact sheet, a click means something else.
    if (!host.closest("button")) {
      this.buttons = buttons(steer);
      listen(this.canvas, steer);
      host.append(this.buttons.row);
    }
    this.resizes.observe(this.canvas);
  }

  redraw() {
    if (this.isDue) return;
    this.isDue = true;
    requestAnimationFrame(() => {
      const [{ canvas }, ratio] = [this, Math.min(devicePixelRatio, HIGHEST_PIXEL_RATIO)];
      const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) =>
        Math.round(side * ratio),
      );
      this.isDue = false;
      if (this.pose().model !== this.model) return;
      if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
      this.buttons?.update(this.stage.orbit);
      paint(canvas, this.stage, this.pose());
    });
  }
}

/**
 * @param {HTMLElement} host
 * @param {() => Pose} pose Gives the newest, which may change while the model loads.
 */
export async function show(host, pose) {
  const { model } = pose();
  const loaded = await stage(model);
  renderer();
  for (const [other, view] of views) {
    if (view.canvas.isConnected && (other !== host || view.model === pose().model)) continue;
    view.resizes.disconnect();
    views.delete(other);
  }
  if (pose().model !== model) return;
  delete host.dataset.failed;
  const view = views.get(host) ?? new View(host, loaded, pose);
  views.set(host, view);
  view.redraw();
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Pose} pose
 */
export async function film(canvas, pose) {
  paint(canvas, await stage(pose.model), pose);
}
