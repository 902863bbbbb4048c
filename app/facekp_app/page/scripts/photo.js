// The photo mode: one file in, its faces over it.

import { findKeypoints, getSample, Problem, renderPicture } from "./api.js";
import { copyOnClick } from "./clipboard.js";
import { curlCommand } from "./curl.js";
import { onFilePicked } from "./intake.js";
import { checkOptions, searchOptions } from "./options.js";
import { showResult } from "./results.js";
import { checkAccess, info } from "./server.js";
import { countFaces, runJob, showStatus } from "./status.js";

const curl = document.getElementById("curl");
const chooseButton = document.getElementById("photo-choose");

let current = { file: null, picture: null, body: null, summary: "" };

export function showCurl() {
  const name = current.file?.name ?? "photo.jpg";
  curl.textContent = curlCommand(name, searchOptions(), { needsKey: info.api_key_required });
}

function show() {
  const { picture, body, summary } = current;
  document.getElementById("photo-welcome").classList.toggle("filled", picture !== null);
  showCurl();
  showResult(picture, body);
  showStatus(summary);
}

/**
 * Browsers agree with the service on how a JPEG is turned. Other formats they may turn otherwise,
 * or not read at all, so the service draws those.
 */
async function pictureOf(file, size, signal) {
  const [first, second] = new Uint8Array(await file.slice(0, 2).arrayBuffer());
  if (first === 0xff && second === 0xd8) {
    const own = await createImageBitmap(file).catch(() => null);
    if (own?.width === size.width && own?.height === size.height) return own;
  }
  return createImageBitmap(await renderPicture(file, size, signal));
}

async function analyse(file, signal) {
  const picture = file === current.file ? current.picture : null;
  const previous = current.picture;
  current = { file, picture, body: null, summary: "" };
  show();
  if (!picture) previous?.close();
  showStatus("Looking for faces…");
  checkOptions();
  await checkAccess([file]);
  try {
    const start = performance.now();
    const body = await findKeypoints(file, searchOptions(), signal);
    const time = Math.round(performance.now() - start);
    const drawn = picture ?? (await pictureOf(file, body.image, signal));
    signal.throwIfAborted();
    const size = `${body.image.width}×${body.image.height}`;
    const summary = `${countFaces(body)} in ${file.name} · ${size} · ${time}\u00a0ms`;
    current = { file, picture: drawn, body, summary };
  } catch (error) {
    throw new Problem(`${file.name}: ${error.message}`);
  }
  show();
}

function open(file) {
  return runJob("", (signal) => analyse(file, signal));
}

export const photo = {
  enter() {
    if (current.file && !current.body) open(current.file);
    else show();
  },
  refresh() {
    if (current.file) open(current.file);
    else show();
  },
  receive([file]) {
    open(file);
  },
};

onFilePicked(chooseButton, document.getElementById("photo-file"), open);
copyOnClick(document.getElementById("copy-curl"), () => curl.textContent);
document.getElementById("photo-sample").addEventListener("click", () => {
  chooseButton.focus(); // the sample's button is about to go
  runJob("Loading the sample…", async (signal) => {
    const file = await getSample("grace_hopper.jpg");
    signal.throwIfAborted();
    await analyse(file, signal);
  });
});
