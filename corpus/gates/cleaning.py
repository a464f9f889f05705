"""Removing what a model wraps around its text: reasoning, preambles, titles and sign-offs.

Only machine text comes here. An edit keeps whatever its original also has, since that part is a person's.
"""

import re

from rapidfuzz import fuzz

from corpus.thai import canonical

_REASONING = re.compile(r"\A.*</(?:think|thinking|reasoning)>|<(?:think|thinking|reasoning)>.*", re.S | re.I)
_CONTROL = re.compile(r"<\|\w+\|>|</?s>|<(?:pad|bos|eos|\w+_of_turn)>|\[(?:BOS|EOS|/?INST)\]")
_BOUNDARY = re.compile(r"\A(?:BOS\s+)+")

_WORK = (
    r"(?:text|version|essay|article|story|abstract|review|summary|paragraph|passage|sentence|draft|rewrite|"
    r"revision|paraphras\w+|translation|continuation|response|answer|report|speech|post|piece|attempt|"
    r"documentation|section|content|\d+.words?)s?"
)
_DONE = (
    r"(?:re-?written|revised|polished|paraphrased|rephrased|corrected|edited|improved|simplified|translated)"
)
_ASSENT = r"(?:sure(?: thing)?|certainly|of course|absolutely|okay|ok|alright|no problem|great)"
_OFFER = r"(?:here(?:['’]s| is| are| goes)|below is|the following is)"
_WILLING = r"I(?:['’](?:d|ll|m)| would| will| am)(?: be)? (?:happy|glad|ready|delighted)"
_LINE_END = r"[*_ \t]*(?:\n|\Z)"
_POLITE = r"(?:ครับ|ค่ะ|คะ|นะคะ|นะครับ)"
_THAI_WORK = r"(?:ข้อความ|บทความ|เรียงความ|ฉบับ|เนื้อหา|คำแปล|บทคัดย่อ|เรื่องสั้น|คำตอบ|ประโยค|รายงาน|สุนทรพจน์|รีวิว)"

