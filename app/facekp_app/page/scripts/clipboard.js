// Buttons that copy text.

import { showProblem } from "./status.js";

const confirmation = document.getElementById("copied");
let fading;

export function copyOnClick(button, textOf) {
  button.addEventListener("click", async () => {
    if (!(await copy(textOf()))) {
      showProblem("The browser would not copy. Select the text and copy it yourself.");
      return;
    }
    confirmation.textContent = "Copied";
    clearTimeout(fading);
    fading = setTimeout(() => (confirmation.textContent = ""), 2000);
  });
}

async function copy(text) {
  if (navigator.clipboard)
    return navigator.clipboard.writeText(text).then(
      () => true,
      () => false,
    );
  // Over plain HTTP to another machine, browsers offer only the older way.
  const fill = (event) => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", fill);
  const copied = document.execCommand("copy");
  document.removeEventListener("copy", fill);
  return copied;
}
