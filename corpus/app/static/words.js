// The interface's words, in the language that the visitor chose. Text is only ever set as text.

const response = await fetch(new URL("data/words.json", import.meta.url));
const WORDS = await response.json();
const CHOICE = "interface language";

const isOffered = (code) => Object.hasOwn(WORDS, code);
const listeners = [];

export const tongue = () => document.documentElement.lang;
export const element = (id) => document.getElementById(id);

/** The words under a dotted key, with `{name}` filled from `values`. */
export function say(key, values = {}) {
  const words = key.split(".").reduce((table, name) => table[name], WORDS[tongue()]);
  return words.replace(/\{(\w+)\}/g, (_, name) => values[name].toLocaleString(tongue()));
}

export const explain = (error) => say(`failures.${error.key ?? "engine"}`);

/** Calls `draw` now, and whenever the language changes. */
export function inEachTongue(draw) {
  listeners.push(draw);
  draw();
}

/** A new element that holds these strings and elements. */
export function make(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function choose(code) {
  document.documentElement.lang = code;
  for (const one of document.querySelectorAll("[data-word]")) one.textContent = say(one.dataset.word);
  for (const one of document.querySelectorAll("[data-hint]")) one.placeholder = say(one.dataset.hint);
  for (const one of document.querySelectorAll("[data-tongue]")) {
    one.setAttribute("aria-pressed", one.dataset.tongue === code);
  }
  for (const draw of listeners) draw();
}

function savedChoice() {
  try {
    return localStorage.getItem(CHOICE);
  } catch {
    return null; // Storage is blocked, and the page must still be able to say so.
  }
}

for (const button of document.querySelectorAll("[data-tongue]")) {
  button.addEventListener("click", () => {
    choose(button.dataset.tongue);
    localStorage.setItem(CHOICE, button.dataset.tongue);
  });
}
choose([savedChoice(), ...navigator.languages.map((code) => code.slice(0, 2)), "en"].find(isOffered));
