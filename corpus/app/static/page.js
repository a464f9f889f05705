// The main page: a text goes in, and an answer comes out.

import { showAnswer } from "./answer_view.js";
import { Background } from "./background.js";
import { Failure } from "./failure.js";
import { watchForUpdate } from "./installing.js";
import { checkAgainstPython, startDetector } from "./starting.js";
import { installWithProgress, showFailure, showStatus } from "./status_line.js";
import { element, explain, inEachTongue, say } from "./words.js";

const MAX_CHARACTERS = 1e6;
const FILE_SECONDS = 60;
const TYPING_PAUSE = 300;

const editor = element("text");
const installed = installWithProgress();
let started = start();
let isChecking = false;
let counted = null;
let describeNote = () => "";
let countTimer;

/** Resolves with the detector; or with null, once the status line says why there is none. */
async function start() {
  try {
    await installed;
    showStatus("busy", () => say("status.loading"));
    const detector = await startDetector();
    await checkAgainstPython(detector, (done, total) => showStatus("busy", () => say("status.testing"), done / total));
    showStatus("ready", () => say("status.ready"));
    return detector;
  } catch (error) {
    showFailure(error);
    return null;
  }
}

async function check() {
  if (isChecking) return;
  if (!editor.value.trim()) return refuse(new Failure("no_text"));
  if (editor.value.length > MAX_CHARACTERS) return refuse(new Failure("too_long"));
  setChecking(true);
  showAnswer(null);
  const stopped = new Promise((resolve) => (element("stop").onclick = () => resolve(null)));
  const detector = await Promise.race([started, stopped]);
  if (detector) await checkWith(detector, editor.value);
  setChecking(false);
}

async function checkWith(detector, text) {
  const describe = () => say("status.checking");
  showStatus("busy", describe);
  element("stop").onclick = () => detector.stop();
  try {
    const detection = await detector.call("detect", text, (done, total) => {
      showStatus("busy", describe, total > 1 ? done / total : undefined);
    });
    showStatus("ready", () => say("status.ready"));
    showAnswer(detection);
    element("headline").focus({ preventScroll: true });
    element("result").scrollIntoView({ block: "nearest" });
  } catch (error) {
    if (error.key !== "stopped") refuse(error);
    detector.stop();
    started = start();
  }
}

/** The text is locked while it is checked, so that an answer is always about the text beside it. */
function setChecking(isOn) {
  const hadFocus = document.activeElement === element("stop");
  isChecking = isOn;
  editor.readOnly = isOn;
  element("stop").hidden = !isOn;
  element("clear").hidden = isOn || !editor.value;
  for (const id of ["check", "open"]) element(id).setAttribute("aria-disabled", isOn);
  if (hadFocus) element("check").focus();
}

function note(description, isFailure = false) {
  describeNote = description;
  element("note").classList.toggle("failure", isFailure);
  element("note").textContent = description();
}

function refuse(error) {
  note(() => explain(error), true);
  editor.focus();
}

function textChanged() {
  showAnswer(null);
  note(() => "");
  element("clear").hidden = !editor.value;
  clearTimeout(countTimer);
  countTimer = setTimeout(recount, TYPING_PAUSE);
}

async function recount() {
  const detector = await started;
  const isCountable = editor.value.trim() && editor.value.length <= MAX_CHARACTERS;
  counted = isCountable ? await detector?.call("count", editor.value).catch(() => null) : null;
  drawCount();
}

function drawCount() {
  const parts = counted ? [say("editor.words", counted), say(`languages.${counted.language}`)] : [];
  element("count").textContent = parts.join(" · ");
}

async function openFile(file) {
  if (!file || isChecking) return;
  note(() => say("editor.reading", { name: file.name }));
  let reader;
  let timer;
  try {
    await installed;
    reader = new Background("./documents.js");
    timer = setTimeout(() => reader.stop(new Failure("file_too_large")), 1000 * FILE_SECONDS);
    const { text, isPdf } = await reader.call("readDocument", file);
    if (text.length > MAX_CHARACTERS) throw new Failure("too_long");
    if (isChecking) return note(() => "");
    editor.value = text;
    textChanged();
    note(() => say(isPdf ? "editor.opened_pdf" : "editor.opened", { name: file.name }));
  } catch (error) {
    note(() => `${file.name}: ${explain(error)}`, true);
  } finally {
    clearTimeout(timer);
    reader?.stop();
  }
}

function offerUpdate(startUpdate) {
  element("update").hidden = false;
  element("update-now").onclick = startUpdate;
}

editor.addEventListener("input", textChanged);
editor.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) check();
});
element("check").addEventListener("click", check);
element("open").addEventListener("click", () => isChecking || element("file").click());
element("file").addEventListener("change", ({ target }) => {
  openFile(target.files[0]);
  target.value = "";
});
element("clear").addEventListener("click", () => {
  editor.value = "";
  textChanged();
  editor.focus();
});
// A file that is dropped beside the editor would otherwise replace the page.
for (const type of ["dragover", "drop"]) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    openFile(event.dataTransfer.files[0]);
  });
}
inEachTongue(() => {
  drawCount();
  element("note").textContent = describeNote();
});
installed.then(
  (registration) => watchForUpdate(registration, offerUpdate),
  () => {}, // `start` reports it.
);
textChanged();
