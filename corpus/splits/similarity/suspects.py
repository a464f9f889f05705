"""Which probes are worth a closer look, since many groups share a whole passage around them.

A large corpus has many thousands of stock phrases that are as common as a footer, and too short to matter.
"""

import numpy as np

from corpus.splits.similarity.index import Postings
from corpus.splits.similarity.shingles import holds, in_parallel, make_set, read_hashes, set_size, slot_of
from corpus.splits.similarity.sketches import Sketches, probes_of
from corpus.thai.points import Array, kernel


def suspect_lists(sketches: Sketches, postings: Postings, groups: Array, least_groups: int) -> Array:
    """The start and end of each list of postings whose texts are of `least_groups` groups and share a passage."""
    lists = postings.lists(least_groups)
    longest_holders = postings.entries[lists[:, 1] - 1] & postings.rank_mask
    parts = in_parallel(
        lambda start, stop: _are_suspect(sketches, postings, groups, least_groups, lists[start:stop]),
        sketches.texts.lengths[longest_holders] + 8 * (lists[:, 1] - lists[:, 0]),
    )
    return np.asarray(lists[np.concatenate(parts)])


@kernel
def one_of_each_group(ranks: Array, groups: Array) -> Array:
    """The first of `ranks` in each group, in order. `groups` is by rank, and not negative."""
    seen = np.zeros(set_size(len(ranks)), np.int64)
    firsts = np.empty(len(ranks), np.int64)
    count = 0
    for rank in ranks:
        group = groups[rank] + 1  # a set cannot hold 0
        slot = slot_of(seen, group)
        if not seen[slot]:
            seen[slot] = group
            firsts[count] = rank
            count += 1
    return firsts[:count]


@kernel
def _are_suspect(
    sketches: Sketches, postings: Postings, groups: Array, least_groups: int, lists: Array
) -> Array:
    marks = np.zeros(len(lists), np.bool_)
    for which in range(len(lists)):
        ranks = np.empty(lists[which, 1] - lists[which, 0], np.int64)
        for at in range(len(ranks)):
            ranks[at] = postings.entries[lists[which, 0] + at] & postings.rank_mask
        holders = one_of_each_group(ranks, groups)
        marks[which] = len(holders) >= least_groups and _share_a_passage(sketches, holders)
    return marks


@kernel
def _share_a_passage(sketches: Sketches, holders: Array) -> bool:
    """Whether the shortest holder shares more probes with a typical one than the index can leave out."""
    probes = probes_of(sketches, holders[0]).copy()
    highest = probes[-1]
    members = make_set(probes, np.empty(set_size(len(probes)), np.int64))[0]
    for third in (1, 2):
        typical = holders[third * len(holders) // 3]
        room = sketches.texts.lengths[typical] + 1
        shared = 0
        for value in read_hashes(sketches.texts, typical, np.empty(room, np.int32), np.empty(room, np.int64)):
            shared += value <= highest and holds(members, value)
        if shared > sketches.rule.hits - sketches.rule.own_hits:
            return True
    return False
