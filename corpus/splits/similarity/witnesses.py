"""Reading a few of the texts that share a passage, to see what else they share."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from corpus.splits.similarity.shingles import (
    Texts,
    holds,
    in_parallel,
    make_set,
    read_hashes,
    set_size,
    slot_of,
)
from corpus.splits.similarity.sketches import longest
from corpus.thai.points import Array, kernel, wide

#: Two texts of a sample may simply be copies of each other.
_FEWEST_HOLDERS = 3


class Shared(NamedTuple):
    """The hashes that three or more of some texts have, and how many have each."""

    hashes: Array
    holders: Array

    def by_more_than(self, count: int) -> Array:
        return np.asarray(self.hashes[self.holders > count])


class Coverage(NamedTuple):
    """How texts lie in a set of hashes, in shingles. Each array has a value for each text."""

    lengths: Array
    covered: Array
    gap_starts: Array  # of the longest stretch outside the set
    gap_ends: Array


def sample(ranks: Array, most: int) -> Array:
    """Up to `most` of these ranks, evenly spread over them."""
    return np.asarray(ranks[np.linspace(0, len(ranks) - 1, min(len(ranks), most), dtype=int)])


def hashes_of(texts: Texts) -> list[Array]:
    """The hashes of each text's shingles."""
    hashes, ends = _hash_all(texts)
    return [hashes[start:end] for start, end in pairwise([0, *ends.tolist()])]


def find_shared(texts: Sequence[Array]) -> Shared:
    """What some texts share, given the hashes of each. There may be 255 of them at most."""
    members = np.zeros(set_size(sum(map(len, texts))), np.int64)
    holders = np.zeros(len(members), np.uint8)
    latest = np.zeros(len(members), np.uint8)
    for number, hashes in enumerate(texts, 1):
        _tally(hashes, number, members, holders, latest)
    slots = np.flatnonzero(holders >= _FEWEST_HOLDERS)
    return Shared(members[slots], holders[slots])


def find_coverage(texts: Texts, members: Array) -> Coverage:
    """How these texts lie in the set `members`."""
    return Coverage(*_for_each_text(_find_coverage, texts, members).T)


def count_distinct(texts: Texts, members: Array) -> Array:
    """For each text, how many distinct shingles it has, and how many of them are in the set `members`."""
    return _for_each_text(_count_distinct, texts, members)


def _for_each_text(measure: Callable[[Texts, Array], Array], texts: Texts, members: Array) -> Array:
    parts = in_parallel(
        lambda start, stop: measure(texts.take(np.arange(start, stop)), members), texts.lengths
    )
    return np.concatenate(parts)


@kernel
def _hash_all(texts: Texts) -> tuple[Array, Array]:
    key = np.empty(longest(texts, wide(0), len(texts.lengths)), np.int32)
    total = wide(0)
    for length in texts.lengths:
        total += length
    hashes = np.empty(total, np.int64)
    ends = np.empty(len(texts.lengths), np.int64)
    end = 0
    for row in range(len(texts.lengths)):
        end += len(read_hashes(texts, row, key, hashes[end:]))
        ends[row] = end
    return hashes, ends


@kernel
def _tally(hashes: Array, text: int, members: Array, holders: Array, latest: Array) -> None:
    """Add a text's `hashes` to the set `members`, and count the text once in the `holders` of each slot."""
    for value in hashes:
        slot = slot_of(members, value)
        members[slot] = value
        holders[slot] += latest[slot] != text
        latest[slot] = text


@kernel
def _find_coverage(texts: Texts, members: Array) -> Array:
    room = longest(texts, wide(0), len(texts.lengths))
    key = np.empty(room, np.int32)
    buffer = np.empty(room, np.int64)
    found = np.zeros((len(texts.lengths), 4), np.int64)
    for row in range(len(texts.lengths)):
        hashes = read_hashes(texts, row, key, buffer)
        found[row, 0] = len(hashes)
        start = 0
        for at in range(len(hashes)):
            if holds(members, hashes[at]):
                found[row, 1] += 1
                start = at + 1
            elif at + 1 - start > found[row, 3] - found[row, 2]:
                found[row, 2] = start
                found[row, 3] = at + 1
    return found


@kernel
def _count_distinct(texts: Texts, members: Array) -> Array:
    room = longest(texts, wide(0), len(texts.lengths))
    key = np.empty(room, np.int32)
    buffer = np.empty(room, np.int64)
    space = np.empty(set_size(room), np.int64)
    counts = np.zeros((len(texts.lengths), 2), np.int64)
    for row in range(len(texts.lengths)):
        hashes = read_hashes(texts, row, key, buffer)
        counts[row, 0] = make_set(hashes, space)[1]
        for value in hashes[: counts[row, 0]]:
            counts[row, 1] += holds(members, value)
    return counts
