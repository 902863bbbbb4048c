// One result on show: its picture, the list of its faces and its JSON.

import { copyOnClick } from "./clipboard.js";
import { showScene } from "./viewer.js";

const list = document.getElementById("faces");
const note = document.getElementById("faces-note");
const jsonDetails = document.getElementById("json-details");
const json = document.getElementById("json");
const copyJson = document.getElementById("copy-json");

let shown = { picture: null, body: null, mirrored: false };
let zoomed = null;

/** `body` is the service's answer for `picture`. Either may be null. */
export function showResult(picture, body, { mirrored = false } = {}) {
  shown = { picture, body, mirrored };
  render();
}

function render() {
  const { picture, body, mirrored } = shown;
  const faces = new Map(body?.faces.map((face, index) => [face.track_id ?? index + 1, face]));
  if (!faces.has(zoomed)) zoomed = null;
  showScene({ picture, faces, zoomed, mirrored });
  renderList(faces);
  if (!faces.size) note.textContent = body ? "None found." : "None yet.";
  else
    note.textContent = zoomed === null ? "Select one to zoom in." : "Select it again to zoom out.";
  copyJson.disabled = !body;
  renderJson();
}

/** Rows are reused, so that the keyboard's focus survives each webcam frame. */
function renderList(faces) {
  const template = document.getElementById("face-row").content;
  while (list.children.length > faces.size) list.lastElementChild.remove();
  while (list.children.length < faces.size) list.append(template.firstElementChild.cloneNode(true));
  const ordered = [...faces].sort(([a], [b]) => a - b);
  ordered.forEach(([number, { confidence, pose }], index) => {
    const button = list.children[index].firstElementChild;
    const [name, score, angles] = button.children;
    button.value = number;
    button.ariaPressed = String(number === zoomed);
    name.textContent = `Face ${number}`;
    score.textContent = `confidence ${confidence.toFixed(2)}`;
    angles.textContent = ["yaw", "pitch", "roll"]
      .map((angle) => `${angle} ${Math.round(pose[angle])}°`.replace("-", "−"))
      .join(" · ");
  });
}

/** Indented, but with each list of numbers on one line. */
function jsonText() {
  if (!shown.body) return "Nothing yet.";
  const text = JSON.stringify(shown.body, null, 2);
  return text.replace(
    /\[\n([-+\d.e,\s]+)\]/g,
    (_, numbers) => `[${numbers.trim().split(/\s+/).join(" ")}]`,
  );
}

function renderJson() {
  if (jsonDetails.open) json.textContent = jsonText();
}

list.addEventListener("click", (event) => {
  const button = event.target.closest("button");
  if (!button) return;
  zoomed = zoomed === Number(button.value) ? null : Number(button.value);
  render();
  // On a phone the list lies below the picture.
  document.getElementById("stage").scrollIntoView({ block: "nearest" });
});
jsonDetails.addEventListener("toggle", renderJson);
copyOnClick(copyJson, jsonText);
