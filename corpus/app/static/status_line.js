// The line that says what the app is doing, with its progress bar. Both pages have one.

import { install } from "./installing.js";
import { element, explain, inEachTongue, say } from "./words.js";

let describe = () => say("status.starting");

function draw() {
  // A screen reader speaks the line each time that it is set.
  if (element("status").textContent !== describe()) element("status").textContent = describe();
}

/** `state` is busy, ready or failed. A busy line has a bar, which shows the share `done` if that is known. */
export function showStatus(state, description, done) {
  describe = description;
  document.body.dataset.state = state;
  if (done === undefined) element("progress").removeAttribute("value");
  else element("progress").value = done;
  element("fault").textContent = "";
  draw();
}

export function showFailure(error) {
  showStatus("failed", () => explain(error));
  if (error.message !== error.key) element("fault").textContent = error.message;
}

export function installWithProgress() {
  return install((done, total) => {
    showStatus("busy", () => say("status.downloading", { megabytes: Math.round(total / 1e6) }), done / total);
  });
}

element("stuck").remove();
element("retry").addEventListener("click", () => location.reload());
inEachTongue(draw);
