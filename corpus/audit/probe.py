"""The shortcut probe: can two classes be told apart by their surface alone?"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from corpus.audit.findings import ProbeResult
from corpus.audit.surface import FEATURES
from corpus.columns import Integers, Mask
from corpus.statistics import auroc, auroc_interval

#: `freeze` refuses when the lower bound of the probe's AUROC is over this.
LIMIT = 0.65
_FOLDS = 5
_LEAST_CLUSTERS = 10
#: A feature is named when it alone does this well.
_TELLING = 0.57


@dataclass(frozen=True)
class Sample:
    features: NDArray[np.float64]
    provenance: NDArray[Any]
    groups: Integers
    clusters: Integers


def probe(sample: Sample, first: str, second: str, within: Mask | bool = True) -> ProbeResult | None:
    """Cross-validated by cluster, on the groups that have both classes. None if there are too few."""
    one, other = (within & (sample.provenance == name) for name in (first, second))
    matched = (one | other) & np.isin(sample.groups, np.intersect1d(sample.groups[one], sample.groups[other]))
    return tell_apart(sample, first, second, matched)


def tell_apart(sample: Sample, first: str, second: str, rows: Mask) -> ProbeResult | None:
    """The probe on these rows of the two classes, matched or not."""
    names, clusters = np.unique(sample.clusters[rows], return_inverse=True)
    values = sample.features[rows]
    labels = sample.provenance[rows] == second
    sides = [np.unique(clusters[labels == label]) for label in (False, True)]
    if any(len(side) < _LEAST_CLUSTERS or len(set(side % _FOLDS)) < 2 for side in sides):
        return None
    scores = _held_out_scores(values, labels, clusters % _FOLDS)
    low, high = auroc_interval(scores, labels, clusters, draws=400)
    alone = {name: auroc(column, labels) for name, column in zip(FEATURES, values.T, strict=True)}
    telling = sorted(
        (name for name in alone if abs(alone[name] - 0.5) >= _TELLING - 0.5),
        key=lambda n: -abs(alone[n] - 0.5),
    )
    return {
        "classes": [first, second],
        "auroc": round(auroc(scores, labels), 4),
        "low": round(low, 4),
        "high": round(high, 4),
        "texts": len(labels),
        "clusters": len(names),
        "features": [
            {
                "feature": n,
                "auroc": round(max(alone[n], 1 - alone[n]), 4),
                "higher_in": second if alone[n] > 0.5 else first,
            }
            for n in telling
        ],
    }


def _held_out_scores(values: NDArray[np.float64], labels: Mask, folds: Integers) -> NDArray[np.float64]:
    from sklearn.ensemble import HistGradientBoostingClassifier
    from threadpoolctl import threadpool_limits

    scores = np.zeros(len(labels))
    # On a few thousand rows, threads cost far more than they save.
    with threadpool_limits(1):
        for fold in range(_FOLDS):
            held = folds == fold
            model = HistGradientBoostingClassifier(
                max_iter=30,
                learning_rate=0.25,
                max_depth=3,
                min_samples_leaf=min(20, len(labels) // 8),
                early_stopping=False,
                random_state=0,
            )
            model.fit(values[~held], labels[~held])
            # Less the fold's own class balance, which would otherwise rank whole folds against each other.
            share = labels[~held].mean()
            scores[held] = model.decision_function(values[held]) - np.log(share / (1 - share))
    return scores.round(9)
