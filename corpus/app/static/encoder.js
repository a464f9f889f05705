// An encoder's outputs for a text: models/detectors/windows.py and EncoderDetector.

import { floats, integers } from "./graph.js";
import { sentences } from "./text/sentences.js";

const sum = (values) => values.reduce((total, value) => total + value, 0);

function logSumExp(values) {
  const largest = Math.max(...values);
  return largest + Math.log(sum(values.map((value) => Math.exp(value - largest))));
}

export async function readWithEncoder({ session, tokenize, settings }, text, ids, onProgress) {
  const { budget, bySentence } = settings.windows;
  const spans = ids.length <= budget && !bySentence ? [] : sentences(text);
  const starts = sentenceStarts(text, spans, ids, tokenize, settings.windows.spaceId);
  const windows = pack(piecesOf([0, ...starts, ids.length], budget), budget);
  const found = [];
  for (const pieces of windows) {
    onProgress(found.length, windows.length);
    const { logits } = await session.run(feed(ids, pieces, settings.windows));
    found.push(Array.from(logits.data));
  }
  if (bySentence) return fromSentences(text, spans, windows.flat(), found.flat());
  const weights = windows.map((pieces) => pieces.at(-1).end - pieces[0].start);
  const logits = found[0].map((_, label) => sum(found.map((row, index) => row[label] * weights[index])) / ids.length);
  return {
    score: logits.at(-1) - logSumExp(logits.slice(0, -1)),
    assistance: logits.length > 2 ? logSumExp(logits.slice(1)) - logits[0] : null,
  };
}

/** The first token of each sentence but the first. The tokenizer gives no offsets, but it does cut at spaces. */
function sentenceStarts(text, spans, ids, tokenize, spaceId) {
  let counted = 0;
  let position = 0;
  return spans.slice(1).map(([start], index) => {
    const end = spans[index][1];
    const count = counted + tokenize(text.slice(position, end)).length;
    if (start === end) return Math.min(count, ids.length);
    counted = count;
    position = end;
    return Math.min(ids[count] === spaceId ? count + 1 : count, ids.length);
  });
}

/** The sentences as ranges of tokens, an over-long one in equal parts. */
function piecesOf(edges, budget) {
  return edges.slice(1).flatMap((end, sentence) => {
    const start = edges[sentence];
    const parts = Math.max(0, Math.ceil((end - start) / budget));
    const cut = (part) => start + Math.floor(((end - start) * part) / parts);
    return Array.from({ length: parts }, (_, part) => ({ sentence, start: cut(part), end: cut(part + 1) }));
  });
}

function pack(pieces, budget) {
  const windows = [];
  for (const piece of pieces) {
    if (!windows.length || piece.end - windows.at(-1)[0].start > budget) windows.push([]);
    windows.at(-1).push(piece);
  }
  return windows;
}

function feed(ids, pieces, { prefix, suffix, bySentence }) {
  const framed = [...prefix, ...ids.slice(pieces[0].start, pieces.at(-1).end), ...suffix];
  const width = framed.length;
  const inputs = {
    input_ids: integers(framed, [1, width]),
    attention_mask: integers(Array(width).fill(1), [1, width]),
  };
  if (bySentence) {
    const pooling = new Float32Array(pieces.length * width);
    pieces.forEach(({ start, end }, row) => {
      const shift = row * width + prefix.length - pieces[0].start;
      pooling.fill(1 / (end - start), start + shift, end + shift);
    });
    inputs.pooling = floats(pooling, [1, pieces.length, width]);
  }
  return inputs;
}

function fromSentences(text, spans, pieces, logits) {
  const tokens = spans.map(() => 0);
  const totals = spans.map(() => 0);
  pieces.forEach(({ sentence, start, end }, index) => {
    tokens[sentence] += end - start;
    totals[sentence] += logits[index] * (end - start);
  });
  const score = sum(totals) / sum(tokens);
  const marked = spans.filter((_, sentence) => (tokens[sentence] ? totals[sentence] : score) > 0);
  return { score, marked: marked.map((span) => text.slice(...span)) };
}
