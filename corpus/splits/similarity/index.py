"""An inverted index of sketches: for a hash, the ranks of the texts that have it as a probe."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from corpus.splits.similarity.bits import choose_flagged, count_bits, prefetch
from corpus.splits.similarity.shingles import HASH_LIMIT, distinct, in_parallel, sort_in_parallel
from corpus.splits.similarity.sketches import Sketches, hits_needed
from corpus.thai.points import Array, kernel, wide

_COARSE_SHIFT = 46
_BAND_SHIFT = 54
_BANDS = HASH_LIMIT >> _BAND_SHIFT
_COMMON = 32
#: The columns of `Index.words`.
_BITS = 0
_START = 1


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
    bands: Array  # each band's first word
    words: Array  # rows of the bits of 32 cells and their first entry, which one cache miss fetches together


def post(sketches: Sketches, ranks: Array) -> Postings:
    """The postings of the texts at `ranks`."""
    ranks = ranks[np.argsort(sketches.slots[ranks])]  # so that a file of probes is read from start to end
    counts = np.minimum(sketches.sizes[ranks], sketches.rule.probes)
    firsts = np.append(0, np.cumsum(counts))
    postings = Postings(
        entries=np.empty(firsts[-1] + 1, np.int64),
        rank_mask=(1 << len(sketches.sizes).bit_length()) - 1,
        needed=np.zeros(len(sketches.sizes), np.int16),
        spare=np.zeros(len(sketches.sizes), np.int16),
    )
    in_parallel(lambda start, stop: _post(sketches, ranks[start:stop], firsts[start], postings), 8 * counts)
    postings.entries[-1] = HASH_LIMIT
    sort_in_parallel(postings.entries, pa.cpu_count())
    return postings


def thin(postings: Postings, ignored: Array) -> Postings:
    """The postings, which it uses up, without the hashes `ignored`.

    Scanning the lists of stock phrases would take quadratic time. So each text also leaves out its commonest
    probes and asks for as many hits fewer, which loses no pair.
    """
    prefixes = distinct(ignored & ~postings.rank_mask)
    unwanted = np.searchsorted(postings.entries, np.column_stack((prefixes, prefixes + postings.rank_mask)))
    common = postings.lists(_COMMON)
    lists = np.concatenate((unwanted, common[np.argsort(common[:, 0] - common[:, 1], kind="stable")]))
    return postings._replace(entries=postings.entries[: _thin(postings, lists, len(unwanted))])


def index_of(postings: Postings) -> Index:
    """The postings with the filters that `look_up` needs."""
    firsts = np.searchsorted(postings.entries, np.arange(_BANDS + 1) << _BAND_SHIFT)
    counts = np.diff(firsts)
    bands = np.append(0, np.cumsum(counts // 2 + 1))
    coarse = np.zeros(HASH_LIMIT >> _COARSE_SHIFT, np.uint8)
    words = np.zeros((bands[-1] + 1, 2), np.uint32)
    words[-1, _START] = firsts[-1]
    index = Index(postings.entries, postings.rank_mask, postings.needed, coarse, bands, words)
    in_parallel(lambda start, stop: _fill(index, firsts, start, stop), 8 * counts)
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
def _post(sketches: Sketches, ranks: Array, first: int, postings: Postings) -> None:
    entries = postings.entries
    probes = sketches.probes
    at = first
    for rank in ranks:
        size = sketches.sizes[rank]
        hits, own_hits = hits_needed(sketches.rule, size)
        postings.needed[rank] = hits
        postings.spare[rank] = max(hits - own_hits, 0)
        slot = sketches.slots[rank]
        count = min(size, sketches.rule.probes)
        for which in range(count):
            entries[np.uint64(at + which)] = probes[slot, which] & ~postings.rank_mask | rank
        at += count


@kernel
def _long_lists(entries: Array, rank_mask: int, shortest: int) -> Array:
    """Such a list has two entries that are half of `shortest` apart, so the rest need not be read."""
    edges = np.empty(2 * (len(entries) // shortest), np.int64)
    stride = shortest // 2
    count = 0
    end = 0
    for at in range(0, len(entries) - 1 - stride, max(stride, 1)):
        if at < end or entries[at] ^ entries[at + stride] > rank_mask:
            continue
        start = at
        while start and entries[start - 1] ^ entries[at] <= rank_mask:
            start -= 1
        end = at + stride
        while entries[end] ^ entries[at] <= rank_mask:
            end += 1
        if end - start >= shortest:
            edges[count] = start
            edges[count + 1] = end
            count += 2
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
        if entry >= 0:
            entries[np.uint64(count)] = entry
            count += 1
    return count


@kernel
def _cell(bands: Array, prefix: int) -> int:
    band = np.uint64(prefix >> _BAND_SHIFT)
    first = bands[band]
    words = bands[band + np.uint64(1)] - bands[band]
    return int((first << 5) + ((prefix >> (_BAND_SHIFT - 30) & 0x3FFFFFFF) * words >> 25))


@kernel
def _fill(index: Index, firsts: Array, first_band: int, end_band: int) -> None:
    """Set the filters for a range of bands. `firsts` holds each band's first entry."""
    entries = index.entries
    bands = index.bands
    coarse = index.coarse
    words = index.words
    # Backwards, so that each word ends with its first entry, with no branch to mispredict.
    words[bands[first_band] : bands[end_band], _START] = firsts[end_band]
    word = -1
    bits = 0
    for at in range(firsts[end_band] - 1, firsts[first_band] - 1, -1):
        entry = entries[np.uint64(at)]
        cell = _cell(bands, entry & ~index.rank_mask)
        bits = bits * (cell >> 5 == word) | 1 << (cell & 31)
        word = cell >> 5
        words[np.uint64(word), _BITS] = bits
        words[np.uint64(word), _START] = at
        coarse[np.uint64(entry >> _COARSE_SHIFT)] = 1
    start = np.uint32(firsts[end_band])
    for word in range(bands[end_band] - 1, bands[first_band] - 1, -1):
        start = min(start, words[np.uint64(word), _START])
        words[np.uint64(word), _START] = start


