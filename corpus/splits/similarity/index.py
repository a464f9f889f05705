"""An inverted index of sketches: for a hash, the ranks of the texts that have it as a probe."""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import intrinsic

from corpus.splits.similarity.shingles import HASH_LIMIT, distinct
from corpus.splits.similarity.sketches import Sketches, hits_needed
from corpus.thai.points import Array, kernel

_COARSE_SHIFT = 46
_BAND_SHIFT = 54
_BANDS = HASH_LIMIT >> _BAND_SHIFT
_COMMON = 32


class Postings(NamedTuple):
    """Sorted entries, each a probe with its text's rank in the low bits (`rank_mask`); then a sentinel."""

    entries: Array
    rank_mask: int
    needed: Array  # by rank: a longer text that hits fewer of its entries cannot hold it
    spare: Array  # by rank: how many more of its entries may be left out

    def lists(self, shortest: int) -> Array:
        """The start and end of each probe's entries, where it has at least `shortest`."""
        return _long_lists(self.entries, self.rank_mask, shortest).reshape(-1, 2)


class Index(NamedTuple):
    """Postings behind two filters.

    Probes are mostly small hashes, so a coarse filter that fits the processor's cache turns most others away.
    The fine one has a bit for each cell, and gives each band of hashes cells in proportion to its entries.
    """

    entries: Array
    rank_mask: int
    needed: Array
    coarse: Array  # by a hash's top bits
    bands: Array  # each band's first word of `bits`
    bits: Array
    starts: Array  # each word's first entry


def post(sketches: Sketches, ranks: Array) -> Postings:
    """The postings of the texts at `ranks`."""
    rank_mask = (1 << len(sketches.sizes).bit_length()) - 1
    entries = np.empty(len(ranks) * sketches.rule.probes + 1, np.int64)
    needed, spare = np.zeros((2, len(sketches.sizes)), np.int16)
    entries = entries[: _post(sketches, ranks, Postings(entries, rank_mask, needed, spare))]
    entries.sort()
    return Postings(entries, rank_mask, needed, spare)


