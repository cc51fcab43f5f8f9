// The 3D player. One WebGL2 context draws every view and film and is copied to their canvases, since a browser
// allows few contexts and a contact sheet has many views. All views of a robot share its camera.

import { Vector3, WebGLRenderer } from "three";
import { Orbit } from "./camera.js";
import { buttons, listen } from "./controls.js";
import { OwnWorld } from "./own-world.js";
import { listenForPushes } from "./push.js";
import { World } from "./world.js";

export { absence, supplies } from "./downloads.js";

/**
 * A user's robot comes with its likeness, and its goal is the command.
 * @typedef {{ model: string, likeness?: string, joints: number[], goal: number[], colour: string }} Pose
 * @typedef {{ world: World, orbit: Orbit, isChased?: boolean }} Stage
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

/** @param {Pose} pose */
const modelOf = ({ model, likeness }) => likeness ?? model;

/** @param {Pose} pose */
function stage(pose) {
  const { model, likeness } = pose;
  const load = async () => {
    const world = await (likeness ? OwnWorld.of(likeness) : World.load(model));
    const fresh = { world, orbit: new Orbit(world.framing) };
    await warmUp(fresh, pose);
    return fresh;
  };
  const key = modelOf(pose);
  const loaded = stages.get(key) ?? load();
  stages.set(key, loaded);
  loaded.catch(() => stages.delete(key));
  return loaded;
}

/**
 * The first frame compiles the shaders, and copying it to a canvas would hold up the page until that is done.
 * @param {Stage} stage
 * @param {Pose} pose
 */
async function warmUp(stage, pose) {
  const context = /** @type {WebGL2RenderingContext} */ (renderer().getContext());
  const finished = async () => {
    const fence = context.fenceSync(context.SYNC_GPU_COMMANDS_COMPLETE, 0);
    context.flush();
    while (fence && context.clientWaitSync(fence, 0, 0) === context.TIMEOUT_EXPIRED)
      await new Promise((resume) => setTimeout(resume, 10));
    context.deleteSync(fence);
  };
  renderer().compile(stage.world.scene, stage.orbit.camera);
  await finished();
  render(stage, pose, renderer().domElement);
  await finished();
}

/**
 * @param {Stage} stage
 * @param {Pose} pose
 * @param {{ width: number, height: number }} size
 */
function render({ world, orbit, isChased }, pose, { width, height }) {
  const drawer = renderer();
  const source = drawer.domElement;
  world.arrange(pose);
  if (isChased && world instanceof OwnWorld) orbit.chase(world.heading());
  const torso = world.base.getWorldPosition(new Vector3());
  world.surround(
    orbit.centre,
    orbit.aim(Number.isFinite(torso.length()) ? torso : orbit.centre, width / height),
  );
  if (source.width !== width || source.height !== height) drawer.setSize(width, height, false);
  drawer.render(world.scene, orbit.camera);
  return source;
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Stage} stage
 * @param {Pose} pose
 */
function paint(canvas, stage, pose) {
  if (canvas.width > 0 && canvas.height > 0)
    canvas.getContext("2d")?.drawImage(render(stage, pose, canvas), 0, 0);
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
    // A driven robot has a camera of its own, behind it.
    const driven = host.matches(".driven") && stage.world instanceof OwnWorld ? stage.world : undefined;
    const { framing } = stage.world;
    const behind = { ...framing, azimuth: 0, elevation: -24, distance: 1.25 * framing.distance };
    this.stage = driven ? { ...stage, orbit: new Orbit(behind), isChased: true } : stage;
    this.pose = pose;
    this.model = modelOf(pose());
    /** @type {import("./controls.js").Steer} */
    const steer = (change) => {
      change(this.stage.orbit);
      for (const view of views.values()) view.redraw();
    };
    host.replaceChildren(this.canvas);
    // Within a button, as on a contact sheet, a click means something else.
    if (!host.closest("button")) {
      this.buttons = buttons(steer);
      if (driven) host.append(listenForPushes(this.canvas, driven, this.stage.orbit));
      listen(this.canvas, steer, !driven);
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
      if (modelOf(this.pose()) !== this.model) return;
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
  const model = modelOf(pose());
  const loaded = await stage(pose());
  renderer();
  for (const [other, view] of views) {
    if (view.canvas.isConnected && (other !== host || view.model === modelOf(pose()))) continue;
    view.resizes.disconnect();
    views.delete(other);
  }
  if (modelOf(pose()) !== model) return;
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
  paint(canvas, await stage(pose), pose);
}
