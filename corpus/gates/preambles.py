"""Removing what stands before a model's text: labels, greetings, disclaimers, a lead-in and a title."""

import re
from itertools import islice

from rapidfuzz.distance import LCSseq, Prefix

from corpus.gates.chat_cues import (
    ASSENT,
    CLAUSE,
    THAI_POLITE,
    THAI_WORK,
    WORK,
    cues,
    has_cue,
    restates,
    stems,
    weight,
)
from corpus.gates.refusals import refusal_in, speaks_of_itself

_SPEAKER = r"(?:assistant|ai|system|model|bot|chatgpt|gpt[-\w.]*+|claude|gemini|llama|ผู้ช่วย)"
_LABEL_WORD = (
    rf"(?:{WORK}|re(?:writ|vis|phras|word|fin)\w+|(?:paraphras|polish|enhanc|correct|edit|improv)ed"
    r"|final|topic|body|phrasing|wording)"
)
_THEN_CHAT = (
    r"(?=here\b|below\b|I(?:['’](?:d|ll|ve)| can| will| would) (?:\w+ ){0,2}(?:help|write|do|happy|glad|re))"
)
#: Each of these is wrapping wherever a reply opens with it.
_MARKS = re.compile(
    r"[\s#*_>]*+(?:"
    + "|".join(
        [
            rf"\[system\]:[^\n]{{0,150}}\[assistant\][*_]*:|\[{_SPEAKER}\][*_]*:?|{_SPEAKER}[*_]*:|assistant\n",
            r"(?-i:BOS\s)|-{3,}+(?=\s)|<<[^\n<>]{1,200}>>|[\[(](?:disclaimer|note):[^\n\[\]()]{1,400}[\])]",
            rf"(?:the )?(?:{_LABEL_WORD} ?){{1,3}}[*_]*:|\[(?:{WORK}|title)\]:?|{WORK}\*\*(?=\s*\n|(?-i:[A-Z]))",
            rf"{ASSENT}[!.]+[*_ \t]*(?=\n)|{ASSENT}[!,.]\s+{_THEN_CHAT}",
            r"(?:sure(?: thing)?|certainly|of course|absolutely)!(?=\s*\S)",
            r"(?:hello|hi|hey|greetings)(?:,? \w+){0,2}(?:!\s+(?=\w)|,\s+(?=I(?:['’]m| am) (?:pleased|excited)))",
            r"(?:(?:that['’]s |what )an? )?(?:great|good|excellent|interesting|fun) (?:question|prompt|request)[!.]",
            r"I(?:['’](?:d|ll|m)| would| will| am)(?: be)?(?: more than)? (?:happy|glad|ready|delighted) to"
            r" (?:help|assist|write|provide)\b[^\n.!:]{0,150}[.!]",
            r"I can (?:\w+ly )?(?:help|assist|do)(?: you)?(?: with)? (?:that|this)[.!]",
            rf"I(?:['’]m| am) (?:pleased|excited) to (?:share|present) [^\n.!]{{0,60}}\b{WORK}\b[^\n.!:]{{0,150}}[.!:]",
            rf"(?:ได้เลย|ได้|แน่นอน|ยินดี|โอเค){THAI_POLITE}[!.]*(?=\s)",
            rf"{THAI_WORK}(?:ที่|ฉบับ)?(?:แก้ไข|แก้|ขัดเกลา|ปรับปรุง|เขียนใหม่|ใหม่)(?:แล้ว)? ?:",
        ]
    )
    + r")(?:[*_]++(?![A-Za-z]*+[*_]))?\s*+",
    re.I,
)
_GREETS = re.compile(r"\W*(?:hello|hi|hey|greetings|dear|good (?:morning|afternoon|evening|day))\b", re.I)
_ASSENTS = re.compile(rf"\W*(?:{ASSENT}|yes|yeah)[,.!]", re.I)
_HAS_NO_VIEW = re.compile(
    r"opinion|personal|experience|feeling|emotion|belief|neutral|browse|real-time|cut-?off|ความคิดเห็น"
)
_INNER_LABEL = re.compile(r"[*_]*+\[(?:assistant|user|human|system)\]:[*_]*+", re.I)
_AFTER_DISCLAIMER = re.compile(
    r"(?:(?:however|but|that said|nevertheless|still),? )I(?: can| will|['’]ll| am able)[^\n.!?:]*+[.!?:]\s*+",
    re.I,
)
_REST_OF_LEAD_IN = re.compile(r"[^\n.!?]{1,250}:[*_ \t]*+\n\s*+")
_INNER_LEAD_IN = re.compile(
    r"(?:(?:Sure|Certainly|Of course|Absolutely|Okay)[!,.] [Hh]|\*\*H|H)ere(?:['’]s| is| are) [^\n:.!?]{1,250}+:"
    r"[*_]*+\s*+"
)
# Looking for these first keeps the usual reply, which has no lead-in, cheap.
_ADDRESS_HINT = re.compile(
    r"\A\W*(?:I\b|Let|Please|Allow|This is|Sure|[Cc]ertainly|Of course|Absolutely|Okay)"
    r"|\b[Hh]ere\b|[Bb]elow|following is|คือ|เป็น"
)
_CHATTY = re.compile(r"\b(?:I|me|my|you|your|let['’]s|prompt|request)\b|!", re.I)

