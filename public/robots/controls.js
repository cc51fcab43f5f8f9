// Turning and zooming a 3D view: by pointer, by keys, and by the buttons on it.

const DEGREES_PER_PIXEL = 0.4;
const ZOOM_STEP = 1.2;
/** @type {Record<string, [number, number]>} */
const TURNS = { a: [10, 0], d: [-10, 0], w: [0, -5], s: [0, 5] };

/**
 * Changes the camera of whichever robot a view is showing, and has it drawn again.
 * @typedef {(change: (orbit: import("./camera.js").Orbit) => void) => void} Steer
 */

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Steer} steer
 * @param {boolean} turnsByKeys Not where those keys drive the robot.
 */
export function listen(canvas, steer, turnsByKeys) {
  /** @type {Map<number, PointerEvent>} */
  const pointers = new Map();
  canvas.tabIndex = 0;
  if (turnsByKeys)
    canvas.title = "Drag, or press W, A, S or D, to turn. Click and scroll, pinch, or press + or −, to zoom.";
  canvas.onpointerdown = (event) => {
    pointers.set(event.pointerId, event);
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onlostpointercapture = (event) => pointers.delete(event.pointerId);
  canvas.onpointermove = (event) => {
    const [last, other] = [
      pointers.get(event.pointerId),
      [...pointers].find(([id]) => id !== event.pointerId)?.[1],
    ];
    if (!last) return;
    pointers.set(event.pointerId, event);
    if (other) {
      const [before, now] = [last, event].map(({ x, y }) => Math.hypot(x - other.x, y - other.y) + 1);
      steer((orbit) => orbit.zoom(before / now));
    } else {
      steer((orbit) =>
        orbit.turn((last.x - event.x) * DEGREES_PER_PIXEL, (last.y - event.y) * DEGREES_PER_PIXEL),
      );
    }
  };
  canvas.onwheel = (event) => {
    // The wheel scrolls the page until the view has been clicked. A pinch on a touchpad comes with Ctrl.
    if (!event.ctrlKey && document.activeElement !== canvas) return;
    event.preventDefault();
    steer((orbit) => orbit.zoom(ZOOM_STEP ** Math.max(-1, Math.min(1, event.deltaY / 50))));
  };
  canvas.onkeydown = ({ key, ctrlKey, metaKey, altKey }) => {
    const turn = TURNS[key.toLowerCase()];
    if (ctrlKey || metaKey || altKey) return;
    if (turn && turnsByKeys) steer((orbit) => orbit.turn(...turn));
    if ("+=-".includes(key)) steer((orbit) => orbit.zoom(key === "-" ? ZOOM_STEP : 1 / ZOOM_STEP));
  };
}

/**
 * The buttons, and a function that brings them up to date with a camera.
 * @param {Steer} steer
 */
export function buttons(steer) {
  /** @type {(textContent: string, ariaLabel: string, change: Parameters<Steer>[0]) => HTMLButtonElement} */
  const button = (textContent, ariaLabel, change) =>
    Object.assign(document.createElement("button"), {
      className: "small",
      textContent,
      ariaLabel,
      title: ariaLabel,
      onclick: () => steer(change),
    });
  const [row, follow, box] = /** @type {const} */ (["div", "label", "input"]).map((tag) =>
    document.createElement(tag),
  );
  const onchange = () => steer((orbit) => Object.assign(orbit, { follows: !orbit.follows }));
  follow.append(Object.assign(box, { type: "checkbox", onchange }), "Follow");
  row.className = "camera";
  row.append(
    follow,
    button("−", "Zoom out", (orbit) => orbit.zoom(ZOOM_STEP)),
    button("+", "Zoom in", (orbit) => orbit.zoom(1 / ZOOM_STEP)),
    button("Reset", "Reset the camera", (orbit) => orbit.reset()),
  );
  /** @param {import("./camera.js").Orbit} orbit */
  const update = (orbit) => {
    follow.hidden = !orbit.usual.travels;
    Object.assign(box, { checked: orbit.follows });
  };
  return { row, update };
}
