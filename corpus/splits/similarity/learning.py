"""Why many texts share a passage: it is boilerplate, or they are a crowd of copies of one text."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from corpus.splits.similarity.boilerplate import Boilerplate, passage_of
from corpus.splits.similarity.index import Postings
from corpus.splits.similarity.shingles import distinct, held, runs, set_of
from corpus.splits.similarity.sketches import Rule, Sketches
from corpus.thai.points import Array

#: Texts read to judge one passage.
_WITNESSES = 16
#: In shingles: the shortest passage worth listing, and a run too long to come from a changed word or two.
_SHORTEST_PASSAGE = 8
_OWN_RUN = 48


class Learned(NamedTuple):
    boilerplate: Boilerplate  # the passages that were not known
    crowds: list[Array]  # the ranks of some of each crowd's members, largest crowd first


def learn_passages(
    sketches: Sketches, postings: Postings, groups: Array, known: Boilerplate, least_groups: int
) -> Learned:
    """Judge the passage around each probe that `least_groups` groups have. `groups` is by rank."""
    listed = set(known.hashes(sketches.texts.shingle).tolist())
    examined: set[int] = set()
    passages: list[str] = []
    crowds = []
    in_crowd = np.zeros(len(groups), np.bool_)
    lists = postings.lists(least_groups)
    # Longest first, or a crowd would answer for a footer that it shares with many other texts.
    for start, end in lists[np.argsort(lists[:, 0] - lists[:, 1], kind="stable")].tolist():
        if int(postings.entries[start]) & ~postings.rank_mask in examined:
            continue
        holders = postings.entries[start:end] & postings.rank_mask
        holders = holders[np.sort(np.unique(groups[holders], return_index=True)[1])]
        if len(holders) < least_groups or in_crowd[holders].mean() > 0.75:
            continue
        if not _share_a_passage(sketches, holders):
            continue
        witnesses = read_witnesses(sketches, holders, _WITNESSES)
        common = _common(witnesses.values())
        members = set_of(common)
        unrelated = {
            rank: own for rank, own in witnesses.items() if _is_unrelated(held(members, own), sketches.rule)
        }
        if 2 * len(unrelated) < len(witnesses) or _are_loose_copies(witnesses.values()):
            crowds.append(holders)
            common = shared_by(witnesses.values(), 3)
            telling = np.fromiter(set(common.tolist()) - listed, np.int64)
            in_crowd[with_probes_in(postings, telling, sketches.rule.hits)] = True
        else:
            theirs = common if len(unrelated) == len(witnesses) else _common(unrelated.values())
            passages += _new_passages(sketches, unrelated, theirs, listed)
        examined.update((common & ~postings.rank_mask).tolist())
    return Learned(Boilerplate(tuple(sorted(passages))), crowds)


def read_witnesses(sketches: Sketches, ranks: Array, most: int) -> dict[int, Array]:
    """By rank, the hashes of up to `most` of these texts, evenly spread over them."""
    chosen = ranks[np.linspace(0, len(ranks) - 1, min(len(ranks), most), dtype=int)]
    return {rank: sketches.texts.hashes(rank) for rank in chosen.tolist()}


def shared_by(texts: Collection[Array], least: int) -> Array:
    """The hashes that at least `least` of these texts have."""
    hashes = np.sort(np.concatenate(list(map(distinct, texts))))
    later = hashes[least - 1 :]
    return distinct(later[later == hashes[: len(later)]])


def with_probes_in(postings: Postings, hashes: Array, least: int) -> Array:
    """The ranks that have at least `least` of their probes among `hashes`."""
    prefixes = distinct(hashes & ~postings.rank_mask)
    lists = np.searchsorted(postings.entries, np.column_stack((prefixes, prefixes + postings.rank_mask)))
    entries = [postings.entries[start:end] for start, end in lists[lists[:, 0] < lists[:, 1]].tolist()]
    holders = np.concatenate([np.empty(0, np.int64), *entries]) & postings.rank_mask
    ranks, hits = np.unique(holders, return_counts=True)
    return np.asarray(ranks[hits >= least])


def longest_run(marks: Array) -> tuple[int, int]:
    """The start and end of the longest run of true values."""
    spans = runs(marks)
    if not len(spans):
        return 0, 0
    start, end = spans[np.argmax(spans[:, 1] - spans[:, 0])].tolist()
    return start, end


def _share_a_passage(sketches: Sketches, holders: Array) -> bool:
    """Whether the shortest holder shares more probes with a typical one than the index can leave out."""
    probes = set_of(sketches.probes[sketches.positions[holders[0]]])
    typical = (sketches.texts.hashes(holders[third * len(holders) // 3]) for third in (1, 2))
    return any(held(probes, own).sum() > sketches.rule.hits - sketches.rule.own_hits for own in typical)


def _common(texts: Collection[Array]) -> Array:
    """The hashes that more than a quarter of these texts have."""
    return shared_by(texts, max(len(texts) // 4, 2) + 1)


def _is_unrelated(common: Array, rule: Rule) -> bool:
    """Whether a text has too little in `common` with its fellows to be a copy, or has a body of its own.

    A near-copy differs from its fellows only in scattered places.
    """
    if common.sum() < rule.containment * len(common):
        return True
    own = [end - start for start, end in runs(~common, _OWN_RUN).tolist()]
    return bool(4 * max(own, default=0) >= len(common) or 2 * sum(own) >= len(common))


def _are_loose_copies(texts: Collection[Array]) -> bool:
    """Whether texts that each have much of their own are still versions of one original.

    A template is whole in each of its texts, and what is their own stands in one place. A loose copy has its
    own words instead of the original's, and has them wherever it happened to be edited.
    """
    original = shared_by(texts, 3)
    typical_size = np.median([len(distinct(own)) for own in texts])
    if not 0.6 <= len(original) / typical_size <= 1.5:
        return False
    members = set_of(original)
    in_nearly_all = set_of(shared_by(texts, 3 * len(texts) // 4 + 1))
    kept = []
    bodies = np.zeros(100, np.int64)  # by hundredth of a text: how many have their longest own stretch there
    for own in texts:
        shared = held(members, own)
        varying = ~held(in_nearly_all, own)
        kept.append(shared[varying].sum() / max(varying.sum(), 1))
        start, end = longest_run(~shared)
        bodies[100 * start // len(own) : 100 * end // len(own)] += 1
    return bool(np.median(kept) >= 0.15 and 4 * bodies.max() <= 3 * len(texts))


def _new_passages(
    sketches: Sketches, hashes: dict[int, Array], common: Array, listed: set[int]
) -> Iterator[str]:
    """The passages of these texts whose shingles are `common` and not yet `listed`, which they then are."""
    fresh = None
    for rank, own in hashes.items():
        if fresh is None:
            fresh = set_of(np.fromiter(set(common.tolist()) - listed, np.int64))
        for start, end in runs(held(fresh, own), _SHORTEST_PASSAGE).tolist():
            listed.update(own[start:end].tolist())
            fresh = None
            yield passage_of(sketches.texts, rank, start, end + sketches.texts.shingle - 1)
