"""A detector's results on a split, at thresholds that were fixed beforehand."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from corpus.columns import Floats
from corpus.errors import InputError
from corpus.eval.looks import log_look
from corpus.eval.metrics.bootstrap import Draws, bootstrap, check_draws, threshold_draws
from corpus.eval.metrics.groups import groups_of
from corpus.eval.metrics.outcomes import Outcomes, judge, read_truth
from corpus.eval.metrics.rates import distribution, measure, precision, roc
from corpus.eval.metrics.sentences import evaluate_sentences
from corpus.eval.metrics.targets import apply_targets, check_limits, worst_groups
from corpus.eval.predictions import Predictions, PredictionsLike, read_predictions
from corpus.eval.results import BOOTSTRAP, WITH_CALIBRATION, Evaluation, Rate, Slice, Targets
from corpus.eval.thresholds.calibration import bucket_tails, calibration_humans
from corpus.eval.thresholds.policy import Policy, load_policy
from corpus.releases import Release, open_release
from corpus.statistics import DRAWS, percentile_interval


def evaluate(
    release: str | Path | Release,
    predictions: PredictionsLike,
    policy: str | Path | Policy,
    *,
    split: str = "test",
    labels: str = "origin",
    targets: Targets | None = None,
    base_rate: float = 0.01,
    draws: int = DRAWS,
    seed: int = 0,
    resample_calibration: bool = False,
    sentences: bool = True,
    sentence_threshold: float | None = None,
    decisions: str | Path | None = None,
) -> Evaluation:
    """Judge predictions by a policy. A look at the test split is logged.

    `decisions` names a file for each row's decision. Sentences are flagged above even odds by default.
    """
    targets = targets or Targets()
    check_limits(targets, base_rate)
    check_draws(draws, seed)
    release = open_release(release)
    predictions = read_predictions(predictions)
    policy = bound_policy(policy, predictions)
    outcomes = judge(release, split, read_truth(release, split, labels), predictions, policy)
    thresholds = _thresholds(release, predictions, policy, draws, seed) if resample_calibration else None
    groups = groups_of(outcomes)
    overall, *slices = (
        _with_draws(measure(outcomes, group), drawn, resample_calibration, base_rate)
        for group, drawn in zip(groups, bootstrap(outcomes, groups, draws, seed, thresholds), strict=True)
    )
    judged = apply_targets(targets, overall, slices)
    by_sentence = evaluate_sentences(release, split, outcomes, sentence_threshold) if sentences else None
    languages = [group for group in groups if group.dimension == "language"]
    if decisions is not None:
        outcomes.write_decisions(Path(decisions))
    measured = [target.passed for target in judged if target.passed is not None]
    return Evaluation(
        release=release.name,
        release_sha256=release.sha256,
        split=split,
        predictions=predictions.name,
        labels=labels,
        policy=policy,
        scope=policy.scope,
        transfer=policy.release_sha256 != release.sha256,
        base_rate=base_rate,
        draws=draws,
        seed=seed,
        notes=notes(release, split, predictions, outcomes),
        passed=bool(measured) and all(measured),
        targets=judged,
        overall=overall,
        slices=slices,
        worst=worst_groups(slices),
        roc=[roc(outcomes, group) for group in languages if len(group.positives) and len(group.humans)],
        distributions=[
            distribution(outcomes, one) for one in languages if not outcomes.invalid[one.rows].all()
        ],
        sentences=by_sentence,
        looks=log_look(release, "evaluate", [predictions]) if split == "test" else None,
    )


def bound_policy(policy: str | Path | Policy, predictions: Predictions) -> Policy:
    """The policy, unless it is known to be for another model or other text rules."""
    policy = policy if isinstance(policy, Policy) else load_policy(policy)
    meta = predictions.meta
    policy.check(meta.model_hash if meta else None, meta.text_rules if meta else None)
    return policy


def _thresholds(release: Release, predictions: Predictions, policy: Policy, draws: int, seed: int) -> Floats:
    if policy.method == "temperature" or policy.release_sha256 != release.sha256:
        raise InputError(
            "The policy's thresholds are not from this release's calibration humans, so those cannot be "
            "resampled. Leave out --resample-calibration."
        )
    return threshold_draws(policy, calibration_humans(release, predictions)[0], draws, seed)


def _with_draws(one: Slice, draws: Draws, widen_rates: bool, base_rate: float) -> Slice:
    """Add bootstrap intervals. A rate's only ever widens, since a bootstrap of no events has no width."""
    changes = {}
    for metric, values in draws.items():
        estimate = getattr(one, metric)
        if estimate is None or np.isnan(values).all() or (isinstance(estimate, Rate) and not widen_rates):
            continue
        (low, high) = percentile_interval(values)
        name = BOOTSTRAP
        if isinstance(estimate, Rate):
            low = min(low, estimate.low)
            high = min(max(high, estimate.high), 1.0)
            name = f"{estimate.interval}, {WITH_CALIBRATION}"
        changes[metric] = estimate.model_copy(update={"low": low, "high": high, "interval": name})
    one = one.model_copy(update=changes)
    return one.model_copy(update={"precision": precision(one.recall, one.fpr, base_rate)})


def notes(release: Release, split: str, predictions: Predictions, outcomes: Outcomes) -> list[str]:
    found = [*_about_policy(release, predictions, outcomes.policy), *_about_rows(outcomes)]
    if split in ("train", "calibration"):
        found.append(f"The detector or its thresholds were fitted on the {split} split.")
    return found


def _about_policy(release: Release, predictions: Predictions, policy: Policy) -> Iterator[str]:
    meta = predictions.meta
    if policy.release_sha256 != release.sha256:
        yield (
            f"Transfer: the policy is from release {policy.release} ({policy.release_sha256[:12]}), not from "
            "this one. Its guarantee does not reach text unlike that mix."
        )
    if not (meta and policy.model_hash):
        reproduced = _reproduces(release, predictions, policy)
        if reproduced is None:
            yield f"Nothing ties {predictions.name} to the policy: one of them names no model."
        elif not reproduced:
            yield (
                f"The calibration scores in {predictions.name} do not give the policy's thresholds. "
                "It may be another detector's policy."
            )
    if meta and meta.runtime and policy.runtime not in (None, meta.runtime):
        yield (
            f"The policy was calibrated on runtime {policy.runtime}, but these scores are from "
            f"{meta.runtime}. `corpus compare --exports` shows what that moves."
        )


def _reproduces(release: Release, predictions: Predictions, policy: Policy) -> bool | None:
    """Whether the file's own calibration scores give the policy; None if that cannot be tried."""
    if policy.release_sha256 == release.sha256 and policy.method != "temperature":
        with suppress(InputError):
            return bucket_tails(policy, calibration_humans(release, predictions)[0]) is not None
    return None


def _about_rows(outcomes: Outcomes) -> Iterator[str]:
    truth = outcomes.truth
    kinds = (
        (outcomes.invalid, "are invalid. AI rows count as missed, and humans as false positives"),
        (
            outcomes.buckets < 0,
            "are too short for a threshold, or in a language with none. AI rows count as missed, "
            "and humans are in no rate",
        ),
        (~(truth.positive | truth.negative | truth.edited), "are unlabelled, and in no rate"),
        (truth.negative & truth.perturbed, "are perturbed humans, which are given by perturbation only"),
    )
    return (f"{rows.sum():,} of {len(rows):,} rows {what}." for rows, what in kinds if rows.any())
