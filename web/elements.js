// The elements of index.html.

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 */
function find(id, type) {
  const element = document.getElementById(id);
  if (!(element instanceof type)) throw new Error(`the page lacks #${id}`);
  return element;
}

/** @param {string} id */
export const button = (id) => find(id, HTMLButtonElement);
export const canvas = find("canvas", HTMLCanvasElement);
export const cover = find("cover", HTMLElement);
export const dialog = find("dialog", HTMLDialogElement);
export const files = find("files", HTMLInputElement);
export const heading = find("heading", HTMLElement);
export const progress = find("progress", HTMLProgressElement);
export const status = find("status", HTMLElement);
export const text = find("text", HTMLElement);
