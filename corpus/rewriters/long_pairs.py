"""Cutting a long text and its parent into matching parts, since aligning two texts takes quadratic time."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise
from math import ceil

#: In words. A pair up to this length is aligned whole, and so exactly.
LONGEST_PART = 4000
#: A run of this many words that each text has just once shows where they correspond.
_ANCHOR_WORDS = 6
#: A place in the text and the one in the parent that corresponds to it, in words.
Place = tuple[int, int]


def matching_parts(ours: Sequence[str], theirs: Sequence[str]) -> list[tuple[int, int, int, int]]:
    """Parts that cover both lists of words in order: start and end in `ours`, then in `theirs`.

    Cuts fall inside wording that both have. Where a long stretch has none, it is cut in proportion.
    """
    end = (len(ours), len(theirs))
    if max(end) <= LONGEST_PART or not min(end):
        return [(0, len(ours), 0, len(theirs))]
    cuts = [(0, 0)]
    for place, following in pairwise([*_rising(_anchors(ours, theirs)), end]):
        if _distance(cuts[-1], following) > LONGEST_PART // 2:
            cuts += _even_cuts(cuts[-1], place)
    cuts += _even_cuts(cuts[-1], end)
    return [(start[0], stop[0], start[1], stop[1]) for start, stop in pairwise(cuts)]


def _distance(start: Place, stop: Place) -> int:
    return max(stop[0] - start[0], stop[1] - start[1])


def _even_cuts(start: Place, stop: Place) -> list[Place]:
    """`stop`, and as many places on the way from `start` as keep each part short enough."""
    count = ceil(_distance(start, stop) / LONGEST_PART)
    if start[0] == stop[0] or start[1] == stop[1]:
        count = 1
    return [
        (start[0] + (stop[0] - start[0]) * step // count, start[1] + (stop[1] - start[1]) * step // count)
        for step in range(1, count + 1)
    ]


def _anchors(ours: Sequence[str], theirs: Sequence[str]) -> list[Place]:
    """The middles of the runs that each has just once, in the order of `ours`."""
    there = _single_runs(theirs)
    return [(place, there[run]) for run, place in _single_runs(ours).items() if run in there]


def _single_runs(words: Sequence[str]) -> dict[str, int]:
    places: dict[str, int] = {}
    repeated = set()
    for start in range(len(words) - _ANCHOR_WORDS + 1):
        run = " ".join(words[start : start + _ANCHOR_WORDS])
        if run in places:
            repeated.add(run)
        places[run] = start + _ANCHOR_WORDS // 2
    return {run: place for run, place in places.items() if run not in repeated}


def _rising(anchors: Sequence[Place]) -> list[Place]:
    """The most anchors that are in the same order in both texts, by patience sorting."""
    tops: list[int] = []
    top_indices: list[int] = []
    before = []
    for index, (_, place) in enumerate(anchors):
        pile = bisect_left(tops, place)
        before.append(top_indices[pile - 1] if pile else -1)
        tops[pile : pile + 1] = [place]
        top_indices[pile : pile + 1] = [index]
    chain = []
    index = top_indices[-1] if top_indices else -1
    while index >= 0:
        chain.append(anchors[index])
        index = before[index]
    return chain[::-1]
