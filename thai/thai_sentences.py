"""Which spaces end a Thai sentence: PyThaiNLP's crfcut model, mended by grammar and by sentence length."""

import math
import os
import re
import threading
from functools import cache, lru_cache
from itertools import pairwise
from typing import Any

from corpus.thai.dictionary import other_pythainlp, pythainlp_file
from corpus.thai.points import Span
from corpus.thai.segmenting import words

_NEVER_FIRST = frozenset(
    """และ หรือ ซึ่ง ที่ ของ ว่า เพื่อ เพื่อให้ โดย ได้แก่ เช่น คือ จึง ก็ กับ แก่ ต่อ ถึง จน จะ ได้ เป็น ให้ ไป มา อยู่ แล้ว
    นั้น รวมทั้ง รวมถึง ตลอดจน พร้อม พร้อมทั้ง อาทิ เป็นต้น กล่าว ครับ ค่ะ คะ นะ ๆ ฯลฯ , ; : ) ] - .""".split()  # noqa: SIM905
)
_NEVER_LAST = frozenset(
    """และ หรือ แต่ ซึ่ง ที่ ของ ว่า เพื่อ โดย ได้แก่ เช่น คือ จึง ก็ กับ แก่ ใน จาก ถึง จะ เป็น ถ้า หาก เมื่อ เพราะ เนื่องจาก
    อาทิ นาย นาง นางสาว กล่าวว่า บอกว่า ดังนั้น อย่างไรก็ตาม นอกจากนี้ ทั้งนี้ , ; : ( [ -""".split()  # noqa: SIM905
)
_FINAL_PARTICLES = frozenset({"ครับ", "ค่ะ", "คะ", "นะคะ", "นะครับ", "เป็นต้น"})
# The length of human English sentences, in Thai words.
_MEDIAN_WORDS = 19
_SPREAD = 0.7
# The model learnt from TED talks. These two were set on short paragraphs of other Thai, joined by spaces.
_TRUST = 0.7
_BIAS = 0.5
_CERTAIN = 6.0
_MAX_GAPS = 30
_MAX_BRACKET = 200
_PADDING = ["xxpad"] * 2
_THAI = re.compile("[ก-๎]")
_FULL_WORD = re.compile("(?=.*[ะ-ไ])[ก-๎]{3,}")
_BETWEEN_WORDS = re.compile(r"\s+|\S")
_BRACKETED = re.compile(rf'\([^()]{{0,{_MAX_BRACKET}}}\)|“[^“”]{{0,80}}”|"(?<!\S.)[^"]{{0,80}}"')
_tagging = threading.Lock()


def split_at_spaces(text: str) -> list[Span]:
    """The sentences of a stretch that has no space at either end, and no sentence end but spaces."""
    spans, counts = _tokens(text)
    tokens = [" " if text[start].isspace() else text[start:end] for start, end in spans]
    enclosed = {index for match in _BRACKETED.finditer(text) for index in range(*match.span())}
    gaps = [
        index
        for index, token in enumerate(tokens[:-1])
        if token == " " and index and spans[index][0] not in enclosed and _may_end(tokens, index)
    ]
    cuts = _choose({gap: _log_odds(tokens, gap) for gap in gaps}, counts)
    edges = [(0, 0), *(spans[gap] for gap in cuts), (len(text), len(text))]
    return [(before[1], after[0]) for before, after in pairwise(edges)]


def _tokens(text: str) -> tuple[list[Span], list[int]]:
    """Words, punctuation and spaces, and how many words come before each of them and before the end."""
    spans: list[Span] = []
    counts: list[int] = []
    position = 0
    for count, (start, end) in enumerate([*words(text), (len(text), len(text))]):
        if position < start:
            spans += [match.span() for match in _BETWEEN_WORDS.finditer(text, position, start)]
        spans.append((start, end))
        counts += [count] * (len(spans) - len(counts))
        position = end
    return spans[:-1], counts


def _may_end(tokens: list[str], gap: int) -> bool:
    before = tokens[gap - 1]
    after = tokens[gap + 1]
    if before == ".":  # a full stop, not the one of "ดร." or "พ.ศ."
        return gap > 1 and _FULL_WORD.fullmatch(tokens[gap - 2]) is not None and not after[0].isdigit()
    if before in _NEVER_LAST or after in _NEVER_FIRST or after == "(" or after[0].isdigit():
        return False
    return not before[-1].isdigit() and any(map(_THAI.match, tokens[max(0, gap - 2) : gap + 2]))


def _choose(odds: dict[int, float], counts: list[int]) -> list[int]:
    """The gaps that are likeliest together, given each one's log odds and the usual length of a sentence."""
    gaps = [0, *odds, len(counts) - 1]
    best = [(0.0, 0)]
    for index, gap in enumerate(gaps[1:], 1):
        score, before = max(
            (best[before][0] + _length_odds(counts[gap] - counts[gaps[before]]), before)
            for before in range(max(0, index - _MAX_GAPS), index)
        )
        best.append((score + odds.get(gap, 0.0), before))
    cuts = []
    index = best[-1][1]
    while index:
        cuts.append(gaps[index])
        index = best[index][1]
    return cuts[::-1]


@lru_cache(1024)
def _length_odds(length: int) -> float:
    """Log-normal, as English sentence lengths are, against the model's own memoryless rate of cuts."""
    length = max(length, 1)
    deviation = math.log(length / _MEDIAN_WORDS) / _SPREAD
    return math.log(_MEDIAN_WORDS / (length * _SPREAD * math.sqrt(math.tau))) - deviation**2 / 2


def _log_odds(tokens: list[str], gap: int) -> float:
    """The model's belief that a space ends a sentence. Only spaces are scored: that is most of the speed."""
    if tokens[gap - 1] == "." or tokens[gap - 1] in _FINAL_PARTICLES:
        return _CERTAIN
    tagger, enders, starters = sentence_model()
    window = (_PADDING + tokens[max(0, gap - 2) : gap])[-2:] + (tokens[gap : gap + 3] + _PADDING)[:3]
    views = {
        "word": [token.encode(errors="ignore").decode() for token in window],
        "ender": ["ender" if token in enders else "normal" for token in window],
        "starter": ["starter" if token in starters else "normal" for token in window],
    }
    features = ["bias"] + [
        f"{name}_{size}_{first - 2}_{first - 2 + size}={'|'.join(view[first : first + size])}"
        for name, view in views.items()
        for size in (1, 2, 3)
        for first in range(6 - size)
    ]
    with _tagging:
        tagger.set([[], features, []])
        end = tagger.probability(["I", "E", "I"])
        inside = tagger.probability(["I", "I", "I"])
    return _TRUST * math.log(end / inside) + _BIAS


@cache
def sentence_model() -> tuple[Any, set[str], set[str]]:
    """The crfcut tagger, and the words that it knows to end and to start a sentence."""
    # Without these, importing PyThaiNLP makes a folder in the user's home.
    os.environ.setdefault("PYTHAINLP_READ_ONLY", "1")
    os.environ.setdefault("PYTHAINLP_OFFLINE", "1")
    import pycrfsuite

    try:  # the word lists that the model was trained with have only private names
        from pythainlp.tokenize.crfcut import _ENDERS, _STARTERS
    except ImportError as error:
        raise other_pythainlp("word lists") from error

    tagger = pycrfsuite.Tagger()
    tagger.open(str(pythainlp_file("sentenceseg_crfcut.model")))
    return tagger, _ENDERS, _STARTERS
