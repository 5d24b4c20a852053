import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { test } from "node:test";

import { PNG } from "pngjs";

import { download, drop, keepScreenshot, readDialog, until, untilCloth, untilTitle, visit } from "./browser.js";

/** Seen from straight ahead: a red sheet that hangs in the middle. */
const HANGING = `
camera = { position = [0, 0, 2], target = [0, 0, 0] }
world = { drag = 8 }
[[cloth]]
grid = { particles = [9, 9], size = [0.3, 0.3] }
rotation = [90, 0, 0]
material = "jersey"
color = [1, 0, 0]
pattern = "plain"
pin = [{ edge = "-z" }]
`;
const FALLING = `${HANGING.replace(/pin = .*/, "")}[[collider]]\nshape = "plane"\nposition = [0, -0.5, 0]`;
const SQUARE = "v 0 0 0\r\nv 1 0 0\r\nv 1 0 1\r\nv 0 0 1\r\nf 1 4 3 2\r\n";
const MARKUP = "<img src=x onerror=console.error(1)>";

const heights = (obj) => [...obj.toString().matchAll(/^v \S+ (\S+)/gm)].map((match) => Number(match[1]));

test("cloth falls on the GPU, and the results are downloaded", async (t) => {
  const page = await visit(t, { link: { scene: "fall", toml: FALLING, backend: "gpu" } });
  await untilTitle(page, "fall.toml");
  let saved = 0;
  await until(page, "it lay on the floor", async () => {
    saved++;
    const found = heights((await download(page, "o"))[1]);
    assert.equal(found.length, 81);
    assert.ok(Math.min(...found) > -0.5);
    return Math.min(...found) < -0.49;
  });
  const [name, picture] = await download(page, "p");
  assert.equal(name, `fall-${saved + 1}.png`);
  assert.equal(PNG.sync.read(picture).width, 500);
  await page.locator("#canvas").press("f");
  await page.locator("#canvas").press("m");
  await untilTitle(page, "recording");
  const [recording, bytes] = await download(page, "m");
  assert.deepEqual([recording, bytes.toString("latin1", 0, 4)], [`fall-${saved + 2}.glb`, "glTF"]);
});

test("the mouse drags cloth", async (t) => {
  const page = await visit(t, { link: { toml: HANGING, backend: "gpu" } });
  const start = await untilCloth(page, "showed");
  await page.mouse.move(start.x, start.y + 30);
  await page.mouse.down();
  await untilTitle(page, "holding the cloth");
  await page.mouse.move(start.x + 150, start.y, { steps: 3 });
  await untilCloth(page, "followed", ({ x }) => x > start.x + 15);
  await keepScreenshot(page, "drag");
});

test("on a phone, one finger drags and two zoom", async (t) => {
  const phone = { viewport: { width: 360, height: 740 }, hasTouch: true, isMobile: true };
  const page = await visit(t, { link: { toml: HANGING }, ...phone });
  const start = await untilCloth(page, "showed");
  assert.ok(Math.abs(start.x - 180) < 5 && start.y < 300, "the panel is under the cloth");
  assert.equal(await page.evaluate(() => document.querySelector("header").scrollWidth), 360);
  const session = await page.context().newCDPSession(page);
  const touch = (type, ...places) =>
    session.send("Input.dispatchTouchEvent", { type, touchPoints: places.map(([x, y], id) => ({ x, y, id })) });
  await touch("touchStart", [start.x, start.y + 20]);
  await untilTitle(page, "holding the cloth");
  await touch("touchMove", [start.x + 120, start.y]);
  await untilCloth(page, "followed", ({ x }) => x > start.x + 10);
  await touch("touchEnd");
  await touch("touchStart", [150, start.y], [210, start.y]);
  await touch("touchMove", [120, start.y], [240, start.y]);
  await touch("touchEnd");
  await untilCloth(page, "grew", ({ count }) => count > 3 * start.count);
  await keepScreenshot(page, "phone");
});

test("a mesh, a scene with its mesh, and a pattern can be dropped", async (t) => {
  const page = await visit(t);
  await untilTitle(page, "drape");
  await keepScreenshot(page, "start");
  await drop(page, { "My square.OBJ": SQUARE });
  await untilTitle(page, "My square.OBJ, paused");
  const scene =
    '[[cloth]]\npin = [{ vertices = [0, 1, 2, 3] }]\nmesh = { file = "meshes/square.obj" }\nposition = [0, 2, 0]';
  await drop(page, { "square.obj": SQUARE, "own.toml": `\ufeff${scene}` });
  await untilTitle(page, "own.toml");
  assert.deepEqual(heights((await download(page, "o"))[1]), [2, 2, 2, 2]);
  assert.match((await download(page, "s"))[1].toString(), /file = "square.obj"/);
  await page.click("#link");
  assert.match(await readDialog(page), /a link cannot hold .*square.obj/);
  const sewing = await readFile(new URL("../../scenes/sewing.toml", import.meta.url), "utf8");
  await drop(page, { "gown.json": sewing.split("'''")[1] });
  await untilTitle(page, "gown.json, sewing");
  assert.doesNotMatch(await page.title(), /paused/);
  await drop(page, { "worn.json": sewing.split("'''")[1], 'a "body".obj': "f 1 2 3" });
  assert.match(await readDialog(page), /collider\.1\.mesh.*a "body"\.obj/);
});

