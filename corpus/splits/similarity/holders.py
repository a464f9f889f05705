"""Which texts hold the shingles of a list."""

from typing import NamedTuple

import numpy as np

from corpus.splits.similarity.shingles import Texts, holds, in_parallel, read_hashes, set_of, slot_of
from corpus.splits.similarity.sketches import Sketches, longest
from corpus.thai.points import Array, kernel


class Holders(NamedTuple):
    """For each listed hash that some text has: how many groups have it, and the first text that does."""

    hashes: Array
    groups: Array
    firsts: Array


def find_holders(texts: Texts, groups: Array, hashes: Array) -> Holders:
    """Look for `hashes` in the texts, whose `groups` must be in order."""
    members = set_of(hashes)
    edges = np.append(np.unique(groups, return_index=True)[1], len(groups))
    lengths = np.diff(np.append(0, np.cumsum(texts.lengths))[edges])
    parts = in_parallel(lambda start, stop: _tally(texts, edges[start : stop + 1], members), lengths)
    counts = np.sum([part[0] for part in parts], axis=0)
    firsts = np.min([part[1] for part in parts], axis=0)
    found = counts > 0
    return Holders(members[found], counts[found], firsts[found])


def listed_share(sketches: Sketches, ranks: Array, hashes: Array) -> Array:
    """How much of each text at `ranks` lies in `hashes`, as far as its sketch tells."""
    members = set_of(hashes)
    slots = sketches.slots[ranks]
    parts = in_parallel(
        lambda start, stop: _count_held(members, sketches.probes, slots[start:stop]),
        np.full(len(slots), 8 * sketches.rule.probes),
    )
    listed = np.concatenate(parts)
    return np.asarray(listed / np.clip(sketches.sizes[ranks], 1, sketches.rule.probes))


@kernel
def _count_held(members: Array, probes: Array, slots: Array) -> Array:
    counts = np.zeros(len(slots), np.int64)
    for at in range(len(slots)):
        for probe in probes[slots[at]]:
            counts[at] += holds(members, probe)
    return counts


@kernel
def _tally(texts: Texts, edges: Array, members: Array) -> tuple[Array, Array]:
    """By slot of the set `members`, the counts and first texts of the groups that lie between `edges`."""
    room = longest(texts, edges[0], edges[-1])
    key = np.empty(room, np.int32)
    buffer = np.empty(room, np.int64)
    counts = np.zeros(len(members), np.int32)
    firsts = np.full(len(members), len(texts.lengths), np.int32)
    latest = np.full(len(members), -1, np.int32)
    for group in range(len(edges) - 1):
        for row in range(edges[group], edges[group + 1]):
            for value in read_hashes(texts, row, key, buffer):
                slot = slot_of(members, value)
                if members[slot] != 0 and latest[slot] != group:
                    latest[slot] = group
                    counts[slot] += 1
                    firsts[slot] = min(firsts[slot], row)
    return counts, firsts
