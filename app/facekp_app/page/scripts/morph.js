// The morph mode: two photos in, a video out.

import * as api from "./api.js";
import { onFilePicked } from "./intake.js";
import { checkAccess } from "./server.js";
import { cancelJob, runJob, showStatus } from "./status.js";

const form = document.getElementById("morph-form");
const result = document.getElementById("morph-result");
const save = document.getElementById("morph-save");
const slots = [...form.querySelectorAll(".slot")];
const files = [null, null];

function fill(index, file) {
  files[index] = file;
  const thumbnail = slots[index].querySelector("img");
  URL.revokeObjectURL(thumbnail.src);
  // A format that only the service reads, such as HEIC, goes without a thumbnail.
  thumbnail.hidden = true;
  thumbnail.onload = () => (thumbnail.hidden = false);
  // Without its type an SVG is not shown, and so cannot run as this origin in a tab of its own.
  thumbnail.src = URL.createObjectURL(file.slice(0, file.size, "image/jpeg"));
  slots[index].querySelector("span").textContent = file.name;
}

function clearResult() {
  URL.revokeObjectURL(save.href);
  result.replaceChildren();
  save.hidden = true;
  document.getElementById("morph-welcome").classList.remove("filled");
}

function showMorph(blob, format) {
  const src = URL.createObjectURL(blob);
  const autoplay = !matchMedia("(prefers-reduced-motion: reduce)").matches;
  const playing = { autoplay, controls: true, loop: true, muted: true, playsInline: true };
  result.append(
    format === "gif"
      ? Object.assign(new Image(), { src, alt: "The morph" })
      : Object.assign(document.createElement("video"), { src, ariaLabel: "The morph", ...playing }),
  );
  Object.assign(save, { href: src, download: `morph.${format}`, hidden: false });
  document.getElementById("morph-welcome").classList.add("filled");
}

async function make(signal) {
  clearResult();
  if (files.includes(null)) throw new api.Problem("Choose two photos to morph.");
  await checkAccess(files);
  const query = Object.fromEntries(new FormData(form));
  const blob = await api.morph(files, query, signal);
  signal.throwIfAborted();
  showMorph(blob, query.format);
  showStatus(`${query.frames} frames from ${files[0].name} to ${files[1].name}`);
}

function startIfReady() {
  cancelJob();
  clearResult();
  if (!files.includes(null)) form.requestSubmit();
}

export const morph = {
  refresh: startIfReady,
  receive(given, target) {
    const aimedAt = slots.findIndex((slot) => slot.contains(target));
    if (given.length > 1) slots.forEach((_, index) => fill(index, given[index]));
    else fill(aimedAt >= 0 ? aimedAt : Number(files[0] !== null), given[0]);
    startIfReady();
  },
};

for (const slot of slots) {
  const [button, picker] = slot.children;
  onFilePicked(button, picker, (file) => morph.receive([file], slot));
}
form.addEventListener("submit", (event) => {
  event.preventDefault();
  runJob("Morphing…", make);
});
document.getElementById("morph-sample").addEventListener("click", () => {
  document.getElementById("morph-start").focus(); // the samples' button is about to go
  runJob("Loading the samples…", async (signal) => {
    const samples = await Promise.all(["grace_hopper.jpg", "astronaut.jpg"].map(api.getSample));
    signal.throwIfAborted();
    morph.receive(samples, null);
  });
});
