"""The shortcut probe: can two classes be told apart by their surface alone?"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy import sparse

from corpus.audit import surface
from corpus.audit.findings import ProbeResult, TellingFeature
from corpus.audit.shapes import Pattern, find_patterns
from corpus.columns import Floats, Integers, Mask
from corpus.splits.clusters import numbers
from corpus.statistics import auroc, auroc_interval

#: `freeze` refuses when the lower bound of the probe's AUROC is over this.
LIMIT = 0.65
_FOLDS = 5
_LEAST_CLUSTERS = 10
#: A feature is named when it alone does this well.
_TELLING = 0.57

# Style is a matter of degree, and an artefact is one of kind. So a pattern counts only if the shares of the
# two classes that have it lie this far apart, and the bar is highest for what well-formed prose has.
_GAP_IN_PROSE = 0.85
_GAP_ELSEWHERE = 0.45
#: For an unusual pattern a smaller gap is enough, if the other class all but lacks it.
_SMALL_GAP = 0.15
_LOPSIDED = 8
_MOST_PATTERNS = 8
#: Two patterns that are correlated this much count as one.
_SAME_PATTERN = 0.6


@dataclass(frozen=True)
class Sample:
    """Texts as the probe sees them."""

    texts: pa.ChunkedArray
    #: One column for each of `surface.FEATURES`.
    features: Floats
    patterns: list[Pattern]
    has_pattern: sparse.csr_array
    provenance: NDArray[Any]
    groups: Integers
    clusters: Integers


class _Column(NamedTuple):
    feature: str | Pattern
    values: Floats


def read_sample(rows: pa.Table, column: str) -> Sample:
    """The sample of these rows, whose `column` holds the text to read."""
    texts = rows[column]
    patterns, has_pattern = find_patterns(text.as_py() for text in texts)
    return Sample(
        texts=texts,
        features=surface.features(texts),
        patterns=patterns,
        has_pattern=has_pattern,
        provenance=rows["provenance"].to_numpy(),
        groups=numbers(rows["group_id"]),
        clusters=numbers(rows["cluster_id"]),
    )


def probe(sample: Sample, first: str, second: str, within: Mask | bool = True) -> ProbeResult | None:
    """Cross-validated by cluster, on the groups that have both classes. None if there are too few."""
    one = within & (sample.provenance == first)
    other = within & (sample.provenance == second)
    matched = (one | other) & np.isin(sample.groups, np.intersect1d(sample.groups[one], sample.groups[other]))
    return tell_apart(sample, first, second, matched)


def tell_apart(sample: Sample, first: str, second: str, within: Mask) -> ProbeResult | None:
    """The probe on these rows of the two classes, matched or not."""
    rows = np.flatnonzero(within)
    names, clusters = np.unique(sample.clusters[rows], return_inverse=True)
    labels = sample.provenance[rows] == second
    sides = [np.unique(clusters[labels == label]) for label in (False, True)]
    if any(len(side) < _LEAST_CLUSTERS or len(set(side % _FOLDS)) < 2 for side in sides):
        return None
    scores = _held_out_scores(sample, rows, labels, clusters % _FOLDS)
    low, high = auroc_interval(scores, labels, clusters, draws=400)
    return {
        "classes": [first, second],
        "auroc": round(auroc(scores, labels), 4),
        "low": round(low, 4),
        "high": round(high, 4),
        "texts": len(labels),
        "clusters": len(names),
        "features": _telling_features(sample, rows, labels),
    }


def _columns(sample: Sample, rows: Integers, labels: Mask, seen: Mask) -> list[_Column]:
    """The named features of `rows`, and the patterns that set the classes apart among the `seen` of them."""
    columns = list(map(_Column, surface.FEATURES, sample.features[rows].T))
    has_pattern = sample.has_pattern[rows]
    candidates = _lopsided(sample.patterns, has_pattern[np.flatnonzero(seen)], labels[seen])
    chosen: list[Mask] = []
    for number, present in zip(candidates, has_pattern[:, candidates].T.toarray(), strict=True):
        if len(chosen) < _MOST_PATTERNS and not any(_go_together(present[seen], other) for other in chosen):
            chosen.append(present[seen])
            columns.append(_Column(sample.patterns[number], present.astype(np.float64)))
    return columns


def _lopsided(patterns: list[Pattern], has_pattern: sparse.csr_array, labels: Mask) -> list[int]:
    """The numbers of the patterns that are artefacts of one class, those that explain most first."""
    shares = [has_pattern[np.flatnonzero(side)].sum(axis=0) / side.sum() for side in (labels, ~labels)]
    gaps = np.abs(shares[0] - shares[1])
    nearly_absent = np.minimum(*shares) * _LOPSIDED <= np.maximum(*shares)
    found = []
    for number in np.flatnonzero(gaps >= _SMALL_GAP).tolist():
        pattern = patterns[number]
        if pattern.is_usual:
            counts = gaps[number] >= (_GAP_IN_PROSE if pattern.place == "shape" else _GAP_ELSEWHERE)
        else:
            counts = gaps[number] >= _GAP_ELSEWHERE or nearly_absent[number]
        if counts:
            clearness = (not pattern.is_usual, pattern.place.endswith("words"), nearly_absent[number])
            found.append((clearness, gaps[number], len(pattern.form), pattern, number))
    return [number for *_, number in sorted(found, reverse=True)]


def _go_together(one: Mask, other: Mask) -> bool:
    return bool(abs(np.corrcoef(one, other)[0, 1]) >= _SAME_PATTERN)


def _held_out_scores(sample: Sample, rows: Integers, labels: Mask, folds: Integers) -> Floats:
    from sklearn.ensemble import HistGradientBoostingClassifier
    from threadpoolctl import threadpool_limits

    scores = np.zeros(len(labels))
    # On a few thousand rows, threads cost far more than they save.
    with threadpool_limits(1):
        for fold in range(_FOLDS):
            held = folds == fold
            values = np.column_stack([column.values for column in _columns(sample, rows, labels, ~held)])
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


def _telling_features(sample: Sample, rows: Integers, labels: Mask) -> list[TellingFeature]:
    found: list[TellingFeature] = []
    for feature, values in _columns(sample, rows, labels, np.ones(len(rows), bool)):
        alone = auroc(values, labels)
        if max(alone, 1 - alone) < _TELLING:
            continue
        holder = int(rows[(labels == (alone > 0.5)) & (values > 0)][0])
        text = sample.texts[holder].as_py()
        if isinstance(feature, Pattern):
            name = f'{feature.place} "{feature.form}"'
            example: str | None = feature.example(text)
        else:
            name = feature
            example = surface.example(feature, text)
        found.append(
            {
                "feature": name,
                "auroc": round(max(alone, 1 - alone), 4),
                "higher_in": sample.provenance[holder],
                "example": example,
            }
        )
    return sorted(found, key=lambda entry: -entry["auroc"])
