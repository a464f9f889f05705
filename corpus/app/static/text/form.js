// form.py and formulas.py, with markup "auto".

import { ord, tidy } from "./characters.js";
import "./markup.js";
import "./numbering.js";
import { rules } from "./rule_data.js";
import "./tags.js";
import "./typography.js";

const { DECODING, MARKUP, NUMBERING } = rules.markup;
const { FORMULA, HIDDEN, HIDE, SHOW } = rules.formulas;
const RULES = [...MARKUP, NUMBERING, ...rules.typography.TYPOGRAPHY];

/** `text` on one line, in NFC, with plain punctuation and no markup or invisible characters. */
export function canonical(text) {
  let state = tidied(text);
  for (let pass = 0; pass < rules.form.MAX_PASSES; pass++) {
    const line = apply(state).replaceAll("\n", " ");
    if (line === state.text || !(state.found.size || state.mayCompose)) return line;
    state = tidied(line);
  }
  return canonical(rules.form.MARKS.sub(" ", state.text));
}

/** The tidy text, with the rules whose signs it holds. */
function tidied(text) {
  const state = tidy(text);
  const found = [...DECODING, ...RULES].filter((rule) => rule.signs.search("\n" + state.text));
  return { ...state, found: new Set(found) };
}

function apply({ text, found, mayCompose }) {
  if (!found.size && !mayCompose) return text;
  if (mayCompose) text = text.normalize("NFC");
  for (const rule of DECODING) {
    const decoded = found.has(rule) ? rule.apply(text) : text;
    if (decoded !== text) ({ text, found } = tidied(decoded));
  }
  text = "\n" + text;
  const hidden = FORMULA.sub((formula) => translate(formula[0], HIDE), text);
  let lines = hidden;
  let isChanged = false;
  for (const rule of RULES) {
    if (found.has(rule) || (rule === NUMBERING && isChanged)) lines = rule.apply(lines);
    isChanged ||= lines !== hidden;
  }
  if (hidden !== text) lines = HIDDEN.sub((marks) => translate(marks[0], SHOW), lines);
  return lines.replace(/^\n/, "");
}

function translate(text, table) {
  return Array.from(text, (character) => String.fromCodePoint(table[ord(character)] ?? ord(character))).join("");
}
