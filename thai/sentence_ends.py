"""Sentences: by punctuation and blank lines in any script, and at some of the spaces in Thai."""

import numpy as np

from corpus.schema import THAI_LANGUAGES
from corpus.thai.characters import DIGIT, INVISIBLE, LATIN, LETTER, LOWER, SPACE, THAI, kinds
from corpus.thai.function_words import ABBREVIATION, OPENER, TITLE, look_up, word_table
from corpus.thai.measuring import language
from corpus.thai.points import Array, Span, kernel, to_points, to_spans
from corpus.thai.thai_sentences import split_at_spaces

_CLOSERS = tuple(map(ord, "\"')]”’»」』"))
_FULL_WIDTH_STOPS = tuple(map(ord, "。！？"))
_PAUSES = tuple(map(ord, ",;"))
_OTHER_STOPS = tuple(map(ord, "!?…।؟"))


def sentences(text: str) -> list[Span]:
    """The sentences of `text` in order. They cover every character but the spaces between them."""
    bounds, has_thai = _sentence_bounds(to_points(text), kinds(), word_table())
    if not has_thai or language(text) not in THAI_LANGUAGES:
        return to_spans(bounds)
    return [
        (offset + start, offset + end)
        for offset, stop in to_spans(bounds)
        for start, end in split_at_spaces(text[offset:stop])
    ]


@kernel
def _sentence_bounds(points: Array, kind_of: Array, listed: Array) -> tuple[Array, bool]:
    bounds = np.empty(2 * len(points), np.int64)
    size = index = present = 0
    while index < len(points) and kind_of[points[index]] & SPACE:
        index += 1
    start = index
    while index < len(points):
        present |= kind_of[points[index]]
        index += 1
        while index < len(points) and not kind_of[points[index]] & SPACE:
            if points[index - 1] in _FULL_WIDTH_STOPS and kind_of[points[index]] & LETTER:
                break
            present |= kind_of[points[index]]
            index += 1
        end = index
        while index < len(points) and kind_of[points[index]] & SPACE:
            index += 1
        if index == end + 1 < len(points) and points[end] == 32 and kind_of[points[end - 1]] & LETTER:
            continue
        if (
            index == len(points)
            or _is_line_end(points, end, index, kind_of)
            or _is_stop(points[start:], end - start, index - start, kind_of, listed)
        ):
            bounds[size] = start
            bounds[size + 1] = end
            size = size + 2
            start = index
    return bounds[:size], present & THAI != 0


@kernel
def _is_line_end(points: Array, end: int, following: int, kind_of: Array) -> bool:
    """A blank line ends a sentence. One line break does only beside Thai: elsewhere it may be a hard wrap."""
    feeds = returns = 0
    for index in range(end, following):
        feeds += points[index] == 10
        returns += points[index] == 13
    thai = (kind_of[points[end - 1]] | kind_of[points[following]]) & THAI
    return max(feeds, returns) >= (1 if thai else 2)


@kernel
def _is_stop(points: Array, end: int, following: int, kind_of: Array, listed: Array) -> bool:
    """Whether the sentence that starts `points` ends at `end`, given that more starts at `following`."""
    last = end - 1
    while last > 0 and (points[last] in _CLOSERS or kind_of[points[last]] & INVISIBLE):
        last -= 1
    goes_on = kind_of[points[following]] & LOWER != 0
    if points[following] in _PAUSES:
        return False
    if last == 0 or points[last] in _FULL_WIDTH_STOPS:
        return last > 0
    if points[last] in _OTHER_STOPS or points[last] == points[last - 1] == ord("."):
        quoted = last < end - 1
        if quoted and kind_of[points[following]] & THAI:
            return False
        return not (goes_on and (quoted or points[last] in (ord("."), ord("…"))))
    if points[last] != ord(".") or kind_of[points[last - 1]] & THAI:
        return False
    first = last
    while first > 0 and kind_of[points[first - 1]] & (LATIN | DIGIT):
        first -= 1
    if first == 0 and last <= 2 and kind_of[points[0]] & DIGIT:
        return False  # the number of a list item
    bits = look_up(listed, points, first, last)
    if bits & TITLE:
        return False
    initial = last - first == 1 and kind_of[points[first]] & LATIN and (not first or points[first - 1] != 39)
    if bits & ABBREVIATION or initial or (first > 0 and last - first == 2 and points[first - 1] == ord(".")):
        return not goes_on and _opens_sentence(points, following, kind_of, listed)
    return not (goes_on and last < end - 1)


@kernel
def _opens_sentence(points: Array, start: int, kind_of: Array, listed: Array) -> bool:
    end = start
    while end < len(points) and kind_of[points[end]] & LATIN:
        end += 1
    initial = end < len(points) and points[end] == ord(".")
    return not initial and look_up(listed, points, start, end) & OPENER != 0
