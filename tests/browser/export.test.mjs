// Figures, tables, episodes and replays as files.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { assertClose, call, downloaded, example, open, saved, scratch, useSite } from "./support.mjs";

const visit = useSite();
const text = (path) => readFileSync(path, "utf8");
const python = (script, ...paths) =>
  execFileSync(join(process.env.EPISCOPE_CACHE, "linters/bin/python"), ["-c", script, ...paths], {
    encoding: "utf8",
  });

function probe(path) {
  const flags = [
    "-v",
    "error",
    "-count_frames",
    "-show_entries",
    "stream=codec_name,nb_read_frames",
    "-of",
    "json",
    path,
  ];
  const [stream] = JSON.parse(execFileSync("ffprobe", flags)).streams;
  return [stream.codec_name, Number(stream.nb_read_frames)];
}

async function evaluated(names, prepare) {
  const page = await visit({ reducedMotion: "reduce" }, prepare);
  await open(
    page,
    names.map((name) => ({ name, buffer: readFileSync(example("sac_Pendulum-v1.onnx")) })),
  );
  const { results } = await call(page, "evaluate", { episodes: 20, horizon: 60 });
  await page.getByRole("heading", { name: "Worst episode" }).waitFor();
  return { page, results };
}

async function exportEpisodes(page, button, which) {
  await page.locator("header summary", { hasText: "Export" }).click();
  await page.getByRole("button", { name: /^Episodes as/ }).click();
  if (which) await page.getByLabel("Which episodes").selectOption(which);
  return downloaded(page, page.getByRole("dialog").getByRole("button", { name: button }));
}

test("hostile names stay text in the page, in figures and in tables", async () => {
  const names = ["<img src=x onerror=alert(1)>.onnx", "=cmd() & 5%_$.onnx"];
  const { page, results } = await evaluated(names);
  assert.equal(await page.locator("img[src=x]").count(), 0);
  const csv = text(await saved(page, "Summary as CSV")).split("\n");
  assert.equal(Number(csv[1].split(",")[5]), results[0].summary.mean);
  assert.ok(csv[2].startsWith("'=cmd()"));
  assert.ok(
    text(await saved(page, "Summary as Markdown")).includes("| &lt;img src=x onerror=alert(1)&gt;.onnx |"),
  );
  assert.ok(text(await saved(page, "Summary as LaTeX")).includes("=cmd() \\& 5\\%\\_\\$.onnx"));
  const rows = text(await saved(page, "Every return as CSV"))
    .trim()
    .split("\n")
    .slice(21);
  assert.deepEqual(
    rows.map((row) => Number(row.split(",")[3])),
    results[1].returns,
  );
  assert.ok(rows.every((row) => row.startsWith("'=")));

  await page.locator(".histogram").getByRole("button", { name: "Export figure" }).click();
  await page.getByLabel("Title").fill("A & <b>B</b>");
  await page.getByLabel("Width").fill("500");
  await page.getByLabel("Paper style").check();
  const save = (name) => downloaded(page, page.getByRole("dialog").getByRole("button", { name }));
  const readSvg =
    "import sys, json, xml.etree.ElementTree as xml; root = xml.parse(sys.argv[1]).getroot(); print(json.dumps([root.get('width'), [(e.text.strip(), e.get('font-family')) for e in root if e.tag.endswith('text')]]))";
  const [width, texts] = JSON.parse(python(readSvg, await save("SVG")));
  assert.equal(width, "498.13pt");
  for (const wanted of ["A & <b>B</b>", ...names])
    assert.ok(
      texts.some(([content, font]) => content === wanted && font === "serif"),
      wanted,
    );
  assert.equal(readFileSync(await save("PNG")).readUInt32BE(16), 2000);
  const shares = text(await save("CSV"))
    .split("\n")
    .filter((row) => row.startsWith("'=cmd"))
    .map((row) => Number(row.split(",")[3]));
  assertClose(
    shares.reduce((sum, share) => sum + share),
    100,
    1e-9,
    "shares",
  );
});

