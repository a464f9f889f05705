"""Two detectors on the same rows, or two exports of one."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from corpus.columns import Floats
from corpus.errors import InputError
from corpus.eval.bootstrap import bootstrap, check_draws
from corpus.eval.calibration import calibrate
from corpus.eval.evaluation import bound_policy
from corpus.eval.exports import Exports, compare_exports
from corpus.eval.files import Record
from corpus.eval.groups import groups_of
from corpus.eval.looks import Looks, log_look
from corpus.eval.metrics import measure
from corpus.eval.notes import notes
from corpus.eval.outcomes import Outcomes, judge, read_truth
from corpus.eval.policy import Policy
from corpus.eval.scores import Predictions, PredictionsLike, read_predictions
from corpus.releases import Release, open_release
from corpus.statistics import DRAWS, percentile_interval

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
    policies_a: Sequence[PolicyLike] = (),
    policies_b: Sequence[PolicyLike] = (),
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
    truth, runs = read_truth(release, split, labels), runs_a + runs_b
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
    release: Release, runs: list[Predictions], given: Sequence[PolicyLike], fpr: float, pool_th_en: bool
) -> list[Policy]:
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