_TITLE_LABEL = re.compile(
    r"[#*_ ]*+(?:title|(?:sub)?head(?:line|ing)|subject|ชื่อเรื่อง|หัวข้อ|เรื่อง)[*_]* ?:[*_]*+\s*+", re.I
)
#: The label moves out of the bold, so that it can go without the title.
_BOLD_TITLE = re.compile(r"\A\*\*(Title:) (?=\w)")
#: Where line breaks were deleted, a title ends at the marks or the capital that it runs into.
_LABELLED_TITLE = re.compile(
    r"[^\n]{0,250}\n\s*+(?=\S)|[^\n.*]{10,200}?(?:\*\*|(?:[a-z]{3}|\d[a-z]?|[\"!?])(?=[A-Z][a-z]*+ ))"
)
_TITLE = re.compile(
    r"""(?:\#{1,6}\ [^\n]{1,200}|\*\*[^\n*]{1,200}(?<!\.)\*\*|["“][^\n.]{1,150}(?<![!?,])["”])[ \t]*\n\s*(?=\S)
    |(?:\*\*)?[^\n*.]{1,200}(?<![:\s])\*\*(?=[A-Z*])
    |\*\*(?:[^\s*.]++\ ){3,25}[^\s*.]*+\*\*:\s*+
    |(?:(?:[A-Z][^\s.!]*+|[a-z]{1,4})\ ){3,15}[A-Z][^\s.!]*+![ \t]*\n[ \t]*\n\s*+(?=[A-Z])
    |(?:Review|Summary)\ of\ [^\n.]{1,80}:[ \t]*\n\s*+(?=\S)
    |(?!\w+:\ [\d★])[^\n.\u0e00-\u0e7f]{0,150}[^\s.,;:!"”*\u0e00-\u0e7f][ \t]*\n[ \t]*\n\s*(?=[^\sa-z])""",
    re.X,
)
#: On one line, a heading shows as words that run into the next sentence without a stop.
_OWN_HEADING = re.compile(r"(?:[^\s.!?]++ ){2,14}?(?<![:,;-] )(?:The|An?|In|It|This|We|When|On|As|For) [a-z]")

_ENOUGH = 4
_LEAD_IN = 700
_RESTART = 50
_MOST_TRIES = 10


def without_preamble(text: str, original: str) -> str:
    """`text` from where the piece itself begins. What stands for the opening of `original` stays."""
    text = _without_inner_lead_ins(text, original)
    titles = 2
    for _ in range(_MOST_TRIES):
        end = _mark_end(text, original) or _disclaimer_end(text, original) or _lead_in_end(text, original)
        if not end and titles:
            text = _BOLD_TITLE.sub(r"\1 **", text)
            end = _title_end(text, original)
            titles -= 1
        if not end:
            break
        text = text[end:]
    if "]:" in text and not _INNER_LABEL.search(original):
        text = _INNER_LABEL.sub(" ", text)
    return text[_restart(text, original) :]


def _mark_end(text: str, original: str) -> int:
    mark = _MARKS.match(text)
    if not mark:
        return 0
    words = re.findall(r"\w+", mark[0].lower())
    if words and words == re.findall(r"\w+", original[:200].lower())[: len(words)]:
        return 0
    if any(same_kind.match(mark[0]) and same_kind.match(original) for same_kind in (_GREETS, _ASSENTS)):
        return 0
    return mark.end()


def _disclaimer_end(text: str, original: str) -> int:
    """A model's word that it has no opinions is wrapping when a piece follows. A refusal stays, to be rejected."""
    if not speaks_of_itself(text[:150]) or speaks_of_itself(original):
        return 0
    end = next(CLAUSE.finditer(text)).end()
    if not speaks_of_itself(text[:end]) or not _HAS_NO_VIEW.search(text, 0, end) or len(text) < 3 * end:
        return 0
    offer = _AFTER_DISCLAIMER.match(text, end)
    return offer.end() if offer else end


