"""The figures of one group of rows: its rates, its ROC curve and the distribution of its scores."""

import math
from typing import Any

import numpy as np

from corpus.columns import Integers, Mask
from corpus.eval.metrics.groups import Group
from corpus.eval.metrics.outcomes import Outcomes
from corpus.eval.results import WILSON, WILSON_BY_CLUSTER, Distribution, Estimate, Rate, Roc, Slice
from corpus.eval.thresholds.policy import INCONCLUSIVE
from corpus.eval.thresholds.temperature import are_probabilities, log_odds
from corpus.schema import AI_EDITED_HUMAN, HUMAN, RAW_AI, REWRITTEN_AI
from corpus.statistics import auroc, clustered_wilson, precision_at, wilson


def rates(hits: Mask, clusters: Integers) -> tuple[Rate, Rate] | tuple[None, None]:
    """The share of rows that are hits, and the mean of that share over clusters."""
    if not len(hits):
        return None, None
    member = np.unique(clusters, return_inverse=True)[1]
    found = np.bincount(member, hits)
    sizes = np.bincount(member)
    shares = float((found / sizes).sum())

    def rate(value: float, interval: tuple[float, float], name: str) -> Rate:
        counts = {"hits": int(hits.sum()), "rows": len(hits), "clusters": len(sizes)}
        return Rate(value=value, low=interval[0], high=interval[1], interval=name, **counts)

    return (
        rate(float(hits.mean()), clustered_wilson(found, sizes), WILSON),
        rate(shares / len(sizes), wilson(shares, len(sizes)), WILSON_BY_CLUSTER),
    )


def macro_f1(caught: Any, positives: Any, accused: Any, humans: Any) -> Any:
    """The mean F1 of the two classes, from counts. Arrays work too."""
    errors = positives - caught + accused
    with np.errstate(invalid="ignore"):
        return sum(np.divide(right, 2 * right + errors) for right in (caught, humans - accused))


def multiclass_macro_f1(truth: Integers, predicted: Integers) -> float:
    """The mean F1 of the classes that occur in `truth`; NaN unless two do."""
    actual, claimed, right = (
        np.bincount(part, minlength=4) for part in (truth, predicted, truth[truth == predicted])
    )
    present = actual > 0
    return float(np.mean(2 * right[present] / (actual + claimed)[present])) if present.sum() > 1 else math.nan


def covered(outcomes: Outcomes, rows: Integers) -> Integers:
    """The rows that have a threshold. The others cannot be flagged, and would dilute a rate of flags."""
    return rows[outcomes.buckets[rows] >= 0]


def group_auroc(outcomes: Outcomes, group: Group) -> float:
    rows = np.concatenate([group.positives, group.humans])
    return auroc(outcomes.scores[rows], outcomes.truth.positive[rows])


def measure(outcomes: Outcomes, group: Group) -> Slice:
    """The figures that need no bootstrap and no base rate."""
    clusters = outcomes.truth.clusters
    (recall, _), (fpr, fpr_by_cluster), (edited, _) = (
        rates(outcomes.hits[rows], clusters[rows])
        for rows in (group.positives, covered(outcomes, group.humans), covered(outcomes, group.edited))
    )
    f1 = macro_f1(recall.hits, recall.rows, fpr.hits, fpr.rows) if recall and fpr else math.nan
    return Slice(
        dimension=group.dimension,
        name=group.name,
        rows=len(group.rows),
        clusters=len(np.unique(clusters[group.rows], return_counts=True)[0]),
        invalid=int(outcomes.invalid[group.rows].sum()),
        unsupported=int((outcomes.buckets[group.rows] < 0).sum()),
        inconclusive=int((outcomes.decisions[group.rows] == INCONCLUSIVE).sum()),
        recall=recall,
        fpr=fpr,
        fpr_by_cluster=fpr_by_cluster,
        edited_flagged=edited,
        auroc=_estimate(group_auroc(outcomes, group)),
        macro_f1=_estimate(f1),
        ternary_macro_f1=_estimate(_ternary_f1(outcomes, group)),
        shares_humans=group.shares_humans,
        undone_by_canonical_form=group.undone,
    )


def precision(recall: Rate | None, fpr: Rate | None, base_rate: float) -> Estimate | None:
    # A bootstrap would call precision certainly 100% wherever no human happened to be flagged.
    if not recall or not fpr or not recall.hits + fpr.hits:
        return None
    value, low, high = precision_at(
        [recall.value, recall.low, recall.high], [fpr.value, fpr.high, fpr.low], base_rate
    )
    return Estimate(value=value, low=low, high=high, interval="from the ends of both rates' intervals")


def _ternary_f1(outcomes: Outcomes, group: Group) -> float:
    if outcomes.ternary is None:
        return math.nan
    truth, predicted = outcomes.ternary
    others = group.rows[truth[group.rows] > 0]
    rows = np.concatenate([others, group.humans[truth[group.humans] == 0]])
    return multiclass_macro_f1(truth[rows], predicted[rows])


def _estimate(value: float) -> Estimate | None:
    return None if math.isnan(value) else Estimate(value=value)


#: Twenty rates in each power of ten, with 0.1%, 1%, 5% and 10% among them.
_RATES = np.unique(np.round([*np.logspace(-4, 0, 81), 0.05], 8))
_BINS = 40


def roc(outcomes: Outcomes, group: Group) -> Roc:
    """Recall at the lowest threshold that flags at most each share of the group's own humans."""
    humans = np.sort(outcomes.scores[group.humans])
    others = np.sort(outcomes.scores[group.positives])
    # A rate below one human's share cannot be observed.
    rates = _RATES[len(humans) * _RATES >= 1 - 1e-9]
    allowed = np.floor(rates * len(humans) + 1e-9).astype(int)
    missed = np.searchsorted(others, humans[::-1].take(allowed, mode="clip"), "right")
    recall = np.where(allowed < len(humans), 1 - missed / len(others), 1.0)
    return Roc(language=group.name, humans=len(humans), fpr=rates.tolist(), recall=recall.tolist())


def distribution(outcomes: Outcomes, group: Group) -> Distribution:
    """A histogram for each class. Probabilities that crowd at 0 and 1 are spread out as log-odds."""
    rows = group.rows[~outcomes.invalid[group.rows]]
    scores = outcomes.scores[rows]
    limits = np.array([one.threshold for one in outcomes.policy.buckets if group.name in one.languages])
    crowded = are_probabilities(np.append(scores, limits)) and np.mean(np.abs(scores - 0.5) > 0.45) > 0.5
    if crowded:
        scores = log_odds(scores)
        limits = log_odds(limits)
    ends = np.append(np.quantile(scores, [0.001, 0.999]), limits)
    # Equal scores still need a range to be drawn in.
    margin = 0 if np.ptp(ends) > 1e-9 * np.abs(ends).max() else max(0.5, np.abs(ends).max())
    edges = np.linspace(ends.min() - margin, ends.max() + margin, _BINS + 1)
    scores = np.clip(scores, edges[0], edges[-1])
    counts = {
        name: np.histogram(scores[outcomes.truth.where("provenance", name)[rows]], edges)[0].tolist()
        for name in (HUMAN, RAW_AI, AI_EDITED_HUMAN, REWRITTEN_AI)
    }
    axis = "log-odds of the score" if crowded else "score"
    return Distribution(
        language=group.name, axis=axis, edges=edges.tolist(), counts=counts, thresholds=limits.tolist()
    )
