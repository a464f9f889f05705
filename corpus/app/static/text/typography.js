// The functions of typography.py.

import { endOf, rules, twins } from "./rule_data.js";

const { ADDRESS, CODE, FIRST_WORD, GLUED_QUOTE, LAST_WORD, LONGEST_ADDRESS } = rules.typography;
const { STOP_BEFORE_QUOTE, STOP_INSIDE_QUOTE, quotations } = rules.typography;
const { stops_beside_code: stopsBesideCode, stops_in_prose: stopsInProse } = rules.typography;

function isInAddress({ input, index }) {
  const before = LAST_WORD.match(input.slice(Math.max(0, index - LONGEST_ADDRESS), index));
  const after = FIRST_WORD.match(input.slice(index, index + LONGEST_ADDRESS));
  return ADDRESS.search(before.groups.g1 + after[0]) !== null;
}

twins.dash = (hyphens) => (isInAddress(hyphens) ? hyphens[0] : " - ");

twins.spaced_stop = (stop) => (isInAddress(stop) ? stop[0] : stop[0] + " ");

twins.spaced_quotation = (quotation) => {
  let text = quotation[0];
  if (STOP_BEFORE_QUOTE.match(quotation.input, quotation.index)) text = " " + text;
  if (STOP_INSIDE_QUOTE.match(quotation.input, endOf(quotation))) text += " ";
  return text;
};

twins.glued_sentences = (text) => {
  if (GLUED_QUOTE.search(text)) text = quotations(text);
  return CODE.search(text) ? stopsBesideCode(text) : stopsInProse(text);
};
