// A user's own robot: how it is drawn, the form for its contract, driving it, and how it travels.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import loadMujoco from "@mujoco/mujoco";
import { Object3D, Vector3 } from "three";
import { place, Skeleton } from "../../public/robots/skeleton.js";
import { faultsOf } from "./barriers.mjs";
import {
  assertClose,
  assertSummary,
  call,
  changes,
  downloaded,
  example,
  inspect,
  open,
  saved,
  scratch,
  summaryText,
  tree,
  type,
  until,
  useSite,
} from "./support.mjs";

const visit = useSite();
const STILL = { reducedMotion: "reduce" };
const FILES = tree(example("quadruped"), "quadruped");
const MODEL = readFileSync(example("quadruped/quadruped.xml"), "utf8");
const BRIEF = { episodes: 2, seconds: 2 };
const robot = (within) => within.getByRole("img", { name: "The robot at this step" });
const button = (within, name) => within.getByRole("button", { name, exact: true });
const withModel = (text) =>
  FILES.map((file) => (file.name.endsWith(".xml") ? { ...file, buffer: Buffer.from(text) } : file));

async function scored(files = FILES, options = BRIEF) {
  const page = await visit(STILL);
  await open(page, files);
  return [page, (await call(page, "evaluate", options)).results[0]];
}

/** Waits for pixels in the example's orange. */
function showsRobot(canvas) {
  const orange = (element) => {
    const { data } = element.getContext("2d").getImageData(0, 0, element.width, element.height);
    return data.filter((red, at) => at % 4 === 0 && red > data[at + 2] + 80).length > 200;
  };
  return until(() => canvas.evaluate(orange), "the robot is not drawn");
}

test("every kind of shape and joint is drawn where MuJoCo has it, in its colour", async () => {
  const assets = `
    <mesh name="fin" vertex="0 0 0  0.1 0 0  0 0.02 0  0 0 0.06"/>
    <hfield name="hill" nrow="2" ncol="3" size="0.6 0.4 0.2 0.1" elevation="0 1 0 0 0 0"/>
    <texture name="red" type="2d" builtin="flat" rgb1="1 0 0" rgb2="1 0 0" width="8" height="8"/>
    <material name="red" texture="red" rgba="0.8 1 1 1"/>`;
  const tail = `
    <geom size="0.011" group="3" mass="0" contype="0"/> <geom size="0.011" rgba="1 1 1 0" mass="0" contype="0"/>
    <body pos="-0.2 0 0.03" euler="0.3 0.2 0.1">
      <joint type="ball" pos="0.01 0 0" stiffness="1"/> <geom type="mesh" mesh="fin" material="red" mass="0.01"/>
    </body>`;
  const text = MODEL.replace(/<keyframe>[\s\S]*<\/keyframe>/, "")
    .replace("<asset>", `$&${assets}`)
    .replace("<worldbody>", '$&<geom type="hfield" hfield="hill" pos="0 3 0"/>')
    .replace("<freejoint/>", `$&${tail}`);
  const [page] = await scored(withModel(text));
  await showsRobot(robot(page));
  const { bodies, meshes } = JSON.parse(await page.evaluate("[...robotLikenesses.values()][0]"));

  const mujoco = await loadMujoco();
  const model = mujoco.MjModel.from_xml_string(text);
  const data = new mujoco.MjData(model);
  data.qpos.set(Array.from(data.qpos, (_, index) => Math.sin(index + 1)));
  const skeleton = new Skeleton(bodies);
  skeleton.pose([...data.qpos]);
  mujoco.mj_kinematics(model, data);
  const shown = [...model.geom_type.keys()].filter((geom) => model.geom_size[3 * geom] !== 0.011);
  const drawn = bodies.flatMap((body, index) => body.geoms.map((geom) => ({ ...geom, body: index })));
  assert.deepEqual([drawn.length, shown.length], [model.ngeom - 2, model.ngeom - 2]);
  for (const [index, geom] of drawn.entries()) {
    const object = place(new Object3D(), geom);
    skeleton.objects[geom.body].add(object);
    const [origin, axes] = [data.geom_xpos.slice(3 * shown[index]), data.geom_xmat.slice(9 * shown[index])];
    const expected = [0, 1, 2].map((row) => origin[row] + axes[3 * row] + 2 * axes[3 * row + 1]);
    assertClose(object.localToWorld(new Vector3(1, 2, 0)).toArray(), expected, 1e-4, geom.type);
  }
  const [hill, fin] = drawn.filter((geom) => geom.type === "mesh");
  const corners = ({ mesh }) => meshes[mesh].vertices.map((level) => level * meshes[mesh].unit);
  assertClose(corners(fin), [...model.mesh_vert], 1e-4, "the mesh");
  assert.deepEqual(fin.colour, [0.8, 0, 0, 1]);
  const far = [-0.6, 0.4, 0, 0, 0.4, 0.2, 0.6, 0.4, 0];
  assertClose(corners(hill).slice(9), far, 1e-3, "the height field's first row");
});

