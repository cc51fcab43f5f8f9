// The app's way to MuJoCo and the 3D player, both of which are fetched on first use.

/** @type {Promise<typeof import("./player.js")> | undefined} */
let loading;
let failures = 0;
/** @type {WeakMap<HTMLElement, import("./player.js").Pose>} */
const poses = new WeakMap();
/** @type {Map<string, string>} What users' robots look like, by the id of their environment. */
const likenesses = new Map();

function player() {
  // A browser remembers that an import failed, so each further try needs an address of its own.
  const address = new URL(`ROBOTS_FOLDER/player.js${failures ? `?try=${failures}` : ""}`, document.baseURI);
  loading ??= import(address.href).catch(() => {
    [loading, failures] = [undefined, failures + 1];
    throw new Error("MuJoCo could not be loaded (its script did not arrive)");
  });
  return loading;
}

/**
 * Answers a worker that needs a model.
 * @param {{ model: string, port: MessagePort }} request
 */
async function supplyRobot({ model, port }) {
  try {
    const { absence, supplies } = await player();
    port.postMessage(absence(model) ?? (await supplies(model)));
  } catch (error) {
    port.postMessage(
      `${/** @type {Error} */ (error).message}; check the connection, and press Run to try again`,
    );
  }
}

/**
 * @param {HTMLElement} host
 * @param {string} model
 * @param {Float64Array} joints
 * @param {Float64Array} goal
 * @param {string} colour
 */
async function showRobot(host, model, joints, goal, colour) {
  poses.set(host, { model, likeness: likenesses.get(model), joints: [...joints], goal: [...goal], colour });
  if (host.dataset.failed === model) return;
  try {
    await (await player()).show(host, () => /** @type {import("./player.js").Pose} */ (poses.get(host)));
  } catch (error) {
    const [message, retry] = ["p", "button"].map((tag) => document.createElement(tag));
    Object.assign(message, {
      role: "alert",
      textContent: `No 3D view: ${/** @type {Error} */ (error).message}.`,
    });
    retry.textContent = "Try again";
    retry.onclick = () => {
      const pose = poses.get(host);
      delete host.dataset.failed;
      if (pose)
        showRobot(host, pose.model, new Float64Array(pose.joints), new Float64Array(pose.goal), pose.colour);
    };
    host.dataset.failed = model;
    host.replaceChildren(message, retry);
  }
}

/**
 * Paints one frame of a film.
 * @param {HTMLCanvasElement} canvas
 * @param {string} model
 * @param {Float64Array} joints
 * @param {Float64Array} goal
 * @param {string} colour
 */
async function filmRobot(canvas, model, joints, goal, colour) {
  // The arrays are views of the app's memory, good only until this function first waits.
  const pose = { model, likeness: likenesses.get(model), joints: [...joints], goal: [...goal], colour };
  await (await player()).film(canvas, pose);
}

Object.assign(globalThis, { supplyRobot, showRobot, filmRobot, robotLikenesses: likenesses });

export {};
