// The twin of CalibratedDetector. It runs in a worker, and fetches nothing once `load` has returned.

import { integers, openGraph, runtime, threads } from "./graph.js";
import { Tokenizer } from "./lib/tokenizers.min.mjs";
import { canonical } from "./text/form.js";
import { measure } from "./text/measuring.js";
import { heapBytes } from "./wasm_module.js";

const readJson = async (path) => (await fetch(new URL(path, import.meta.url))).json();

let model;

export async function load() {
  const settings = await readJson("data/detector.json");
  const tokenizer = new Tokenizer(await readJson("model/tokenizer.json"), {});
  model = {
    settings,
    session: await openGraph(settings.graph),
    // Python drops a byte that the vocabulary lacks, where this library gives it no id.
    tokenize: (text) => tokenizer.encode(text, { add_special_tokens: false }).ids.filter(Number.isInteger),
    read: settings.windows ? (await import("./encoder.js")).readWithEncoder : readWithProbe,
  };
}

export const footprint = () => ({ heapBytes: heapBytes(), threads: threads(), runtime: runtime() });

/** The language and the length of a text in any form. */
export const count = (text) => measure(canonical(text));

/** The fields of Python's Detection, the `claim` in each language of the interface, and the model's `version`. */
export async function detect(text, onProgress) {
  const form = canonical(text);
  const { language, words } = measure(form);
  const ids = model.tokenize(form);
  const outputs = ids.length ? await model.read(model, form, ids, onProgress) : {};
  const { score = NaN, assistance = null, kind = null, marked = null } = outputs;
  const range = model.settings.ranges[language].findLast(({ from }) => from <= words);
  const { limits, claim } = range.cases.find((one) => one.kind === kind) ?? range.cases[0];
  const decision = decide(score, assistance, limits);
  return {
    decision,
    score: Number.isFinite(score) ? score : null,
    threshold: limits?.flagged ?? null,
    language,
    words,
    marked: decision === "unsupported" ? null : marked,
    kind,
    assistance,
    claim,
    version: model.settings.version,
  };
}

function decide(score, assistance, limits) {
  if (!limits || Number.isNaN(score)) return "unsupported";
  if (score > limits.flagged) return "flagged";
  if (assistance !== null && assistance > limits.assisted) return "assisted";
  return score > limits.inconclusive ? "inconclusive" : "unflagged";
}

async function readWithProbe({ session, settings }, _, ids) {
  const { score, assistance, kinds } = await session.run({ input_ids: integers(ids, [ids.length]) });
  return {
    score: score.data[0],
    assistance: settings.tellsAssistance ? assistance.data[0] : null,
    kind: settings.kinds[kinds.data.indexOf(Math.max(...kinds.data))],
  };
}
