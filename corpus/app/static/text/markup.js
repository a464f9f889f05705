// The functions of markup.py and escapes.py.

import { characterAt, characterBefore, endOf, isDigit, rules, twins } from "./rule_data.js";

const { DEFINITION, REFERENCE } = rules.markup;
const { CLEAR_LINE_BREAK, ESCAPE } = rules.escapes;

const isNumber = (text) => text !== "" && [...text].every(isDigit);

twins.content = (match) => {
  let { content } = match.groups;
  if (isDigit(characterAt(content, 0)) && isDigit(characterBefore(match.input, match.index))) {
    content = " " + content;
  }
  if (isDigit(characterBefore(content, content.length)) && isDigit(characterAt(match.input, endOf(match)))) {
    content += " ";
  }
  return content;
};

twins.heading_or_row = ({ groups: { heading, row } }) =>
  "\n" + (heading ? heading.replace(/(?<!#)#+$/, "") : row.replaceAll("|", " "));

twins.references = (text) => {
  const defined = new Set(DEFINITION.all(text).map((definition) => definition.groups.g1.toLowerCase()));
  return REFERENCE.sub((link) => {
    const { content, image } = link.groups;
    const label = link.groups.label.toLowerCase().replaceAll("\n", " ");
    const isLink = label ? defined.has(label) : [...content].length > 2 || defined.has(content.toLowerCase());
    if (!isLink || (isNumber(content) && isNumber(label))) return link[0];
    return image ? " " : twins.content(link);
  }, text);
};

twins.decode_escapes = (text) => {
  const breaks = ESCAPE.all(text).filter((escape) => escape.groups.line_break);
  const hasBreaks = breaks.some((escape) => escape[0] !== "\\n" || CLEAR_LINE_BREAK.match(text, escape.index));
  return ESCAPE.sub((escape) => {
    const { line_break: lineBreak, code, quoted } = escape.groups;
    if (lineBreak && hasBreaks) return "\n";
    if (code) return String.fromCodePoint(parseInt(code, 16));
    return quoted ? `"${quoted}"` : escape[0];
  }, text);
};
