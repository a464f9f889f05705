"""What exporting a model changed: its decisions, and the top of the human scores where thresholds lie."""

import numpy as np

from corpus.columns import Mask
from corpus.eval.files import Record
from corpus.eval.outcomes import Outcomes
from corpus.eval.policy import DECISIONS, FLAGGED


class Flip(Record):
    a: str
    b: str
    rows: int
    humans: int


class Tail(Record):
    """One bucket's unperturbed humans that both exports scored."""

    bucket: str
    humans: int
    threshold: float
    #: The score at the quantile 1 - fpr.
    quantile_a: float
    quantile_b: float
    #: The mean of b - a over the top 5% of humans.
    shift: float
    flagged_a: int
    flagged_b: int


class Exports(Record):
    rows: int
    flipped: int
    flips: list[Flip]
    mean_score_change: float
    max_score_change: float
    tails: list[Tail]


def compare_exports(a: Outcomes, b: Outcomes) -> Exports:
    """Both must be of the same rows under the same policy."""
    humans, valid = a.truth.negative & ~a.truth.perturbed, ~a.invalid & ~b.invalid
    flips = [
        Flip(a=old, b=new, rows=int(moved.sum()), humans=int((moved & humans).sum()))
        for before, old in enumerate(DECISIONS)
        for after, new in enumerate(DECISIONS)
        if before != after and (moved := (a.decisions == before) & (b.decisions == after)).any()
    ]
    changes = np.abs(b.scores[valid] - a.scores[valid])
    buckets = [humans & valid & (a.buckets == place) for place in range(len(a.policy.buckets))]
    return Exports(
        rows=len(valid),
        flipped=sum(flip.rows for flip in flips),
        flips=flips,
        mean_score_change=changes.sum() / max(len(changes), 1),
        max_score_change=changes.max(initial=0),
        tails=[_tail(a, b, place, rows) for place, rows in enumerate(buckets) if rows.any()],
    )


def _tail(a: Outcomes, b: Outcomes, place: int, rows: Mask) -> Tail:
    bucket, before, after = a.policy.buckets[place], a.scores[rows], b.scores[rows]
    # Ranking by one export alone would show regression to the mean as a shift.
    top = before + after >= np.quantile(before + after, 0.95)
    return Tail(
        bucket=bucket.name,
        humans=len(before),
        threshold=bucket.threshold,
        quantile_a=float(np.quantile(before, 1 - a.policy.fpr)),
        quantile_b=float(np.quantile(after, 1 - a.policy.fpr)),
        shift=(after - before)[top].mean(),
        flagged_a=int((a.decisions[rows] == FLAGGED).sum()),
        flagged_b=int((b.decisions[rows] == FLAGGED).sum()),
    )
