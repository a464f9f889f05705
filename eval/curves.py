"""Diagnostics of the scores themselves, for each language: their distributions and the ROC curve."""

import numpy as np

from corpus.eval.groups import Group
from corpus.eval.outcomes import Outcomes
from corpus.eval.results import Distribution, Roc
from corpus.eval.temperature import are_probabilities, log_odds
from corpus.records import AI_EDITED_HUMAN, HUMAN, RAW_AI, REWRITTEN_AI

#: Twenty rates in each power of ten, with 0.1%, 1%, 5% and 10% among them.
_RATES = np.unique(np.round([*np.logspace(-4, 0, 81), 0.05], 8))
_BINS = 40


def roc(outcomes: Outcomes, group: Group) -> Roc:
    """Recall at the lowest threshold that flags at most each share of the group's own humans."""
    humans, others = np.sort(outcomes.scores[group.humans]), np.sort(outcomes.scores[group.positives])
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
        scores, limits = log_odds(scores), log_odds(limits)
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
