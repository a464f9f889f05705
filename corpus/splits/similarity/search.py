"""The search: a text's shingles run past the index, and the shorter texts they hit are compared exactly.

A text with a crowd of candidates is put off to a second pass. That one passes over whatever is already
connected to the text, so a flood of near-copies costs one comparison each.
"""

from typing import NamedTuple

import numpy as np

from corpus.splits.similarity.index import Index, Postings, hubs_of, index_of, look_up, thin
from corpus.splits.similarity.shingles import holds, in_parallel, make_set, read_hashes, set_of, set_size
from corpus.splits.similarity.sketches import Sketches, at_least, hits_needed, longest, probes_of
from corpus.splits.similarity.union_find import root_of, unite
from corpus.thai.points import Array, kernel, wide

#: A text with more candidates than this keeps only the pairs that connect something new.
CROWD = 48
NO_LINKS = np.empty((0, 5), np.int64)
_LONGEST_SKIP = 0xFFFF


class FirstPass(NamedTuple):
    """The texts that were compared with all their candidates, and their links to shorter texts."""

    settled: Array  # by rank
    links: Array


class Search(NamedTuple):
    sketches: Sketches
    shorter: Index  # of the texts that are looked for
    ignored: Array  # the set of boilerplate hashes
    of_sought: bool  # whether shares are of the text that is looked for, even if it is the longer


class _Room(NamedTuple):
    """Buffers for one text at a time."""

    key: Array
    hashes: Array
    space: Array


class _Forest(NamedTuple):
    """What is connected so far. `parents` is empty in the first pass."""

    parents: Array
    skips: Array  # by entry: how many of the entries after it are known to be in its tree
    hubs: Array
    sink: int  # if not negative, a node that everything linked also joins


def find_links(
    sketches: Sketches,
    postings: Postings,
    ignored: Array,
    ranks: Array,
    *,
    cover: bool = False,
    of_sought: bool = False,
) -> Array:
    """Rows of two ranks, their numbers of shingles, and how many they share; the later rank from `ranks`.

    `ignored` holds the hashes of boilerplate. The rows connect what all pairs would. With `cover`, they only
    touch every text that all pairs would. With `of_sought`, shares are of the earlier rank's text rather than
    of the shorter one.
    """
    search = prepare(sketches, postings, ignored, of_sought)
    first = first_pass(search, ranks)
    return np.concatenate(
        (first.links, second_pass(search, ranks[~first.settled[ranks]], first.links, cover))
    )


def prepare(sketches: Sketches, postings: Postings, ignored: Array, of_sought: bool = False) -> Search:
    """A search for the texts of `postings`, which it uses up."""
    return Search(sketches, index_of(thin(postings, ignored)), set_of(ignored), of_sought)


def first_pass(search: Search, ranks: Array, earlier: FirstPass | None = None) -> FirstPass:
    """Link each of `ranks` that has no crowd of candidates. What `earlier` has settled is taken from it."""
    settled = np.zeros(len(search.sketches.sizes), np.bool_)
    settled[ranks] = True
    recalled = NO_LINKS
    if earlier:
        recalled = earlier.links[settled[earlier.links[:, 1]]]
        ranks = ranks[~earlier.settled[ranks]]
    ranks = search.sketches.in_given_order(ranks)
    none = np.empty(0, np.int32)
    no_forest = _Forest(none, np.empty(0, np.uint16), none, -1)
    parts = in_parallel(
        lambda start, stop: _scan(search, ranks[start:stop], no_forest), search.sketches.texts.lengths[ranks]
    )
    rows = np.concatenate((recalled, *parts))
    is_crowded = rows[:, 0] < 0
    settled[rows[is_crowded, 1]] = False
    return FirstPass(settled, rows[~is_crowded])


def second_pass(search: Search, crowded: Array, connected: Array, cover: bool = False) -> Array:
    """Links of the `crowded` ranks that connect what the pairs of ranks in `connected` do not."""
    if not len(crowded):
        return NO_LINKS
    count = len(search.sketches.sizes)
    hubs = hubs_of(search.shorter, CROWD)
    parents = np.arange(count + 1, dtype=np.int32)
    skips = np.zeros(len(search.shorter.entries), np.uint16)
    forest = _Forest(parents, skips, hubs, count if cover else -1)
    _join_all(forest, np.ascontiguousarray(connected[:, :2]))
    # Loose copies may match their original and not one another. Unless it comes first, all pairs are tried.
    return _scan(search, crowded[np.argsort(hubs[crowded] != crowded, kind="stable")], forest)


@kernel
def _join(forest: _Forest, a: int, b: int) -> None:
    unite(forest.parents, a, b)
    if forest.sink >= 0:
        unite(forest.parents, a, forest.sink)


@kernel
def _join_all(forest: _Forest, links: Array) -> None:
    for at in range(len(links)):
        _join(forest, links[at, 0], links[at, 1])


