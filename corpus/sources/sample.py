"""`limit`: the groups whose seeded hashes are smallest. No other group affects a group's hash."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from corpus.columns import Mask, mask
from corpus.sources.hashing import hashes

Ranks = NDArray[np.bytes_]


class Sample:
    def __init__(self, limit: int, seed: int, source: str) -> None:
        self.limit = limit
        #: Groups whose texts are held while reading, so that good ones can stand in for bad ones.
        self.candidates = 2 * limit + 1000
        self._key = f"{seed}\x1f{source}"
        self._lowest: Ranks = np.empty(0, "S20")

    def ranks(self, groups: pa.Array) -> Ranks:
        encoded = groups.dictionary_encode(null_encoding="encode")
        distinct = hashes(self._key, encoded.dictionary)
        return np.frombuffer(distinct.buffers()[2] or b"", "S20").take(np.asarray(encoded.indices))

    def may_be_drawn(self, groups: pa.Array) -> Mask:
        """False for the rows that the groups seen so far already rule out. A null group is not yet known."""
        known, ranks = mask(pc.is_valid(groups)), self.ranks(groups)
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
