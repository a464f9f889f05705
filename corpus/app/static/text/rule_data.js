// The text rules' patterns, tables and constants, which corpus/app/rule_data.py generates.
// Each file in this folder has the control flow of the modules of corpus.thai that it names.

/** A regular expression with the methods of Python's. */
class Pattern {
  constructor({ source, flags }) {
    this.anywhere = new RegExp(source, flags + "g");
    this.here = new RegExp(source, flags + "y");
  }

  search(text, position = 0) {
    this.anywhere.lastIndex = position;
    return this.anywhere.exec(text);
  }

  match(text, position = 0) {
    this.here.lastIndex = position;
    return this.here.exec(text);
  }

  all(text) {
    this.anywhere.lastIndex = 0;
    return [...text.matchAll(this.anywhere)];
  }

  /** `replacement` is a template, or a function of the match. */
  sub(replacement, text) {
    if (typeof replacement === "string") return text.replace(this.anywhere, replacement);
    let result = "";
    let position = 0;
    for (const match of this.all(text)) {
      result += text.slice(position, match.index) + replacement(match);
      position = endOf(match);
    }
    return result + text.slice(position);
  }
}

/** The functions that rules name, by their Python names. */
export const twins = {};

function revive(_, value) {
  if (value?.source !== undefined && value.flags) return new Pattern(value);
  if (value?.twin) return (argument) => twins[value.twin](argument);
  if (!value?.steps) return value;
  return (text) => value.steps.reduce((done, [pattern, replacement]) => pattern.sub(replacement, done), text);
}

const response = await fetch(new URL("../data/text_rules.json", import.meta.url));
export const rules = JSON.parse(await response.text(), revive);

export const endOf = (match) => match.index + match[0].length;

/** The character that starts, or that ends, at a place. It can take two UTF-16 units. */
export const characterAt = (text, place) => [...text.slice(place, place + 2)][0] ?? "";
export const characterBefore = (text, place) => [...text.slice(Math.max(0, place - 2), place)].at(-1) ?? "";

const DIGITS = new Set(rules.digits);
export const isDigit = (character) => DIGITS.has(character);
