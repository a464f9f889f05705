"""A policy from human texts' scores: its buckets, its kinds of text, and how it fares on new sources."""

import json
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pyarrow as pa

from corpus import thai
from corpus.columns import among, mask, positions
from corpus.errors import InputError
from corpus.eval.joining import Scored, join, read_rows
from corpus.eval.predictions import (
    ASSISTANCE,
    Predictions,
    PredictionsLike,
    PredictionsMeta,
    read_predictions,
)
from corpus.eval.thresholds.buckets import Aim, fit_buckets, percentile_bucket
from corpus.eval.thresholds.kinds_of_text import kind_thresholds
from corpus.eval.thresholds.policy import (
    FLAGGED,
    POLICY_FILE,
    UNSUPPORTED,
    LeftOut,
    Method,
    Policy,
)
from corpus.eval.thresholds.temperature import temperature_bucket
from corpus.files import file_sha256
from corpus.labels import total_edit_ratios
from corpus.releases import Release, open_release
from corpus.schema import AI_EDITED_HUMAN, HUMAN, MAX_HUMAN_EDIT_RATIO
from corpus.statistics import expected_rank, humans_needed

#: The columns of a release that `fit_policy` reads.
HUMAN_COLUMNS = ("id", "cluster_id", "provenance", "perturbed", "language", "words", "source_family")
#: A smaller source's rate would mostly be chance. Each source that is left out costs one more calibration.
_FEWEST_LEFT_OUT = 30
_MOST_SOURCES = 30
#: The share of lightly edited humans that may be flagged on average, and how many it takes to try.
LIGHT_EDITS_FLAGGED = 0.03
_FEWEST_EDITS = 10


def calibrate(
    release: str | Path | Release,
    predictions: PredictionsLike,
    *,
    fpr: float = 0.01,
    delta: float = 0.05,
    method: str = "guaranteed",
    pool_th_en: bool = False,
    min_humans: int = 0,
    seed: int = 0,
) -> Policy:
    """A policy that flags at most `fpr` of humans in each bucket, with confidence 1 - `delta`.

    `min_humans` merges length buckets further than the guarantee needs, which buys recall.
    The method "expected" gives `fpr` on average, from fewer humans.
    The methods "global" and "temperature" are baselines with no guarantee.
    """
    humans_needed(fpr, delta)
    if method not in get_args(Method):
        raise InputError(f'There is no method "{method}". Use one of: {", ".join(get_args(Method))}.')
    release = open_release(release)
    predictions = read_predictions(predictions)
    aim = Aim(fpr, delta, pool_th_en, min_humans, seed, guaranteed=method != "expected")
    about = describe_policy(aim, predictions.meta, release.name, release.sha256)
    about["method"] = method
    if method == "temperature":
        bucket, temperature = temperature_bucket(release, predictions, fpr, aim.inconclusive_fpr)
        policy = Policy(buckets=(bucket,), temperature=temperature, **about)
    elif method == "global":
        humans = calibration_humans(release, predictions)
        policy = Policy(buckets=(percentile_bucket(usable(humans).scores, aim),), **about | _unusable(humans))
    else:
        edits = light_edits(release)
        places = positions(edits["id"], predictions.table["id"])
        about |= spare_light_edits(predictions.table.take(places[places >= 0]))
        policy = fit_policy(calibration_humans(release, predictions), aim, about)
    policy.check(None)
    return policy


def describe_policy(aim: Aim, meta: PredictionsMeta | None, name: str, sha256: str) -> dict[str, Any]:
    """The fields of a policy that say what it was asked for, and on which model and texts."""
    return {
        "method": "guaranteed" if aim.guaranteed else "expected",
        "fpr": aim.fpr,
        "delta": aim.delta,
        "inconclusive_fpr": aim.inconclusive_fpr,
        "seed": aim.seed,
        "release": name,
        "release_sha256": sha256,
        "model_hash": meta and meta.model_hash,
        "runtime": meta and meta.runtime,
        "text_rules": (meta and meta.text_rules) or thai.TEXT_RULES,
    }


def plain_humans(rows: pa.Table) -> pa.Table:
    return rows.filter(among(rows["provenance"], [HUMAN]) & ~mask(rows["perturbed"]))


def calibration_humans(release: Release, predictions: Predictions) -> Scored:
    """The unperturbed humans of the calibration split."""
    rows = plain_humans(read_rows(release, "calibration", HUMAN_COLUMNS))
    return join(release, rows, predictions, "calibration humans")


