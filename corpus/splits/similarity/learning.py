"""Why many texts share a passage: it is boilerplate, or they are a crowd of copies of one text."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from corpus.splits.similarity.boilerplate import Boilerplate, passage_of
from corpus.splits.similarity.index import Postings
from corpus.splits.similarity.shingles import distinct, held, runs, set_of
from corpus.splits.similarity.sketches import Rule, Sketches
from corpus.splits.similarity.suspects import one_of_each_group, suspect_lists
from corpus.splits.similarity.witnesses import Shared, find_coverage, find_shared, hashes_of, sample
from corpus.thai.points import Array

#: Texts read to judge one passage.
_WITNESSES = 16
#: Texts read to piece a crowd's original together.
_CROWD_WITNESSES = 64
#: In shingles: the shortest passage worth listing, and a run too long to come from a changed word or two.
_SHORTEST_PASSAGE = 8
_OWN_RUN = 48


class Crowd(NamedTuple):
    """Copies of one text, which need not be among them."""

    holders: Array  # the ranks that have one probe of it, one for each group
    original: Array  # the hashes that several of them have


class Learned(NamedTuple):
    boilerplate: Boilerplate  # the passages that were not known
    crowds: list[Crowd]  # the largest first


def learn_passages(
    sketches: Sketches, postings: Postings, groups: Array, known: Boilerplate, least_groups: int
) -> Learned:
    """Judge the passage around each probe that `least_groups` groups have. `groups` is by rank."""
    listed = set(known.hashes(sketches.texts.shingle).tolist())
    examined: set[int] = set()
    passages: list[str] = []
    crowds = []
    in_crowd = np.zeros(len(groups), np.bool_)
    lists = suspect_lists(sketches, postings, groups, least_groups)
    # Longest first, or a crowd would answer for a footer that it shares with many other texts.
    for start, end in lists[np.argsort(lists[:, 0] - lists[:, 1], kind="stable")].tolist():
        if int(postings.entries[start]) & ~postings.rank_mask in examined:
            continue
        holders = one_of_each_group(postings.entries[start:end] & postings.rank_mask, groups)
        if in_crowd[holders].mean() > 0.5:
            continue
        witnesses = sample(holders, _WITNESSES)
        hashes = hashes_of(sketches.texts.take(witnesses))
        shared = find_shared(hashes)
        common = shared.by_more_than(len(witnesses) // 4)
        unrelated = _unrelated(witnesses, hashes, common, sketches.rule)
        if 2 * len(unrelated) < len(witnesses) or _are_loose_copies(sketches, witnesses, shared):
            original = find_shared(hashes_of(sketches.texts.take(sample(holders, _CROWD_WITNESSES)))).hashes
            crowds.append(Crowd(holders, original))
            examined.update((shared.hashes & ~postings.rank_mask).tolist())
            telling = np.fromiter(set(original.tolist()) - listed, np.int64)
            in_crowd[with_probes_in(postings, telling, sketches.rule.hits)] = True
        else:
            examined.update((common & ~postings.rank_mask).tolist())
            if len(unrelated) < len(witnesses):
                shared = find_shared(list(unrelated.values()))
                common = shared.by_more_than(len(unrelated) // 4)
            passages += _new_passages(sketches, unrelated, common, listed)
    return Learned(Boilerplate(tuple(sorted(passages))), crowds)


def with_probes_in(postings: Postings, hashes: Array, least: int) -> Array:
    """The ranks that have at least `least` of their probes among `hashes`."""
    prefixes = distinct(hashes & ~postings.rank_mask)
    lists = np.searchsorted(postings.entries, np.column_stack((prefixes, prefixes + postings.rank_mask)))
    entries = [postings.entries[start:end] for start, end in lists[lists[:, 0] < lists[:, 1]].tolist()]
    holders = np.concatenate([np.empty(0, np.int64), *entries]) & postings.rank_mask
    ranks, hits = np.unique(holders, return_counts=True)
    return np.asarray(ranks[hits >= least])


def _unrelated(witnesses: Array, hashes: list[Array], common: Array, rule: Rule) -> dict[int, Array]:
    """By rank, the `hashes` of the witnesses that are no near-copies of what they have in `common`."""
    members = set_of(common)
    by_rank = zip(witnesses.tolist(), hashes, strict=True)
    return {rank: own for rank, own in by_rank if _is_unrelated(held(members, own), rule)}


def _is_unrelated(common: Array, rule: Rule) -> bool:
    """Whether a text has too little in `common` with its fellows to be a copy, or has a body of its own.

    A near-copy differs from its fellows only in scattered places.
    """
    if np.count_nonzero(common) < rule.containment * len(common):
        return True
    own = [end - start for start, end in runs(~common, _OWN_RUN).tolist()]
    return bool(4 * max(own, default=0) >= len(common) or 2 * sum(own) >= len(common))


def _are_loose_copies(sketches: Sketches, witnesses: Array, shared: Shared) -> bool:
    """Whether texts that each have much of their own are still versions of one original.

    A template is whole in each of its texts, and what is their own stands in one place. A loose copy has its
    own words instead of the original's, and has them wherever it happened to be edited.
    """
    if not 0.6 <= len(shared.hashes) / sketches.sizes[witnesses[len(witnesses) // 2]] <= 1.5:
        return False
    texts = sketches.texts.take(witnesses)
    most = 3 * len(witnesses) // 4
    original = find_coverage(texts, set_of(shared.hashes))
    fixed = find_coverage(texts, set_of(shared.by_more_than(most))).covered
    # Of what is not in nearly every witness, the share that is still in several.
    kept = (original.covered - fixed) / np.maximum(original.lengths - fixed, 1)
    starts = original.gap_starts / original.lengths
    ends = original.gap_ends / original.lengths
    bodies_in_one_place = max(np.sum((starts <= start) & (start < ends)) for start in starts)
    return bool(2 * np.sum(kept >= 0.15) > len(witnesses) and bodies_in_one_place <= most)


def _new_passages(
    sketches: Sketches, hashes: dict[int, Array], common: Array, listed: set[int]
) -> Iterator[str]:
    """The passages of these texts whose shingles are `common` and not yet `listed`, which they then are."""
    unlisted = set(common.tolist()) - listed
    fresh = set_of(np.fromiter(unlisted, np.int64))
    for rank, own in hashes.items():
        spans = runs(held(fresh, own), _SHORTEST_PASSAGE).tolist()
        for start, end in spans:
            passage_hashes = own[start:end].tolist()
            listed.update(passage_hashes)
            unlisted.difference_update(passage_hashes)
            yield passage_of(sketches.texts, rank, start, end + sketches.texts.shingle - 1)
        if spans:
            fresh = set_of(np.fromiter(unlisted, np.int64))
