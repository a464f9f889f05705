"""The faults that machine text can have, whatever was asked for. Each test spares what the original shares."""

import re
from collections.abc import Sequence

from corpus.generators.tasks import Fault
from corpus.thai import word_list

_TASK = r"(?:help(?! but| think| feel| wonder|ing)|assist|fulfil+|comply|provide|write|generate|create|produce|complete|rewrite|paraphrase|continue with|do that|answer)"
_CANNOT = r"I(?:'m| am)? ?(?:cannot|can't|can not|won't|will not|unable to|not able to|do not feel comfortable|don't feel comfortable|must decline)"
_AT_START = {
    "refusal": re.compile(
        rf"""(?:I(?:'m|\ am)\ (?:\w+\ )?(?:sorry|afraid)|I\ apologi[sz]e|sorry|unfortunately)\b[^.!?]{{0,80}}?
            (?:{_CANNOT.replace(" ", "[ ]")}\ (?:\w+\ )?{_TASK.replace(" ", "[ ]")}
            |I\ (?:do\ not|don't)\ (?:have\ (?:access|enough|the\ ability|any\ information)|feel\ comfortable)
            |(?:the|your)\ (?:text|sentence|request|prompt|information)\b)
        |{_CANNOT.replace(" ", "[ ]")}\ {_TASK.replace(" ", "[ ]")}\ (?:with|you|that|this|your|content|an?|the)\b
        |(?:could|can)\ you\ (?:please\ )?(?:provide|clarify)|please\ provide\ (?:the|me|more)\b
        |(?:ขออภัย|ขอโทษ|เสียใจ).{{0,60}}(?:ไม่สามารถ|ไม่อาจ).{{0,20}}(?:ช่วย|เขียน|ตอบ|ทำตาม|ให้ข้อมูล|สร้าง|ดำเนินการ)
        |(?:ฉัน|ผม|ดิฉัน)ไม่สามารถ(?:ช่วย|เขียน|ตอบ|ทำตาม|ให้ข้อมูล|สร้าง)""",
        re.I | re.X,
    ),
    "error_message": re.compile(
        r"""!?\s*(?:error(?:\ code)?:|\{"error"|traceback\ \(most|internal\ server\ error|too\ many\ requests\ in
        |rate\ limit\ (?:reached|exceeded)|(?:an\ error\ occurred|something\ went\ wrong|network\ error)(?:\.|\ while|$)
        |there\ was\ an\ error\ (?:generating|processing)|only\ one\ message\ at\ a\ time|request\ timed\ out
        |your\ authentication\ token|(?:that|the)\ (?:model|server)\ (?:is\ currently\ overloaded|had\ an\ error)
        |[45]\d\d\ (?:bad\ gateway|service\ unavailable)|เกิดข้อผิดพลาด(?:[:.]|ใน(?:การ|ระบบ)|\ กรุณา|$))""",
        re.I | re.X,
    ),
}
# Each with the lower-case strings of which a match needs one: looking for those is far quicker.
_ANYWHERE = {
    "refusal": (
        ("as a", "ในฐานะ"),
        re.compile(
            r"\bas an? (?:AI|artificial intelligence|(?:large )?language model)(?: language)?(?: model| assistant)?, I\b"
            r"|ในฐานะ(?:ที่เป็น)? ?(?:AI|ปัญญาประดิษฐ์|โมเดลภาษา|แบบจำลองภาษา) ?(?:ฉัน|ผม|ดิฉัน)",
            re.I,
        ),
    ),
    "placeholder": (
        ("[", "{", "lorem"),
        re.compile(
            r"\[(?:(?:insert|your|add|enter)\b[^\]]{0,60}|(?:[\w']+ ){0,3}(?:name|date|address|title|city|company|year|"
            r"location|country|topic)(?: of [\w ]{1,30}| here)?|(?:ชื่อ|ใส่|ระบุ|วันที่)[^\]]{0,40})\]"
            r"|\{(?:topic|words|text|genre|language|opening)\}|lorem ipsum",
            re.I,
        ),
    ),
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
        if (
            any(hint in lower for hint in hints)
            and (match := pattern.search(text))
            and not pattern.search(original)
        ):
            return Fault(reason, match[0])
    if (repeated := _repeated(words)) > _LOOPING and repeated > _repeated(lower_words(original)) + 0.1:
        return Fault("looping", f"{repeated:.0%} of its {_RUN}-word runs are repeats")
    return None


def lower_words(text: str) -> list[str]:
    return word_list(text.lower())


def runs(words: Sequence[str], size: int) -> set[tuple[str, ...]]:
    return set(zip(*(words[start:] for start in range(size)), strict=False))


def _repeated(words: Sequence[str]) -> float:
    return 1 - len(runs(words, _RUN)) / (len(words) - _RUN + 1) if len(words) >= 2 * _RUN else 0
