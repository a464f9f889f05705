"""How far a text is from its parent, and exactly where."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import regex
from rapidfuzz.distance import Indel, Levenshtein

from corpus.rewriters.long_pairs import LONGEST_PART, matching_parts
from corpus.thai import sentences, word_list, words

_THAI = regex.compile(r"\p{Thai}")
_MARK = regex.compile(r"\S")
# Lines up texts without Thai: a run of letters, or any one other character but a space.
_TOKEN = regex.compile(r"([\p{L}\p{M}\p{N}]+|\S)")
_ASCII_TOKEN = re.compile(r"([a-zA-Z0-9]+|\S)")
#: The offsets of something that two texts share: start and end in the text, then in the parent.
Match = tuple[int, int, int, int]


class Span(NamedTuple):
    text_start: int
    text_end: int
    parent_start: int
    parent_end: int
    operation: str

    def moved(self, in_text: int, in_parent: int) -> "Span":
        return Span(
            self.text_start + in_text,
            self.text_end + in_text,
            self.parent_start + in_parent,
            self.parent_end + in_parent,
            self.operation,
        )


def word_distance(one: Sequence[str], other: Sequence[str]) -> int:
    return int(Levenshtein.distance(one, other))


def edit_ratio(text: str, parent: str) -> float:
    """Word edit distance, over the longer length."""
    ours = word_list(text)
    theirs = word_list(parent)
    distance = sum(word_distance(ours[a:b], theirs[c:d]) for a, b, c, d in matching_parts(ours, theirs))
    return distance / max(len(ours), len(theirs), 1)


def spans(text: str, parent: str) -> list[Span]:
    """The edits that turn `parent` into `text`. Everything between them is equal in both."""
    # A word takes at least two characters with its space, so the usual text need not be split to know its size.
    if max(len(text), len(parent)) <= 2 * LONGEST_PART:
        return _spans_of_part(text, parent)
    parts = matching_parts(word_list(text), word_list(parent))
    if len(parts) == 1:
        return _spans_of_part(text, parent)
    ours = _word_starts(text)
    theirs = _word_starts(parent)
    found = []
    for first, last, parent_first, parent_last in parts:
        start = ours[first]
        parent_start = theirs[parent_first]
        part = text[start : ours[last]]
        for span in _spans_of_part(part, parent[parent_start : theirs[parent_last]]):
            found.append(span.moved(start, parent_start))
    return found


def _word_starts(text: str) -> list[int]:
    """Where the text may be cut before each word, and after the last. The parts between cover all of it."""
    return [0, *(start for start, _ in words(text)[1:]), len(text)]


def _spans_of_part(text: str, parent: str) -> list[Span]:
    found = []
    for stretch in _between(_kept_sentences(text, parent), (0, len(text), 0, len(parent)), text, parent):
        for gap in _between(_kept_tokens(text, parent, stretch), stretch, text, parent):
            found.append(_trimmed(text, parent, *gap))
    return found


def _between(matches: Sequence[Match], whole: Match, text: str, parent: str) -> Iterator[Match]:
    """The stretches between consecutive matches that differ."""
    edges = [(0, whole[0], 0, whole[2]), *matches, (whole[1], 0, whole[3], 0)]
    for (_, start, _, parent_start), (end, _, parent_end, _) in pairwise(edges):
        if text[start:end] != parent[parent_start:parent_end]:
            yield start, end, parent_start, parent_end


def _kept_sentences(text: str, parent: str) -> list[Match]:
    """The parent's sentences that stand whole in the text.

    They are fixed first, since a word alignment is free to slide an edit into a neighbour that shares
    a word with it. They are searched for, since an edit can move the sentence breaks around it.
    """
    bounds = sentences(parent)
    originals = [parent[start:end] for start, end in bounds]
    places = sorted((start, -len(one), one) for one in set(originals) for start in _places(one, text))
    standing: list[tuple[int, int, str]] = []
    for start, _, sentence in places:
        if not standing or start >= standing[-1][1]:
            standing.append((start, start + len(sentence), sentence))
    blocks = Indel.editops([sentence for _, _, sentence in standing], originals).as_matching_blocks()
    return [(*standing[block.a + n][:2], *bounds[block.b + n]) for block in blocks for n in range(block.size)]


def _places(sentence: str, text: str) -> Iterator[int]:
    start = text.find(sentence)
    while start >= 0:
        yield start
        start = text.find(sentence, start + len(sentence))


def _kept_tokens(text: str, parent: str, stretch: Match) -> list[Match]:
    ours, a = _tokens(text, *stretch[:2])
    theirs, b = _tokens(parent, *stretch[2:])
    matches = []
    for first, other, size in Indel.editops(ours, theirs).as_matching_blocks()[:-1]:
        here = a[2 * first : 2 * (first + size)]
        there = b[2 * other : 2 * (other + size)]
        if text[here[0] : here[-1]] == parent[there[0] : there[-1]]:
            matches.append((here[0], here[-1], there[0], there[-1]))
        else:  # the tokens are equal, and the spacing between them is not
            matches += zip(here[::2], here[1::2], there[::2], there[1::2], strict=True)
    return matches


def _tokens(text: str, start: int, end: int) -> tuple[list[str], list[int]]:
    """The tokens of a stretch, and their starts and ends in turn."""
    stretch = text[start:end]
    if stretch.isascii() or not _THAI.search(stretch):
        parts = (_ASCII_TOKEN if stretch.isascii() else _TOKEN).split(stretch)
        return parts[1::2], list(accumulate(map(len, parts), initial=start))[1:-1]
    found = words(stretch)
    gaps = pairwise([(0, 0), *found, (len(stretch), 0)])
    found = sorted(found + [mark.span() for (_, a), (b, _) in gaps for mark in _MARK.finditer(stretch, a, b)])
    return [stretch[a:b] for a, b in found], [start + edge for span in found for edge in span]


def _trimmed(text: str, parent: str, start: int, end: int, parent_start: int, parent_end: int) -> Span:
    """Without the spaces that both sides share at either end."""
    while start < end and parent_start < parent_end and text[start] == parent[parent_start] == " ":
        start = start + 1
        parent_start = parent_start + 1
    while start < end and parent_start < parent_end and text[end - 1] == parent[parent_end - 1] == " ":
        end = end - 1
        parent_end = parent_end - 1
    operation = "delete" if start == end else "insert" if parent_start == parent_end else "replace"
    return Span(start, end, parent_start, parent_end, operation)