@kernel
def look_up(index: Index, hashes: Array, rank: int, found: Array, places: Array) -> Array:
    """In `found`, one more than the start of each list that `hashes` hit and that has an earlier rank.

    `places` is a buffer as long as `hashes`.
    """
    entries = index.entries
    bands = index.bands
    words = index.words
    sentinel = len(entries) - 1
    near = choose_flagged(hashes, index.coarse, wide(_COARSE_SHIFT), found)
    # Each loop asks for the memory that the next one reads, so that the cache misses overlap.
    for at in range(len(near)):
        places[at] = _cell(bands, near[at] & ~index.rank_mask)
        prefetch(wide(words.ctypes.data) + 8 * (places[at] >> 5))  # type: ignore[call-arg]
    for at in range(len(near)):
        cell = places[at]
        bits = wide(words[np.uint64(cell >> 5), _BITS])
        # Each cell that is set before this one has at least one entry, and most have just one.
        before: int = count_bits(bits & ~(-1 << (cell & 31)))  # type: ignore[call-arg]
        place = words[np.uint64(cell >> 5), _START] + before
        is_set = bits >> (cell & 31) & 1
        places[at] = sentinel + (place - sentinel) * is_set
        prefetch(wide(entries.ctypes.data) + 8 * places[at])
    count = 0
    for at in range(len(near)):
        low = places[at]
        prefix = near[at] & ~index.rank_mask
        if entries[np.uint64(low)] - prefix >= rank:
            continue
        if entries[low] < prefix:
            high = wide(words[(_cell(bands, prefix) >> 5) + 1, _START])
            while low < high:
                middle = (low + high) >> 1
                if entries[middle] < prefix:
                    low = middle + 1
                else:
                    high = middle
        if entries[low] - prefix < rank:
            found[count] = low + 1
            count += 1
    return found[:count]
