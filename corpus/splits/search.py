"""The search: a text's shingles run past the index, and the shorter texts they hit are compared exactly.

A text with a crowd of candidates is put off to a second pass. That one passes over whatever is already
connected to the text, so a flood of near-copies costs one comparison each.
"""

from typing import NamedTuple

import numpy as np

from corpus.splits.index import Index, look_up
from corpus.splits.shingles import holds, in_parallel, make_set, read_hashes, set_size, slot_of
from corpus.splits.sketches import Sketches, at_least, hits_needed, longest
from corpus.thai.key import Array, kernel

#: A text with more candidates than this keeps only the pairs that connect something new.
CROWD = 48


class Search(NamedTuple):
    sketches: Sketches
    index: Index
    ignored: Array  # the set of boilerplate hashes


class _Forest(NamedTuple):
    """What is connected so far. `parents` is empty in the first pass."""

    parents: Array
    skips: Array  # by entry: how many of the entries after it are known to be in its tree
    hub: int  # if not negative, a node that everything linked also joins


def find_links(search: Search, ranks: Array, cover: bool = False) -> Array:
    """Rows of (shorter, longer, shared shingles), for the longer texts at `ranks`, which ascend.

    They connect what all pairs would. With `cover`, they only touch every text that all pairs would.
    """
    count, nothing = len(search.sketches.sizes), _Forest(np.empty(0, np.int32), np.empty(0, np.int32), -1)
    parts = in_parallel(
        lambda start, stop: _scan(search, ranks[start:stop], nothing), search.sketches.texts.lengths[ranks]
    )
    links = np.concatenate(parts).reshape(-1, 3)
    crowded, links = links[links[:, 0] < 0, 1], links[links[:, 0] >= 0]
    if not len(crowded):
        return links
    skips = np.zeros(len(search.index.entries), np.int32)
    forest = _Forest(np.arange(count + 1, dtype=np.int32), skips, count if cover else -1)
    _join_all(forest, links)
    return np.concatenate((links, _scan(search, crowded, forest).reshape(-1, 3)))


@kernel
def _root(parents: Array, node: int) -> int:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@kernel
def _join(forest: _Forest, a: int, b: int) -> None:
    parents = forest.parents
    root = _root(parents, a if forest.hub < 0 else forest.hub)
    parents[_root(parents, a)] = root
    parents[_root(parents, b)] = root


@kernel
def _join_all(forest: _Forest, links: Array) -> None:
    for at in range(len(links)):
        _join(forest, links[at, 0], links[at, 1])


@kernel
def _skip(index: Index, forest: _Forest, at: int, stop: int, root: int) -> int:
    """The first entry from `at` that is outside the tree of `root`, or not below `stop`."""
    entries, skips, end = index.entries, forest.skips, at
    while entries[end] < stop and _root(forest.parents, entries[end] & index.rank_mask) == root:
        end += skips[end] + 1
    while at < end:
        following = at + skips[at] + 1
        skips[at] = end - at - 1
        at = following
    return end


@kernel
def _count_hits(
    index: Index,
    forest: _Forest,
    rank: int,
    cursors: Array,
    prefixes: Array,
    step: int,
    hits: Array,
    touched: Array,
) -> tuple[int, bool]:
    """Advance the lists together, none by more than `step` entries, counting `hits` by rank.

    Returns how many ranks went into `touched`, and whether the lists are now exhausted.
    """
    entries, limit, count = index.entries, rank, 0
    for which in range(len(cursors)):
        if len(forest.parents):
            root = _root(forest.parents, rank)
            cursors[which] = _skip(index, forest, cursors[which], prefixes[which] + rank, root)
        limit = min(limit, entries[min(cursors[which] + step, len(entries) - 1)] - prefixes[which])
    for which in range(len(cursors)):
        at, prefix = cursors[which], prefixes[which]
        while entries[at] - prefix < limit:
            other = entries[at] - prefix
            touched[count] = other
            count += hits[other] == 0
            hits[other] += 1
            at += 1
        cursors[which] = at
    return count, limit == rank


