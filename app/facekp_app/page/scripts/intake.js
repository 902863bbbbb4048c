// The ways that files come in: dropped, pasted or picked.

import { showProblem } from "./status.js";

/** Call `receive(files, target)` for files dropped or pasted anywhere on the page. */
export function onFilesGiven(receive) {
  const highlight = (on) => document.body.classList.toggle("dragging", on);
  document.addEventListener("dragover", (event) => {
    event.preventDefault();
    highlight(event.dataTransfer.types.includes("Files"));
  });
  document.addEventListener("dragleave", (event) => {
    if (!event.relatedTarget) highlight(false);
  });
  document.addEventListener("drop", (event) => {
    highlight(false);
    const files = [...event.dataTransfer.files];
    if (!files.length && event.target.matches?.("input")) return;
    event.preventDefault();
    if (files.length) receive(files, event.target);
    else showProblem("That was a link or text. Save the picture, then drop its file here.");
  });
  document.addEventListener("paste", (event) => {
    const files = [...event.clipboardData.files];
    if (!files.length) return;
    event.preventDefault();
    receive(files, event.target);
  });
}

export function onFilePicked(button, picker, receive) {
  button.addEventListener("click", () => picker.click());
  picker.addEventListener("change", () => {
    const [file] = picker.files;
    picker.value = ""; // or picking the same file again would do nothing
    if (file) receive(file);
  });
}
