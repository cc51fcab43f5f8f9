// The build patches scripts that other tools generate; see tools/build/patch.sh.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { ROOT, SITE } from "../../tools/site/driver.mjs";

const SCRIPTS = readdirSync(SITE, { recursive: true }).filter((path) =>
  /^(workers-\d+\/)?[^/]+\.js$/.test(path),
);
const read = (path) => readFileSync(join(SITE, path), "utf8");

test("a patch that finds nothing fails the build", () => {
  const patch = (...expressions) =>
    spawnSync(join(ROOT, "tools/build/patch.sh"), ["-", ...expressions], {
      input: "one two\n",
      encoding: "utf8",
    });
  assert.equal(patch("s/one/1/", "s/two/2/").stdout, "1 2\n");
  const { status, stdout, stderr } = patch("s/one/1/", "s/three/3/");
  assert.deepEqual([status, stdout], [1, ""]);
  assert.match(stderr, /three.* finds nothing/);
});

test("no placeholder is left in the site", () => {
  for (const path of ["index.html", ...SCRIPTS])
    assert.equal(
      read(path).match(/APP_NAME|(WORKERS|ROBOTS)_FOLDER|BUILD_(NAME|FILES)/)?.[0],
      undefined,
      path,
    );
});

test("the app and the workers name only parts that exist, and need no media type for them", () => {
  const loaders = SCRIPTS.filter((path) => path.endsWith("-link.js"));
  assert.equal(loaders.length, 3);
  for (const loader of loaders) {
    assert.ok(!read(loader).includes("instantiateStreaming"), loader);
    for (const path of [loader, loader.replace("-link", "")]) {
      const named = Array.from(
        read(path).matchAll(/["']((?:\.\/)?(?:episcope|engine|reader)[\w-]*(?<!_bg)\.(?:js|wasm|bin))["']/g),
        ([, name]) => name,
      );
      assert.ok(named.length > 0, path);
      for (const name of named) assert.ok(existsSync(join(SITE, dirname(path), name)), `${path}: ${name}`);
    }
  }
});