@kernel
def _skip(index: Index, forest: _Forest, at: int, stop: int, root: int) -> int:
    """The first entry from `at` that is outside the tree of `root`, or not below `stop`."""
    entries = index.entries
    skips = forest.skips
    end = at
    while entries[end] < stop and root_of(forest.parents, entries[end] & index.rank_mask) == root:
        end += skips[end] + 1
    while at < end:
        following = at + skips[at] + 1
        skips[at] = min(end - at - 1, _LONGEST_SKIP)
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
    entries = index.entries
    limit = rank
    count = 0
    for which in range(len(cursors)):
        if len(forest.parents):
            root = root_of(forest.parents, rank)
            cursors[which] = _skip(index, forest, cursors[which], prefixes[which] + rank, root)
        limit = min(limit, entries[min(cursors[which] + step, len(entries) - 1)] - prefixes[which])
    for which in range(len(cursors)):
        at = cursors[which]
        prefix = prefixes[which]
        while entries[at] - prefix < limit:
            other = entries[at] - prefix
            if hits[other] == 0:
                touched[count] = other
                count += 1
            hits[other] += 1
            at += 1
        cursors[which] = at
    return count, limit == rank


@kernel
def _is_candidate(search: Search, rank: int, members: Array) -> bool:
    """Whether the set `members` holds enough of the sketch of the text at `rank`."""
    sketches = search.sketches
    ignored = search.ignored
    hits = 0
    own_hits = 0
    for probe in probes_of(sketches, rank):
        if holds(members, probe):
            hits += 1
            own_hits += not holds(ignored, probe)
    needed, own_needed = hits_needed(search.sketches.rule, sketches.sizes[rank])
    return hits >= needed and own_hits >= own_needed


@kernel
def _compare(search: Search, rank: int, members: Array, size: int, room: _Room) -> tuple[int, int]:
    """How many shingles the text at `rank` has, and how many are among the `size` in the set `members`.

    The second is 0 if they are too few for a link.
    """
    rule = search.sketches.rule
    hashes = read_hashes(search.sketches.texts, rank, room.key, room.hashes)
    own_size = make_set(hashes, room.space)[1]
    shared = 0
    for at in range(own_size):
        if holds(members, hashes[at]):
            hashes[np.uint64(shared)] = hashes[at]
            shared += 1
    whole = own_size if search.of_sought else min(size, own_size)
    if shared >= at_least(rule.containment, whole):
        lacking = at_least(rule.own_containment, whole)
        for value in hashes[:shared]:
            lacking -= not holds(search.ignored, value)
            if lacking == 0:
                return own_size, shared
    return own_size, 0


@kernel
def _make_room(size: int) -> _Room:
    return _Room(np.empty(size, np.int32), np.empty(size, np.int64), np.empty(set_size(size), np.int64))


@kernel
def _open_lists(index: Index, hashes: Array, rank: int, room: _Room) -> tuple[Array, Array]:
    """A cursor at the start of each list that `hashes` hit, and each list's hash."""
    starts = look_up(index, hashes, rank, room.hashes, room.space)
    count = make_set(starts, room.space)[1]
    cursors = np.empty(count, np.int64)
    prefixes = np.empty(count, np.int64)
    for which in range(len(cursors)):
        cursors[which] = starts[which] - 1
        prefixes[which] = index.entries[starts[which] - 1] & ~index.rank_mask
    return cursors, prefixes


@kernel
def _scan(search: Search, ranks: Array, forest: _Forest) -> Array:
    """The rows of `find_links`. In the first pass, a crowded text gives one row, whose first rank is -1."""
    texts = search.sketches.texts
    index = search.shorter
    is_second = len(forest.parents) > 0
    total = wide(0)
    for rank in ranks:  # loading a kernel that calls `ranks.max()` imports scipy.linalg
        total = max(total, rank + 1)
    most = longest(texts, wide(0), total)
    own = _make_room(most)
    other = _make_room(most)
    hits = np.zeros(total, np.int16)
    touched = np.empty(total, np.int32)
    candidates = np.empty(total + 1, np.int64)
    links = [wide(0) for _ in range(0)]  # how numba is told the type of an empty list
    for rank in ranks:
        hashes = read_hashes(texts, rank, own.key, own.hashes)
        cursors, prefixes = _open_lists(index, hashes, rank, other)
        members = own.space[:0]
        size = wide(0)
        waiting = 0
        step = wide(4 if is_second else CROWD)
        done = False
        if is_second and 0 <= forest.hubs[rank] < rank:
            members, size = make_set(hashes, own.space)
            candidates[0] = forest.hubs[rank]
            waiting += _is_candidate(search, candidates[0], members)
        while not done:
            reached, done = _count_hits(index, forest, rank, cursors, prefixes, step, hits, touched)
            step *= 2
            for at in range(reached):
                shorter = wide(touched[at])
                if hits[shorter] >= index.needed[shorter] and (is_second or waiting <= CROWD):
                    if not size:  # most texts never need their set
                        members, size = make_set(hashes, own.space)
                    candidates[waiting] = shorter
                    waiting += _is_candidate(search, shorter, members)
                hits[shorter] = 0
            if not is_second and waiting > CROWD:
                links.extend((-1, rank, 0, 0, 0))
                break
            if is_second or done:
                for shorter in candidates[:waiting]:
                    if is_second and root_of(forest.parents, shorter) == root_of(forest.parents, rank):
                        continue
                    other_size, shared = _compare(search, shorter, members, size, other)
                    if shared:
                        links.extend((shorter, rank, other_size, size, shared))
                        if is_second:
                            _join(forest, shorter, rank)
                waiting = 0
    return np.array(links).reshape(-1, 5)
