"""Removing what follows a model's text: notes on its changes, offers of more help, word counts and the like."""

import re

from corpus.gates.chat_cues import CLAUSE, THAI_POLITE, WORK, cues, has_cue, restates, weight
from corpus.gates.refusals import refusal_in, speaks_of_itself

#: Each of these is wrapping wherever a reply ends with it.
_MARKS = re.compile(
    "(?:"
    + "|".join(
        [
            r"^[*_(\[ ]*(?:(?:total )?word count|words)[*_]*:.*|[(\[](?:word count: ?\d+|\d+ words)[^\n]{0,9}[)\]]",
            r"^(?:(?:sincerely|(?:best|kind|warm)(?: regards| wishes)?|regards|yours \w+),\s*)?(?:\[your [\w ]+\]\s*)+",
            r"(?:(?<= )|^)(?:หวังว่า.{0,60}(?:เป็นประโยชน์|จะช่วย)|หาก(?:คุณ)?(?:ต้องการให้|มีคำถาม)).{0,120}"
            rf"{THAI_POLITE}.{{0,9}}",
            r"(?:^|(?<= ))(?:-{3,}|[*_=]{3,})|(?<=[.!?\n]) ?\bEOS",
        ]
    )
    + r")\Z",
    re.I | re.M,
)
# Looking for these first keeps the usual reply, which has no sign-off, cheap.
_MARK_HINTS = ("word", "[your", "eos", "หวัง", "หาก", "---", "***", "___", "===")

_OFFERS = re.compile(
    r"\W*(?:(?:please )?(?:let me know|feel free|do(?:n['’]t| not) hesitate)|would you like|do you want me"
    r"|(?:shall|should) I|want me to|if you(?:['’]d| would)? (?:like|need|want|prefer|have)|if there(?: is|['’]s)"
    r"|is there anything|(?:I )?hope (?:this|that|you)|I can also|(?:I['’]m )?happy to)\b",
    re.I,
)
#: What makes an offer the assistant's, where a letter or a review has its own.
_TO_THE_REQUESTER = re.compile(
    rf"\b(?:me to \w+|anything else|something else|(?:other|further|more) (?:questions|help|assistance|\w+tions)"
    r"|tweaks?|adjust\w*|revis(?:e|ions?)|refine\w*|rephrase"
    r"|(?:this|that) (?:\w+ )?(?:helps|helped|meets|is helpful|clarifies)"
    r"|any (?:\w+ )?(?:changes|edits|modifications)|(?:a|an|another) (?:\w+ ){1,2}version|to ask\b"
    rf"|(?:this|the) (?:\w+ )?(?:version|rewrite|revision)|hope (?:this|you \w+ (?:this|the)) (?:\w+ )?{WORK}"
    r"|you(?:['’]re| are| were) looking for\W*\Z|know if you(?:['’]d| would) like)",
    re.I,
)
_OFFER_HINTS = (
    *("me know", "eel free", "hesitate", "you like", "ant me", "ope t", "ope you", "I can also", "appy to"),
    *("s there any", "If you", "If there", "Shall I", "Should I"),
)

_CHANGES = (
    r"(?:changes?|edits?|revisions?|corrections?|improvements?|modifications?|adjustments?|enhancements?)"
)
#: A heading that makes sense only above a list of what was edited.
_NOTES_HEADING = re.compile(
    rf"\W*(?:(?:key|main|major|specific|summary|list|breakdown|explanation|of|the|some|my"
    r"|here(?:['’]s| is| are)|an?) )*+"
    rf"(?:{_CHANGES}(?: (?:made|I|include[ds]?|and|explained|applied|\w+ions?))*|explanation|rationale"
    r"|what(?: I| was|['’]s)? (?:changed|fixed|improved)|(?:สรุป|รายการ)?(?:การแก้ไข|สิ่งที่(?:แก้ไข|ปรับ|เปลี่ยน)\S*))"
    r"(?:[*_]*:|[*_ ]*(?=\n))",
    re.I,
)
#: The subject of a note is the model, or the text that it has just written.
_NOTE = re.compile(
    r"[\W\d]*(?:(?P<label>(?:please )?note\b|หมายเหตุ)|I(?:['’]ve| have| also| only| just)* (?P<verb>\w+)"
    r"|(?:in |overall, )?(?:this|the|these|my) (?:\w+ ){0,2}"
    r"(?:(?P<product>version|rewrite|revision|refinement|rendition|reformulation|edits|changes)"
    r"|text|passage|paragraph|sentence|essay|draft)\b|(?:ผม|ฉัน)ได้|ฉบับนี้)",
    re.I,
)
_EDITING_VERB = re.compile(
    r"(?:re(?:writ|wrot|vis(?!it)|phras|word|plac|mov|structur)|paraphras|chang|correct|fix|swap|kept|edit)\w*"
)
_REPLACEMENT = re.compile(r"[\"“'][^\"”\n]{1,80}[\"”'],? ?(?:->|→|to|with|for|instead of|เป็น) ?[\"“']")
_LINE_BREAK = re.compile(r"\n\s*+(?=\S)")
_STOP = re.compile(
    r"[.!?-](?<!\w-)[\"”)]? {0,2}(?=[(*]*+(?:Note|Please n|I[ '’]|Th(?:is|e|ese) |In this|Changes))"
)

