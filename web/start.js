// Checks the browser, loads the viewer, and connects the page's buttons to it.

import { button, canvas, dialog, files, progress, status, text } from "./elements.js";
import { openFiles, openLink } from "./opening.js";
import { Page } from "./page.js";

const BROWSERS = "Use a current Chrome or Edge, Firefox 153 or Safari 27, with graphics acceleration on.";

const page = new Page();

/** Returns what the browser tells of its GPU. */
async function checkBrowser() {
  if (!isSecureContext) throw new Error("WebGPU works only on https pages and on this computer's own address.");
  if (!("gpu" in navigator)) throw new Error(`This browser has no WebGPU. ${BROWSERS}`);
  if (!("Suspending" in WebAssembly)) {
    throw new Error(`This browser lacks WebAssembly's JavaScript Promise Integration. ${BROWSERS}`);
  }
  const adapter = await navigator.gpu.requestAdapter({ powerPreference: "high-performance" });
  if (!adapter) throw new Error(`This browser has WebGPU, but offers no GPU for it. ${BROWSERS}`);
  const { vendor, architecture, description } = adapter.info;
  return `GPU: ${[vendor, architecture, description].filter(Boolean).join(" ")}. Browser: ${navigator.userAgent}.`;
}

/** It is unpacked here, so that it is small and its length is known on any web server. */
async function fetchModule() {
  const response = await fetch("muslin.wasmz");
  if (!response.ok || !response.body) throw new Error(`muslin.wasmz could not be loaded: ${response.status}.`);
  const length = Number(response.headers.get("Content-Length"));
  let loaded = 0;
  const counter = new TransformStream({
    transform(chunk, controller) {
      loaded += chunk.length;
      if (length > 0) progress.value = loaded / length;
      status.textContent = `Loading muslin: ${(loaded / 1e6).toFixed(1)} MB`;
      controller.enqueue(chunk);
    },
  });
  const unpacked = response.body.pipeThrough(counter).pipeThrough(new DecompressionStream("gzip"));
  return new Response(unpacked, { headers: { "Content-Type": "application/wasm" } });
}

/** @param {string} description */
function connect(description) {
  button("open").onclick = () => files.click();
  files.onchange = () => openFiles(page, [...(files.files ?? [])]).finally(() => (files.value = ""));
  button("link").onclick = () => page.request({ kind: "link" });
  button("panel").onclick = () => page.request({ kind: "panel" });
  button("measure").onclick = () => page.beginReport(description);
  button("copy").onclick = async () => {
    getSelection()?.selectAllChildren(text);
    const copied = navigator.clipboard.writeText(text.textContent);
    button("copy").textContent = await copied.then(
      () => "Copied",
      () => "Selected: copy it yourself",
    );
  };
  // The viewer's keys need the focus.
  for (const id of ["open", "panel"]) button(id).addEventListener("click", () => canvas.focus());
  dialog.onclose = () => {
    if (!dialog.open) page.stopReport();
    canvas.focus();
  };
  addEventListener("hashchange", () => openLink(page));
  addEventListener("dragover", (event) => event.preventDefault());
  addEventListener("drop", (event) => {
    event.preventDefault();
    void openFiles(page, [...(event.dataTransfer?.files ?? [])]);
  });
}

button("reload").onclick = () => location.reload();
try {
  connect(await checkBrowser());
  const [{ default: load, view }, module] = await Promise.all([import("./muslin.js"), fetchModule()]);
  await load({ module_or_path: module });
  status.textContent = "Starting…";
  progress.removeAttribute("value");
  openLink(page);
  await view(canvas, page);
} catch (error) {
  page.fail(error instanceof Error ? error.message : String(error));
}
