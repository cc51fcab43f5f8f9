// The 3D player: for evaluated, shared and imported episodes.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Quaternion, Vector3 } from "three";
import { Skeleton } from "../../public/robots/skeleton.js";
import { ROOT, SITE } from "../../tools/site/driver.mjs";
import {
  assertClose,
  CONFORMANCE,
  call,
  changes,
  downloaded,
  example,
  fixture,
  open,
  pixels,
  REFERENCE,
  readJson,
  saved,
  scratch,
  tree,
  until,
  useSite,
} from "./support.mjs";

const visit = useSite();
const STILL = { reducedMotion: "reduce" };
const TRACES = readJson(fixture("robots/traces.json")).traces.filter((trace) => trace.qpos);
const robot = (page) => page.locator(".player").getByRole("img", { name: "The robot at this step" });
const seek = (page, step) => page.getByRole("slider", { name: "Step" }).fill(String(step));
const modelOf = (env) =>
  env
    .replace("Pusher-v5", "pusher_v5")
    .replace("Standup", "standup")
    .replace(/-v\d/, "")
    .replace("Fetch", "fetch/")
    .replace(/(?<=[a-z])[A-Z]/g, "_$&")
    .toLowerCase();

async function hopping(options = { episodes: 1, horizon: 200 }) {
  const page = await visit(STILL);
  await open(page, tree(example("hopper"), "hopper"));
  await call(page, "evaluate", options);
  await page.getByText(`step 0 / ${options.horizon}`).waitFor();
  return page;
}

async function exported(page, name) {
  await page.locator("header summary", { hasText: "Export" }).click();
  await page.getByRole("button", { name: /Episodes as video/ }).click();
  return downloaded(page, page.getByRole("dialog").getByRole("button", { name, exact: true }));
}

/** The share of a view's pixels in which one of red, green and blue stands out, once there are any. */
function tinted(canvas, channel) {
  const share = (element, own) => {
    const { data } = element.getContext("2d").getImageData(0, 0, element.width, element.height);
    const leads = (at) => [1, 2].every((other) => data[at + own] > data[at + ((own + other) % 3)] + 20);
    return data.filter((_, at) => at % 4 === 0 && leads(at)).length / (data.length / 4);
  };
  return until(() => canvas.evaluate(share, channel), "no pixel has that tint");
}

test("the player puts every body where MuJoCo does", () => {
  const folder = readdirSync(SITE).find((name) => /^robots-\d+$/.test(name));
  assert.equal(TRACES.length, 15);
  for (const { env, qpos, bodies } of TRACES) {
    const skeleton = new Skeleton(readJson(join(SITE, folder, `${modelOf(env)}.json`)));
    skeleton.pose(qpos);
    for (const [index, object] of skeleton.objects.entries()) {
      if (skeleton.bodies[index].name === "robot0:mocap") continue;
      const [x, y, z, w, ...axis] = bodies[index];
      assertClose(object.getWorldPosition(new Vector3()).toArray(), [x, y, z], 1e-8, env);
      assertClose(
        Math.abs(object.getWorldQuaternion(new Quaternion()).dot(new Quaternion(...axis, w))),
        1,
        1e-8,
        env,
      );
    }
  }
});

test("a dropped Hopper zip hops with no setting touched", async () => {
  const page = await visit();
  await page
    .locator("input[type=file]")
    .first()
    .setInputFiles(readdirSync(example("hopper")).map((name) => example(`hopper/${name}`)));
  await page.getByText(/step [1-9]\d+ \/ 1000/).waitFor();
  await changes(robot(page), () => {});
  assert.ok((await tinted(robot(page), 2)) > 0.003);
  assert.match(await page.locator(".facts").innerText(), /return 3,?1\d\d/);
});

test("the camera follows, turns and zooms, by pointer and by keys", async () => {
  const page = await hopping({ episodes: 1, horizon: 600 });
  const [canvas, press] = [robot(page), (name) => () => page.getByRole("button", { name }).click()];
  const usual = await tinted(canvas, 2);
  await changes(canvas, () => seek(page, 600));
  assert.ok((await tinted(canvas, 2)) > usual / 2);
  const { checksum } = await pixels(canvas);
  await changes(canvas, () => canvas.dragTo(canvas, { targetPosition: { x: 20, y: 100 } }));
  await changes(canvas, () => page.mouse.wheel(0, -100));
  for (const key of ["a", "w", "+"]) await changes(canvas, () => canvas.press(key));
  await changes(canvas, press("Zoom out"));
  await changes(canvas, press("Reset the camera"));
  assert.equal((await pixels(canvas)).checksum, checksum);
  await page.getByLabel("Follow").uncheck();
  await changes(canvas, () => seek(page, 0));
  const left = await pixels(canvas);
  await changes(canvas, () => page.getByLabel("Follow").check());
  assertClose(await tinted(canvas, 2), usual, 1e-9, `back in view from ${left.checksum}`);
});

