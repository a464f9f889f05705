// measuring.py, scripts.py and function_words.py, for text in canonical form.

import { kindOf, kindsIn, ord, toPoints, toText, visible } from "./characters.js";
import { rules } from "./rule_data.js";
import { scanWords } from "./words.js";

const { DIGIT, INVISIBLE, LATIN, LOWER, OTHER_SCRIPT, SPACE, THAI } = rules.characters;
const { ENDING, ENGLISH, FOREIGN, LISTS, MAX_LETTERS } = rules.function_words;
const { ALLOWANCE, MIN_ENGLISH_SHARE, MIN_LATIN_SHARE, MIN_SWITCHED_SHARE, MIN_THAI_SHARE } = rules.measuring;
const { SAMPLED_WORDS, THAI_WORDS_PER_WORD } = rules.measuring;
const { LINK_LETTERS, NAME_LETTERS } = rules.scripts;

const LISTED = new Map();
for (const [bit, listed] of Object.entries(LISTS)) {
  for (const word of listed.trim().split(/\s+/)) LISTED.set(word, LISTED.get(word) | Number(bit));
}

/** The bits of a function word, in any case. */
export function lookUp(word) {
  if (word.length > MAX_LETTERS) return 0;
  return LISTED.get(toText(word.map((point) => Math.min(point | 0x20, 0x7f)))) ?? 0;
}

export const isThai = (language) => rules.sentence_ends.THAI_LANGUAGES.includes(language);

/** How many English words say as much. */
export const equivalentWords = (words, language) => (isThai(language) ? words / THAI_WORDS_PER_WORD : words);

/** The `language` of a text, and its length in `words`. */
export function measure(text) {
  const points = toPoints(text);
  if (kindsIn(points) & THAI) {
    const unspaced = visible(points, INVISIBLE | SPACE);
    const { thai, latin, other, switched } = countLetters(unspaced);
    if (thai >= Math.max(other, MIN_THAI_SHARE * (thai + latin + other))) {
      const isMixed = Math.max(latin / MIN_LATIN_SHARE, switched / MIN_SWITCHED_SHARE) >= thai + latin;
      return { language: isMixed ? "th-en" : "th", words: countUnspaced(unspaced) };
    }
  }
  const spans = scanWords(points);
  return { language: isEnglish(points, spans) ? "en" : "other", words: spans.length };
}

function countUnspaced(points) {
  let count = 0;
  for (const [start, end] of scanWords(points)) {
    count += kindOf[points[start]] & THAI ? 1 : Math.max(1, Math.floor((end - start - 3) / 5));
  }
  return count;
}

function countLetters(points) {
  const counts = { thai: 0, latin: 0, other: 0, switched: 0 };
  let stretch = 0;
  let names = 0;
  points.forEach((point, index) => {
    const kind = kindOf[point];
    if (kind & THAI) {
      counts.thai++;
    } else if (kind & LATIN) {
      stretch++;
      if (!(kind & LOWER)) names++;
    } else if (kind & OTHER_SCRIPT) {
      counts.other++;
    } else if (point === ord("\\")) {
      names++;
    } else if (index >= 3 && /(?:www\.|@|:\/\/)$/.test(toText(points.slice(index - 3, index + 1)))) {
      stretch -= LINK_LETTERS;
    }
    if (kind & THAI || index === points.length - 1) {
      counts.latin += Math.max(0, stretch);
      counts.switched += Math.max(0, stretch - names * NAME_LETTERS);
      stretch = 0;
      names = 0;
    }
  });
  return counts;
}

function isEnglish(points, spans) {
  let latin = 0;
  let other = 0;
  let ordinary = 0;
  let english = 0;
  let foreign = 0;
  for (let index = 0; index < spans.length; index += Math.max(1, Math.floor(spans.length / SAMPLED_WORDS))) {
    const word = points.slice(...spans[index]);
    const present = kindsIn(word);
    if (!(present & LATIN)) {
      if (present & OTHER_SCRIPT) other++;
      continue;
    }
    latin++;
    const isName = !(kindOf[word[0]] & LOWER) && kindOf[word.at(-1)] & LOWER;
    if (word.length >= 2 && word.length <= 20 && !isName && !(present & DIGIT)) ordinary++;
    const bits = lookUp(word);
    const ending = word.length > 3 ? lookUp(word.slice(-3)) : 0;
    if (bits & ENGLISH) english += 1;
    else if (ending & ENDING || present & OTHER_SCRIPT) english += 0.5;
    if (bits & FOREIGN) foreign += 1;
    else if (word.some((point) => point > 0x7f && kindOf[point] & LATIN)) foreign += 0.5;
  }
  if (other >= latin || (foreign > 2 * english && foreign >= Math.max(1.5, 0.08 * latin))) return false;
  return english + ALLOWANCE >= MIN_ENGLISH_SHARE * ordinary;
}
