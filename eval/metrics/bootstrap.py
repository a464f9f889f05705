"""Cluster-bootstrap draws of every group's figures. Detectors are paired by sharing rows and a seed."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from corpus.columns import Floats, Integers, codes
from corpus.errors import InputError
from corpus.eval.joining import Scored
from corpus.eval.metrics.groups import Group
from corpus.eval.metrics.outcomes import Outcomes
from corpus.eval.metrics.rates import covered, macro_f1
from corpus.eval.thresholds.buckets import bucket_tails
from corpus.eval.thresholds.policy import Policy
from corpus.statistics import WeightedAuroc, Weights, cluster_weights

#: AUROC costs a pass over the ranked rows a draw, so only these dimensions get its interval.
RANKED = ("overall", "track", "language")
#: For one group, each metric's value in each draw.
Draws = dict[str, Floats]
_RATES = ("recall", "fpr", "fpr_by_cluster", "edited_flagged")


def bootstrap(
    outcomes: Outcomes, groups: Sequence[Group], draws: int, seed: int, thresholds: Floats | None = None
) -> list[Draws]:
    """Draws for each group. `thresholds` holds each bucket's (row) in each draw (column), if they vary."""
    tally = _Tally(outcomes, thresholds)
    cells = [tally.add(group) for group in groups]
    ranked = {
        index: _ranking(outcomes, group)
        for index, group in enumerate(groups)
        if group.dimension in RANKED and len(group.positives) and len(group.humans)
    }
    count = tally.counter()
    start = 0
    blocks = []
    areas = []
    for weights in cluster_weights(outcomes.truth.cluster_count, draws, seed):
        blocks.append(count(weights, start))
        areas.append({index: statistic(weights) for index, statistic in ranked.items()})
        start += weights.shape[1]
    hits, totals = np.concatenate(blocks, axis=2).astype(float)
    with np.errstate(invalid="ignore"):
        shares = hits / totals
    results = [dict(zip(_RATES, shares[cell], strict=True)) for cell in cells]
    for result, (ai, human, *_) in zip(results, cells, strict=True):
        f1 = macro_f1(hits[ai], totals[ai], hits[human], totals[human])
        result["macro_f1"] = np.where(totals[ai] * totals[human] > 0, f1, np.nan)
    for index in ranked:
        results[index]["auroc"] = np.concatenate([area[index] for area in areas])
    return results


def check_draws(draws: int, seed: int) -> None:
    if draws < 100 or seed < 0:
        raise InputError("A bootstrap needs at least 100 draws, and a seed of 0 or more.")


def threshold_draws(policy: Policy, humans: Scored, draws: int, seed: int) -> Floats:
    """Each bucket's threshold, had other calibration clusters been drawn."""
    clusters = codes(humans.rows["cluster_id"])
    tails = bucket_tails(policy, humans)
    if tails is None:
        raise InputError(
            "These calibration scores do not give the policy's thresholds, so they cannot be resampled. "
            "Use the predictions that the policy was calibrated on."
        )

    def block(weights: Weights) -> list[Floats]:
        places = [(np.cumsum(weights[clusters[rows]], axis=0) <= above).sum(axis=0) for rows, above in tails]
        return [
            humans.scores[rows.take(place, mode="clip")]
            for (rows, _), place in zip(tails, places, strict=True)
        ]

    # Another seed than the test split's, whose draws must be independent of these.
    return np.hstack([*map(block, cluster_weights(int(clusters.max()) + 1, draws, seed + 1))])


def _ranking(outcomes: Outcomes, group: Group) -> WeightedAuroc:
    truth = outcomes.truth
    rows = np.concatenate([group.positives, group.humans])
    return WeightedAuroc(
        outcomes.scores[rows], truth.positive[rows], truth.clusters[rows], truth.cluster_count
    )


class _Tally:
    """Counts of hits and rows in many sets of rows, as sparse products with the clusters' weights."""

    def __init__(self, outcomes: Outcomes, thresholds: Floats | None) -> None:
        self._outcomes = outcomes
        self._thresholds = thresholds
        self._cells: list[tuple[Integers, Floats]] = []
        self._known: dict[int, list[int]] = {}

    def add(self, group: Group) -> list[int]:
        """The places of the group's cells, in the order of _RATES."""
        # Many groups share one array of humans.
        if id(group.humans) not in self._known:
            humans = covered(self._outcomes, group.humans)
            _, member, sizes = np.unique(
                self._outcomes.truth.clusters[humans], return_inverse=True, return_counts=True
            )
            self._known[id(group.humans)] = [self._cell(humans), self._cell(humans, 1 / sizes[member])]
        edited = self._cell(covered(self._outcomes, group.edited))
        return [self._cell(group.positives), *self._known[id(group.humans)], edited]

    def _cell(self, rows: Integers, worth: Floats | None = None) -> int:
        self._cells.append((rows, np.ones(len(rows)) if worth is None else worth))
        return len(self._cells) - 1

    def counter(self) -> Any:
        """A function from a block of weights, and the number of its first draw, to hits and totals."""
        from scipy.sparse import csr_array

        outcomes = self._outcomes
        thresholds = self._thresholds
        clusters = self._outcomes.truth.clusters
        rows, worth = (np.concatenate(part) for part in zip(*self._cells, strict=True))
        cell = np.repeat(np.arange(len(self._cells)), [len(members) for members, _ in self._cells])

        def matrix(kept: Any, columns: Integers, width: int) -> Any:
            entries = (worth[kept].astype(np.float32), (cell[kept], columns[rows[kept]]))
            return csr_array(entries, (len(self._cells), width)).tocsc()

        # Only rows between the lowest and the highest threshold change their decision from draw to draw.
        moving = np.zeros(len(clusters), bool)
        if thresholds is not None:
            low = thresholds.min(axis=1)[outcomes.buckets]
            high = thresholds.max(axis=1)[outcomes.buckets]
            moving = (outcomes.buckets >= 0) & (outcomes.scores > low) & (outcomes.scores <= high)
            moving &= outcomes.scores > outcomes.floors
        width = outcomes.truth.cluster_count
        totals = matrix(slice(None), clusters, width)
        steady = matrix((outcomes.hits & ~moving)[rows], clusters, width)
        varying = matrix(moving[rows], np.cumsum(moving) - 1, int(moving.sum()))

        def count(weights: Weights, start: int) -> Any:
            hits = steady @ weights
            if thresholds is not None:
                limits = thresholds[outcomes.buckets[moving], start : start + weights.shape[1]]
                hits += varying @ (weights[clusters[moving]] * (outcomes.scores[moving, None] > limits))
            return np.stack([hits, totals @ weights])

        return count
