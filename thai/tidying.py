"""The one pass that every text takes: plain characters, single spaces, and a look for signs of markup."""

from collections.abc import Sequence

import numpy as np

from corpus.thai.characters import (
    INVISIBLE,
    LINE_BREAK,
    MARK,
    SPACE,
    THAI,
    UNSTABLE,
    VARIANT,
    kinds,
    kinds_in,
    plain_forms,
    visible,
)
from corpus.thai.points import Array, kernel, to_points, to_text, wide

#: A sign is a short sequence of characters, given as the characters allowed at each position.
Sign = Sequence[str]

#: The bit that says that NFC may change the text.
MAY_COMPOSE = 1 << 62

_LAST_SIGN_POINT = 0x2100
# NFC sorts a run of marks in quadratic time. Unicode's stream-safe format has the same limit.
_MAX_MARKS = 30


class Tidier:
    """Tidies texts, and finds which groups of signs they hold by a bit-parallel (shift-and) search.

    A tidy text has plain, visible characters, with one space or one "\\n" between them. Its start counts
    as a "\\n". `bits[i]` is set in the signs found if one of `groups[i]` occurs.
    """

    def __init__(self, groups: Sequence[Sequence[Sign]]) -> None:
        allowed = np.zeros(_LAST_SIGN_POINT + 1, np.int64)
        firsts = 0
        bit = 1
        self.bits = [0] * len(groups)
        for index, signs in enumerate(groups):
            for sign in signs:
                firsts |= bit
                for characters in sign:
                    allowed[to_points(characters)] |= bit
                    bit <<= 1
                self.bits[index] |= bit >> 1
        if bit > MAY_COMPOSE:
            raise ValueError("The signs have more than 62 positions in all.")
        self._tables = (kinds(), plain_forms(), allowed, firsts, sum(self.bits))

    def one(self, text: str) -> tuple[str, int]:
        """The tidy text and the signs found."""
        points, found = _tidy(to_points(text), *self._tables)
        return to_text(points), found

    def many(self, points: Array, offsets: Array) -> tuple[Array, Array, Array]:
        """Tidy points, their offsets and the signs found. Texts without signs are on one line already."""
        return _tidy_batch(points, offsets, *self._tables)


@kernel
def _tidy_batch(
    points: Array, offsets: Array, kind_of: Array, plain: Array, allowed: Array, firsts: int, lasts: int
) -> tuple[Array, Array, Array]:
    tidy = np.empty(3 * len(points), np.uint32)
    ends = np.zeros(len(offsets), np.int64)
    found = np.zeros(len(offsets) - 1, np.int64)
    for row in range(len(found)):
        text, signs = _tidy(points[offsets[row] : offsets[row + 1]], kind_of, plain, allowed, firsts, lasts)
        line_break = 10 if signs else 32
        target = tidy[ends[row] :]
        for index in range(len(text)):
            target[index] = line_break if text[index] == 10 else text[index]
        ends[row + 1] = ends[row] + len(text)
        found[row] = signs
    return tidy, ends, found


@kernel
def _tidy(
    points: Array, kind_of: Array, plain: Array, allowed: Array, firsts: int, lasts: int
) -> tuple[Array, int]:
    present = kinds_in(points, kind_of)
    if present & (THAI | INVISIBLE):
        points = shown(points, kind_of, plain)
    if present & VARIANT:
        points = _plain(points, kind_of, plain)
    if present & (MARK | THAI):
        points = _limit_marks(points, kind_of)
    points = _single_spaces(points, kind_of)
    found = state = firsts & allowed[10]
    for point in points:
        state = (state << 1 | firsts) & allowed[np.uint32(min(point, _LAST_SIGN_POINT))]
        found |= state
    return points, found & lasts | (MAY_COMPOSE if present & (UNSTABLE | THAI) else 0)


@kernel
def shown(points: Array, kind_of: Array, plain: Array) -> Array:
    """Without invisible characters, and without the codes that colour text in a terminal."""
    result = np.empty(len(points), np.uint32)
    size = index = 0
    while index < len(points):
        end = index + 2
        if points[index] == 0x1B and end < len(points) and points[index + 1] == ord("["):
            while end < len(points) - 1 and ord("0") <= points[end] <= ord(";"):
                end += 1
            if points[end] == ord("m") or points[end] == ord("K"):
                index = end + 1
                continue
        result[size] = points[index]
        size = size + 1
        index = index + 1
    return visible(result[:size], wide(INVISIBLE), kind_of, plain)[0]


@kernel
def _plain(points: Array, kind_of: Array, plain: Array) -> Array:
    result = np.empty(3 * len(points), np.uint32)
    size = 0
    for point in points:
        if kind_of[point] & VARIANT:
            for place in range(3):
                result[size] = plain[point, place]
                size += plain[point, place] != 0
        else:
            result[np.uint64(size)] = point
            size += 1
    return result[:size]


@kernel
def _limit_marks(points: Array, kind_of: Array) -> Array:
    result = np.empty(len(points), np.uint32)
    size = marks = 0
    for point in points:
        marks = marks + 1 if kind_of[point] & MARK else 0
        result[np.uint64(size)] = point
        size += marks <= _MAX_MARKS
    return result[:size]


@kernel
def _single_spaces(points: Array, kind_of: Array) -> Array:
    result = np.empty(len(points), np.uint32)
    size = 0
    previous = SPACE
    for point in points:
        kind = kind_of[point]
        # Written without a branch on spaces, which no processor can predict.
        result[np.uint64(size)] = 32 if kind & SPACE else point
        size += 1 - (kind & previous & SPACE)
        previous = kind
        if kind & LINE_BREAK and size:
            result[size - 1] = 10
    return result[: size - (previous & SPACE if size else 0)]