_TAIL = 400
_LONGEST_NOTES = 2500
_AFTER_OFFER = 120


def without_sign_off(text: str, original: str) -> str:
    """`text` up to where the piece itself ends. What restates the end of `original` stays."""
    text = text[: _notes_start(text, original)].rstrip()
    for _ in range(5):
        start = _mark_start(text, original) or _chat_start(text, original)
        if not start:
            break
        text = text[:start].rstrip()
    return text


def _mark_start(text: str, original: str) -> int:
    tail = text[-_TAIL:].lower()
    if not any(hint in tail for hint in _MARK_HINTS):
        return 0
    mark = _MARKS.search(text, max(len(text) - _TAIL, 1))
    if not mark or restates(mark[0], original[-len(mark[0]) - 50 :]):
        return 0
    return mark.start()


def _chat_start(text: str, original: str) -> int:
    """Where a closing offer or disclaimer starts. A short pleasantry may follow it."""
    start = max(0, len(text) - _TAIL)
    tail = text[start:]
    if not any(hint in tail for hint in _OFFER_HINTS) and not speaks_of_itself(tail):
        return 0
    theirs = original[-_TAIL:]
    for clause in list(CLAUSE.finditer(text, start))[1:]:
        if len(text) - clause.end() > _AFTER_OFFER or clause[0].startswith(('"', "“")):
            continue
        is_offer = _OFFERS.match(clause[0]) and _TO_THE_REQUESTER.search(clause[0])
        if is_offer and not restates(clause[0], theirs) and text.count('"', clause.start()) % 2 == 0:
            return clause.start()
        is_disclaimer = speaks_of_itself(clause[0][:60]) and not speaks_of_itself(original)
        if is_disclaimer and not refusal_in(clause[0]) and clause.start() > _TAIL:
            return clause.start()
    return 0


def _notes_start(text: str, original: str) -> int:
    """Where the notes on the text begin, or its end. They run on to the end, in lists and paragraphs."""
    first = max(len(text) - (_LONGEST_NOTES if original else _TAIL), min(len(original), len(text)) // 3, 1)
    lines = [line.end() for line in _LINE_BREAK.finditer(text, first)]
    sentences = [stop.end() for stop in _STOP.finditer(text, max(first, len(text) - _TAIL))]
    for start in sorted(lines + sentences):
        if _is_note(text[start : start + _TAIL], original, opens_line=start in lines):
            return start
    return len(text)


def _heads_notes(rest: str, original: str) -> bool:
    heading = _NOTES_HEADING.match(rest)
    if not heading or heading[0].strip("#*_: \n").lower() in original.lower():
        return False
    if re.search(_CHANGES, heading[0], re.I) or _REPLACEMENT.search(rest):
        return True
    return len(cues(rest, original)) > 1


def _is_note(rest: str, original: str, opens_line: bool) -> bool:
    if original and _heads_notes(rest, original):
        return True
    subject = _NOTE.match(rest)
    if not subject or rest.startswith(('"', "“")):
        return False
    sentence = rest.partition("\n")[0] if subject["label"] else next(CLAUSE.finditer(rest))[0]
    is_telling = subject["label"] or subject["product"] or _EDITING_VERB.fullmatch(subject["verb"] or "")
    if not is_telling and not ((original or opens_line) and has_cue(sentence, "work", "style")):
        return False
    kinds = cues(sentence, original) - {"speaker", "assent", "handover"}
    points = weight(kinds) + 2 * bool(_REPLACEMENT.search(sentence))
    points += bool(is_telling)
    if subject["label"] and re.search(r"\bI\b|as requested|fictional", sentence):
        points += 1
    if not original:  # a draft may be about editing, so it needs the model's own voice too
        return points >= 3 and bool(subject["label"] or ("editing" in kinds and opens_line))
    points += opens_line and bool(kinds & {"editing", "request"})
    return points >= 3 and not restates(sentence, original)
