// characters.py and tidying.py. Here a text is an array of code points, as it is in their kernels.

import { rules } from "./rule_data.js";

const { INVISIBLE, LINE_BREAK, MARK, PLAIN_FORMS, SPACE, THAI, UNSTABLE, VARIANT } = rules.characters;
const ARGUMENTS_AT_ONCE = 8192;

export const kindOf = new Uint16Array(0x110000);
rules.kindRuns.forEach(([start, kind], run) => kindOf.fill(kind, start, rules.kindRuns[run + 1]?.[0]));

export const ord = (character) => character.codePointAt(0);
export const kindsIn = (points) => points.reduce((present, point) => present | kindOf[point], 0);

export function toPoints(text) {
  const points = [];
  for (let index = 0; index < text.length; index += points.at(-1) > 0xffff ? 2 : 1) {
    points.push(text.codePointAt(index));
  }
  return points;
}

export function toText(points) {
  let text = "";
  for (let start = 0; start < points.length; start += ARGUMENTS_AT_ONCE) {
    text += String.fromCodePoint(...points.slice(start, start + ARGUMENTS_AT_ONCE));
  }
  return text;
}

const plainForm = (point) => toPoints(PLAIN_FORMS[String.fromCodePoint(point)]);
const isTone = (point) => point >= 0x0e48 && point <= 0x0e4b;

/** `points` without the `ignored` kinds, and with each Thai letter in one form. */
export function visible(points, ignored) {
  const kept = [];
  for (const original of points) {
    const kind = kindOf[original];
    if (kind & ignored) continue;
    const point = kind & THAI && kind & VARIANT ? plainForm(original)[0] : original;
    kept.push(point);
    if (point === 0x0e32 || point === 0x0e33 || isTone(point)) joinSaraAm(kept);
  }
  return kept;
}

function joinSaraAm(points) {
  const last = points.at(-1);
  const before = points.at(-2);
  const third = points.at(-3);
  if (last === 0x0e32 && before === 0x0e4d) {
    points.splice(-2, 2, 0x0e33);
  } else if (last === 0x0e32 && third === 0x0e4d && isTone(before)) {
    points.splice(-3, 3, before, 0x0e33);
  } else if (last >= 0x0e48 && before === 0x0e33 && third >= 0x0e01 && third <= 0x0e2e) {
    points.splice(-2, 2, last, 0x0e33);
  }
}

/** Plain, visible characters with one space or line break between them, and whether NFC may change them. */
export function tidy(text) {
  let points = toPoints(text);
  const present = kindsIn(points);
  if (present & (THAI | INVISIBLE)) {
    points = visible(toPoints(text.replace(/\x1b\[[0-;]*[mK]/g, "")), INVISIBLE);
  }
  if (present & VARIANT) {
    points = points.flatMap((point) => (kindOf[point] & VARIANT ? plainForm(point) : point));
  }
  if (present & (MARK | THAI)) points = limitMarks(points);
  return { text: toText(singleSpaces(points)), mayCompose: Boolean(present & (UNSTABLE | THAI)) };
}

function limitMarks(points) {
  let marks = 0;
  return points.filter((point) => {
    marks = kindOf[point] & MARK ? marks + 1 : 0;
    return marks <= rules.tidying.MAX_MARKS;
  });
}

function singleSpaces(points) {
  const result = [];
  let previous = SPACE;
  for (const point of points) {
    const kind = kindOf[point];
    if (!(kind & previous & SPACE)) result.push(kind & SPACE ? 32 : point);
    if (kind & LINE_BREAK && result.length) result[result.length - 1] = 10;
    previous = kind;
  }
  if (previous & SPACE) result.pop();
  return result;
}

/** The UTF-16 offset of each code point, and of the end. */
export function unitOffsets(points) {
  const offsets = [0];
  for (const point of points) offsets.push(offsets.at(-1) + (point > 0xffff ? 2 : 1));
  return offsets;
}