test("the form builds a contract that scores as the example's own does", async () => {
  const [, expected] = await scored();
  const page = await visit(STILL);
  const bare = FILES.filter((file) => !file.name.endsWith("task.json"));
  assert.equal((await open(page, bare)).questions[0].option, "task");
  await button(page, "Describe the task…").click();
  const form = page.getByRole("dialog");
  const term = (name) => form.getByRole("group", { name, exact: true });
  for (const name of ["sensor", "sensor", "command", "gravity", "joint positions", "last action"])
    await button(form, `Add ${name}`).click();
  await form.getByText("36 of 26 inputs: 10 too many").waitFor();
  await form
    .getByRole("status")
    .getByText(/takes 26.*36/)
    .waitFor();
  assert.ok(await button(form, "Use and run").isDisabled());
  await button(form, "Remove: Last action").click();
  await button(form, "Move up: Gravity").click();
  await term("Sensor").nth(1).getByRole("combobox").selectOption("gyro");
  await term("Sensor").nth(1).getByLabel("Scale").pressSequentially("0.25");

  await page.getByText("Kept in this browser.").waitFor();
  await page.reload();
  await button(page, "Describe the task…").click();
  await form.getByText("24 of 26 inputs: 2 missing").waitFor();
  await button(form, "Add clock").click();
  await form.getByLabel("Period (s)").fill("0.36");
  await form.getByLabel("Joints, in the order").fill("['nose']");
  await form.getByRole("status").getByText(/nose/).waitFor();
  await form.getByLabel("Joints, in the order").fill("");
  await form
    .getByRole("group", { name: /^Actions/ })
    .getByLabel("Scale")
    .fill("0.5");
  for (const [label, range] of Object.entries({
    Forward: "-0.6, 1",
    Sideways: "[-0.4, 0.4]",
    Turning: "-1.2 1.2",
  }))
    await form.getByLabel(label).fill(range);
  await form.getByText("The sizes fit.").waitFor();
  assert.deepEqual(await faultsOf(page, "form"), []);
  const path = await downloaded(page, button(form, "Save as task.json"));
  await button(form, "Use and run").click();
  await form.waitFor({ state: "hidden" });
  assert.deepEqual((await call(page, "evaluate", BRIEF)).results[0].measures, expected.measures);
  const [, again] = await scored([...bare, { name: "quadruped/task.json", buffer: readFileSync(path) }]);
  assert.deepEqual(again.measures, expected.measures);

  const rows = (await inspect(page)).getByRole("table", { name: "Observation" }).locator("tbody tr");
  await rows.first().waitFor();
  assert.match(await rows.nth(1).innerText(), /^3–5\s+Sensor gyro\s+× 0.25$/);
});

test("the toolbar's command is followed, and a study's cell opens its episode", async () => {
  const [page] = await scored();
  await type(page, "Command", "-0.3, 0, 0");
  await page.getByRole("row", { name: /forward_speed\s+−0\.[23]/ }).waitFor();
  await page.getByRole("tab", { name: "Robustness" }).click();
  await page.locator(".board .plot").first().waitFor();
  await page.locator("progress").waitFor({ state: "hidden" });
  await page.locator(".board .plot").first().click();
  await showsRobot(robot(page.locator("#trial")));
});

test("it is driven by keys and by stick, in real time, and a drag topples it", async () => {
  const [page] = await scored();
  await button(page, "Drive").click();
  const dialog = page.getByRole("dialog");
  await showsRobot(robot(dialog));
  const number = async (cell) => Number.parseFloat((await cell.innerText()).replace("−", "-"));
  const actual = (name) => number(dialog.getByRole("row", { name }).locator("td").last());
  const drag = async (target, across) => {
    const { x, y, width, height } = await target.boundingBox();
    await page.mouse.move(x + width / 2, y + height / 2);
    await page.mouse.down();
    await page.mouse.move(x + width / 2 + across, y + height / 2, { steps: 3 });
  };
  await page.keyboard.down("w");
  await until(async () => (await actual(/Forward/)) > 0.8, "it did not walk");
  await page.keyboard.up("w");
  await drag(dialog.getByRole("img", { name: "Turn stick" }), 60);
  await until(async () => (await actual(/Turning/)) < -0.8, "it did not turn right");
  await page.mouse.up();

  const [started, before] = [performance.now(), await number(dialog.getByRole("timer"))];
  await until(async () => Math.abs(await actual(/Turning/)) < 0.2, "it did not stop");
  const played = (await number(dialog.getByRole("timer"))) - before;
  assert.ok(played < (performance.now() - started) / 1000 + 1, "it ran ahead of the clock");

  await drag(robot(dialog), 400);
  await dialog.getByText(/Release to push at/).waitFor();
  await page.mouse.up();
  await dialog.getByText(/It fell after/).waitFor();
  assert.deepEqual(await faultsOf(page, "driving"), []);
  await button(dialog, "Stand it up").click();
  await dialog.getByText(/It fell after/).waitFor({ state: "hidden" });
});

test("a reload, a workspace file and a report keep the robot; a link says what it left out", async () => {
  const options = { episodes: 2, seconds: 0.4 };
  const [page, { measures }] = await scored(FILES, options);
  const numbers = await summaryText(page);
  const report = join(scratch(), "report.html");
  writeFileSync(report, await call(page, "report"));
  assert.match(readFileSync(report, "utf8"), /<video [^>]*src="data:video/);
  const workspace = await saved(page, /Save the workspace/);
  for (const path of [report, workspace]) {
    const other = await visit(STILL);
    await open(other, [path]);
    await assertSummary(other, numbers);
    await showsRobot(robot(other));
    if (path === workspace)
      assert.deepEqual((await call(other, "evaluate", options)).results[0].measures, measures);
  }

  for (const episode of [false, true]) {
    const [link, requests] = [await call(page, "link", { episode }), []];
    const listen = (fresh) => fresh.on("request", (request) => requests.push(request.url()));
    const recipient = await visit(STILL, listen, link.slice(link.indexOf("#")));
    await assertSummary(recipient, numbers);
    await recipient.locator(".warnings").getByText(/robot/).waitFor();
    if (episode) await showsRobot(robot(recipient));
    assert.ok(!requests.some((url) => /engine|mujoco\.wasm/.test(url)));
  }

  await page.getByText("Kept in this browser.").waitFor();
  await page.reload();
  await assertSummary(page, numbers);
  await changes(robot(page), () => page.getByRole("slider", { name: "Step" }).fill("15"));
});
