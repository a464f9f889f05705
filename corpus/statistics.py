"""Intervals, AUROC, and the order statistic that bounds a false-positive rate."""

import math
from bisect import bisect_left
from collections.abc import Iterator
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from corpus.columns import Floats, Integers, Mask
from corpus.errors import InputError

#: How often each cluster (row) was drawn in each bootstrap draw (column).
Weights = NDArray[np.float32]

CONFIDENCE = 0.95
DRAWS = 1000
_TAIL = (1 - CONFIDENCE) / 2
_Z = NormalDist().inv_cdf(1 - _TAIL)
_BLOCK_CELLS = 1 << 23


def wilson(k: float, n: float) -> tuple[float, float]:
    """The 95% Wilson score interval for k of n."""
    if n == 0:
        return 0.0, 1.0
    centre = (k + _Z**2 / 2) / (n + _Z**2)
    half = _Z * math.sqrt(k * (n - k) / n + _Z**2 / 4) / (n + _Z**2)
    return (0.0 if k == 0 else centre - half), (1.0 if k == n else centre + half)


def clustered_wilson(hits: ArrayLike, sizes: ArrayLike) -> tuple[float, float]:
    """The Wilson interval of a pooled rate, from each cluster's hits and rows.

    It uses the effective sample size of Korn and Graubard, held between the row count and what
    clusters of identical rows would be worth. With one row a cluster it is the plain interval.
    """
    from scipy.special import stdtrit

    hits = np.asarray(hits, float)
    sizes = np.asarray(sizes, float)
    rows = sizes.sum()
    clusters = len(sizes)
    rate = hits.sum() / rows
    effective = rows**2 / (sizes**2).sum()
    spread = ((hits - rate * sizes) ** 2).sum()
    if spread > 1e-9:
        variance = spread / rows**2 * clusters / (clusters - 1)
        few_clusters = (_Z / stdtrit(clusters - 1, 1 - _TAIL)) ** 2
        effective = np.clip(rate * (1 - rate) / variance * few_clusters, effective, rows)
    return wilson(float(rate * effective), float(effective))


def humans_needed(fpr: float, delta: float = 0.05) -> int:
    """The fewest independent human scores for which `guaranteed_rank` exists."""
    for name, value in (("fpr", fpr), ("delta", delta)):
        if not 0 < value < 1:
            raise InputError(f"{name} is {value}. Give a share above 0 and below 1, such as 0.01 for 1%.")
    return math.ceil(math.log(delta) / math.log1p(-fpr))


def guaranteed_rank(n: int, fpr: float, delta: float = 0.05) -> int | None:
    """The smallest k, from 1, with P[Binomial(n, 1 - fpr) >= k] <= delta; None if n is too small.

    Flagging scores strictly above the k-th smallest of n independent human scores then exceeds
    `fpr` with probability at most `delta` (Tong, Feng and Li, arXiv 1608.03109).
    """
    from scipy.special import bdtrc

    if n < humans_needed(fpr, delta):
        return None
    return bisect_left(range(n), True, key=lambda k: bdtrc(k - 1, n, 1 - fpr) <= delta)


def expected_rank(n: int, fpr: float) -> int:
    """The smallest k for which flagging above the k-th smallest of n scores gives `fpr` on average.

    It is above n where there are too few scores for that.
    """
    return math.ceil((n + 1) * (1 - fpr) - 1e-9)


def precision_at(recall: Any, fpr: Any, base_rate: float) -> Any:
    """The share of flagged texts that are AI, where `base_rate` of all texts are. Arrays work too."""
    caught = np.multiply(recall, base_rate)
    with np.errstate(invalid="ignore"):
        return caught / (caught + np.multiply(fpr, 1 - base_rate))


