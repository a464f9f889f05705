"""Buckets of language and length, and the humans that stand for each. No score is seen here."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus import thai
from corpus.columns import Floats, Integers, Mask, among, codes
from corpus.eval.policy import LANGUAGES, equivalent_lengths
from corpus.records import sha256

POOLED = (("en",), ("th", "th-en"))
SEPARATE = tuple((language,) for language in LANGUAGES)
#: Text far shorter than any calibration human gets no threshold. The margin keeps a near miss, such as a
#: compressed rewrite, in the first bucket.
_SHORTEST_MARGIN = 0.8


@dataclass(frozen=True)
class Sample:
    """A bucket, and the places of its chosen humans."""

    languages: tuple[str, ...]
    min_words: int
    max_words: int | None
    chosen: Integers
    longest: int


class Humans:
    """Calibration humans (id, cluster_id, language, words) in a seeded order that ignores row order."""

    def __init__(self, rows: pa.Table, seed: int) -> None:
        draws = [sha256(f"{seed}:{row_id}") for row_id in rows["id"].to_pylist()]
        self._order: Integers = np.asarray(pc.sort_indices(pa.array(draws, pa.string())), np.int64)
        rows = rows.take(self._order)
        self._clusters = codes(rows["cluster_id"])
        self._languages = rows["language"]
        self._lengths: Floats = equivalent_lengths(rows["language"], rows["words"])

    def sample(self, languages: tuple[str, ...], low: int = 0, high: int | None = None) -> Sample:
        """The first human of each cluster in this bucket."""
        spoken = self._speaking(languages)
        within = np.flatnonzero(spoken & (self._lengths >= low) & (self._lengths < (high or np.inf)))
        first = np.unique(self._clusters[within], return_index=True)[1]
        longest = int(self._lengths[within[first]].max(initial=0))
        return Sample(languages, low, high, self._order[within[first]], longest)

    def buckets(self, languages: tuple[str, ...], size: int) -> list[Sample]:
        """Length buckets, merged from the shortest up until each has `size` clusters, or only one is left."""
        shortest = self._lengths[self._speaking(languages)].min(initial=thai.LENGTH_EDGES[0])
        starts = [int(_SHORTEST_MARGIN * shortest)]
        for edge in thai.LENGTH_EDGES:
            parts = (self.sample(languages, starts[-1], edge), self.sample(languages, edge))
            if all(len(part.chosen) >= size for part in parts):
                starts.append(edge)
        bounds: Sequence[int | None] = [*starts, None]
        return [self.sample(languages, low or 0, high) for low, high in pairwise(bounds)]

    def _speaking(self, languages: tuple[str, ...]) -> Mask:
        return among(self._languages, languages)