test("a bad file or link gets a message as text, and the scene goes on", async (t) => {
  const page = await visit(t, { link: { scene: MARKUP } });
  assert.ok((await readDialog(page)).includes(MARKUP));
  await untilTitle(page, "drape");
  for (const [files, message] of [
    [{ [`${MARKUP}.obj`]: "f 1 2 3" }, MARKUP],
    [{ "empty.glb": "" }, "the file is empty"],
    [{ "typo.toml": "[[cloht]]" }, "cloth"],
    [{ "alone.toml": "[[cloth]]\nmesh = { file = 'gone.obj' }" }, "open it together with"],
    [{ "other.json": "{}" }, "pattern"],
    [{ "huge.toml": "[[cloth]]\ngrid = { particles = [5700, 5700], size = [1, 1] }" }, "at most 4194304"],
  ]) {
    await drop(page, files);
    const text = await readDialog(page);
    assert.ok(text.includes(message), text);
  }
  assert.equal(await page.locator("img").count(), 0);
  assert.match(await page.title(), /drape/);
});

test("a link holds the scene and its settings", async (t) => {
  const page = await visit(t, { link: { scene: "flag" } });
  await untilTitle(page, "flag");
  await page.click("#link");
  assert.match(await readDialog(page), /#scene=flag$/);
  await page.locator("#canvas").press("i");
  await untilTitle(page, "verlet");
  const [, saved] = await download(page, "s");
  await page.click("#link");
  const link = new URL(await readDialog(page)).hash.slice(1);
  await page.goto("about:blank");
  const other = await visit(t, { link });
  await untilTitle(other, "flag.toml, verlet");
  assert.equal((await download(other, "s"))[1].toString(), saved.toString());
});

test("the dress walks", async (t) => {
  const page = await visit(t, { link: { scene: "dress" } });
  await untilTitle(page, "dress");
  const [, first] = await download(page, "o");
  await until(page, "it moved", async () => !first.equals((await download(page, "o"))[1]));
  await keepScreenshot(page, "dress");
});

test("without WebGPU the page says so", async (t) => {
  for (const [before, message] of [
    [() => delete Navigator.prototype.gpu, /has no WebGPU/],
    [() => (GPU.prototype.requestAdapter = async () => null), /offers no GPU/],
    [() => delete WebAssembly.Suspending, /Promise Integration/],
  ]) {
    const page = await visit(t, { before });
    await page.waitForSelector("#reload");
    assert.match(await page.textContent("#status"), message);
  }
});

test("a lost device gets a message, even while paused", async (t) => {
  const before = () => {
    const request = GPUAdapter.prototype.requestDevice;
    GPUAdapter.prototype.requestDevice = async function (descriptor) {
      return (window.device = await request.call(this, descriptor));
    };
  };
  const page = await visit(t, { link: { toml: HANGING }, before, expectsErrors: true });
  await untilTitle(page, "drape.toml");
  await page.locator("#canvas").press(" ");
  await untilTitle(page, "paused");
  await page.evaluate(() => window.device.destroy());
  await page.waitForSelector("#reload");
  assert.match(await page.textContent("#status"), /device was lost/);
  await keepScreenshot(page, "lost");
});

test("measuring passes the quick verify, and gives a report to copy", async (t) => {
  const page = await visit(t, { link: { toml: HANGING }, permissions: ["clipboard-read", "clipboard-write"] });
  await page.click("#measure");
  await page.getByRole("heading", { name: "This GPU", exact: true }).waitFor({ timeout: 600_000 });
  await keepScreenshot(page, "report");
  await page.click("#copy");
  await page.getByText("Copied").waitFor();
  const report = await page.evaluate(() => navigator.clipboard.readText());
  t.diagnostic(report);
  assert.match(report, /a software adapter and no GPU/);
  assert.match(report, /passed: \d+ checks are within their tolerance/);
  assert.equal(report.match(/^Done after/gm).length, 3);
});

test("a report that is stopped stays so", async (t) => {
  const page = await visit(t, { link: { toml: HANGING } });
  await page.click("#measure");
  await page.getByText("$ muslin verify").waitFor();
  await page.click("#close");
  await page.evaluate(() => (location.hash = "oops"));
  await page.getByText("unknown key").waitFor();
  await page.getByText("Measure this GPU").waitFor();
  assert.match(await readDialog(page), /^The link .*flag\.$/);
});
