"""Faults that machine text can have, whatever was asked for. Each test spares what the original shares."""

import re
from collections.abc import Sequence

from corpus.gates.refusals import refusal_in, speaks_of_itself
from corpus.generators.writers import RejectionReason
from corpus.thai import word_list

_ERRORS = (
    r'error(?: code)?:|\{"error"|traceback \(most|internal server error',
    r"[45]\d\d (?:bad gateway|service unavailable)|too many requests in|rate limit (?:reached|exceeded)",
    r"(?:an error occurred|something went wrong|network error)(?:\.|$| while (?:generating|processing))",
    r"there was an error (?:generating|processing)|only one message at a time|request timed out",
    r"your authentication token|(?:that|the) (?:model|server) (?:is currently overloaded|had an error)",
    r"เกิดข้อผิดพลาด(?:[:.]|ใน(?:การ|ระบบ)| กรุณา|$)",
)
_PLACEHOLDERS = (
    r"\[(?:insert|your|add|enter)\b[^\]]{0,60}\]|\[(?:ชื่อ|ใส่|ระบุ|วันที่)[^\]]{0,40}\]",
    r"\[(?:[\w']+ ){0,3}(?:name|date|address|title|city|company|location|topic)(?: of [\w ]{1,30}| here)?\]",
    r"\{(?:topic|words|text|genre|language|opening)\}|lorem ipsum",
)
_ERROR = re.compile(rf"!?\s*(?:{'|'.join(_ERRORS)})", re.I)
_PLACEHOLDER = re.compile("|".join(_PLACEHOLDERS), re.I)
_RUN = 4
_LOOPING = 0.3


def fault_of(text: str, words: Sequence[str], original: str = "") -> RejectionReason | None:
    """What is wrong with a canonical text whose lower-case words are `words`."""
    if not words:
        return RejectionReason("empty")
    if refusal := refusal_in(text, original):
        return RejectionReason("refusal", refusal)
    if (error := _ERROR.match(text)) and not _ERROR.match(original):
        return RejectionReason("error_message", error[0])
    if (said := speaks_of_itself(text)) and not speaks_of_itself(original):
        return RejectionReason("refusal", said)
    may_have_gap = "[" in text or "{" in text or "ipsum" in words
    if may_have_gap and (gap := _PLACEHOLDER.search(text)) and not _PLACEHOLDER.search(original):
        return RejectionReason("placeholder", gap[0])
    if (repeated := _repeated(words)) > _LOOPING and repeated > _repeated(lower_words(original)) + 0.1:
        return RejectionReason("looping", f"{repeated:.0%} of its {_RUN}-word runs are repeats")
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
