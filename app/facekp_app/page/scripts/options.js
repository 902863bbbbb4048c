// The search options, which the photo and the webcam share.

import { Problem } from "./api.js";

const form = document.getElementById("options");

/** The options that are filled in, as query parameters. */
export function searchOptions() {
  return [...new FormData(form)].filter(([, value]) => value !== "");
}

export function checkOptions() {
  const field = form.querySelector("input:invalid");
  if (field) throw new Problem(`${field.labels[0].textContent}: ${field.validationMessage}`);
}

export function onOptionsChanged(listener) {
  form.addEventListener("change", listener);
}
