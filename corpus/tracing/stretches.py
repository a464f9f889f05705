"""Where a document runs alongside one source, as offsets in their matching keys."""

from dataclasses import dataclass
from typing import Final

import numpy as np

from corpus.thai.points import Array
from corpus.tracing.keyed_text import SHINGLE, KeyedText

#: The letters that must agree, about 15 words. Unrelated texts share fewer by chance.
SHORTEST_COPY: Final = 68
#: The letters that may differ between two agreeing runs, and by how many the two sides may differ in length.
_LONGEST_GAP: Final = 60
_LONGEST_SHIFT: Final = 30
#: The places of one shingle in a repetitive source that are tried.
_MOST_REPEATS: Final = 4


@dataclass
class Stretch:
    """Runs of agreeing letters that follow one another in both texts."""

    start: int
    end: int
    source_start: int
    source_end: int
    #: The document's letters that agree.
    letters: list[int]

    def is_continued_by(self, start: int, source_start: int) -> bool:
        gap = start - self.end
        return gap <= _LONGEST_GAP and abs(source_start - self.source_end - gap) <= _LONGEST_SHIFT


def look_up(wanted: Array, ordered: Array, most: int) -> tuple[Array, Array]:
    """Each place in `wanted` beside each of the first `most` places in `ordered` that have its value."""
    firsts = ordered.searchsorted(wanted)
    counts = np.minimum(ordered.searchsorted(wanted, "right") - firsts, most)
    places = np.repeat(np.arange(len(wanted)), counts)
    return places, np.repeat(firsts - np.cumsum(counts) + counts, counts) + np.arange(len(places))


def shared_stretches(document: KeyedText, source: KeyedText, taken: Array) -> list[Stretch]:
    """The stretches that are long enough, and overlap neither each other nor the letters that are `taken`."""
    stretches: list[Stretch] = []
    unfinished: list[Stretch] = []
    for start, end, source_start in _runs(document, source, taken):
        unfinished = [stretch for stretch in unfinished if start - stretch.end <= _LONGEST_GAP]
        stretch = next((one for one in unfinished if one.is_continued_by(start, source_start)), None)
        if stretch is None:
            stretch = Stretch(start, start, source_start, source_start, [])
            stretches.append(stretch)
            unfinished.append(stretch)
        if end > stretch.end:
            stretch.letters += range(max(start, stretch.end), end)
            stretch.end = end
            stretch.source_end = max(stretch.source_end, source_start + end - start)
    kept = []
    used = np.zeros(len(taken), np.bool_)
    for stretch in sorted(stretches, key=lambda stretch: -len(stretch.letters)):
        if np.count_nonzero(~used[stretch.letters]) >= max(SHORTEST_COPY, len(stretch.letters) / 2):
            kept.append(stretch)
            used[stretch.start : stretch.end] = True
    return kept


def _runs(document: KeyedText, source: KeyedText, taken: Array) -> list[list[int]]:
    """The start and end of each run of agreeing letters, and its start in the source; the earliest first."""
    order = np.argsort(source.shingles, kind="stable")
    letters, places = look_up(document.shingles, source.shingles[order], _MOST_REPEATS)
    is_free = ~(taken[letters] | taken[letters + SHINGLE - 1])
    shifts = (order[places] - letters)[is_free]
    letters = letters[is_free]
    if not len(letters):
        return []
    by_shift = np.lexsort((letters, shifts))
    letters = letters[by_shift]
    shifts = shifts[by_shift]
    is_break = (np.diff(letters) != 1) | (np.diff(shifts) != 0)
    is_first = np.append(True, is_break)
    ends = letters[np.append(is_break, True)] + SHINGLE
    return sorted(np.column_stack((letters[is_first], ends, (letters + shifts)[is_first])).tolist())
