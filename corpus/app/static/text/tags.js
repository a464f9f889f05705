// tags.py. A worker has no HTML parser, and flattened tags leave little for one to do.

import { endOf, rules, twins } from "./rule_data.js";

const { BLOCKS, CLOSING, ENTITY, EVIDENCE, INLINE, NAVIGATION, PROSE, RAW_TEXT, TAG } = rules.tags;
const { TRUE_ATTRIBUTES, UNSEEN, raised_and_lowered: raisedAndLowered } = rules.tags;
const ENTITIES = new Map(Object.entries(rules.entities));

/** All that flattening leaves: comments, declarations, raw text with its content, and bare tags. */
const FLAT_MARKUP = new RegExp(
  `(<!--(?:-?>|[^]*?(?:--!?>|$))|<[!?][^>]*>?|${RAW_TEXT.map((name) => `<${name}>[^]*?(?:</${name}>|$)`).join("|")}|</?\\w+>)`,
);

twins.strip_evident_tags = (text) => (EVIDENCE.search(text) ? stripTags(text) : text);

twins.decode_entities = (text) =>
  ENTITY.sub(({ groups: { g1: name } }) => {
    if (name[0] !== "#") return ENTITIES.get(name) ?? `&${name}`;
    const hexadecimal = /^#x([\da-f]+)/i.exec(name);
    if (hexadecimal) return numbered(parseInt(hexadecimal[1], 16));
    return /^#\d+;/.test(name) ? numbered(Number(name.slice(1, -1))) : `&${name}`;
  }, text);

function stripTags(text) {
  text = withoutNavigation(text);
  const closed = new Set(CLOSING.all(text).map((tag) => tag.groups.g1.toLowerCase()));
  const lastCommentEnd = text.lastIndexOf("-->") + 1;
  text = text.slice(0, lastCommentEnd) + text.slice(lastCommentEnd).replaceAll("<!--", "&lt;!--");
  let flat = TAG.sub((tag) => flatten(tag, closed), text);
  if (flat.includes("<su") || flat.includes("</su")) flat = raisedAndLowered(flat);
  return flat.includes("<") ? shownText(flat) : twins.decode_entities(flat);
}

function withoutNavigation(text) {
  const kept = [];
  let start = 0;
  let position = 0;
  for (let opening; (opening = NAVIGATION.search(text, position)); ) {
    const tags = new RegExp(`<(/?)${opening.groups.g1}(?![\\p{L}\\p{N}_])[^<>]*>`, "giu");
    tags.lastIndex = endOf(opening);
    let depth = 1;
    for (let tag; depth && (tag = tags.exec(text)); ) depth += tag[1] ? -1 : 1;
    if (depth) break;
    position = tags.lastIndex;
    const block = text.slice(opening.index, position);
    if (block.includes("href") && !PROSE.search(block)) {
      kept.push(text.slice(start, opening.index));
      start = position;
    }
  }
  return [...kept, text.slice(start)].join("\n");
}

function flatten(tag, closed) {
  const { g1: slash = "", g2: spelling = "", g3: attributes = "" } = tag.groups;
  const name = spelling.toLowerCase();
  const isEmpty = attributes.endsWith("/");
  const isKnown = BLOCKS.includes(name) || INLINE.includes(name) || closed.has(name);
  if (!isEmpty && !(isKnown && TRUE_ATTRIBUTES.search(attributes))) return "&lt;" + tag[0].slice(1);
  if (name === "sup" || name === "sub" || (RAW_TEXT.includes(name) && closed.has(name))) {
    return `<${slash}${name}>`;
  }
  if (UNSEEN.includes(name) && !isEmpty) return `<${slash}template>`;
  if (BLOCKS.includes(name)) return "\n";
  return INLINE.includes(name) && name !== "img" ? "" : " ";
}

function shownText(flat) {
  let shown = "";
  let templates = 0;
  flat.split(FLAT_MARKUP).forEach((part, index) => {
    if (index % 2 === 0 && !templates) shown += decodeAsParser(part);
    if (part === "<template>") templates++;
    if (part === "</template>" && templates) templates--;
  });
  return shown;
}

/** A parser decodes once, and needs no semicolon after a number or one of the oldest names. */
function decodeAsParser(text) {
  return text.replace(/&(?:#(\d+);?|#x([\da-f]+);?|([a-z\d]{1,32};?))/gi, (entity, decimal, hexadecimal, name) => {
    if (!name) return numbered(decimal ? Number(decimal) : parseInt(hexadecimal, 16));
    for (let end = name.length; end > 1; end--) {
      if (ENTITIES.has(name.slice(0, end))) return ENTITIES.get(name.slice(0, end)) + name.slice(end);
    }
    return entity;
  });
}

function numbered(point) {
  if (point < rules.lowEntities.length) return rules.lowEntities[point];
  if (point > 0x10ffff || (point >= 0xd800 && point <= 0xdfff)) return "\ufffd";
  return String.fromCodePoint(point).replace(/\p{Noncharacter_Code_Point}/u, "");
}
