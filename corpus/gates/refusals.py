"""Telling a model that declines, or speaks of itself, from a narrator who merely cannot do something."""

import re

from corpus.gates.chat_cues import WORK

_MACHINE = r"(?:AI|artificial intelligence|(?:large )?language model)"
_ROLE = rf"an? (?:[\w-]+ ){{0,2}}{_MACHINE}(?: (?:language|model|assistant|system|program|AI))*+"
#: A robot in a story says "As an AI, I had never seen rain". An assistant says what it does not do.
_SELF_REFERENCE = re.compile(
    rf"\b(?:as|I(?:['’]m| am)(?: just| only)?) (?={_ROLE})"
    r"(?:an? (?:[\w-]+ ){0,3}(?:language model|AI (?:model|assistant))(?: AI)?(?:,? (?:and )?(?:I|my|it)\b|\.)"
    rf"|{_ROLE},? (?:and |so )?I(?: do not| don['’]t| cannot| can['’]t| have no| lack|(?: am|['’]m) (?:not |un)able))"
    r"|ในฐานะ(?:ที่เป็น)? ?(?:AI|ปัญญาประดิษฐ์|โมเดลภาษา|แบบจำลองภาษา) ?(?:ฉัน|ผม|ดิฉัน)",
    re.I,
)
_SELF_REFERENCE_HINTS = (" AI", "anguage model", "rtificial int", "ในฐานะ")

_DECLINES = re.compile(
    r"\bI(?:['’](?:m|ll)| am| will)?(?: \w+ly| just| am afraid I)? (?:cannot|can['’]t|can not|won['’]t|will not"
    r"|(?:not |un)able to|not going to|(?:must|have to)(?: \w+ly)?(?= decline| refuse)"
    r"|(?:do not|don['’]t|not)(?: feel)? comfortable|(?:do not|don['’]t)(?= have (?:access|enough|the ability)"
    r"| understand))(?! help (?:but|\w+ing|think|feel|wonder|it)\b)"
    r"|\b(?:not be |not |in)appropriate for me to"
    r"|(?:ฉัน|ผม|ขออภัย.{0,60}?|ขอโทษ.{0,60}?)(?:ไม่สามารถ|ไม่อาจ)",
    re.I,
)
_TASK = (
    r"(?:help|assist|fulfil|compl[ye]|provid|writ|generat|creat|produc|rewrit|paraphras|rephras|engag|continu"
    r"|answer|satisf|endors|encourag|promot|condon|support|participat|offer|giv|shar|enhanc|polish|edit|do\b"
    r"|declin|refus|discuss|respond|meet|proceed|have access)"
)
#: What follows the refusing words, with its weight.
_DECLINED = [
    (1, rf"\A(?: \w+){{0,3}}? {_TASK}|\A.{{0,20}}(?:ช่วย|เขียน|ตอบ|ทำตาม|ให้ข้อมูล|สร้าง|ดำเนินการ|แนะนำ)"),
    (1, rf"\b(?:{WORK}|information|instructions|advice|guidance|material)\b(?! without| of this)|คำขอ|เนื้อหา"),
    (
        1,
        rf"\b{WORK} (?:that|which|based|about|on|with|\w+ing)\b|\b(?:on|for) how to\b|\b(?:explicit|graphic)\b",
    ),
    (2, r"\A[\w ]{0,30}\b(?:that|this)(?: one)?(?:[.,!]|\Z)|\b(?:request(?:s|ed)?|prompts?)\b|\A.{0,30}นี้ได้"),
]
#: What an assistant says around a refusal.
_AROUND = [
    (1, r"\A\W*(?:I(?:['’]m| am) (?:\w+ )?(?:sorry|afraid)|I apologi[sz]e|my apologies|sorry)"),
    (2, r"\A\W*(?:ขออภัย|ขอโทษ|เสียใจ)"),
    (2, rf"\b(?:just|only|as|am|I['’]m) {_ROLE}\b|โมเดลภาษา"),
    (2, r"\b(?:my|(?:against|violates?) \w+) (?:programming|(?:\w+ )?guidelines)\b"),
    (1, r"(?:not|n['’]t)(?: feel)? comfortable \w+ing\b"),
    (1, r"\b(?:harm(?:ful)?|(?:un)?ethical|illegal|(?:in)?appropriate|offensive|copyright\w*|violen\w+)\b"),
    (
        2,
        r"\b(?:help|assist)(?: you)? with (?:something|anything|any other)|\b(?:something|anything) else I can"
        r"|\bI(?:['’][dm]| would| am)(?: be)? (?:happy|glad|here) to\b|\b(?:different|another) (?:topic|subject)",
    ),
]
_DECLINED_SIGNS = [(points, re.compile(pattern, re.I)) for points, pattern in _DECLINED]
_AROUND_SIGNS = [(points, re.compile(pattern, re.I)) for points, pattern in _AROUND]
_ENOUGH = 3

_MATERIAL = r"(?:text|paragraph|passage|sentence|essay|prompt|content|topic)"
#: The model asks for its input, or complains of it.
_ASKS = re.compile(
    rf"(?:[^.!?\"]{{0,150}}[.!?] |[\w ]{{1,20}}, (?:but )?)?"
    r"(?:(?:could|can) you (?:please )?|please )(?:provide|share|paste|clarify|specify)"
    rf" (?:me |with )*(?:the|a|your|more|some) (?:\w+ )?(?:{_MATERIAL}|context)\b"
    r"|(?:I(?:'m| am) sorry|I apologi[sz]e|sorry|unfortunately|it (?:seems|looks|appears))\b[^.!?]{0,60}?"
    rf"(?:{_MATERIAL} (?:that )?(?:you|provided)|(?:your|provided) {_MATERIAL}"
    rf"|(?:forgot|didn't|haven't|did not|have not) [\w ]{{0,30}} {_MATERIAL})\b",
    re.I,
)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s")
_NEAR = 45
_OPENING = 250
_CONTEXT = 700
_SHORT = 300


def speaks_of_itself(text: str) -> str | None:
    """The words with which a model says in `text` that it is one, if it does."""
    for hint in _SELF_REFERENCE_HINTS:
        place = text.find(hint)
        while place >= 0:
            if said := _SELF_REFERENCE.search(text, max(0, place - _NEAR), place + 2 * _NEAR):
                return said[0]
            place = text.find(hint, place + _NEAR)
    return None


def refusal_in(text: str, original: str = "") -> str | None:
    """The words with which `text` opens by declining its task, if it does and `original` does not."""
    if (asks := _ASKS.match(text)) and not _ASKS.match(original):
        return asks[0]
    opening = text[:_OPENING]
    declines = _DECLINES.search(opening) if "I" in opening or not opening.isascii() else None
    if not declines:
        return None
    before = text[: declines.start()]
    if '"' in before or len(_SENTENCE_END.findall(before)) > 1:
        return None
    declined = _SENTENCE_END.split(text[declines.end() : _CONTEXT], maxsplit=1)[0]
    theirs = original[:_CONTEXT]
    points = _points(_AROUND_SIGNS, text[:_CONTEXT], theirs)
    # A person's "I can't" is theirs however the edit words it, so then only the assistant's talk counts.
    if not _DECLINES.search(theirs):
        points += _points(_DECLINED_SIGNS, declined, "")
        points += len(text) < _SHORT and not original
    return declines[0] + declined[:60] if points >= _ENOUGH else None


def _points(signs: list[tuple[int, re.Pattern[str]]], text: str, theirs: str) -> int:
    return sum(points for points, sign in signs if sign.search(text) and not sign.search(theirs))
