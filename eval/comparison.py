"""Two detectors on the same rows, or two exports of one."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from corpus.columns import Floats, Mask
from corpus.errors import InputError
from corpus.eval.caveats import notes
from corpus.eval.evaluation import bound_policy
from corpus.eval.looks import Looks, log_look
from corpus.eval.metrics.bootstrap import bootstrap, check_draws
from corpus.eval.metrics.groups import groups_of
from corpus.eval.metrics.outcomes import Outcomes, judge, read_truth
from corpus.eval.metrics.rates import measure
from corpus.eval.predictions import Predictions, PredictionsLike, read_predictions
from corpus.eval.thresholds.calibration import calibrate
from corpus.eval.thresholds.policy import DECISIONS, FLAGGED, Policy
from corpus.json_records import Record
from corpus.releases import Release, open_release
from corpus.statistics import DRAWS, percentile_interval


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
    humans = a.truth.negative & ~a.truth.perturbed
    valid = ~a.invalid & ~b.invalid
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
    bucket = a.policy.buckets[place]
    before = a.scores[rows]
    after = b.scores[rows]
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


#: The metrics that are compared in each dimension.
COMPARED = {
    "overall": ("recall", "fpr", "fpr_by_cluster", "edited_flagged", "auroc", "macro_f1"),
    "provenance": ("recall",),
    "track": ("recall", "auroc"),
    "generator_family": ("recall",),
    "rewriter_family": ("recall",),
    "language": ("recall", "fpr", "auroc"),
    "source": ("fpr",),
}
#: One run's value and draws, by dimension, name and metric.
Figures = dict[tuple[str, str, str], tuple[float, Floats]]
PolicyLike = str | Path | Policy


class Difference(Record):
    dimension: str
    name: str
    metric: str
    #: Means over each detector's runs.
    a: float
    b: float
    #: b - a, with a 95% paired cluster-bootstrap interval. That is sampling error alone.
    difference: float
    low: float
    high: float
    #: The standard deviation over a detector's runs; None with one run.
    seed_sd_a: float | None
    seed_sd_b: float | None


class Comparison(Record):
    format_version: int = 1
    release: str
    release_sha256: str
    split: str
    labels: str
    a: list[str]
    b: list[str]
    draws: int
    seed: int
    notes: list[str]
    differences: list[Difference]
    exports: Exports | None
    looks: Looks | None


def compare(
    release: str | Path | Release,
    a: PredictionsLike | list[PredictionsLike],
    b: PredictionsLike | list[PredictionsLike],
    *,
    policies_a: PolicyLike | Sequence[PolicyLike] = (),
    policies_b: PolicyLike | Sequence[PolicyLike] = (),
    exports: bool = False,
    fpr: float = 0.01,
    pool_th_en: bool = False,
    split: str = "test",
    labels: str = "origin",
    draws: int = DRAWS,
    seed: int = 0,
) -> Comparison:
    """Compare detectors, each given as one run's predictions or as a list with one for each training seed.

    A run with no policy is calibrated here, at `fpr`. With `exports`, b is judged by a's policy.
    """
    check_draws(draws, seed)
    release = open_release(release)
    runs_a, runs_b = ([*map(read_predictions, side if isinstance(side, list) else [side])] for side in (a, b))
    if exports and (len(runs_a) + len(runs_b) > 2 or policies_b):
        raise InputError("Exports are compared one with one, under the first one's policy. Give two files.")
    rules = _policies(release, runs_a, policies_a, fpr, pool_th_en)
    if exports:
        rules[0].check(None, runs_b[0].meta.text_rules if runs_b[0].meta else None)
    rules += rules if exports else _policies(release, runs_b, policies_b, fpr, pool_th_en)
    runs = runs_a + runs_b
    truth = read_truth(release, split, labels, runs)
    judged = [judge(release, split, truth, run, rule) for run, rule in zip(runs, rules, strict=True)]
    figures = [_figures(outcomes, draws, seed) for outcomes in judged]
    shared = [key for key in figures[0] if all(key in run for run in figures)]
    remarks = [
        note for run, one in zip(runs, judged, strict=True) for note in notes(release, split, run, one)
    ]
    return Comparison(
        release=release.name,
        release_sha256=release.sha256,
        split=split,
        labels=labels,
        a=[run.name for run in runs_a],
        b=[run.name for run in runs_b],
        draws=draws,
        seed=seed,
        notes=list(dict.fromkeys([*(rule.scope for rule in rules), *remarks])),
        differences=[_difference(key, figures[: len(runs_a)], figures[len(runs_a) :]) for key in shared],
        exports=compare_exports(judged[0], judged[1]) if exports else None,
        looks=log_look(release, "compare", runs) if split == "test" else None,
    )


def _policies(
    release: Release,
    runs: list[Predictions],
    given: PolicyLike | Sequence[PolicyLike],
    fpr: float,
    pool_th_en: bool,
) -> list[Policy]:
    if isinstance(given, PolicyLike):
        given = [given]
    if not runs or len(given) not in (0, len(runs)):
        raise InputError(
            f"A detector has {len(runs)} runs and {len(given)} policies. Give one a run, or none."
        )
    if given:
        return [*map(bound_policy, given, runs)]
    return [calibrate(release, run, fpr=fpr, pool_th_en=pool_th_en) for run in runs]


def _figures(outcomes: Outcomes, draws: int, seed: int) -> Figures:
    groups = [group for group in groups_of(outcomes) if group.dimension in COMPARED]
    figures = {}
    for group, drawn in zip(groups, bootstrap(outcomes, groups, draws, seed), strict=True):
        measured = measure(outcomes, group)
        for metric in COMPARED[group.dimension]:
            if estimate := getattr(measured, metric):
                figures[group.dimension, group.name, metric] = (estimate.value, drawn[metric])
    return figures


def _difference(key: tuple[str, str, str], runs_a: list[Figures], runs_b: list[Figures]) -> Difference:
    a, b = (np.array([run[key][0] for run in runs]) for runs in (runs_a, runs_b))
    drawn_a, drawn_b = (np.mean([run[key][1] for run in runs], axis=0) for runs in (runs_a, runs_b))
    low, high = percentile_interval(drawn_b - drawn_a)
    return Difference(
        dimension=key[0],
        name=key[1],
        metric=key[2],
        a=a.mean(),
        b=b.mean(),
        difference=b.mean() - a.mean(),
        low=low,
        high=high,
        seed_sd_a=a.std(ddof=1) if len(a) > 1 else None,
        seed_sd_b=b.std(ddof=1) if len(b) > 1 else None,
    )
