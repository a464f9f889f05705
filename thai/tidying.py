"""The one pass that every text takes: plain characters, single spaces, and a look for signs of markup."""

import unicodedata
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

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
from corpus.thai.points import Array, decoded, encode, kernel, repack, to_points, to_text, unpack, wide

#: A sign is a short sequence of characters, given as the characters allowed at each position.
Sign = Sequence[str]

#: The bit that says that NFC may change the text, or that another pass may reorder its Thai marks.
MAY_COMPOSE = 1 << 62

_LAST_SIGN_POINT = 0x2100
# NFC sorts a run of marks in quadratic time. Unicode's stream-safe format has the same limit.
_MAX_MARKS = 30
_NIKHAHIT = 0x0E4D
#: From U+0E00 on, the order in which NFC puts marks. SARA AM comes last, as `visible` has it.
_THAI_ORDER = np.array([unicodedata.combining(chr(point)) for point in range(0x0E00, 0x0E80)], np.uint8)
_THAI_ORDER[0x33] = 255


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

    def many(self, batch: pa.Array) -> tuple[pa.Array, Array]:
        """The tidy texts and the signs found. Texts without signs are on one line already.

        A batch that was tidy already is returned itself. In any other, nulls are not marked.
        """
        data, offsets = unpack(batch)
        tidy, ends, found = _tidy_batch(data, offsets, *self._tables)
        if np.array_equal(ends, offsets) and np.array_equal(tidy[: len(data)], data):
            return batch, found
        return repack(tidy, ends), found


@kernel
def _tidy_batch(
    data: Array, offsets: Array, kind_of: Array, plain: Array, allowed: Array, firsts: int, lasts: int
) -> tuple[Array, Array, Array]:
    tidy = np.empty(2 * len(data), np.uint8)  # no plain form has twice the bytes of its variant
    ends = np.zeros(len(offsets), np.int64)
    found = np.zeros(len(offsets) - 1, np.int64)
    for row in range(len(found)):
        text = data[offsets[row] : offsets[row + 1]]
        target = tidy[ends[row] :]
        if _is_tidy_ascii(text):
            for index in range(len(text)):
                target[index] = text[index]
            found[row] = _signs(target[: len(text)], allowed, firsts) & lasts
            ends[row + 1] = ends[row] + len(text)
            continue
        points, signs = _tidy(decoded(text), kind_of, plain, allowed, firsts, lasts)
        if not signs:
            for index in range(len(points)):
                points[index] = 32 if points[index] == 10 else points[index]
        found[row] = signs
        ends[row + 1] = ends[row] + encode(points, target)
    return tidy, ends, found


@kernel
def _is_tidy_ascii(data: Array) -> bool:
    """One line of printable ASCII with single spaces. The loop has no branch, so it takes many bytes a step."""
    if not len(data) or data[-1] == 32 or not 32 < data[0] < 127:
        return False
    untidy = False
    for index in range(len(data) - 1):
        byte = data[index + 1]
        untidy |= (byte < 32) | (byte > 126) | ((byte == 32) & (data[index] == 32))
    return not untidy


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
    found = _signs(points, allowed, firsts) & lasts
    if present & (UNSTABLE | THAI) and _may_compose(points, kind_of):
        found |= MAY_COMPOSE
    return points, found


@kernel
def _signs(points: Array, allowed: Array, firsts: int) -> int:
    """The bit of each position of a sign up to which the text matches it somewhere."""
    found = state = firsts & allowed[10]
    for point in points:
        state = (state << 1 | firsts) & allowed[np.uint32(min(point, _LAST_SIGN_POINT))]
        found |= state
    return int(found)


@kernel
def _may_compose(points: Array, kind_of: Array) -> bool:
    """Thai marks never compose, so a Thai text needs NFC only where they are out of order."""
    may = False
    before = 0
    for point in points:
        order = _THAI_ORDER[min(np.uint64(point - 0x0E00), np.uint64(len(_THAI_ORDER) - 1))]
        may |= (kind_of[point] & (UNSTABLE | THAI) == UNSTABLE) | (point == _NIKHAHIT)
        may |= (order > 0) & (order < before)
        before = order
    return may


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