test("episodes as .npz open in NumPy, and read back equal", async () => {
  const { page, results } = await evaluated(["sac.onnx"]);
  const file = await exportEpisodes(page, "Steps as .npz", "first");
  const read =
    "import sys, json, numpy; d = numpy.load(sys.argv[1]); print(json.dumps([d['state'].shape, str(d['env_id']), d['reward'].reshape(5, 60).sum(1).tolist()]))";
  const [shape, env, returns] = JSON.parse(python(read, file));
  assert.deepEqual([shape, env], [[300, 2], "Pendulum-v1"]);
  assertClose(returns, results[0].returns.slice(0, 5), 1e-9, "NumPy");
  await open(page, [file]);
  assert.deepEqual(
    Object.values((await call(page, "inspect")).files)[0].returns,
    results[0].returns.slice(0, 5),
  );
});

test("replays have one frame for each step, as MP4, GIF and a batch", async () => {
  const { page } = await evaluated(["sac.onnx"]);
  assert.deepEqual(probe(await exportEpisodes(page, "Video")), ["h264", 61]);
  assert.deepEqual(probe(await exportEpisodes(page, "GIF")), ["gif", 61]);
  const folder = scratch();
  const unzip =
    "import sys, zipfile; z = zipfile.ZipFile(sys.argv[1]); z.extractall(sys.argv[2]); print(*z.namelist())";
  const batch = python(unzip, await exportEpisodes(page, "Video", "worst"), folder)
    .trim()
    .split(" ");
  assert.deepEqual(
    batch.map((name) => probe(join(folder, name))),
    Array(5).fill(["h264", 61]),
  );

  await open(page, [example("rollout_cartpole.npz")]);
  await page.getByText("return 103").waitFor();
  assert.deepEqual(probe(await exportEpisodes(page, "Video")), ["h264", 103]);
});

test("a large MP4 shows the pictures of its rollout", async () => {
  // The encoder cuts pictures of this size into several slices.
  const [side, steps, file] = [640, 8, join(scratch(), "large.npz")];
  const write = `import sys, numpy
rows, steps = numpy.arange(${side})[None, :, None, None] // 160, numpy.arange(${steps})[:, None, None, None]
frames = numpy.broadcast_to(30 + 20 * steps + 15 * rows, (${steps}, ${side}, ${side}, 3)).astype("uint8")
numpy.savez(sys.argv[1], frames=frames, reward=numpy.ones(${steps}), done=numpy.arange(${steps}) == ${steps - 1})`;
  python(write, file);
  const page = await visit({ reducedMotion: "reduce" });
  await open(page, [file]);
  await page.getByText(`return ${steps}`).first().waitFor();
  const video = await exportEpisodes(page, "Video");
  assert.deepEqual(probe(video), ["h264", steps]);
  const flags = [
    "-v",
    "error",
    "-xerror",
    "-i",
    video,
    "-vsync",
    "0",
    "-pix_fmt",
    "rgb24",
    "-f",
    "rawvideo",
    "-",
  ];
  const pixels = execFileSync("ffmpeg", flags, { maxBuffer: 1 << 26 });
  assert.equal(pixels.length, steps * side * side * 3);
  for (let step = 0; step < steps; step++)
    for (let stripe = 0; stripe < 4; stripe++) {
      const green = pixels[((step * side + stripe * 160 + 80) * side + side / 2) * 3 + 1];
      assert.ok(
        Math.abs(green - (30 + 20 * step + 15 * stripe)) < 7,
        `step ${step}, stripe ${stripe}: ${green}`,
      );
    }
});

test("video falls back to WebM where H.264 fails, and to GIF without WebCodecs", async () => {
  const refuseH264 = `const { configure } = VideoEncoder.prototype;
    VideoEncoder.prototype.configure = function (settings) { configure.call(this, { ...settings, codec: settings.codec.replace("avc1", "none") }); };`;
  for (const [script, codec] of [
    [refuseH264, "vp9"],
    ["delete window.VideoEncoder", "gif"],
  ]) {
    const { page } = await evaluated(["sac.onnx"], (fresh) => fresh.addInitScript(script));
    assert.deepEqual(probe(await exportEpisodes(page, "Video")), [codec, 61]);
  }
});
