// Plays the episodes of a report. It is written into that one file, and loads nothing.

/** @typedef {[kind: string, colour: string, points: number[], size: number, text: string]} Shape */
/** @typedef {[step: number, view: number[], shapes: number[]]} Frame */
/** @typedef {{ stepSeconds: number, isCropped: boolean, shapes: Shape[], frames: Frame[] }} Episode */

const PAUSE_AT_THE_END_SECONDS = 1;

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Shape} shape
 */
function drawShape(pen, [kind, , points, size, text]) {
  pen.beginPath();
  for (let at = 0; at < points.length; at += 2) pen.lineTo(points[at], points[at + 1]);
  if (kind === "disc") pen.arc(points[0], points[1], size, 0, 2 * Math.PI);
  if (kind === "text") {
    pen.save();
    pen.transform(size / 20, 0, 0, -size / 20, points[0], points[1]);
    Object.assign(pen, { font: "20px system-ui, sans-serif", textAlign: "center" }).fillText(text, 0, 7);
    pen.restore();
  } else if (kind === "line" || kind === "dashes") {
    Object.assign(pen, { lineWidth: size, lineCap: "round" }).setLineDash(
      kind === "line" ? [] : [size * 3.5],
    );
    pen.stroke();
  } else {
    pen.fill();
  }
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Episode} episode
 * @param {Frame} frame
 */
function drawFrame(canvas, episode, [, [left, bottom, right, top], shown]) {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  const { width, height } = canvas;
  const scale = Math.min(width / (right - left), height / (top - bottom));
  pen.setTransform(
    scale,
    0,
    0,
    -scale,
    (width - scale * (left + right)) / 2,
    (height + scale * (top + bottom)) / 2,
  );
  if (episode.isCropped) {
    pen.rect(left, bottom, right - left, top - bottom);
    pen.clip();
  }
  const style = getComputedStyle(canvas);
  for (const shape of shown.map((index) => episode.shapes[index])) {
    pen.fillStyle = pen.strokeStyle = shape[1].startsWith("--") ? style.getPropertyValue(shape[1]) : shape[1];
    drawShape(pen, shape);
  }
}

/** @param {HTMLElement} figure */
function play(figure) {
  /** @type {Episode} */
  const episode = JSON.parse(figure.dataset.episode ?? "");
  const [canvas] = figure.getElementsByTagName("canvas");
  const [button] = figure.getElementsByTagName("button");
  const [slider] = figure.getElementsByTagName("input");
  const [counter] = figure.getElementsByTagName("output");
  const lastStep = episode.frames[episode.frames.length - 1][0];
  let [step, lastTime, isPlaying] = [0, 0, false];

  const show = () => {
    const frame = episode.frames.findLast(([own]) => own <= step) ?? episode.frames[0];
    drawFrame(canvas, episode, frame);
    slider.value = `${frame[0]}`;
    counter.value = `step ${frame[0]} of ${lastStep}`;
  };
  /** @param {number} time */
  const tick = (time) => {
    if (isPlaying) {
      step += Math.min((time - lastTime) / 1000, 0.25) / episode.stepSeconds;
      if (step > lastStep + PAUSE_AT_THE_END_SECONDS / episode.stepSeconds) step = 0;
      show();
    }
    lastTime = time;
    requestAnimationFrame(tick);
  };
  /** @param {boolean} wanted */
  const setPlaying = (wanted) => {
    isPlaying = wanted;
    button.textContent = wanted ? "Pause" : "Play";
  };

  slider.max = `${lastStep}`;
  slider.addEventListener("input", () => {
    setPlaying(false);
    step = slider.valueAsNumber;
    show();
  });
  button.addEventListener("click", () => setPlaying(!isPlaying));
  new ResizeObserver(show).observe(canvas);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", show);
  setPlaying(!matchMedia("(prefers-reduced-motion: reduce)").matches);
  requestAnimationFrame(tick);
}

for (const figure of document.querySelectorAll("figure")) if (figure.dataset.episode) play(figure);