_OPENINGS = re.compile(
    r"[\s#*_>]*(?:"
    + "|".join(
        [
            rf"{_ASSENT}[!.]+{_LINE_END}|-{{3,}}{_LINE_END}",
            r"(?:sure|certainly|of course|absolutely)!\s+(?=\w)",
            rf"{_ASSENT}[!,.]\s+(?={_OFFER}|I['’]d be (?:happy|glad)|I can (?:help|write|do))",
            r"(?:hello|hi|hey|greetings)(?:,? \w+){0,2}(?:!\s+(?=\w)|,\s+(?=I(?:['’]m| am) (?:pleased|excited)))",
            rf"I(?:['’]m| am) (?:pleased|excited) to (?:share|present) [^\n.!]{{0,60}}"
            rf"\b{_WORK}\b[^\n.!:]{{0,150}}[.!:]",
            rf"{_WILLING} to (?:help|assist|write|provide)\b[^\n.!]{{0,150}}[.!]",
            rf"{_OFFER} [^\n:]{{0,80}}?\b{_WORK}\b[^\n]{{0,300}}?:{_LINE_END}",
            rf"{_OFFER} [^\n:.]{{0,80}}?\b{_WORK}\b[^\n:.!?]{{0,200}}[.!][*_ \t]*\n",
            rf"{_OFFER} (?:a|an|the|my|your) [^\n:.]{{0,50}}?\b{_WORK}\b[^\n:.]{{0,250}}:",
            rf"{_OFFER} [^\n:]{{0,80}}?\b{_DONE}\b[^\n:]{{0,120}}:",
            rf"I(?:['’]ve| have) {_DONE} [^\n]{{0,200}}[:.]{_LINE_END}",
            rf"(?:the )?(?:{_DONE}(?: {_WORK})?|{_WORK}|assistant|output|topic|introduction)[*_]*:[*_]*",
            rf"\[(?:{_WORK}|title|introduction)\]:?|<<[^\n<>]{{1,200}}>>",
            r"(?:title|headline|subject|ชื่อเรื่อง|หัวข้อ|เรื่อง)[*_]* ?:[^\n]{0,250}\n(?=\s*\S)",
            rf"(?:ได้เลย|ได้|แน่นอน|ยินดี|โอเค){_POLITE}[!.]*(?=\s)",
            rf"(?:นี่คือ|ต่อไปนี้คือ|ต่อไปนี้เป็น|ด้านล่างนี้คือ){_THAI_WORK}[^\n:]{{0,250}}(?::|{_POLITE}{_LINE_END})",
            rf"{_THAI_WORK}(?:ที่|ฉบับ)?(?:แก้ไข|แก้|ขัดเกลา|ปรับปรุง|เขียนใหม่|ใหม่)(?:แล้ว)? ?:",
        ]
    )
    + r")\s*",
    re.I,
)
_TITLE = re.compile(
    r"""(?:\#{1,6}\ [^\n]{1,200}|\*\*[^\n]{1,200}\*\*|["“][^\n.]{1,150}["”])[ \t]*\n\s*(?=\S)
    |[^\n.\u0e00-\u0e7f]{0,150}[^\s.,;:!"”\u0e00-\u0e7f][ \t]*\n[ \t]*\n\s*(?=[^\sa-z])""",
    re.X,
)
_SIGN_OFFS = re.compile(
    "(?:"
    + "|".join(
        [
            r"(?:(?<=[.!?] )|^)(?:I )?hope (?:this|that) (?:\w+ ){0,3}(?:helps|helped|meets your|is helpful)\b.*",
            r"(?:(?<=[.!?] )|^)(?:please )?(?:let me know if you|feel free to (?:ask|let me know|adjust))\b.*",
            r"^(?:would you like|do you want) me to\b.*",
            r"^[*_(\[ ]*(?:(?:total )?word count|words)[*_]*:.*|[(\[](?:word count: ?\d+|\d+ words)[^\n]{0,9}[)\]]",
            rf"^[*_( ]*note[*_]*:.*\b(?:I(?:['’]ve| have)|{_DONE}|as requested|fictional|the original)\b.*",
            rf"^(?:this|the|in this) {_DONE} {_WORK}\b.*|^I(?:['’]ve| have)? (?:{_DONE}|made .{{0,30}}changes)\b.*",
            r"^(?:(?:sincerely|(?:best|kind|warm) (?:regards|wishes)|yours \w+),\s*)?(?:\[your [\w ]+\]\s*)+",
            r"(?:(?<= )|^)(?:หวังว่า.{0,60}(?:เป็นประโยชน์|จะช่วย)|หาก(?:คุณ)?(?:ต้องการให้|มีคำถาม)).{0,120}"
            + _POLITE
            + ".{0,9}",
            r"^[-*_=]{3,}|(?<=[.!?\n]) ?\bEOS",
        ]
    )
    + r")\Z",
    re.I | re.M,
)
# Searching only the tail for these words first keeps the usual reply, which has no sign-off, cheap.
_SIGN_OFF_HINT = re.compile(r"hope|know|free|me to|word|note|\[|\n|eos|หวัง|หาก")
_TAIL = 400
_LABEL = re.compile(r"(?:title|headline|ชื่อเรื่อง) ?:", re.I)
_QUOTED = re.compile(r'["“]([^"“”]*)["”]')


def clean(reply: str, original: str = "") -> str:
    """`reply` without its wrapping, and not yet in canonical form. `original` is the text that it edits."""
    text = reply.replace("\r\n", "\n")
    if "<" in text or "[" in text:
        for pattern in (_REASONING, _CONTROL):
            if not pattern.search(original):
                text = pattern.sub("", text)
    text = _without_ending(_without_opening(text.strip(), original), original)
    if (quoted := _QUOTED.fullmatch(text)) and not original.startswith('"'):
        return quoted[1]
    return text


def _without_opening(text: str, original: str) -> str:
    titles = 2
    for _ in range(8):
        match = _BOUNDARY.match(text) or _OPENINGS.match(text)
        if not match and titles and "\n" in text:
            match = _TITLE.match(text)
            titles = titles - 1
        if not match or _is_originals(match[0], original, at_start=True):
            break
        text = text[match.end() :]
    return text


def _without_ending(text: str, original: str) -> str:
    for _ in range(4):
        start = max(0, len(text) - _TAIL)
        match = _SIGN_OFF_HINT.search(text[start:].lower()) and _SIGN_OFFS.search(text, max(start, 1))
        if not match or _is_originals(match[0], original, at_start=False):
            break
        text = text[: match.start()].rstrip()
    return text


def _is_originals(piece: str, original: str, *, at_start: bool) -> bool:
    piece = canonical(piece) if original else ""
    # A title may well resemble the first sentence, but its label does not.
    if (label := _LABEL.match(piece)) and not original.lower().startswith(label[0].lower()):
        return False
    theirs = original[: len(piece)] if at_start else original[-len(piece) :]
    return bool(piece) and fuzz.ratio(piece.lower(), theirs.lower()) >= 60
