// The webcam mode. One frame is under way at a time, and each is shown with its own answer, so
// nothing queues up and the points never trail the face.

import { openTracker, Problem } from "./api.js";
import { checkOptions, searchOptions } from "./options.js";
import { showResult } from "./results.js";
import { checkAccess } from "./server.js";
import { cancelJob, countFaces, runJob, showBusy, showStatus } from "./status.js";

const toggle = document.getElementById("webcam-toggle");
const welcome = document.getElementById("webcam-welcome");
const rate = document.getElementById("rate");

const CAMERA_PROBLEMS = {
  NotAllowedError: "The browser may not use the camera. Allow it for this site, then try again.",
  NotFoundError: "No camera was found. Connect one, then try again.",
  NotReadableError: "The camera did not start. Close other programs that use it, then try again.",
};

/** The signal of the job that is running the camera, or null. */
let live = null;

function showLive(signal) {
  live = signal;
  toggle.textContent = live ? "Stop the webcam" : "Start the webcam";
  welcome.classList.remove("filled");
  rate.textContent = "";
  showResult(null, null);
}

async function openCamera() {
  if (!navigator.mediaDevices) {
    throw new Problem("Browsers allow the camera only over HTTPS or on localhost.");
  }
  try {
    const video = { facingMode: "user", width: { ideal: 640 }, height: { ideal: 480 } };
    return await navigator.mediaDevices.getUserMedia({ video });
  } catch (error) {
    throw new Problem(CAMERA_PROBLEMS[error.name] ?? `The camera did not start: ${error.message}`);
  }
}

/** Resolves when `subscribe` calls back, or rejects once `signal` aborts. */
function until(signal, subscribe) {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const fail = () => reject(signal.reason);
    signal.addEventListener("abort", fail);
    subscribe((value) => {
      signal.removeEventListener("abort", fail);
      resolve(value);
    });
  });
}

async function track(video, socket, signal) {
  const frame = document.createElement("canvas");
  let shown = null;
  let [frames, since] = [0, performance.now()];
  for (;;) {
    await until(signal, (done) => video.requestVideoFrameCallback(done));
    [frame.width, frame.height] = [video.videoWidth, video.videoHeight];
    frame.getContext("2d", { willReadFrequently: true }).drawImage(video, 0, 0);
    const picture = await createImageBitmap(frame);
    socket.send(await until(signal, (done) => frame.toBlob(done, "image/jpeg", 0.85)));
    const body = JSON.parse((await until(signal, (done) => (socket.onmessage = done))).data);
    if (!body.faces) {
      picture.close();
      if (body.dropped || body.problem.status === 503) continue; // a busy server skips frames
      throw new Problem(body.problem.detail);
    }
    welcome.classList.add("filled");
    showBusy(false);
    showResult(picture, body, { mirrored: document.getElementById("mirror").checked });
    showStatus(countFaces(body));

    if (shown) frames += 1;
    else since = performance.now();
    shown?.close();
    shown = picture;
    const seconds = (performance.now() - since) / 1000;
    if (seconds >= 1) {
      rate.textContent = `${(frames / seconds).toFixed(1)} frames/s`;
      [frames, since] = [0, performance.now()];
    }
  }
}

async function run(stopped) {
  const ended = new AbortController();
  const end = (message) => () => ended.abort(new Problem(message));
  const signal = AbortSignal.any([stopped, ended.signal]);
  let camera, socket;
  showLive(stopped);
  try {
    checkOptions();
    await checkAccess();
    camera = await openCamera();
    signal.throwIfAborted();
    camera.getTracks()[0].onended = end("The camera was disconnected.");
    socket = openTracker(searchOptions());
    socket.onclose = ({ reason }) =>
      end(reason || "The connection to the server closed. Start the webcam again.")();
    await until(signal, (done) => (socket.onopen = done));
    const video = document.createElement("video");
    await Object.assign(video, { srcObject: camera, muted: true, playsInline: true }).play();
    await track(video, socket, signal);
  } finally {
    socket?.close();
    for (const cameraTrack of camera?.getTracks() ?? []) cameraTrack.stop();
    if (live === stopped) showLive(null);
  }
}

function start() {
  runJob("Starting the webcam…", run);
}

export const webcam = {
  enter: () => showLive(null),
  leave: () => showLive(null),
  refresh() {
    if (live) start();
  },
};

toggle.addEventListener("click", () => {
  if (!live) return start();
  cancelJob();
  showLive(null);
});
