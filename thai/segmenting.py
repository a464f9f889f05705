"""Words: text is split by script first, and only runs of Thai letters go to the dictionary."""

import numpy as np

from corpus.thai.characters import (
    DIGIT,
    IDEOGRAPH,
    INVISIBLE,
    LATIN,
    LETTER,
    MARK,
    OTHER_SCRIPT,
    SPACE,
    THAI,
    kinds,
    kinds_in,
    plain_forms,
    visible,
)
from corpus.thai.dictionary import NO_TRIE, split_run, trie
from corpus.thai.points import Array, Span, kernel, to_points, to_spans, to_text, wide

_IN_WORD = LATIN | OTHER_SCRIPT | DIGIT | MARK
_PLAIN = LATIN | OTHER_SCRIPT | DIGIT | SPACE


def words(text: str) -> list[Span]:
    """The words of `text`, without spaces or punctuation. "don't", "k8s", "3.14" and a link are one each."""
    return to_spans(word_bounds(text))


def word_list(text: str) -> list[str]:
    """The words of `text` as strings."""
    points = to_points(text)
    return to_text(_one_a_line(points, *tables_for(points, text.isascii()))).split("\n")[:-1]


def word_bounds(text: str) -> Array:
    """The starts and ends of the words, alternating."""
    points = to_points(text)
    return _word_bounds(points, *tables_for(points, text.isascii()))


def tables_for(points: Array, is_ascii: bool = False) -> tuple[Array, Array, Array]:
    """The tables that the kernels need for these points. The dictionary loads at the first Thai letter."""
    return kinds(), plain_forms(), NO_TRIE if is_ascii or not kinds_in(points, kinds()) & THAI else trie()


@kernel
def _one_a_line(points: Array, kind_of: Array, plain: Array, edges: Array) -> Array:
    """Splitting this is three times as fast as slicing the text."""
    bounds = _word_bounds(points, kind_of, plain, edges)
    lines = np.empty(2 * len(points), np.uint32)
    size = 0
    for index in range(0, len(bounds), 2):
        for place in range(bounds[index], bounds[index + 1]):
            lines[size] = points[place]
            size += 1
        lines[size] = 10
        size += 1
    return lines[:size]


@kernel
def _word_bounds(points: Array, kind_of: Array, plain: Array, edges: Array) -> Array:
    if not kinds_in(points, kind_of) & (THAI | INVISIBLE):
        return scan_words(points, kind_of, edges)
    seen, origins = visible(points, wide(INVISIBLE), kind_of, plain)
    bounds = scan_words(seen, kind_of, edges)
    for index in range(len(bounds)):
        bounds[index] = origins[bounds[index]]
        while index % 2 and kind_of[points[bounds[index] - 1]] & INVISIBLE:
            bounds[index] -= 1
    return bounds


@kernel
def scan_words(points: Array, kind_of: Array, edges: Array) -> Array:
    """`word_bounds` of points that hold nothing invisible."""
    bounds = np.empty(2 * len(points) + 1, np.int64)
    size = index = 0  # `size` is odd inside a word
    while index < len(points):
        kind = kind_of[points[np.uint64(index)]]
        if kind & _PLAIN and not kind & (THAI | IDEOGRAPH):
            # Written without a branch on spaces, which no processor can predict.
            bounds[np.uint64(size)] = index
            size += (size & 1) == (kind & SPACE)
            index += 1
            continue
        if size & 1:
            is_mark = kind & MARK and not kind & (THAI | IDEOGRAPH)
            joined = index + 1 if is_mark else _past_joiner(points, index, kind_of)
            if joined > index:
                index = joined
                continue
            bounds[size] = index
            size += 1
        start = index
        index += 1
        if not kind & (LETTER | DIGIT) or points[start] in (0x0E46, 0x0E2F):
            continue
        if kind & THAI:
            while index < len(points) and kind_of[points[index]] & THAI:
                index += 1
            size = split_run(points[start:index], start, edges, bounds, size)
        else:  # an ideograph is a word by itself
            bounds[size] = start
            bounds[size + 1] = index
            size += 2
    bounds[size] = index
    return bounds[: size + (size & 1)]


@kernel
def _past_joiner(points: Array, index: int, kind_of: Array) -> int:
    """Where the word goes on, if the punctuation at `index` is inside it; else `index`."""
    if index + 1 >= len(points):
        return index
    point = points[index]
    before = kind_of[points[index - 1]]
    after = kind_of[points[index + 1]]
    if point == ord(":") and index + 2 < len(points) and points[index + 1] == points[index + 2] == ord("/"):
        return _link_end(points, index, kind_of)
    if point in (ord("'"), ord("’"), ord("-"), ord("‐"), ord("‑"), ord("–"), ord("_")):
        joins = after & _IN_WORD and not after & (THAI | IDEOGRAPH)
    elif point in (ord("."), ord(","), ord(":")) and before & after & DIGIT:
        joins = True
    else:  # the inner stops of "U.S." and "e.g."
        joins = before & after & LATIN and index + 2 < len(points) and point == points[index + 2] == ord(".")
    return index + 1 if joins else index


@kernel
def _link_end(points: Array, index: int, kind_of: Array) -> int:
    end = index
    while index < len(points) and 32 < points[index] < 127 and points[index] not in (34, 60, 62):
        index += 1
        if kind_of[points[index - 1]] & _IN_WORD:
            end = index
    return end
