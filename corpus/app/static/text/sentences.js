// sentence_ends.py, for text in canonical form, which has no line breaks and no invisible characters.

import { kindOf, kindsIn, ord, toPoints, unitOffsets } from "./characters.js";
import { isThai, lookUp, measure } from "./measuring.js";
import { rules } from "./rule_data.js";
import { splitAtSpaces } from "./thai_sentences.js";

const { DIGIT, LATIN, LETTER, LOWER, SPACE, THAI } = rules.characters;
const { ABBREVIATION, OPENER, TITLE } = rules.function_words;
const { CLOSERS, FULL_WIDTH_STOPS, OTHER_STOPS, PAUSES } = rules.sentence_ends;
const STOP = ord(".");

/** The start and the end of each sentence, in UTF-16 units. */
export function sentences(text) {
  const points = toPoints(text);
  const offsets = unitOffsets(points);
  const spans = sentenceBounds(points).map((span) => span.map((place) => offsets[place]));
  if (!(kindsIn(points) & THAI) || !isThai(measure(text).language)) return spans;
  return spans.flatMap(([offset, stop]) =>
    splitAtSpaces(text.slice(offset, stop)).map(([start, end]) => [offset + start, offset + end]),
  );
}

function sentenceBounds(points) {
  const spans = [];
  let start = 0;
  let index = 0;
  while (index < points.length) {
    index++;
    while (index < points.length && !(kindOf[points[index]] & SPACE)) {
      if (FULL_WIDTH_STOPS.includes(points[index - 1]) && kindOf[points[index]] & LETTER) break;
      index++;
    }
    const end = index;
    while (kindOf[points[index]] & SPACE) index++;
    if (index > end && index < points.length && kindOf[points[end - 1]] & LETTER) continue;
    if (index === points.length || isStop(points, start, end, index)) {
      spans.push([start, end]);
      start = index;
    }
  }
  return spans;
}

function isStop(points, start, end, following) {
  let last = end - 1;
  while (last > start && CLOSERS.includes(points[last])) last--;
  const goesOn = Boolean(kindOf[points[following]] & LOWER);
  const isQuoted = last < end - 1;
  if (PAUSES.includes(points[following])) return false;
  if (last === start || FULL_WIDTH_STOPS.includes(points[last])) return last > start;
  if (OTHER_STOPS.includes(points[last]) || (points[last] === STOP && points[last - 1] === STOP)) {
    if (isQuoted && kindOf[points[following]] & THAI) return false;
    return !(goesOn && (isQuoted || points[last] === STOP || points[last] === ord("…")));
  }
  if (points[last] !== STOP || kindOf[points[last - 1]] & THAI) return false;
  let first = last;
  while (first > start && kindOf[points[first - 1]] & (LATIN | DIGIT)) first--;
  if (first === start && last - start <= 2 && kindOf[points[start]] & DIGIT) return false;
  const bits = lookUp(points.slice(first, last));
  if (bits & TITLE) return false;
  const before = first > start ? points[first - 1] : null;
  const isInitial = last - first === 1 && kindOf[points[first]] & LATIN && before !== ord("'");
  if (bits & ABBREVIATION || isInitial || (last - first === 2 && before === STOP)) {
    return !goesOn && opensSentence(points, following);
  }
  return !(goesOn && isQuoted);
}

function opensSentence(points, start) {
  let end = start;
  while (kindOf[points[end]] & LATIN) end++;
  return points[end] !== STOP && Boolean(lookUp(points.slice(start, end)) & OPENER);
}