test("an episode is exported as video and as GIF, frame by frame", async () => {
  const page = await hopping({ episodes: 1, horizon: 25 });
  for (const entry of ["Video", "GIF"]) {
    const path = await exported(page, entry);
    const flags = [
      "-v",
      "error",
      "-i",
      path,
      "-fps_mode",
      "passthrough",
      "-f",
      "rawvideo",
      "-pix_fmt",
      "rgb24",
      "-",
    ];
    const [levels, size] = [execFileSync("ffmpeg", flags, { maxBuffer: 1e9 }), 640 * 400 * 3];
    assert.ok(levels.length >= 10 * size && levels.length % size === 0, path);
    const blue = (frame) => frame.filter((red, at) => at % 3 === 0 && frame[at + 2] > red + 60).length;
    for (const frame of [levels.subarray(0, size), levels.subarray(-size)])
      assert.ok(blue(frame) > 1000, path);
    assert.notDeepEqual(levels.subarray(0, size), levels.subarray(-size));
  }
});

test("a shared episode plays from its joint positions, with neither engine", async () => {
  const from = await hopping();
  await changes(robot(from), () => seek(from, 150));
  const [link, requests] = [await call(from, "link", { episode: true }), []];
  const page = await visit(
    STILL,
    (fresh) => fresh.on("request", (request) => requests.push(request.url())),
    link.slice(link.indexOf("#")),
  );
  await page.getByText("step 150 / 200").waitFor();
  await page.getByText("MuJoCo 4.1.0").first().waitFor();
  assertClose(await tinted(robot(page), 2), await tinted(robot(from), 2), 0.002, "the robot's share");
  assert.deepEqual(
    requests.filter((url) => /engine|mujoco\.wasm|physics/.test(url)),
    [],
  );
});

test("a workspace, an exported rollout and the Policy tab all keep the robot", async () => {
  const from = await hopping();
  for (const path of [await saved(from, /Save the workspace/), await exported(from, "Steps as .npz")]) {
    const page = await visit(STILL);
    await open(page, [path]);
    assert.ok((await tinted(robot(page), 2)) > 0.003);
  }
  await from.getByRole("tab", { name: "Policy" }).click();
  await seek(from, 120);
  await from.getByRole("heading", { name: "Action at step 120" }).waitFor();
  await from.getByRole("heading", { name: "Along the episode" }).waitFor();
});

test("an imported table of joint positions is drawn as a guess that can be corrected, and shared", async () => {
  const { qpos } = TRACES.find(({ env }) => env === "Walker2d-v5");
  const header = ["reward", "done", ...qpos.map((_, joint) => `qpos_${joint}`)];
  const rows = [0, 1, 2].map((step) => [
    1,
    Number(step === 2),
    ...qpos.map((value, joint) => (joint > 2 ? value * step : value)),
  ]);
  const page = await visit(STILL);
  await open(page, [{ name: "walk.csv", buffer: Buffer.from([header, ...rows].join("\n")) }]);
  await page.getByRole("tab", { name: "Episodes" }).click();
  const choice = page.getByLabel(/^Robot/);
  assert.equal(await choice.inputValue(), "Walker2d");
  await changes(robot(page), () => seek(page, 2));
  await changes(robot(page), () => choice.selectOption("HalfCheetah"));
  const link = await call(page, "link", { episode: true });
  const shared = await visit(STILL, undefined, link.slice(link.indexOf("#")));
  assert.ok((await tinted(robot(shared), 2)) > 0.003);
  assert.equal(await shared.getByLabel(/^Robot/).inputValue(), "HalfCheetah");
});

test("an imported Fetch rollout shows its goal", CONFORMANCE, async () => {
  const page = await visit(STILL);
  await open(page, [join(REFERENCE, "mujoco/goal/fetch_reach.npz")]);
  assert.ok((await tinted(robot(page), 1)) > 0);
  await changes(robot(page), () => seek(page, 50));
});

test("a view whose model did not arrive offers to try again", async () => {
  const page = await visit(STILL, (fresh) => fresh.route("**/hopper.json", (route) => route.abort()));
  await open(page, tree(example("hopper"), "hopper"));
  await call(page, "evaluate", { episodes: 1, horizon: 5 });
  await page.getByText(/No 3D view/).waitFor();
  await page.unroute("**/hopper.json");
  await page.getByRole("button", { name: "Try again" }).click();
  assert.ok((await tinted(robot(page), 2)) > 0.003);
});

test("a build without the Fetch meshes runs all else, and says what it lacks", async () => {
  const folder = scratch();
  const wheels = join(process.env.EPISCOPE_CACHE, "models");
  execFileSync("node", ["tools/build/robots.mjs", wheels, folder, "without-fetch"], {
    cwd: ROOT,
    stdio: "pipe",
  });
  assert.deepEqual(
    readdirSync(folder, { recursive: true }).filter((path) => /fetch|\.stl/.test(path)),
    [],
  );
  const serveBuild = (route) => {
    const path = join(
      folder,
      route
        .request()
        .url()
        .replace(/.*robots-\d+/, ""),
    );
    const contentType = path.endsWith(".js") ? "text/javascript" : undefined;
    return route.fulfill(existsSync(path) ? { body: readFileSync(path), contentType } : { status: 404 });
  };
  const page = await visit(STILL, (fresh) => fresh.context().route(/robots-\d+\//, serveBuild));
  await assert.rejects(call(page, "play", { env: "FetchPush-v4" }), /built without the Fetch robot's meshes/);
  await open(page, tree(example("hopper"), "hopper"));
  await call(page, "evaluate", { episodes: 1, horizon: 5 });
  assert.ok((await tinted(robot(page), 2)) > 0.003);
});
