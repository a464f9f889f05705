"""Hashes of whole columns: the rows' ids, and the seeded sample that `limit` draws."""

from binascii import hexlify
from threading import Lock

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from xxhash import xxh3_128_digest

from corpus.columns import Mask, mask
from corpus.sources.batch import TEXT

_STEP = 8192


def hashes(*parts: str | pa.Array) -> pa.Array:
    """For each row, 20 hex digits of the XXH3-128 of its parts. Null counts as empty.

    Frozen releases hold these ids, so the result must never change.
    """
    given = [pa.scalar(part, TEXT) if isinstance(part, str) else part for part in parts]
    values = given[0]
    if len(given) > 1:
        values = pc.binary_join_element_wise(*given, pa.scalar("\x1f", TEXT), null_handling="replace")
    elif values.null_count:
        values = values.fill_null("")
    if not len(values):
        return pa.array([], TEXT)
    digits = bytearray()
    for first in range(0, len(values), _STEP):
        encoded = values.slice(first, _STEP).view(pa.large_binary()).to_numpy(zero_copy_only=False)
        digests = b"".join(map(xxh3_128_digest, encoded))
        digits += hexlify(np.frombuffer(digests, np.uint8).reshape(-1, 16)[:, :10].tobytes())
    starts = np.arange(len(values) + 1, dtype=np.int64) * 20
    return pa.LargeStringArray.from_buffers(len(values), pa.py_buffer(starts), pa.py_buffer(digits))


Ranks = NDArray[np.bytes_]


class Sample:
    def __init__(self, limit: int, seed: int, source: str) -> None:
        self.limit = limit
        #: Groups whose texts are held while reading, so that good ones can stand in for bad ones.
        self.candidates = 2 * limit + 1000
        self._key = f"{seed}\x1f{source}"
        self._lowest: Ranks = np.empty(0, "S20")
        self._lock = Lock()

    def ranks(self, groups: pa.Array) -> Ranks:
        encoded = groups.dictionary_encode(null_encoding="encode")
        distinct = hashes(self._key, encoded.dictionary)
        return np.frombuffer(distinct.buffers()[2] or b"", "S20").take(np.asarray(encoded.indices))

    def may_be_drawn(self, groups: pa.Array) -> Mask:
        """False for the rows that the groups seen so far already rule out. A null group is not yet known."""
        known = mask(pc.is_valid(groups))
        ranks = self.ranks(groups)
        with self._lock:
            full = len(self._lowest) == self.candidates
            low = ranks <= self._lowest[-1] if full else np.ones(len(ranks), bool)
            new = np.unique(ranks[known & low])
            places = np.searchsorted(self._lowest, new)
            fresh = places == np.searchsorted(self._lowest, new, "right")
            self._lowest = np.insert(self._lowest, places[fresh], new[fresh])[: self.candidates]
        return np.asarray(low | ~known)


def lowest(ranks: Ranks, among: Mask, groups: int) -> Mask:
    """The rows that rank no higher than the first so many groups of `among`."""
    distinct = np.unique(ranks[among])
    return np.asarray(ranks <= distinct[groups - 1]) if len(distinct) > groups else np.ones(len(ranks), bool)
