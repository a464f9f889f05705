// segmenting.py and dictionary.py, for text in canonical form.

import { kindOf, ord, toPoints } from "./characters.js";
import { rules } from "./rule_data.js";

const { DIGIT, IDEOGRAPH, LATIN, LETTER, MARK, OTHER_SCRIPT, SPACE, THAI } = rules.characters;
const { UNKNOWN_COST, WORD_COST } = rules.dictionary;
const IN_WORD = LATIN | OTHER_SCRIPT | DIGIT | MARK;
const JOINERS = toPoints("'’-‐‑–_");
const IN_NUMBERS = toPoints(".,:");
const ENDS_LINK = toPoints('"<>');
const TAIL_SIGNS = [0x0e46, 0x0e2f];

const continuesWord = (kind) => kind & IN_WORD && !(kind & (THAI | IDEOGRAPH));

/** The start and the end of each word, in code points. */
export function scanWords(points) {
  const spans = [];
  let index = 0;
  while (index < points.length) {
    const start = index++;
    const kind = kindOf[points[start]];
    if (!(kind & (LETTER | DIGIT)) || TAIL_SIGNS.includes(points[start])) continue;
    if (kind & THAI) {
      while (kindOf[points[index]] & THAI) index++;
      splitRun(points.slice(start, index), start, spans);
      continue;
    }
    while (index < points.length && !(kind & IDEOGRAPH) && !(kindOf[points[index]] & SPACE)) {
      const next = continuesWord(kindOf[points[index]]) ? index + 1 : pastJoiner(points, index);
      if (next === index) break;
      index = next;
    }
    spans.push([start, index]);
  }
  return spans;
}

function pastJoiner(points, index) {
  if (index + 1 >= points.length) return index;
  const point = points[index];
  const after = kindOf[points[index + 1]];
  const both = kindOf[points[index - 1]] & after;
  if (point === ord(":") && points[index + 1] === ord("/") && points[index + 2] === ord("/")) {
    return linkEnd(points, index);
  }
  if (JOINERS.includes(point)) return continuesWord(after) ? index + 1 : index;
  if (IN_NUMBERS.includes(point) && both & DIGIT) return index + 1;
  return both & LATIN && point === ord(".") && points[index + 2] === point ? index + 1 : index;
}

function linkEnd(points, index) {
  let end = index;
  while (points[index] > 32 && points[index] < 127 && !ENDS_LINK.includes(points[index])) {
    if (kindOf[points[index++]] & IN_WORD) end = index;
  }
  return end;
}

let trie;
const edgeKey = (node, point) => (node << 7) | (point & 0x7f);

/** The dictionary is built at the first Thai letter. Its root is node 0. */
function buildTrie() {
  const edges = new Map();
  const wordEnds = new Set();
  for (const word of rules.thaiWords.split(" ")) {
    let node = 0;
    for (const point of toPoints(word)) {
      const key = edgeKey(node, point);
      if (!edges.has(key)) edges.set(key, edges.size + 1);
      node = edges.get(key);
    }
    wordEnds.add(node);
  }
  return { edges, wordEnds };
}

const isLeadingVowel = (point) => point >= 0x0e40 && point <= 0x0e44;

function mayCut(run, index) {
  if (index >= run.length) return true;
  const before = run[index - 1];
  if (isLeadingVowel(before) || before === 0x0e31) return false;
  if (!(run[index] <= 0x0e2e || isLeadingVowel(run[index]))) return false;
  return !(run[index + 1] === 0x0e4c || (run[index + 2] === 0x0e4c && run[index + 1] > 0x0e2e));
}

function withTail(run, end) {
  const limit = Math.min(run.length, end + 32);
  while (end < limit && (TAIL_SIGNS.includes(run[end]) || (run[end] === run[end - 1] && !mayCut(run, end)))) end++;
  return end;
}

function splitRun(run, offset, spans) {
  trie ??= buildTrie();
  const cost = new Int32Array(run.length + 1);
  const step = new Int32Array(run.length + 1);
  let nextCut = run.length;
  for (let start = run.length - 1; start >= 0; start--) {
    if (start && !mayCut(run, start)) continue;
    cost[start] = cost[nextCut] + UNKNOWN_COST * (nextCut - start);
    step[start] = -nextCut;
    let node = 0;
    for (let index = start; index < run.length; index++) {
      node = trie.edges.get(edgeKey(node, run[index]));
      if (!node) break;
      if (!trie.wordEnds.has(node)) continue;
      const end = withTail(run, index + 1);
      if (mayCut(run, end) && cost[end] + WORD_COST <= cost[start]) {
        cost[start] = cost[end] + WORD_COST;
        step[start] = end;
      }
    }
    nextCut = start;
  }
  let isUnknown = false;
  for (let start = 0; start < run.length; start = Math.abs(step[start])) {
    if (!(isUnknown && step[start] < 0)) spans.push([offset + start, 0]);
    isUnknown = step[start] < 0;
    spans.at(-1)[1] = offset + Math.abs(step[start]);
  }
}
