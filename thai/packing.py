"""Fitting sentences into a length budget."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from corpus.thai.measuring import count_words
from corpus.thai.points import Array, Span
from corpus.thai.segmenting import word_bounds
from corpus.thai.sentence_ends import sentences


def pack(sizes: Sequence[int], budget: int) -> list[range]:
    """Consecutive items in as few packs as the budget allows, each filled before the next.

    An item over the budget gets a pack of its own.
    """
    packs = []
    start = 0
    used = 0
    for index, size in enumerate(sizes):
        if index > start and used + size > budget:
            packs.append(range(start, index))
            start = index
            used = 0
        used += size
    return [*packs, range(start, len(sizes))] if len(sizes) else []


def passages(text: str, max_words: int) -> list[Span]:
    """`text` in passages of like length, each of at most `max_words` by `count_words`.

    Passages end where sentences do; only a sentence over the limit is cut, between words.
    """
    if max_words < 1:
        raise ValueError(f"max_words is {max_words}. It must be at least 1.")
    return _passages(text, max_words, max_words)


def cut(text: str, target_words: int) -> str:
    """The prefix of `text` that ends at the sentence end nearest to `target_words`."""
    ends = [end for _, end in sentences(text)]
    if not ends:
        return ""
    counts = _word_starts(text).searchsorted(ends)
    return text[: ends[np.abs(counts - target_words).argmin()]]


def _passages(text: str, budget: int, max_words: int) -> list[Span]:
    starts = _word_starts(text)
    pieces = [piece for span in sentences(text) for piece in _split_sentence(text, span, starts, budget)]
    sizes = [count_words(text[start:end]) for start, end in pieces]
    spans = []
    for members in _pack_evenly(sizes, budget):
        start = pieces[members[0]][0]
        end = pieces[members[-1]][1]
        count = count_words(text[start:end])
        held = int(np.diff(starts.searchsorted([start, end]))[0])
        # Thai is counted without its spaces, so a passage can count more than its pieces do.
        if count > max_words and held > 1 and budget > 1:
            parts = _passages(text[start:end], max(1, min(held, budget) * max_words // count), max_words)
            spans += [(start + first, start + last) for first, last in parts]
        else:
            spans.append((start, end))
    return spans


def _pack_evenly(sizes: list[int], budget: int) -> list[range]:
    """As many packs as `pack` makes, each ending as near to an equal share as the budget allows."""
    totals = np.cumsum([0, *sizes])
    # Packed from the end, the packs show how early each may end if the rest is still to fit.
    earliest = [len(sizes) - members.start for members in reversed(pack(sizes[::-1], budget))]
    ends = [0]
    for done, first in enumerate(earliest[:-1]):
        used = totals[ends[-1]]
        last = min(int(totals.searchsorted(used + budget, "right")) - 1, len(sizes) - 1)
        first = max(first, ends[-1] + 1)
        share = used + (totals[-1] - used) / (len(earliest) - done)
        ends.append(first + int(np.abs(totals[first : max(first, last) + 1] - share).argmin()))
    return [range(start, end) for start, end in pairwise([*ends, len(sizes)]) if start < end]


def _split_sentence(text: str, sentence: Span, starts: Array, budget: int) -> list[Span]:
    """The sentence itself, or if it is over the budget its words, each with its punctuation."""
    first, last = starts.searchsorted(sentence)
    if last - first <= budget:
        return [sentence]
    cuts = [sentence[0]]
    for previous, start in pairwise(starts[first:last].tolist()):
        space = text.rfind(" ", previous, start)
        cuts.append(start - len(text[space:start].lstrip()) if space >= 0 else start)
    return [(start, start + len(text[start:end].rstrip())) for start, end in pairwise([*cuts, sentence[1]])]


def _word_starts(text: str) -> Array:
    return word_bounds(text)[::2].copy()
