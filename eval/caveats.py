"""What a reader of an evaluation must know before trusting its figures."""

from collections.abc import Iterator
from contextlib import suppress

from corpus import thai
from corpus.errors import InputError
from corpus.eval.metrics.outcomes import Outcomes
from corpus.eval.predictions import Predictions, examples
from corpus.eval.thresholds.buckets import bucket_tails
from corpus.eval.thresholds.calibration import calibration_humans, usable
from corpus.eval.thresholds.policy import Policy
from corpus.releases import Release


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
        if not meta or meta.families is None:
            yield (
                f"{predictions.name} does not say what its detector was trained on. It may have seen these "
                "rows, and tracks are judged by this release's train split."
            )
    if meta and meta.text_rules not in (None, thai.TEXT_RULES):
        yield f"{predictions.name} was scored under the older text rules {meta.text_rules}. Score it again."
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
            return bucket_tails(policy, usable(calibration_humans(release, predictions))) is not None
    return None


def _about_rows(outcomes: Outcomes) -> Iterator[str]:
    truth = outcomes.truth
    if truth.seen:
        yield (
            f"{len(truth.seen):,} of {len(truth.seen) + len(truth.rows):,} rows are in no figure: the detector "
            f"was trained on them, on copies or on their group. They are {examples(truth.seen)}."
        )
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
    yield from (f"{rows.sum():,} of {len(rows):,} rows {what}." for rows, what in kinds if rows.any())