def light_edits(release: Release, columns: Sequence[str] = ()) -> pa.Table:
    """The lightly edited humans of the calibration split."""
    rows = read_rows(release, "calibration", ["parent_id", "provenance", "perturbed", "edit_ratio", *columns])
    edited = among(rows["provenance"], [AI_EDITED_HUMAN]) & ~mask(rows["perturbed"])
    return rows.filter(edited & (total_edit_ratios(rows) <= MAX_HUMAN_EDIT_RATIO))


def spare_light_edits(predictions: pa.Table) -> dict[str, Any]:
    """The fields of a policy that keep light edits from being flagged, from the predictions for some.

    Only a detector with a score for assistance gets them, since it has another answer for those texts.
    """
    scores = np.sort(predictions["score"].drop_null())
    if ASSISTANCE not in predictions.column_names or len(scores) < _FEWEST_EDITS:
        return {}
    rank = min(expected_rank(len(scores), LIGHT_EDITS_FLAGGED), len(scores))
    return {"edited_threshold": scores[rank - 1], "lightly_edited": len(scores)}


def usable(humans: Scored) -> Scored:
    """Those that have a score, and that the detector was not trained on."""
    return humans.only(~np.isnan(humans.scores) & ~humans.seen)


def _unusable(humans: Scored) -> dict[str, Any]:
    return {"invalid": int(np.isnan(humans.scores).sum()), "seen": int(humans.seen.sum())}


def fit_policy(humans: Scored, aim: Aim, about: dict[str, Any]) -> Policy:
    """The policy for these humans' scores. `about` is from `describe_policy`."""
    about = about | _unusable(humans)
    humans = usable(humans)
    policy = _thresholds(humans, aim, about)
    if not policy.buckets:
        counts = ", ".join(
            f"{language} has {aim.needed - more:,} and needs {more:,} more"
            for language, more in policy.unsupported.items()
        )
        trained_on = f" The detector was trained on {policy.seen:,} others." if policy.seen else ""
        raise TooFewHumansError(
            f"No language has the {aim.needed:,} independent calibration humans that a {aim.fpr * 100:g}% "
            f"{'guarantee' if aim.guaranteed else 'threshold'} needs: {counts}.{trained_on} "
            "Add human texts, raise the recipe's calibration share, or raise --fpr."
        )
    return policy.model_copy(update={"left_out": tuple(_left_out(humans, aim, about))})


class TooFewHumansError(InputError):
    """No language has enough humans for a threshold."""


def _thresholds(humans: Scored, aim: Aim, about: dict[str, Any]) -> Policy:
    buckets, lacking = fit_buckets(humans, aim)
    kinds = kind_thresholds(humans, buckets, aim)
    return Policy(buckets=tuple(buckets), kinds=tuple(kinds), unsupported=lacking, **about)


def _left_out(humans: Scored, aim: Aim, about: dict[str, Any]) -> Iterator[LeftOut]:
    sizes = Counter(humans.rows["source_family"].drop_null().to_pylist())
    for source in sorted(sizes, key=lambda name: (-sizes[name], name))[:_MOST_SOURCES]:
        own = among(humans.rows["source_family"], [source])
        if sizes[source] < _FEWEST_LEFT_OUT or own.all():
            break
        others = _thresholds(humans.only(~own), aim, about)
        decisions = others.decide_predictions(humans.predictions.filter(own), humans.rows.filter(own))
        judged = int((decisions != UNSUPPORTED).sum())
        if judged >= _FEWEST_LEFT_OUT:
            yield LeftOut(source=source, humans=judged, flagged=int((decisions == FLAGGED).sum()))


def attach(policy: Policy, artifact: str | Path) -> Path:
    """Put the policy in the folder of the model whose scores it was calibrated on. An earlier one is kept."""
    card = Path(artifact) / "detector.json"
    try:
        model_hash = str(json.loads(card.read_bytes())["model_hash"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{artifact} is not an artifact: it has no detector.json with a model_hash. "
            "`corpus export` writes one."
        ) from error
    if policy.model_hash is None:
        raise InputError(
            f"Nothing shows that the predictions came from {artifact}. If they did, write "
            f'{{"model_hash": "{model_hash}"}} to a file named like them, with .meta.json added.'
        )
    if policy.model_hash != model_hash:
        raise InputError(
            f"The predictions are from model {policy.model_hash}, but {artifact} is model {model_hash}. "
            f"Calibrate on the output of `corpus score {artifact}`."
        )
    path = card.with_name(POLICY_FILE)
    if path.exists():
        shutil.copy(path, path.with_name(f"policy.{file_sha256(path)[:8]}.json"))
    policy.save(path)
    return path