@kernel
def _is_candidate(search: Search, rank: int, members: Array) -> bool:
    """Whether the set `members` holds enough of the sketch of the text at `rank`."""
    sketches, ignored, hits, own_hits = search.sketches, search.ignored, 0, 0
    for probe in sketches.probes[sketches.positions[rank], : sketches.sizes[rank]]:
        if holds(members, probe):
            hits += 1
            own_hits += not holds(ignored, probe)
    needed, own_needed = hits_needed(search.sketches.rule, sketches.sizes[rank])
    return hits >= needed and own_hits >= own_needed


@kernel
def _shared(
    search: Search, rank: int, members: Array, marks: Array, mark: int, key: Array, buffer: Array
) -> int:
    """How many shingles of the text at `rank` the set `members` holds; 0 if they are too few for a link."""
    rule, ignored, size, shared = search.sketches.rule, search.ignored, search.sketches.sizes[rank], 0
    for value in read_hashes(search.sketches.texts, rank, key, buffer):
        slot = slot_of(members, value)
        buffer[np.uint64(shared)] = value
        shared += (members[slot] != 0) & (marks[slot] != mark)
        marks[slot] = mark
    if shared < at_least(rule.containment, size):
        return 0
    lacking = at_least(rule.own_containment, size)
    for value in buffer[:shared]:
        lacking -= not holds(ignored, value)
        if lacking == 0:
            return shared
    return 0


@kernel
def _record(links: Array, count: int, shorter: int, longer: int, shared: int) -> Array:
    if 3 * count == len(links):
        full, links = links, np.empty(2 * len(links), np.int64)
        for at in range(len(full)):
            links[at] = full[at]
    links[3 * count], links[3 * count + 1], links[3 * count + 2] = shorter, longer, shared
    return links


@kernel
def _scan(search: Search, ranks: Array, forest: _Forest) -> Array:
    """The rows of `find_links`, flat. In the first pass, a crowded text gives only (-1, its rank, 0)."""
    texts, index, second_pass = search.sketches.texts, search.index, len(forest.parents) > 0
    total = ranks[-1] + 1 if len(ranks) else 0
    room = longest(texts, np.int64(0), total)
    key, own, other = np.empty(room, np.int32), np.empty(room, np.int64), np.empty(room, np.int64)
    found, prefixes = np.empty(room, np.int64), np.empty(room, np.int64)
    space, marks = np.empty(set_size(room), np.int64), np.zeros(set_size(room), np.int64)
    hits, touched, candidates = (
        np.zeros(total, np.int16),
        np.empty(total, np.int32),
        np.empty(total, np.int64),
    )
    links, count, comparisons = np.empty(3, np.int64), np.int64(0), np.int64(0)
    for rank in ranks:
        hashes = read_hashes(texts, rank, key, own)
        cursors = look_up(index, hashes, rank, found)
        cursors = cursors[: make_set(cursors, space)[1]]
        for which in range(len(cursors)):
            cursors[which] -= 1
            prefixes[which] = index.entries[cursors[which]] & ~index.rank_mask
        members, waiting, step, done = space[:0], 0, np.int64(4 if second_pass else CROWD), False
        while not done:
            reached, done = _count_hits(index, forest, rank, cursors, prefixes, step, hits, touched)
            step *= 2
            for at in range(reached):
                shorter = np.int64(touched[at])
                if hits[shorter] >= index.needed[shorter] and (second_pass or waiting <= CROWD):
                    if not len(members):
                        members = make_set(hashes, space)[0]
                    candidates[waiting] = shorter
                    waiting += _is_candidate(search, shorter, members)
                hits[shorter] = 0
            if not second_pass and waiting > CROWD:
                links = _record(links, count, np.int64(-1), rank, np.int64(0))
                count += 1
                break
            if second_pass or done:
                for shorter in candidates[:waiting]:
                    if second_pass and _root(forest.parents, shorter) == _root(forest.parents, rank):
                        continue
                    comparisons += 1
                    shared = _shared(search, shorter, members, marks, comparisons, key, other)
                    if shared:
                        links = _record(links, count, shorter, rank, shared)
                        count += 1
                        if second_pass:
                            _join(forest, shorter, rank)
                waiting = 0
    return links[: 3 * count]
