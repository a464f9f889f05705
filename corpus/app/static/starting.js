// Starting the detector, and making sure that this device computes what Python did.

import { Background } from "./background.js";
import { Failure } from "./failure.js";

// Far more than rounding, and far less than would matter beside a threshold.
const TOLERANCE = 1e-3;
const CHECKED = `checked ${import.meta.url}`;

const response = await fetch(new URL("data/detector.json", import.meta.url));
export const settings = await response.json();

export async function startDetector() {
  const detector = new Background("./detector.js");
  await detector.call("load");
  return detector;
}

/** Scores the samples, once for each version of the app and of the browser. */
export async function checkAgainstPython(detector, onProgress) {
  const stamp = `${settings.release} ${navigator.userAgent}`;
  if (localStorage.getItem(CHECKED) === stamp) return;
  for (const [done, expected] of settings.samples.entries()) {
    onProgress(done, settings.samples.length);
    const found = await detector.call("detect", expected.text);
    const isClose = (name) => Math.abs(found[name] - expected[name]) <= TOLERANCE;
    const isSame = (name) => found[name] === expected[name];
    if (!(["score", "assistance"].every(isClose) && ["language", "words"].every(isSame))) {
      detector.stop();
      throw new Failure("differs", `sample ${done + 1}: score ${found.score}, and ${expected.score} in Python`);
    }
  }
  localStorage.setItem(CHECKED, stamp);
}
