// thai_sentences.py. Only an encoder's app holds this model, since a probe reads no sentences.

import { toPoints, unitOffsets } from "./characters.js";
import { characterAt, characterBefore, endOf, isDigit, rules } from "./rule_data.js";
import { scanWords } from "./words.js";

const { BETWEEN_WORDS, BRACKETED, FINAL_PARTICLES, FULL_WORD, NEVER_FIRST, NEVER_LAST } = rules.thai_sentences;
const { BIAS, CERTAIN, MAX_GAPS, MEDIAN_WORDS, PADDING, SPREAD, THAI, TRUST } = rules.thai_sentences;

const response = await fetch(new URL("../data/thai_sentences.json", import.meta.url));
const model = await response.json();

/** The sentences of a stretch that has no space at either end, and no sentence end but spaces. */
export function splitAtSpaces(text) {
  const { spans, counts } = tokensOf(text);
  const tokens = spans.map((span) => text.slice(...span));
  const enclosed = new Uint8Array(text.length);
  for (const match of BRACKETED.all(text)) enclosed.fill(1, match.index, endOf(match));
  const odds = new Map();
  for (let gap = 1; gap < tokens.length - 1; gap++) {
    if (tokens[gap] === " " && !enclosed[spans[gap][0]] && mayEnd(tokens, gap)) odds.set(gap, logOdds(tokens, gap));
  }
  const edges = [[0, 0], ...choose(odds, counts).map((gap) => spans[gap]), [text.length, text.length]];
  return edges.slice(1).map((after, index) => [edges[index][1], after[0]]);
}

function tokensOf(text) {
  const points = toPoints(text);
  const offsets = unitOffsets(points);
  const words = scanWords(points).map((span) => span.map((place) => offsets[place]));
  const spans = [];
  const counts = [];
  let position = 0;
  [...words, [text.length, text.length]].forEach(([start, end], count) => {
    for (const match of BETWEEN_WORDS.all(text.slice(position, start))) {
      spans.push([position + match.index, position + endOf(match)]);
    }
    spans.push([start, end]);
    while (counts.length < spans.length) counts.push(count);
    position = end;
  });
  return { spans: spans.slice(0, -1), counts };
}

function mayEnd(tokens, gap) {
  const before = tokens[gap - 1];
  const after = tokens[gap + 1];
  if (isDigit(characterAt(after, 0))) return false;
  if (before === ".") return gap > 1 && FULL_WORD.match(tokens[gap - 2])?.[0] === tokens[gap - 2];
  if (NEVER_LAST.includes(before) || NEVER_FIRST.includes(after) || after === "(") return false;
  if (isDigit(characterBefore(before, before.length))) return false;
  return tokens.slice(Math.max(0, gap - 2), gap + 2).some((token) => THAI.match(token));
}

function choose(odds, counts) {
  const gaps = [0, ...odds.keys(), counts.length - 1];
  const best = [{ score: 0, before: 0 }];
  for (let index = 1; index < gaps.length; index++) {
    let chosen = { score: -Infinity };
    for (let before = Math.max(0, index - MAX_GAPS); before < index; before++) {
      const score = best[before].score + lengthOdds(counts[gaps[index]] - counts[gaps[before]]);
      if (score >= chosen.score) chosen = { score, before };
    }
    best.push({ score: chosen.score + (odds.get(gaps[index]) ?? 0), before: chosen.before });
  }
  const cuts = [];
  for (let index = best.at(-1).before; index; index = best[index].before) cuts.push(gaps[index]);
  return cuts.reverse();
}

function lengthOdds(words) {
  const length = Math.max(words, 1);
  const deviation = Math.log(length / MEDIAN_WORDS) / SPREAD;
  return Math.log(MEDIAN_WORDS / (length * SPREAD * Math.sqrt(2 * Math.PI))) - deviation ** 2 / 2;
}

function logOdds(tokens, gap) {
  if (tokens[gap - 1] === "." || FINAL_PARTICLES.includes(tokens[gap - 1])) return CERTAIN;
  const window = [-2, -1, 0, 1, 2].map((shift) => tokens[gap + shift] ?? PADDING[0]);
  const views = {
    word: window,
    ender: window.map((token) => (model.enders.includes(token) ? "ender" : "normal")),
    starter: window.map((token) => (model.starters.includes(token) ? "starter" : "normal")),
  };
  let sum = model.base + (model.weights.bias ?? 0);
  for (const [name, view] of Object.entries(views)) {
    for (const size of [1, 2, 3]) {
      for (let first = 0; first < 6 - size; first++) {
        const seen = view.slice(first, first + size).join("|");
        sum += model.weights[`${name}_${size}_${first - 2}_${first - 2 + size}=${seen}`] ?? 0;
      }
    }
  }
  return TRUST * sum + BIAS;
}
