"""A detector's results on a split, at thresholds that were fixed beforehand."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from corpus.columns import Floats
from corpus.errors import InputError
from corpus.eval.caveats import notes
from corpus.eval.looks import log_look
from corpus.eval.metrics import failures
from corpus.eval.metrics.bootstrap import Draws, bootstrap, check_draws, threshold_draws
from corpus.eval.metrics.groups import DIMENSIONS, groups_of
from corpus.eval.metrics.outcomes import judge, read_truth
from corpus.eval.metrics.rates import distribution, measure, precision, roc
from corpus.eval.metrics.sentences import evaluate_sentences
from corpus.eval.metrics.targets import apply_targets, check_limits, worst_groups
from corpus.eval.predictions import Predictions, PredictionsLike, read_predictions
from corpus.eval.results import BOOTSTRAP, WITH_CALIBRATION, Evaluation, Rate, Slice, Targets
from corpus.eval.thresholds.calibration import calibration_humans, usable
from corpus.eval.thresholds.policy import Policy, load_policy
from corpus.files import check_output
from corpus.releases import Release, open_release
from corpus.releases.folder import ROWS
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
    by: Sequence[str] = (),
) -> Evaluation:
    """Judge predictions by a policy. A look at the test split is logged.

    `by` names further columns to slice by, such as a source's own.
    `decisions` names a file for each row's decision. Sentences are flagged above even odds by default.
    """
    targets = targets or Targets()
    check_limits(targets, base_rate)
    check_draws(draws, seed)
    release = open_release(release)
    predictions = read_predictions(predictions)
    if decisions is not None:
        check_output(Path(decisions), [*predictions.files, None if isinstance(policy, Policy) else policy])
    policy = bound_policy(policy, predictions)
    columns = _further_columns(release, by)
    truth = read_truth(release, split, labels, [predictions], columns)
    outcomes = judge(release, split, truth, predictions, policy)
    thresholds = _thresholds(release, predictions, policy, draws, seed) if resample_calibration else None
    groups = groups_of(outcomes, columns)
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
    false_positives, misses = failures.worst_mistakes(release, split, outcomes)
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
        seen_in_training=list(truth.seen),
        recall_on_best_rewrite=failures.recall_on_best_rewrite(outcomes),
        lightly_edited_flagged=failures.lightly_edited_flagged(outcomes),
        assisted=failures.assisted_by_class(outcomes),
        false_positives=false_positives,
        misses=misses,
        advice=failures.data_to_add(release, slices, targets),
        looks=log_look(release, "evaluate", [predictions]) if split == "test" else None,
    )


def _further_columns(release: Release, by: Sequence[str]) -> list[str]:
    own = release.own_columns.names
    columns = [name for name in dict.fromkeys(by) if name not in DIMENSIONS]
    for name in columns:
        if name not in (*ROWS.names, *own):
            raise InputError(
                f'There is no "{name}" to slice by. Use a column of the release, or one of: '
                f"{', '.join([*own, *DIMENSIONS])}."
            )
    return columns


def bound_policy(policy: str | Path | Policy, predictions: Predictions) -> Policy:
    """The policy, unless it is known to be for another model."""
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
    return threshold_draws(policy, usable(calibration_humans(release, predictions)), draws, seed)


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
