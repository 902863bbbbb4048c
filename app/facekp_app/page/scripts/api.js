// The service's routes. Addresses are relative, so the page also works under a proxy's prefix.

/** A failure whose message is meant for the reader. */
export class Problem extends Error {
  constructor(message, status = 0) {
    super(message);
    this.status = status;
  }
}

let key = "";

export function hasKey() {
  return key !== "";
}

export function address(route, query = {}) {
  const url = new URL(route, document.baseURI);
  url.search = new URLSearchParams(query);
  return url;
}

async function request(route, { query, ...options } = {}) {
  let response;
  try {
    response = await fetch(address(route, query), options);
  } catch (error) {
    if (options.signal?.aborted) throw error;
    throw new Problem("The server did not answer. Check that it is running, then try again.");
  }
  if (response.ok) return response;
  if (response.status === 401) key = ""; // the server's key has changed
  // A proxy in between may answer with a page instead of a problem document.
  const problem = await response.json().catch(() => ({}));
  throw new Problem(problem.detail ?? `The server answered ${response.status}.`, response.status);
}

function post(route, body, { query, signal, withKey = key } = {}) {
  const headers = withKey ? { Authorization: `Bearer ${withKey}` } : {};
  return request(route, { method: "POST", body, headers, query, signal });
}

function upload(field, files) {
  const form = new FormData();
  for (const file of files) form.append(field, file);
  return form;
}

export async function getInfo() {
  return (await request("info")).json();
}

export async function getSample(name) {
  const blob = await (await request(`static/pictures/${name}`)).blob();
  return new File([blob], name, { type: blob.type });
}

/** Send this key from now on, if the server takes it. Resolves to whether it did. */
export async function adoptKey(candidate) {
  if (!/^[!-~]+$/.test(candidate)) return false; // the server allows no other keys
  try {
    await post("keypoints", "", { withKey: candidate });
  } catch (problem) {
    if (problem.status === 401) return false;
    if (!problem.status) throw problem;
    // Any other refusal is about the missing picture, so the key got through.
  }
  key = candidate;
  return true;
}

export async function findKeypoints(file, query, signal) {
  return (await post("keypoints", upload("file", [file]), { query, signal })).json();
}

/** The picture as the service reads it, as a JPEG. No face is that large, so none is drawn. */
export async function renderPicture(file, { width, height }, signal) {
  const query = { min_face_size: 2 * Math.max(width, height, 32) };
  return (await post("overlay", upload("file", [file]), { query, signal })).blob();
}

export async function morph(files, query, signal) {
  return (await post("morph", upload("files", files), { query, signal })).blob();
}

export function openTracker(query) {
  const url = address("track", query);
  url.protocol = url.protocol.replace("http", "ws");
  // A browser cannot set headers on a WebSocket, and a key in the address would reach logs.
  const encoded = btoa(key).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
  return new WebSocket(url, key ? ["facekp", `key.${encoded}`] : []);
}
