"""Bottom-k MinHash sketches: a text's smallest shingle hashes, which are a random sample of its shingles."""

import math
import tempfile
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from corpus.scratch import MEMORY_BYTES, ScratchSpace, disk_errors
from corpus.splits.similarity.bits import choose_below
from corpus.splits.similarity.shingles import (
    HASH_LIMIT,
    Texts,
    hash_bytes,
    hash_shingles,
    hash_whole,
    in_parallel,
    read_bytes,
    read_key,
    set_size,
    spellings_of,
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
    positions: Array  # in the texts as they were given
    slots: Array  # in `probes`, which is too large to reorder
    probes: Array  # read-only, and often a mapped file
    rule: Rule

    def in_given_order(self, ranks: Array) -> Array:
        """These ranks in the order of their texts, so that a mapped file is read from start to end."""
        return np.asarray(ranks[np.argsort(self.positions[ranks])])

    def take(self, ranks: Array) -> "Sketches":
        """The sketches of these ranks, which are ranked anew in the order given."""
        return self._replace(
            texts=self.texts.take(ranks),
            sizes=self.sizes[ranks],
            digests=self.digests[ranks],
            positions=self.positions[ranks],
            slots=self.slots[ranks],
        )


class Summaries(NamedTuple):
    """What is worked out from each text alone, in the order in which the texts were given."""

    sizes: Array
    digests: Array
    slots: Array
    probes: Array


def sketch(texts: Texts, rule: Rule, scratch: ScratchSpace | None = None) -> Sketches:
    """Sketch and rank `texts`. The probes of a large corpus go to the disk of `scratch`."""
    summaries = summarise(texts, rule)
    if scratch and summaries.probes.nbytes > MEMORY_BYTES:
        with disk_errors(scratch.folder), tempfile.TemporaryFile(dir=scratch.folder) as file:
            file.write(summaries.probes.data)
            file.flush()
            mapped = np.memmap(file, np.int64, "r", shape=summaries.probes.shape)
        summaries = summaries._replace(probes=mapped)
    return rank_texts(texts, summaries, rule)


def summarise(texts: Texts, rule: Rule) -> Summaries:
    pa.default_memory_pool().release_unused()  # numpy cannot reuse what Arrow has freed and kept
    count = len(texts.lengths)
    summaries = Summaries(
        sizes=np.empty(count, np.int64),
        digests=np.empty(count, np.int64),
        slots=np.arange(count),
        probes=np.zeros((count, rule.probes), np.int64),
    )
    in_parallel(lambda start, stop: _summarise(texts, start, stop, summaries), texts.lengths)
    return summaries


def rank_texts(texts: Texts, summaries: Summaries, rule: Rule) -> Sketches:
    # Always a plain read-only array, or each kernel would be compiled for each kind.
    probes = summaries.probes.view(np.ndarray)
    probes.flags.writeable = False
    positions = np.arange(len(texts.lengths))
    unranked = Sketches(texts, summaries.sizes, summaries.digests, positions, summaries.slots, probes, rule)
    return unranked.take(_ranking(texts, summaries))


def _ranking(texts: Texts, summaries: Summaries) -> Array:
    """The order by size, digest, spelling and position. One sort by their leading bits settles nearly all."""
    leading = (summaries.sizes << 32) + (summaries.digests >> 32)
    order = np.argsort(leading)
    equals_next = np.flatnonzero(np.diff(leading[order]) == 0)
    places = np.union1d(equals_next, equals_next + 1)
    tied = order[places]
    spellings = spellings_of(texts.take(tied))
    order[places] = tied[np.lexsort((tied, spellings, summaries.digests[tied], leading[tied]))]
    return order


@kernel
def probes_of(sketches: Sketches, rank: int) -> Array:
    return sketches.probes[sketches.slots[rank], : sketches.sizes[rank]]


@kernel
def longest(texts: Texts, start: int, stop: int) -> int:
    """The size of a buffer for the key or the hashes of any of these texts."""
    most = 0
    for row in range(start, stop):
        most = max(most, texts.lengths[row])
    return most + 1


@kernel
def _summarise(texts: Texts, start: int, stop: int, summaries: Summaries) -> None:
    room = longest(texts, start, stop)
    key = np.empty(room, np.int32)
    buffer = np.empty(room, np.int64)
    space = np.empty(4 * room, np.int64)
    spare = np.empty(room, np.int64)
    tags = np.empty(set_size(2 * room), np.uint16)
    for row in range(start, stop):
        length = read_key(texts, row, key)
        hashes = hash_shingles(key, length, texts.shingle, buffer)
        # Texts with no letters at all have nothing in common but that.
        summaries.digests[row] = hash_whole(key[:length]) if length else -hash_bytes(read_bytes(texts, row))
        size = _estimate_distinct(hashes, tags)
        summaries.sizes[row] = _keep_smallest(hashes, size, summaries.probes[row], spare, space)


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
        limit = int(min(share, 1.0) * HASH_LIMIT)
        count = _sort_distinct(choose_below(hashes, limit, spare), limit, space)
        share *= 1.5
    for at in range(min(count, len(smallest))):
        smallest[at] = space[at]
    return count if limit == HASH_LIMIT else max(size, count)


@kernel
def _sort_distinct(hashes: Array, limit: int, space: Array) -> int:
    """Put the distinct `hashes` in order at the front of `space`, which is four times as long, and count them.

    They are spread evenly under `limit`, so each one's value nearly gives its place.
    """
    slots = 4 * len(hashes)
    for slot in range(slots):
        space[slot] = HASH_LIMIT
    scale = 3 * len(hashes) / limit
    for value in hashes:
        place = np.uint64(int(value * scale))
        carried = value
        while space[place] != HASH_LIMIT and space[place] != carried:
            present = space[place]
            space[place] = min(present, carried)
            carried = max(present, carried)
            place += np.uint64(1)
        space[place] = carried
    count = 0
    for slot in range(slots):
        present = space[slot]
        space[np.uint64(count)] = present
        count += present != HASH_LIMIT
    return count
