"""The targets that a detector must meet, and the groups on which it does worst."""

from collections.abc import Sequence
from itertools import groupby

from corpus.errors import InputError
from corpus.eval.results import Rate, Slice, Target, Targets, Worst
from corpus.schema import RAW_AI

#: Below this, the worst group would mostly be the smallest.
MIN_WORST_ROWS = 30


def check_limits(targets: Targets, base_rate: float) -> None:
    for name, value in vars(targets).items():
        if not 0 <= value <= 1:
            raise InputError(f"{name} is {value:g}. Give a share from 0 to 1, such as 0.92 for 92%.")
    if not 0 < base_rate < 1:
        raise InputError(f"The base rate is {base_rate:g}. Give a share above 0 and below 1, such as 0.01.")


def apply_targets(targets: Targets, overall: Slice, slices: Sequence[Slice]) -> list[Target]:
    """Each target, judged on the observed rate."""
    raw = next((one.recall for one in slices if (one.dimension, one.name) == ("provenance", RAW_AI)), None)
    families = [one for one in slices if one.dimension == "rewriter_family" and one.recall]
    return [
        _target("false positives by row", overall.fpr, targets.max_fpr, at_most=True),
        _target("false positives by cluster", overall.fpr_by_cluster, targets.max_fpr, at_most=True),
        _target("recall on raw AI", raw, targets.min_raw_recall),
        *(_target(f"recall after {one.name}", one.recall, targets.min_rewriter_recall) for one in families),
    ]


def _target(name: str, rate: Rate | None, limit: float, at_most: bool = False) -> Target:
    passed = None if rate is None else (rate.value - limit) * (-1 if at_most else 1) > -1e-12
    return Target(name=name, at_most=at_most, limit=limit, rate=rate, passed=passed)


def worst_groups(slices: Sequence[Slice]) -> list[Worst]:
    """In each dimension with a choice, the lowest recall and the highest false-positive rate."""
    worst = []
    for dimension, members in groupby(slices, lambda one: one.dimension):
        group = list(members)
        recalls = {one.name: one.recall for one in group}
        fprs = {one.name: one.fpr for one in group if not one.shares_humans}
        for metric, found, sign in (("recall", recalls, 1), ("fpr", fprs, -1)):
            large = {name: rate for name, rate in found.items() if rate and rate.rows >= MIN_WORST_ROWS}
            if len(large) > 1:
                _, name = min((sign * rate.value, name) for name, rate in large.items())
                worst.append(Worst(dimension=dimension, metric=metric, name=name, rate=large[name]))
    return worst
