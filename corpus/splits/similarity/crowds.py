"""Tying a large crowd of copies into one cluster, without comparing its members with one another.

Loose copies of one text lie on both sides of the threshold, so proving which of them are linked would take
every pair. They belong in one split anyway.
"""

from collections.abc import Iterator

import numpy as np

from corpus.splits.similarity.index import Postings
from corpus.splits.similarity.learning import longest_run, read_witnesses, shared_by, with_probes_in
from corpus.splits.similarity.shingles import distinct, held, set_of
from corpus.splits.similarity.sketches import Sketches
from corpus.thai.points import Array

#: A crowd is large when this many groups have one probe of it.
_LARGE = 100
#: Texts read to piece a crowd's original together.
_WITNESSES = 64


def tie_crowds(
    sketches: Sketches, postings: Postings, crowds: list[Array], ignored: Array, splits: Array
) -> Array:
    """Links, as `find_links` gives them, from the members of each large crowd to its most typical one.

    `splits` holds each rank's split, or -1 where it is still free. No tie joins two splits.
    """
    ties: list[tuple[int, ...]] = []
    is_tied = np.zeros(len(splits), np.bool_)
    for known_members in crowds:
        if len(known_members) < _LARGE or is_tied[known_members].mean() > 0.9:
            continue
        original = shared_by(read_witnesses(sketches, known_members, _WITNESSES).values(), 3)
        members = _members(sketches, postings, original, ignored)
        is_tied[members] = True
        sides = splits[members]
        if (sides >= 0).any():
            sides[sides < 0] = np.bincount(sides[sides >= 0]).argmax()
        for side in np.unique(sides):
            ties += _to_first(sketches, members[sides == side])
    return np.array(ties, np.int64).reshape(-1, 5)


def _members(sketches: Sketches, postings: Postings, original: Array, ignored: Array) -> Array:
    """The ranks of the copies of `original`, closest first.

    A copy has it all over: no stretch of the copy's own is half of the copy, or twice as long as all that it
    holds of the original beyond boilerplate.
    """
    telling = original[~held(set_of(ignored), original)]
    telling_set = set_of(telling)
    original_set = set_of(original)
    kept = {}
    for rank in with_probes_in(postings, telling, sketches.rule.own_hits).tolist():
        hashes = sketches.texts.hashes(rank)
        count = int(held(telling_set, hashes).sum())
        start, end = longest_run(~held(original_set, hashes))
        if end - start < min(len(hashes) / 2, 2 * count):
            kept[rank] = count
    return np.array(sorted(kept, key=lambda rank: -kept[rank]), np.int64)


def _to_first(sketches: Sketches, ranks: Array) -> Iterator[tuple[int, ...]]:
    first, *others = ranks.tolist()
    hashes = distinct(sketches.texts.hashes(first))
    members = set_of(hashes)
    for rank in others:
        own = distinct(sketches.texts.hashes(rank))
        yield first, rank, len(hashes), len(own), int(held(members, own).sum())
