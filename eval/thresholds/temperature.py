"""Temperature scaling: a baseline that takes a detector's probabilities at their word."""

import numpy as np
import pyarrow.compute as pc

from corpus.columns import Floats, Mask, mask
from corpus.errors import InputError
from corpus.eval.joining import join, read_rows
from corpus.eval.predictions import Predictions
from corpus.eval.thresholds.policy import Bucket
from corpus.releases import Release
from corpus.schema import AI_EDITED_HUMAN, SUPPORTED_LANGUAGES

_SMALLEST = 1e-7


def are_probabilities(scores: Floats) -> bool:
    return not ((scores < 0) | (scores > 1)).any()


def log_odds(probabilities: Floats) -> Floats:
    clipped = np.clip(probabilities, _SMALLEST, 1 - _SMALLEST)
    return np.asarray(np.log(clipped / (1 - clipped)))


def fit_temperature(logits: Floats, positive: Mask) -> float:
    """The divisor of the logits with the least log loss, between 1/100 and 100."""
    from scipy.optimize import minimize_scalar

    margins = np.where(positive, logits, -logits)
    limit = np.log(100)
    best = minimize_scalar(lambda log: np.logaddexp(0, -margins / np.exp(log)).mean(), bounds=(-limit, limit))
    return float(np.exp(best.x))


def temperature_bucket(
    release: Release, predictions: Predictions, fpr: float, inconclusive_fpr: float
) -> tuple[Bucket, float]:
    """Flag where the probability, scaled on the dev split, is above 1 - `fpr`."""
    rows = read_rows(release, "dev", ["provenance", "origin"])
    rows = rows.filter(
        mask(pc.is_valid(rows["origin"])) & ~mask(pc.equal(rows["provenance"], AI_EDITED_HUMAN))
    )
    scores = join(release, rows, predictions, "dev rows").scores
    valid = ~np.isnan(scores)
    scores = scores[valid]
    positive = mask(pc.equal(rows["origin"], 1))[valid]
    if positive.all() or not positive.any():
        raise InputError(f"Temperature scaling needs human and AI rows in the dev split of {release.name}.")
    bounded = are_probabilities(scores)
    temperature = fit_temperature(log_odds(scores) if bounded else scores, positive)
    limits = temperature * log_odds(1 - np.array([fpr, inconclusive_fpr]))
    upper, lower = np.exp(-np.logaddexp(0, -limits)) if bounded else limits
    humans = int((~positive).sum())
    return Bucket(
        languages=SUPPORTED_LANGUAGES, humans=humans, threshold=upper, inconclusive_threshold=lower
    ), temperature