def index_of(postings: Postings, ignored: Array) -> Index:
    """Index the postings, which it uses up, without the hashes `ignored`.

    Scanning the lists of stock phrases would take quadratic time. So each text also leaves out its commonest
    probes and asks for as many hits fewer, which loses no pair.
    """
    prefixes = distinct(ignored & ~postings.rank_mask)
    unwanted = np.searchsorted(postings.entries, np.column_stack((prefixes, prefixes + postings.rank_mask)))
    common = postings.lists(_COMMON)
    lists = np.concatenate((unwanted, common[np.argsort(common[:, 0] - common[:, 1], kind="stable")]))
    entries = postings.entries[: _thin(postings, lists, len(unwanted))]
    counts = np.diff(np.searchsorted(entries, np.arange(_BANDS + 1) << _BAND_SHIFT))
    bands = np.concatenate(([0], np.cumsum(counts // 2 + 1)))
    bits = np.zeros(bands[-1], np.int64)
    starts = np.empty(bands[-1] + 1, np.uint32)
    coarse = np.zeros(HASH_LIMIT >> _COARSE_SHIFT, np.uint8)
    index = Index(entries, postings.rank_mask, postings.needed, coarse, bands, bits, starts)
    _fill(index)
    return index


def hubs_of(index: Index, crowd: int) -> Array:
    """By rank, the most typical text among those that share a list of `crowd` or more with it; else -1."""
    lists = _long_lists(index.entries, index.rank_mask, crowd).reshape(-1, 2)
    hubs = np.full(len(index.needed), -1, np.int32)
    _elect(index, lists, np.zeros(len(hubs), np.int64), hubs)
    return hubs


@kernel
def _elect(index: Index, lists: Array, votes: Array, hubs: Array) -> None:
    for which in range(len(lists)):
        for entry in index.entries[lists[which, 0] : lists[which, 1]]:
            votes[entry & index.rank_mask] += lists[which, 1] - lists[which, 0]
    for which in range(len(lists)):
        entries = index.entries[lists[which, 0] : lists[which, 1]]
        best = -1
        for entry in entries:
            if best < 0 or votes[entry & index.rank_mask] > votes[best]:
                best = entry & index.rank_mask
        for entry in entries:
            rank = entry & index.rank_mask
            if hubs[rank] < 0 or votes[best] > votes[hubs[rank]]:
                hubs[rank] = best


@kernel
def _post(sketches: Sketches, ranks: Array, postings: Postings) -> int:
    entries = postings.entries
    count = 0
    for rank in ranks:
        hits, own_hits = hits_needed(sketches.rule, sketches.sizes[rank])
        postings.needed[rank] = hits
        postings.spare[rank] = max(hits - own_hits, 0)
        for probe in sketches.probes[sketches.positions[rank], : sketches.sizes[rank]]:
            entries[count] = probe & ~postings.rank_mask | rank
            count += 1
    entries[count] = HASH_LIMIT
    return count + 1


@kernel
def _long_lists(entries: Array, rank_mask: int, shortest: int) -> Array:
    edges = np.empty(2 * (len(entries) // shortest), np.int64)
    start = count = 0
    for at in range(len(entries)):
        if entries[at] ^ entries[start] > rank_mask:
            if at - start >= shortest:
                edges[count] = start
                edges[count + 1] = at
                count += 2
            start = at
    return edges[:count]


@kernel
def _thin(postings: Postings, lists: Array, forced: int) -> int:
    """Drop the first `forced` lists, and of the others what can be spared. Returns the entries left."""
    entries = postings.entries
    for which in range(len(lists)):
        for at in range(lists[which, 0], lists[which, 1]):
            rank = entries[at] & postings.rank_mask
            if entries[at] >= 0 and postings.spare[rank]:
                postings.spare[rank] -= 1
                postings.needed[rank] -= 1
                entries[at] = -1
            elif which < forced:
                entries[at] = -1
    count = 0
    for entry in entries:
        entries[count] = entry
        count += entry >= 0
    return count


@kernel
def _cell(bands: Array, prefix: int) -> int:
    band = np.uint64(prefix >> _BAND_SHIFT)
    first = bands[band]
    words = bands[band + np.uint64(1)] - bands[band]
    return int((first << 6) + ((prefix >> (_BAND_SHIFT - 30) & 0x3FFFFFFF) * words >> 24))


@kernel
def _fill(index: Index) -> None:
    entries = index.entries
    bands = index.bands
    bits = index.bits
    starts = index.starts
    word = 0
    for at in range(len(entries) - 1):
        cell = _cell(bands, entries[at] & ~index.rank_mask)
        index.coarse[entries[at] >> _COARSE_SHIFT] = 1
        bits[cell >> 6] |= 1 << (cell & 63)
        while word <= cell >> 6:
            starts[word] = at
            word += 1
    for rest in range(word, len(starts)):
        starts[rest] = len(entries) - 1


@kernel
def look_up(index: Index, hashes: Array, rank: int, found: Array) -> Array:
    """In `found`, one more than the start of each list that `hashes` hit and that has an earlier rank."""
    entries = index.entries
    bands = index.bands
    bits = index.bits
    starts = index.starts
    coarse = index.coarse
    near = 0
    passed = 0
    # The filters are free of branches, so that the processor overlaps the cache misses.
    for at in range(len(hashes)):
        found[np.uint64(near)] = value = hashes[at]
        near += coarse[np.uint64(value >> _COARSE_SHIFT)]
    for at in range(near):
        found[np.uint64(passed)] = prefix = found[at] & ~index.rank_mask
        cell = _cell(bands, prefix)
        passed += bits[np.uint64(cell >> 6)] >> (cell & 63) & 1
    count = 0
    for prefix in found[:passed]:
        cell = _cell(bands, prefix)
        # Each cell that is set before this one has at least one entry, and most have just one.
        low = starts[cell >> 6] + _count_bits(bits[cell >> 6] & ~(-1 << (cell & 63)))  # type: ignore[call-arg]
        if entries[low] < prefix:
            high = np.int64(starts[(cell >> 6) + 1])
            while low < high:
                middle = (low + high) >> 1
                low, high = (middle + 1, high) if entries[middle] < prefix else (low, middle)
        found[count] = low + 1
        count += entries[low] - prefix < rank
    return found[:count]


@intrinsic
def _count_bits(typing_context: Any, word: Any) -> Any:
    return word(word), lambda context, builder, _, values: builder.ctpop(values[0])
