import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom
from sklearn.metrics import roc_auc_score

from corpus.statistics import (
    WeightedAuroc,
    auroc,
    auroc_interval,
    clustered_wilson,
    guaranteed_rank,
    humans_needed,
    precision_at,
    wilson,
)


def test_known_values_hold():
    assert wilson(0, 220) == (0, pytest.approx(0.0172, abs=5e-5))
    assert wilson(1, 300) == pytest.approx((0.00059, 0.01864), abs=5e-6)
    assert precision_at(0.9, 0.01, 0.01) == pytest.approx(0.476, abs=5e-4)
    assert (humans_needed(0.01), humans_needed(0.001)) == (299, 2995)


@given(st.integers(0, 5000), st.sampled_from([0.001, 0.01, 0.05, 0.3]), st.sampled_from([0.01, 0.05, 0.2]))
def test_guaranteed_rank_is_the_smallest_that_meets_the_bound(n, fpr, delta):
    meeting = np.flatnonzero(binom.sf(np.arange(n), n, 1 - fpr) <= delta) + 1
    assert guaranteed_rank(n, fpr, delta) == (meeting[0] if len(meeting) else None)


@given(st.lists(st.tuples(st.integers(0, 6), st.booleans(), st.integers(0, 3)), max_size=40))
def test_auroc_agrees_with_scikit_learn_under_ties_and_weights(rows):
    scores, labels, clusters = map(np.array, zip(*rows, (3, True, 0), (2, False, 0), strict=True))
    weights = np.array([[1], [0], [3], [2]], np.float32)
    assert auroc(scores, labels) == pytest.approx(roc_auc_score(labels, scores))
    expected = roc_auc_score(labels, scores, sample_weight=weights[clusters, 0])
    assert WeightedAuroc(scores, labels, clusters, 4)(weights) == pytest.approx([expected])


def test_auroc_of_one_class_is_nan():
    assert math.isnan(auroc([1, 2], [1, 1])) and math.isnan(auroc_interval([1, 2], [1, 1], "ab")[0])


def test_copies_within_a_cluster_narrow_no_interval():
    labels = np.arange(100) % 2
    scores, clusters = np.random.default_rng(0).normal(labels), np.arange(100)
    repeated = auroc_interval(*(np.repeat(part, 5) for part in (scores, labels, clusters)))
    assert repeated == pytest.approx(auroc_interval(scores, labels, clusters))
    assert clustered_wilson(5 * labels, [5] * 100) == pytest.approx(wilson(50, 100))


def test_clustered_interval_covers_where_the_plain_one_does_not():
    random = np.random.default_rng(0)
    plain = clustered = 0
    for _ in range(500):
        sizes = random.integers(1, 30, 80)
        hits = random.binomial(sizes, random.beta(0.2, 1.8, 80))
        (a, b), (c, d) = wilson(hits.sum(), sizes.sum()), clustered_wilson(hits, sizes)
        plain, clustered = plain + (a <= 0.1 <= b), clustered + (c <= 0.1 <= d)
    assert plain < 0.7 * 500 and clustered > 0.92 * 500
