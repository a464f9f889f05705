"""Buckets of language and length, and the thresholds that independent humans give each."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus import thai
from corpus.columns import Floats, Integers, Mask, among, codes
from corpus.errors import InputError
from corpus.eval.joining import Scored
from corpus.eval.predictions import ASSISTANCE
from corpus.eval.thresholds.policy import Bucket, Policy, equivalent_lengths
from corpus.records import sha256
from corpus.schema import SUPPORTED_LANGUAGES, THAI_LANGUAGES
from corpus.statistics import expected_rank, guaranteed_rank, humans_needed

POOLED = (("en",), THAI_LANGUAGES)
SEPARATE = tuple((language,) for language in SUPPORTED_LANGUAGES)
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
    shortest: int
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
        lengths = self._lengths[within[first]]
        longest = int(lengths.max(initial=0))
        shortest = int(lengths.min(initial=longest))
        return Sample(languages, low, high, self._order[within[first]], shortest, longest)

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


INCONCLUSIVE_FPR = 0.05


@dataclass(frozen=True)
class Aim:
    """What a calibration is asked for. `calibrate` explains each setting."""

    fpr: float = 0.01
    delta: float = 0.05
    pool_th_en: bool = False
    min_humans: int = 0
    seed: int = 0
    #: False settles for `fpr` on average, which needs a third as many humans.
    guaranteed: bool = True

    @property
    def inconclusive_fpr(self) -> float:
        """The share of humans that may be at least inconclusive."""
        return max(self.fpr, INCONCLUSIVE_FPR)

    @property
    def needed(self) -> int:
        """The fewest independent humans that give a bucket its thresholds."""
        for_guarantee = humans_needed(self.fpr, self.delta)
        return for_guarantee if self.guaranteed else math.ceil(1 / self.fpr) - 1

    def rank(self, humans: int, rate: float) -> int:
        """The guaranteed rank; with too few humans the rank that holds on average, or else the highest."""
        sure = guaranteed_rank(humans, rate, self.delta) if self.guaranteed else None
        return sure or min(expected_rank(humans, rate), humans)


#: For the commands that calibrate without being told how. Code-switched text is too rare for thresholds of
#: its own, and a small length bucket's threshold is little more than its highest score.
DEFAULT_AIM = Aim(pool_th_en=True, min_humans=1000)


def thresholds_of(humans: Scored, chosen: Integers, aim: Aim) -> dict[str, Any]:
    """The fields of `Thresholds` but its languages, from the chosen humans' scores."""
    ordered = np.sort(humans.scores[chosen])
    rank = aim.rank(len(chosen), aim.fpr)
    fields = {
        "humans": len(chosen),
        "rank": rank,
        "threshold": ordered[rank - 1],
        "inconclusive_threshold": ordered[aim.rank(len(chosen), aim.inconclusive_fpr) - 1],
    }
    if ASSISTANCE in humans.predictions.column_names:
        fields["assisted_threshold"] = np.sort(np.asarray(humans.predictions[ASSISTANCE])[chosen])[rank - 1]
    return fields


def fit_buckets(humans: Scored, aim: Aim) -> tuple[list[Bucket], dict[str, int]]:
    """The buckets that have enough humans, and how many more each other language needs."""
    pool = Humans(humans.rows, aim.seed)
    buckets = []
    lacking: dict[str, int] = {}
    for languages in POOLED if aim.pool_th_en else SEPARATE:
        for sample in pool.buckets(languages, max(aim.needed, aim.min_humans)):
            if len(sample.chosen) < aim.needed:
                lacking |= dict.fromkeys(languages, aim.needed - len(sample.chosen))
                continue
            bounds: dict[str, Any] = {
                "min_words": sample.min_words,
                "max_words": sample.max_words,
                "shortest": sample.shortest,
                "longest": sample.longest,
            }
            buckets.append(Bucket(languages=languages, **bounds | thresholds_of(humans, sample.chosen, aim)))
    return buckets, lacking


def percentile_bucket(scores: Floats, aim: Aim) -> Bucket:
    """The usual baseline: one empirical percentile over every row, whatever its cluster or language."""
    if not len(scores):
        raise InputError("The calibration split has no scored humans. Raise the recipe's calibration share.")
    ordered = np.sort(scores)
    rates = (aim.fpr, aim.inconclusive_fpr)
    upper, lower = (len(scores) - math.floor(rate * len(scores) + 1e-9) for rate in rates)
    return Bucket(
        languages=SUPPORTED_LANGUAGES,
        humans=len(ordered),
        rank=upper,
        threshold=ordered[upper - 1],
        inconclusive_threshold=ordered[lower - 1],
    )


def bucket_tails(policy: Policy, humans: Scored) -> list[tuple[Integers, int]] | None:
    """Each bucket's humans from the highest score down, and the place of its threshold among them.

    None if these scores do not give the policy's thresholds.
    """
    pool = Humans(humans.rows, policy.seed)
    tails = []
    for bucket in policy.buckets:
        chosen = np.arange(len(humans.rows))
        if policy.method != "global":
            chosen = pool.sample(bucket.languages, bucket.min_words, bucket.max_words).chosen
        chosen = chosen[np.argsort(-humans.scores[chosen], kind="stable")]
        if (
            not bucket.rank
            or len(chosen) != bucket.humans
            or humans.scores[chosen[-bucket.rank]] != bucket.threshold
        ):
            return None
        tails.append((chosen, bucket.humans - bucket.rank))
    return tails
