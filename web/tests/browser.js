// Serves the built page on loopback, and opens it in a headless Chromium with software WebGPU.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdir, readFile } from "node:fs/promises";
import { createServer } from "node:http";
import path from "node:path";
import { after } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { chromium } from "playwright-core";
import { PNG } from "pngjs";

const WEB = process.env.MUSLIN_WEB;
const TYPES = { ".html": "text/html", ".js": "text/javascript", ".css": "text/css" };
const FLAGS = [
  "--enable-unsafe-webgpu",
  "--use-webgpu-adapter=swiftshader",
  "--enable-features=Vulkan",
  "--use-vulkan=swiftshader",
  "--use-angle=swiftshader",
];
/** In ms. Only a broken page takes this long, however busy the machine. */
const PATIENCE = 240_000;

const server = createServer(async (request, response) => {
  const name = path.basename(request.url) || "index.html";
  const body = await readFile(path.join(WEB, "site", name)).catch(() => undefined);
  response.statusCode = body ? 200 : 404;
  response.setHeader("Content-Type", TYPES[path.extname(name)] ?? "application/octet-stream").end(body);
});
await once(server.listen(0, "127.0.0.1"), "listening");
const executablePath = process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
const browser = await chromium.launch({ executablePath, args: FLAGS });
await mkdir(path.join(WEB, "screenshots"), { recursive: true });
after(async () => {
  await browser.close();
  server.close();
});

/** The test fails if the page logs an error, unless that is expected. `before` runs in the page first. */
export async function visit(test, { link = {}, before, expectsErrors, ...options } = {}) {
  const context = await browser.newContext({ viewport: { width: 800, height: 540 }, ...options });
  context.setDefaultTimeout(PATIENCE);
  const [page, errors] = [await context.newPage(), []];
  // Chromium logs WebGPU's validation errors as warnings.
  page.on("console", (message) => ["error", "warning"].includes(message.type()) && errors.push(message.text()));
  page.on("pageerror", (error) => errors.push(error.message));
  test.after(async () => {
    await context.close();
    if (!expectsErrors) assert.deepEqual(errors, []);
  });
  if (before) await page.addInitScript(before);
  await page.goto(`http://127.0.0.1:${server.address().port}/#${new URLSearchParams(link)}`);
  return page;
}

export async function until(page, what, isSo) {
  const end = Date.now() + PATIENCE;
  while (!(await isSo())) {
    assert.ok(Date.now() < end, `it never happened that ${what}`);
    assert.ok(await page.locator("#reload").isHidden(), await page.textContent("#status"));
    await sleep(50);
  }
}

export function untilTitle(page, part) {
  return until(page, `the title had \`${part}\``, async () => (await page.title()).includes(part));
}

/** Kept for people to look at. */
export function keepScreenshot(page, name) {
  return page.screenshot({ path: path.join(WEB, "screenshots", `${name}.png`) });
}

/** The count of the red pixels, and their middle. */
export async function cloth(page) {
  const { data, width } = PNG.sync.read(await page.screenshot({ scale: "css" }));
  let [count, x, y] = [0, 0, 0];
  for (let pixel = 0; pixel < data.length / 4; pixel++) {
    if (data[4 * pixel] > 90 && data[4 * pixel] / 3 > data[4 * pixel + 1]) {
      [count, x, y] = [count + 1, x + (pixel % width), y + Math.floor(pixel / width)];
    }
  }
  return { count, x: x / count, y: y / count };
}

/** Returns the cloth once it is in sight and `isSo`. */
export async function untilCloth(page, what, isSo = () => true) {
  let found;
  await until(page, `the cloth ${what}`, async () => (found = await cloth(page)).count > 500 && isSo(found));
  return found;
}

/** Files are given as their texts, by name. */
export function drop(page, files) {
  return page.evaluate((files) => {
    const dataTransfer = new DataTransfer();
    for (const [name, text] of Object.entries(files)) dataTransfer.items.add(new File([text], name));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
  }, files);
}

/** Returns the name and the bytes of the download that a key starts. */
export async function download(page, key) {
  const [file] = await Promise.all([page.waitForEvent("download"), page.locator("#canvas").press(key)]);
  return [file.suggestedFilename(), await readFile(await file.path())];
}

/** Returns the text of the dialog, and closes it. */
export async function readDialog(page) {
  await page.waitForSelector("#dialog[open]");
  const text = await page.textContent("#text");
  await page.click("#close");
  return text;
}
