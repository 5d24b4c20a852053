// The page around the viewer. src/cli/page.rs calls its methods. All text is set as text, never as markup.

import { button, canvas, cover, dialog, heading, progress, status, text } from "./elements.js";

/**
 * @typedef {{ kind: "file", name: string, bytes: Uint8Array }
 *   | { kind: "open", name: string, sets: string[], backend?: string }
 *   | { kind: "link" | "panel" | "measure" }} Request
 */

const TOOLS = ["open", "link", "panel", "measure"];

export class Page {
  /** @type {Request[]} */
  #requests = [];
  /** @type {(() => void) | undefined} */
  #endSleep;
  #isWoken = false;
  #isMeasuring = false;
  #isStopped = false;
  #hasFailed = false;

  /** @param {Request[]} requests */
  request(...requests) {
    this.#requests.push(...requests);
    this.wake();
  }

  nextRequest() {
    return this.#requests.shift();
  }

  /**
   * Ends early if the page is woken, or has been since the last sleep.
   * @param {number} milliseconds
   */
  async sleep(milliseconds) {
    if (!this.#isWoken || this.#isMeasuring) {
      await new Promise((resolve) => {
        const timer = setTimeout(resolve, milliseconds);
        this.#endSleep = () => resolve(clearTimeout(timer));
      });
    }
    this.#isWoken = false;
  }

  wake() {
    this.#isWoken = true;
    this.#endSleep?.();
  }

  /** @param {string} title It is empty until the first picture. */
  showTitle(title) {
    if (!title || title === document.title || this.#hasFailed) return;
    document.title = title;
    if (!cover.hidden) {
      // Its loss is the cause, even if the viewer stumbles over it before this is told.
      void canvas
        .getContext("webgpu")
        ?.getConfiguration()
        ?.device.lost.then(({ message }) => {
          this.fail("");
          status.textContent = `The GPU's device was lost, which a driver's reset or a change of GPU can cause. ${message}`;
        });
      cover.hidden = true;
      TOOLS.forEach((id) => (button(id).disabled = false));
    }
  }

  /** @param {string} problem */
  showProblem(problem) {
    this.#show("That did not work", problem);
  }

  /**
   * @param {string} scene
   * @param {string} [toml] Its text, unless it is a built-in one.
   * @param {string} [backend]
   */
  showLink(scene, toml, backend) {
    const parameters = new URLSearchParams({ scene, ...(backend && { backend }), ...(toml && { toml }) });
    history.replaceState(null, "", `#${parameters}`);
    this.#show("A link to this scene", location.href);
  }

  /**
   * @param {string} name
   * @param {Uint8Array<ArrayBuffer>} bytes
   */
  download(name, bytes) {
    const href = URL.createObjectURL(new Blob([bytes]));
    Object.assign(document.createElement("a"), { href, download: name }).click();
    // Some browsers read it only once the user has chosen a folder.
    setTimeout(() => URL.revokeObjectURL(href), 600_000);
  }

  /** @param {string} description Of the GPU and the browser, which the viewer cannot know. */
  beginReport(description) {
    if (this.#isMeasuring) return;
    this.#show("Measuring this GPU…", `${description}\n\n`);
    dialog.classList.add("report");
    button("close").textContent = "Stop";
    [this.#isMeasuring, this.#isStopped] = [true, false];
    this.request({ kind: "measure" });
  }

  /** @param {string} piece */
  print(piece) {
    if (!this.#isMeasuring || this.#isStopped) return;
    text.append(piece);
    text.scrollTop = text.scrollHeight;
  }

  /** The report ends after the GPU's work in progress. */
  stopReport() {
    if (!this.#isMeasuring) return;
    this.#isStopped = true;
    [button("close").textContent, button("measure").textContent] = ["Close", "Stopping…"];
  }

  isStopped() {
    return this.#isStopped;
  }

  endReport() {
    this.#isMeasuring = false;
    if (!this.#isStopped) heading.textContent = "This GPU";
    [button("close").textContent, button("measure").textContent] = ["Close", "Measure this GPU"];
  }

  /**
   * The viewer cannot go on. The first cause is the one that stays.
   * @param {string} problem
   */
  fail(problem) {
    if (this.#hasFailed) return;
    this.#hasFailed = true;
    status.textContent = problem;
    [cover.hidden, progress.hidden, canvas.hidden, button("reload").hidden] = [false, true, true, false];
    TOOLS.forEach((id) => (button(id).disabled = true));
    dialog.close();
  }

  /**
   * @param {string} title
   * @param {string} body
   */
  #show(title, body) {
    this.stopReport();
    [heading.textContent, text.textContent, button("copy").textContent] = [title, body, "Copy"];
    dialog.classList.remove("report");
    dialog.showModal();
  }
}
