// numbering.py. A place in a list is a kind and a number.

import { characterBefore, endOf, rules, twins } from "./rule_data.js";

const { ALPHABETS, HEADING, INITIAL, MARKER } = rules.numbering;
const DECIMAL = /^\p{Nd}+$/u;

const keyOf = (kind, number) => `${kind} ${number}`;
const ONE = keyOf("", 1);

twins.strip_numbering = (text) => {
  if (text.indexOf("\n", 1) < 0) return text;
  const keys = MARKER.all(text).flatMap((marker) => placesOf(marker).map((place) => keyOf(...place)));
  const present = new Set(keys);
  const repeatsOne = keys.indexOf(ONE) !== keys.lastIndexOf(ONE);
  return MARKER.sub((marker) => {
    return placesOf(marker).some((place) => isItem(marker, place, present, repeatsOne)) ? "\n" : marker[0];
  }, text);
};

function isItem(marker, [kind, number], present, repeatsOne) {
  const { section } = marker.groups;
  if (section && !(HEADING.match(marker.input, endOf(marker)) || present.has(parentOf(kind)))) return false;
  if (section || INITIAL.match(marker[0])) {
    const earlier = Array.from({ length: Math.max(number, 2) }, (_, index) => keyOf(kind, index + 1));
    return earlier.every((key) => present.has(key));
  }
  if (present.has(keyOf(kind, number - 1)) || present.has(keyOf(kind, number + 1))) return true;
  const isWrapped = /\p{Lowercase}/u.test(characterBefore(marker.input, marker.index));
  return keyOf(kind, number) === ONE && (repeatsOne || !isWrapped);
}

function parentOf(section) {
  const start = section.lastIndexOf(".", section.length - 2) + 1;
  return keyOf(section.slice(0, start), toInteger(section.slice(start, -1)));
}

function placesOf({ groups }) {
  if (groups.section) return [[groups.section, toInteger(groups.last)]];
  const label = groups.label.toLowerCase();
  if (DECIMAL.test(label)) return [["", toInteger(label)]];
  const alphabets = ALPHABETS.filter((letters) => letters.includes(label));
  return alphabets.map((letters) => [letters[0], letters.indexOf(label) + 1]);
}

/** The number that digits of any script spell. Unicode keeps each script's ten in a row, from zero. */
function toInteger(digits) {
  let number = 0;
  for (const digit of digits) {
    const point = digit.codePointAt(0);
    let zero = point;
    while (DECIMAL.test(String.fromCodePoint(zero - 1))) zero--;
    number = 10 * number + ((point - zero) % 10);
  }
  return number;
}
