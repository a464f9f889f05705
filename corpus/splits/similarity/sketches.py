"""Bottom-k MinHash sketches: a text's smallest shingle hashes, which are a random sample of its shingles."""

import math
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from corpus.splits.similarity.shingles import (
    HASH_LIMIT,
    Texts,
    hash_shingles,
    hash_whole,
    in_parallel,
    make_set,
    read_bytes,
    read_key,
    set_size,
)
from corpus.thai.points import Array, kernel

#: The greatest chance that a pair exactly at the threshold is missed.
MISS = 1e-5
#: The same, for a pair that reaches the threshold only with the help of boilerplate.
MISS_WITH_BOILERPLATE = 1e-3
_EXPECTED_HITS = 25.6


class Rule(NamedTuple):
    """When a text is in a longer one: the longer holds `containment` of its shingles, and
    `own_containment` without counting boilerplate. `hits` and `own_hits` ask the same of its sketch first."""

    containment: float
    own_containment: float
    probes: int
    hits: int
    own_hits: int

    @classmethod
    def at(cls, containment: float) -> "Rule":
        probes = math.ceil(_EXPECTED_HITS / containment)
        own = containment / 2
        hits = _safe_hits(probes, containment, MISS)
        return cls(containment, own, probes, hits, _safe_hits(probes, own, MISS_WITH_BOILERPLATE))


def _safe_hits(probes: int, share: float, miss: float) -> int:
    """The most hits that `probes` draws, each a hit with chance `share`, reach with chance 1 - `miss`."""
    chances = (math.comb(probes, n) * share**n * (1 - share) ** (probes - n) for n in range(probes + 1))
    return sum(total <= miss for total in accumulate(chances))


@kernel
def at_least(share: float, size: int) -> int:
    """The fewest of `size` things that make up `share` of them."""
    return max(math.ceil(share * size - 1e-9), 1)


@kernel
def hits_needed(rule: Rule, size: int) -> tuple[int, int]:
    """The sketch of a text with few shingles holds them all, so nothing is left to chance."""
    if size > rule.probes:
        return rule.hits, rule.own_hits
    return min(rule.hits, at_least(rule.containment, size)), min(
        rule.own_hits, at_least(rule.own_containment, size)
    )


class Sketches(NamedTuple):
    """Texts by rank: fewest shingles first, then by content, so that nothing depends on the order of rows."""

    texts: Texts
    sizes: Array  # distinct shingles, nearly: near enough to say which of two texts to look for in the other
    digests: Array  # equal for equal keys
    positions: Array  # in the texts as they were given, and in `probes`, which is too large to reorder
    probes: Array
    rule: Rule


def sketch(texts: Texts, rule: Rule) -> Sketches:
    pa.default_memory_pool().release_unused()  # numpy cannot reuse what Arrow has freed and kept
    count = len(texts.lengths)
    probes = np.zeros((count, rule.probes), np.int64)
    sizes, digests, spellings = np.empty((3, count), np.int64)
    in_parallel(
        lambda start, stop: _sketch(texts, start, stop, probes, sizes, digests, spellings), texts.lengths
    )
    order = np.lexsort((spellings, digests, sizes))
    return Sketches(texts.take(order), sizes[order], digests[order], order, probes, rule)


@kernel
def longest(texts: Texts, start: int, stop: int) -> int:
    """The size of a buffer for the key or the hashes of any of these texts."""
    most = 0
    for row in range(start, stop):
        most = max(most, texts.lengths[row])
    return most + 1


@kernel
def _sketch(
    texts: Texts, start: int, stop: int, probes: Array, sizes: Array, digests: Array, spellings: Array
) -> None:
    room = longest(texts, start, stop)
    key = np.empty(room, np.int32)
    buffer = np.empty(room, np.int64)
    space = np.empty(set_size(room), np.int64)
    spare = np.empty(room, np.int64)
    tags = np.empty(set_size(2 * room), np.uint16)
    for row in range(start, stop):
        length = read_key(texts, row, key)
        hashes = hash_shingles(key, length, texts.shingle, buffer)
        spellings[row] = _hash_bytes(read_bytes(texts, row))
        # Texts with no letters at all have nothing in common but that.
        digests[row] = hash_whole(key[:length]) if length else -spellings[row]
        size = _estimate_distinct(hashes, tags)
        sizes[row] = _keep_smallest(hashes, size, probes[row], spare, space)


@kernel
def _hash_bytes(data: Array) -> Any:
    whole = len(data) // 4 * 4
    return hash_whole(data[:whole].view(np.uint32)) + hash_whole(data[whole:]) + len(data)


@kernel
def _estimate_distinct(hashes: Array, tags: Array) -> int:
    """About 0.1% too many on prose, as a slot remembers only its last hash. A real set is far slower."""
    bits = 4
    while 1 << bits < 4 * len(hashes):
        bits += 1
    for slot in range(1 << bits):
        tags[slot] = 0
    count = 0
    for at in range(len(hashes)):
        place = np.uint64(hashes[at]) >> np.uint64(62 - bits)
        tag = np.uint16(hashes[at] >> 16)
        count += tags[place] != tag
        tags[place] = tag
    return count


@kernel
def _keep_smallest(hashes: Array, size: int, smallest: Array, spare: Array, space: Array) -> int:
    """Fill `smallest` in order, as far as the distinct hashes go. Returns `size`, exact if small."""
    count = 0
    limit = 0
    share = 1.25 * len(smallest) / max(size, 1)
    while count < len(smallest) and limit < HASH_LIMIT:
        count = 0
        limit = int(min(share, 1.0) * HASH_LIMIT)
        for at in range(len(hashes)):
            spare[np.uint64(count)] = value = hashes[at]
            count += value < limit
        count = make_set(spare[:count], space)[1]
        share *= 1.5
    for value in spare[:count]:
        place = 0
        for at in range(count):  # quadratic, but vectorised and free of branches
            place += spare[at] < value
        if place < len(smallest):
            smallest[place] = value
    return count if limit == HASH_LIMIT else max(size, count)
