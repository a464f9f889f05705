"""A detector's results on a split, at thresholds that were fixed beforehand."""

from pathlib import Path

import numpy as np

from corpus.columns import Floats
from corpus.errors import InputError
from corpus.eval.bootstrap import Draws, bootstrap, check_draws, threshold_draws
from corpus.eval.calibration import calibration_humans
from corpus.eval.curves import distribution, roc
from corpus.eval.gates import apply_gates, check_limits, worst_groups
from corpus.eval.groups import groups_of
from corpus.eval.looks import log_look
from corpus.eval.metrics import measure, precision
from corpus.eval.notes import notes
from corpus.eval.outcomes import judge, read_truth
from corpus.eval.policy import Policy, load_policy
from corpus.eval.results import BOOTSTRAP, WITH_CALIBRATION, Evaluation, Gates, Rate, Slice
from corpus.eval.scores import Predictions, PredictionsLike, read_predictions
from corpus.eval.sentence_metrics import evaluate_sentences
from corpus.releases import Release, open_release
from corpus.statistics import DRAWS, percentile_interval


def evaluate(
    release: str | Path | Release,
    predictions: PredictionsLike,
    policy: str | Path | Policy,
    *,
    split: str = "test",
    labels: str = "origin",
    gates: Gates | None = None,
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
    gates = gates or Gates()
    check_limits(gates, base_rate)
    check_draws(draws, seed)
    release, predictions = open_release(release), read_predictions(predictions)
    policy = bound_policy(policy, predictions)
    outcomes = judge(release, split, read_truth(release, split, labels), predictions, policy)
    thresholds = _thresholds(release, predictions, policy, draws, seed) if resample_calibration else None
    groups = groups_of(outcomes)
    overall, *slices = (
        _with_draws(measure(outcomes, group), drawn, resample_calibration, base_rate)
        for group, drawn in zip(groups, bootstrap(outcomes, groups, draws, seed, thresholds), strict=True)
    )
    judged = apply_gates(gates, overall, slices)
    by_sentence = evaluate_sentences(release, split, outcomes, sentence_threshold) if sentences else None
    languages = [group for group in groups if group.dimension == "language"]
    if decisions is not None:
        outcomes.write_decisions(Path(decisions))
    measured = [gate.passed for gate in judged if gate.passed is not None]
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
        gates=judged,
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
        (low, high), name = percentile_interval(values), BOOTSTRAP
        if isinstance(estimate, Rate):
            low, high = min(low, estimate.low), min(max(high, estimate.high), 1.0)
            name = f"{estimate.interval}, {WITH_CALIBRATION}"
        changes[metric] = estimate.model_copy(update={"low": low, "high": high, "interval": name})
    one = one.model_copy(update=changes)
    return one.model_copy(update={"precision": precision(one.recall, one.fpr, base_rate)})
