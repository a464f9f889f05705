"""Faults that machine text can have, whatever was asked for. Each test spares what the original shares."""

import re
from collections.abc import Sequence

from corpus.generators.writers import Fault
from corpus.thai import word_list

_TASK = (
    r"(?:help(?! but| think| feel| wonder|ing)|assist|fulfil+|comply|provide|write|generate|create|produce"
    r"|complete|rewrite|paraphrase|engage|continue with|do that|answer)"
)
_CANNOT = (
    r"I(?:'m| am)? ?(?:cannot|can't|can not|won't|will not|unable to|not able to|must decline"
    r"|(?:do not|don't) feel comfortable)"
)
_SORRY = r"(?:I(?:'m| am) (?:\w+ )?(?:sorry|afraid)|I apologi[sz]e|sorry|unfortunately)\b[^.!?]{0,80}?"
_THAI_TASK = r"(?:ช่วย|เขียน|ตอบ|ทำตาม|ให้ข้อมูล|สร้าง|ดำเนินการ)"
_REFUSALS = (
    rf"{_SORRY}{_CANNOT} (?:\w+ ){{0,3}}{_TASK}",
    rf"{_SORRY}I (?:do not|don't) (?:have (?:access|enough|the ability|any information)|feel comfortable)",
    rf"{_SORRY}(?:the|your) (?:text|sentence|request|prompt)\b",
    rf"{_CANNOT} {_TASK} (?:with|you|that|this|your|content|an?|the)\b",
    r"(?:could|can) you (?:please )?(?:provide|clarify)|please provide (?:the|me|more)\b",
    rf"(?:ขออภัย|ขอโทษ|เสียใจ).{{0,60}}(?:ไม่สามารถ|ไม่อาจ).{{0,20}}{_THAI_TASK}",
    rf"(?:ฉัน|ผม|ดิฉัน)ไม่สามารถ{_THAI_TASK}",
)
_ERRORS = (
    r'error(?: code)?:|\{"error"|traceback \(most|internal server error',
    r"[45]\d\d (?:bad gateway|service unavailable)|too many requests in|rate limit (?:reached|exceeded)",
    r"(?:an error occurred|something went wrong|network error)(?:\.|$| while (?:generating|processing))",
    r"there was an error (?:generating|processing)|only one message at a time|request timed out",
    r"your authentication token|(?:that|the) (?:model|server) (?:is currently overloaded|had an error)",
    r"เกิดข้อผิดพลาด(?:[:.]|ใน(?:การ|ระบบ)| กรุณา|$)",
)
_SELF_REFERENCES = (
    r"\bas an? (?:AI|artificial intelligence|(?:large )?language)(?: language)?(?: model| assistant)?,? I\b",
    r"\bas an? \w+ AI(?: model| assistant)?, I\b",
    r"ในฐานะ(?:ที่เป็น)? ?(?:AI|ปัญญาประดิษฐ์|โมเดลภาษา|แบบจำลองภาษา) ?(?:ฉัน|ผม|ดิฉัน)",
)
_PLACEHOLDERS = (
    r"\[(?:insert|your|add|enter)\b[^\]]{0,60}\]|\[(?:ชื่อ|ใส่|ระบุ|วันที่)[^\]]{0,40}\]",
    r"\[(?:[\w']+ ){0,3}(?:name|date|address|title|city|company|location|topic)(?: of [\w ]{1,30}| here)?\]",
    r"\{(?:topic|words|text|genre|language|opening)\}|lorem ipsum",
)
_AT_START = {
    "refusal": re.compile("|".join(_REFUSALS), re.I),
    "error_message": re.compile(rf"!?\s*(?:{'|'.join(_ERRORS)})", re.I),
}
# Each with the lower-case strings of which a match needs one: looking for those is far quicker.
_ANYWHERE = {
    "refusal": (
        ("as an a", " ai,", " ai model", " ai assistant", "language model", "ในฐานะ"),
        re.compile("|".join(_SELF_REFERENCES), re.I),
    ),
    "placeholder": (("[", "{", "lorem"), re.compile("|".join(_PLACEHOLDERS), re.I)),
}
_RUN = 4
_LOOPING = 0.3


def fault_of(text: str, words: Sequence[str], original: str = "") -> Fault | None:
    """What is wrong with a canonical text whose lower-case words are `words`."""
    if not words:
        return Fault("empty")
    for reason, pattern in _AT_START.items():
        if (match := pattern.match(text)) and not pattern.match(original):
            return Fault(reason, match[0])
    lower = text.lower()
    for reason, (hints, pattern) in _ANYWHERE.items():
        match = pattern.search(text) if any(hint in lower for hint in hints) else None
        if match and not pattern.search(original):
            return Fault(reason, match[0])
    if (repeated := _repeated(words)) > _LOOPING and repeated > _repeated(lower_words(original)) + 0.1:
        return Fault("looping", f"{repeated:.0%} of its {_RUN}-word runs are repeats")
    return None


def lower_words(text: str) -> list[str]:
    return list(map(str.lower, word_list(text)))


def runs(words: Sequence[str], size: int) -> set[tuple[str, ...]]:
    return set(zip(*(words[start:] for start in range(size)), strict=False))


def _repeated(words: Sequence[str]) -> float:
    """The share of runs that are repeats; 0 where the words alone show it to be under the limit."""
    if len(words) < 2 * _RUN or len(set(words)) - _RUN >= (1 - _LOOPING) * (len(words) - _RUN):
        return 0
    return 1 - len(runs(words, _RUN)) / (len(words) - _RUN + 1)