def auroc(scores: ArrayLike, labels: ArrayLike) -> float:
    """The chance that a row labelled 1 outscores one labelled 0, ties counting half; NaN without both."""
    scores = np.asarray(scores, float)
    positive = np.asarray(labels, bool)
    high = np.sort(scores[positive])
    low = np.sort(scores[~positive])
    if not len(high) or not len(low):
        return math.nan
    wins = np.searchsorted(low, high, "left").sum() + np.searchsorted(low, high, "right").sum()
    return float(wins / (2 * len(high) * len(low)))


class WeightedAuroc:
    """AUROC under cluster weights. The rows are ranked once, and a draw is then one sparse product."""

    def __init__(self, scores: Floats, positive: Mask, clusters: Integers, cluster_count: int) -> None:
        from scipy.sparse import csr_array

        # Only the order against the rarer class matters, so the other class is counted between its values.
        self._mirrored = positive.sum() * 2 < len(positive)
        rare = positive if self._mirrored else ~positive
        levels, level = np.unique(scores[rare], return_inverse=True)
        others = scores[~rare]
        places = np.searchsorted(levels, others, "left") + np.searchsorted(levels, others, "right")
        used, place = np.unique(places, return_inverse=True)
        self._below = used // 2
        self._through = (used + 1) // 2
        # Levels that no row of the other class separates are merged.
        cuts = np.unique(np.concatenate([[0], self._below, self._through]))
        self._below = np.searchsorted(cuts, self._below)
        self._through = np.searchsorted(cuts, self._through)

        def counts(rows: Integers, columns: Integers, height: int) -> Any:
            return csr_array((np.ones(len(rows), np.float32), (rows, columns)), (height, cluster_count))

        self._rare = counts(np.searchsorted(cuts, level, "right"), clusters[rare], len(cuts) + 1)
        self._others = counts(place, clusters[~rare], len(used))

    def __call__(self, weights: Weights) -> Floats:
        """One value a draw; NaN where a draw lacks a class."""
        step = max(1, _BLOCK_CELLS // self._rare.shape[0])
        blocks = [weights[:, start : start + step] for start in range(0, weights.shape[1], step)]
        return np.concatenate([self._block(block) for block in blocks])

    def _block(self, weights: Weights) -> Floats:
        rare = np.cumsum(self._rare @ weights, axis=0)
        others = self._others @ weights
        wins = np.einsum("ij,ij->j", others, rare[self._below] + rare[self._through], dtype=float)
        with np.errstate(invalid="ignore"):
            share: Floats = wins / (2 * others.sum(axis=0, dtype=float) * rare[-1])
        return 1 - share if self._mirrored else share


def cluster_weights(clusters: int, draws: int, seed: int) -> Iterator[Weights]:
    """Bootstrap draws of whole clusters, in blocks of bounded size."""
    random = np.random.default_rng(seed)
    step = max(16, _BLOCK_CELLS // clusters)
    for start in range(0, draws, step):
        block = np.empty((min(step, draws - start), clusters), np.float32)
        for draw in block:
            draw[:] = np.bincount(random.integers(clusters, size=clusters), minlength=clusters)
        yield np.ascontiguousarray(block.T)


def percentile_interval(draws: ArrayLike) -> tuple[float, float]:
    """The middle 95% of the draws that have a value; NaN if none has."""
    values = np.asarray(draws, float)
    values = values[~np.isnan(values)]
    low, high = np.quantile(values, [_TAIL, 1 - _TAIL]) if len(values) else (math.nan, math.nan)
    return float(low), float(high)


def auroc_interval(
    scores: ArrayLike, labels: ArrayLike, clusters: ArrayLike, seed: int = 0, draws: int = DRAWS
) -> tuple[float, float]:
    """The 95% percentile interval of AUROC, resampling whole clusters; NaN without both classes."""
    positive = np.asarray(labels, bool)
    if positive.all() or not positive.any():
        return math.nan, math.nan
    names, codes = np.unique(np.asarray(clusters), return_inverse=True)
    statistic = WeightedAuroc(np.asarray(scores, float), positive, codes, len(names))
    return percentile_interval(np.concatenate([*map(statistic, cluster_weights(len(names), draws, seed))]))
