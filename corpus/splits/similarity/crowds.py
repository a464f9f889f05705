"""Tying a large crowd of copies into one cluster, without comparing its members with one another.

Loose copies of one text lie on both sides of the threshold, so proving which of them are linked would take
every pair. They belong in one split anyway.
"""

import numpy as np

from corpus.splits.similarity.index import Postings
from corpus.splits.similarity.learning import Crowd, with_probes_in
from corpus.splits.similarity.search import NO_LINKS
from corpus.splits.similarity.shingles import held, set_of
from corpus.splits.similarity.sketches import Sketches
from corpus.splits.similarity.witnesses import count_distinct, find_coverage
from corpus.thai.points import Array

#: A crowd is large when this many groups have one probe of it.
_LARGE = 100
#: A list of postings that is slow to scan for each of its texts.
_LONG_LIST = 256


def tie_crowds(
    sketches: Sketches, postings: Postings, crowds: list[Crowd], ignored: Array, splits: Array
) -> Array:
    """Links, as `find_links` gives them, from the members of each large crowd to its most typical one.

    `splits` holds each rank's split, or -1 where it is still free. No tie joins two splits.
    """
    ties = [NO_LINKS]
    for crowd in crowds:
        if len(crowd.holders) < _LARGE:
            continue
        members = _members(sketches, postings, crowd.original, ignored)
        sides = splits[members]
        if (sides >= 0).any():
            sides[sides < 0] = np.bincount(sides[sides >= 0]).argmax()
        for side in np.unique(sides):
            ties.append(_to_first(sketches, members[sides == side]))
    return np.concatenate(ties)


def connected_crowds(sketches: Sketches, postings: Postings, groups: Array, ignored: Array) -> Array:
    """The ranks of large crowds that lie in one of `groups`, so that their members need no pairs."""
    probes = []
    for start, end in postings.lists(_LONG_LIST).tolist():
        holders = groups[postings.entries[start:end] & postings.rank_mask]
        if np.mean(holders == np.median(holders)) > 0.95:
            probes.append(postings.entries[start] & ~postings.rank_mask)
    telling = np.setdiff1d(np.array(probes, np.int64), ignored & ~postings.rank_mask)
    return with_probes_in(postings, telling, sketches.rule.hits)


def _members(sketches: Sketches, postings: Postings, original: Array, ignored: Array) -> Array:
    """The ranks of the copies of `original`, closest first.

    A copy has it all over: no stretch of the copy's own is half of the copy, or twice as long as all that it
    holds of the original beyond boilerplate.
    """
    telling = original[~held(set_of(ignored), original)]
    ranks = with_probes_in(postings, telling, sketches.rule.own_hits)
    texts = sketches.texts.take(ranks)
    whole = find_coverage(texts, set_of(original))
    kept = whole.covered if len(telling) == len(original) else find_coverage(texts, set_of(telling)).covered
    is_copy = whole.gap_ends - whole.gap_starts < np.minimum(whole.lengths / 2, 2 * kept)
    return np.asarray(ranks[is_copy][np.argsort(-kept[is_copy], kind="stable")])


def _to_first(sketches: Sketches, ranks: Array) -> Array:
    """Links from the first of these ranks to each of the others."""
    counts = count_distinct(sketches.texts.take(ranks), set_of(sketches.texts.hashes(ranks[0])))
    links = np.column_stack((np.full(len(ranks), ranks[0]), ranks, np.full(len(ranks), counts[0, 0]), counts))
    return links[1:]
