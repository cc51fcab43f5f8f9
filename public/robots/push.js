// Pushing a driven robot: a drag that begins on it aims the push, and the release gives it.

import { Vector2, Vector3 } from "three";

/** Of the view's height. */
const GRIP = 0.2;
const SPEED_PER_HEIGHT = 8;
const HIGHEST_SPEED = 8;
const LOWEST_SPEED = 0.1;

/**
 * Drags that begin elsewhere are left to the camera. The canvas sends `push` with the world's x and y in m/s.
 * @param {HTMLCanvasElement} canvas
 * @param {import("./own-world.js").OwnWorld} world
 * @param {import("./camera.js").Orbit} orbit
 * @returns {HTMLElement} Tells the strength while it is being aimed.
 */
export function listenForPushes(canvas, world, orbit) {
  const label = Object.assign(document.createElement("output"), { className: "aim", hidden: true });
  /** @type {PointerEvent | undefined} */
  let first;
  /** @param {PointerEvent} event */
  const isOnRobot = ({ offsetX, offsetY }) => {
    const { x, y } = world.base.getWorldPosition(new Vector3()).project(orbit.camera);
    const [across, down] = [((1 + x) / 2) * canvas.clientWidth, ((1 - y) / 2) * canvas.clientHeight];
    return Math.hypot(offsetX - across, offsetY - down) < GRIP * canvas.clientHeight;
  };
  /** @type {(from: PointerEvent, to: PointerEvent) => Vector2} */
  const pushOf = (from, to) => {
    const right = new Vector3().setFromMatrixColumn(orbit.camera.matrixWorld, 0);
    return new Vector2(to.x - from.x, from.y - to.y)
      .rotateAround(new Vector2(), Math.atan2(right.y, right.x))
      .multiplyScalar(SPEED_PER_HEIGHT / canvas.clientHeight)
      .clampLength(0, HIGHEST_SPEED);
  };
  /** @type {(name: "pointerdown" | "pointermove" | "pointerup", handle: (event: PointerEvent) => void) => void} */
  const on = (name, handle) => canvas.addEventListener(name, handle, { capture: true });

  on("pointerdown", (event) => {
    if (!event.isPrimary || !isOnRobot(event)) return;
    event.stopImmediatePropagation();
    canvas.setPointerCapture(event.pointerId);
    first = event;
  });
  on("pointermove", (event) => {
    canvas.classList.toggle("aims", Boolean(first) || isOnRobot(event));
    if (first?.pointerId !== event.pointerId) return;
    const push = pushOf(first, event);
    world.aimPush(push.toArray());
    Object.assign(label, { hidden: false, value: `Release to push at ${push.length().toFixed(1)} m/s` });
  });
  on("pointerup", (event) => {
    const push = first?.pointerId === event.pointerId && pushOf(first, event);
    if (push && push.length() >= LOWEST_SPEED)
      canvas.dispatchEvent(new CustomEvent("push", { bubbles: true, detail: push.toArray() }));
  });
  canvas.addEventListener("lostpointercapture", () => {
    [first, label.hidden] = [undefined, true];
    world.aimPush([]);
  });
  return label;
}