def _lead_in_end(text: str, original: str) -> int:
    """The end of the sentence that hands the piece over, if it is the first or only chat comes before it."""
    if ":" not in text[:_LEAD_IN] and not _ADDRESS_HINT.search(text, 0, 150):
        return 0
    is_first = True
    for clause in islice(CLAUSE.finditer(text, 0, _LEAD_IN), 4):
        if _is_lead_in(clause, original, is_first):
            if refusal_in(text) and ("instead" in clause[0] or not has_cue(clause[0], "work")):
                return 0
            rest = (
                clause["colon"] and "\n" not in clause["gap"] and _REST_OF_LEAD_IN.match(text, clause.end())
            )
            return rest.end() if rest else clause.end()
        if _ASSENTS.fullmatch(clause[0].rstrip()):
            continue
        if not _CHATTY.search(clause[0]) or restates(clause[0], original[:_LEAD_IN]):
            break
        is_first = False
    return 0


def _is_lead_in(clause: re.Match[str], original: str, is_first: bool) -> bool:
    if not clause["colon"] and not _ADDRESS_HINT.search(clause[0]):
        return False
    if not has_cue(clause[0], "handover", "work"):
        return False
    theirs = original[: 2 * len(clause[0]) + 50]
    kinds = cues(clause[0], theirs)
    if not kinds & {"handover", "work"}:
        return False
    if clause.end() == len(clause.string) and not clause["colon"]:
        return False
    if not clause["colon"]:
        # A plain sentence must be addressed to someone, or it may be an abstract about editing.
        is_addressed = "handover" in kinds or (
            kinds & {"speaker", "assent"} and kinds & {"editing", "request"}
        )
        if not is_addressed or not (is_first or "handover" in kinds):
            return False
    layout = int(bool(clause["colon"]))
    layout += "\n" in clause["gap"] or not clause["gap"]  # some data sets have deleted their line breaks
    if weight(kinds) >= _ENOUGH or (is_first and clause["colon"] and kinds >= {"handover", "editing"}):
        return True
    # In an edit, a label that names a piece of writing where the original has none is one more sign.
    layout += bool(original and clause["colon"] and "work" in kinds and len(kinds) > 1)
    return is_first and weight(kinds) + layout >= _ENOUGH and not restates(clause[0], theirs)


def _without_inner_lead_ins(text: str, original: str) -> str:
    """A model that was given an opening may break off, hand its piece over, and go on or start again."""
    if ":" not in text or not ("Here" in text or ", here" in text):
        return text
    for lead_in in islice(_INNER_LEAD_IN.finditer(text, 1), _MOST_TRIES):
        kinds = cues(lead_in[0])
        if weight(kinds) < _ENOUGH or "work" not in kinds or restates(lead_in[0], original):
            continue
        before = text[: lead_in.start()]
        after = text[lead_in.end() :]
        if len(before) < _LEAD_IN and before[: _RESTART // 2].strip() in after[:_LEAD_IN]:
            return after
        if _lead_in_end(text, original) >= lead_in.end() or refusal_in(before):
            break
        return f"{before.rstrip()}\n{after}"
    return text


def _restart(text: str, original: str) -> int:
    """Where the text begins again with the same words, having said little else. 0 if it does not."""
    opening = text[:_RESTART]
    again = text.find(opening, _RESTART, _LEAD_IN)
    if again < 0 or len(text) < 2 * again:
        return 0
    if original.find(original[:_RESTART], _RESTART) > 0:
        return 0
    repeated = Prefix.similarity(text[:again], text[again:])
    return again if repeated >= 0.6 * again else 0


def _title_end(text: str, original: str) -> int:
    label = _TITLE_LABEL.match(text)
    if label and _TITLE_LABEL.match(original):
        return 0
    start = label.end() if label else 0
    title = (_LABELLED_TITLE if label else _TITLE).match(text, start)
    if not title or _starts_a_series(title[0], text):
        return start
    if original and _is_theirs(title[0], text[title.end() :], original):
        return start
    return title.end()


def _starts_a_series(title: str, text: str) -> bool:
    """A heading such as "Day 1" is part of the piece when "Day 2" follows."""
    first = re.match(r"\W*(\w+) 1\b", title)
    return bool(first and f"{first[1]} 2" in text)


def _is_theirs(title: str, body: str, original: str) -> bool:
    """Whether an edit's first line rewords something: it matches words of the original that the body lacks."""
    if _OWN_HEADING.match(original) or original.startswith(title.strip("#* \n")):
        return True
    heading = stems(title)
    ours = stems(body[:300])
    theirs = stems(original[: 300 + len(title)])
    gained = LCSseq.similarity(heading + ours, theirs) - LCSseq.similarity(ours, theirs)
    if 3 * gained < len(heading):
        return False
    # One word may be gained by chance, when the body has it in another order.
    return gained > 1 or not set(heading).intersection(theirs[:3]).issubset(ours[:12])
