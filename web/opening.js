// Turns files and links into what the viewer is asked to open.

/** @import { Page } from "./page.js" */

/** The page holds a file twice while it is read, and WebAssembly has 4 GiB. */
const MAX_MEBIBYTES = 256;
const [PATTERN, MESH] = [/\.json$/i, /\.(obj|ply|stl|gltf|glb|vrm)$/i];
/** Of several files, the first of these kinds is opened. The others may be what it names. */
const KINDS = [/\.toml$/i, PATTERN, MESH, /./];

/**
 * @param {Page} page
 * @param {File[]} files
 */
export async function openFiles(page, files) {
  const main = KINDS.flatMap((kind) => files.filter(({ name }) => kind.test(name)))[0];
  if (!main) return;
  if (files.reduce((sum, { size }) => sum + size, 0) > MAX_MEBIBYTES << 20) {
    return page.showProblem(
      `The page opens at most ${MAX_MEBIBYTES} MiB at once. The muslin command opens larger files.`,
    );
  }
  for (const file of files) {
    try {
      page.request({ kind: "file", name: file.name, bytes: new Uint8Array(await file.arrayBuffer()) });
    } catch {
      return page.showProblem(`${file.name} cannot be read. If it is a folder, open the files in it.`);
    }
  }
  const body = PATTERN.test(main.name) && files.find(({ name }) => MESH.test(name));
  // A string of JSON is one of TOML too.
  const sets = body
    ? [`collider.1={name="body",shape="mesh",mesh={file=${JSON.stringify(body.name)}}}`, "cloth.0.worn_by=body"]
    : [];
  // With a folder, so that it is never taken for the name of a built-in scene.
  page.request({ kind: "open", name: `./${main.name}`, sets });
  history.replaceState(null, "", location.pathname);
}

/** @param {Page} page */
export function openLink(page) {
  const parameters = new URLSearchParams(location.hash.slice(1));
  if (parameters.size === 0) return;
  const unknown = [...parameters.keys()].find((key) => !["scene", "toml", "set", "backend"].includes(key));
  if (unknown !== undefined) {
    return page.showProblem(
      `The link has the unknown key \`${unknown}\`. Use scene, toml, set and backend, as in #scene=flag.`,
    );
  }
  const [scene, toml] = [parameters.get("scene") || "drape", parameters.get("toml")];
  const name = toml === null ? scene : `${scene}.toml`;
  if (toml !== null) page.request({ kind: "file", name, bytes: new TextEncoder().encode(toml) });
  page.request({ kind: "open", name, sets: parameters.getAll("set"), backend: parameters.get("backend") ?? undefined });
}
