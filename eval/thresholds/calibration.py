"""Thresholds from the calibration split's humans, in buckets of language and length."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus import thai
from corpus.columns import Floats, Integers, Mask, among, codes, mask
from corpus.errors import InputError
from corpus.eval.joining import Scored, join, read_rows
from corpus.eval.predictions import Predictions, PredictionsLike, read_predictions
from corpus.eval.thresholds.policy import POLICY_FILE, Bucket, Method, Policy, equivalent_lengths
from corpus.eval.thresholds.temperature import temperature_bucket
from corpus.records import sha256
from corpus.releases import Release, open_release
from corpus.schema import HUMAN, SUPPORTED_LANGUAGES, THAI_LANGUAGES
from corpus.statistics import guaranteed_rank, humans_needed

POOLED = (("en",), THAI_LANGUAGES)
SEPARATE = tuple((language,) for language in SUPPORTED_LANGUAGES)
#: Text far shorter than any calibration human gets no threshold. The margin keeps a near miss, such as a
#: compressed rewrite, in the first bucket.
_SHORTEST_MARGIN = 0.8


@dataclass(frozen=True)
class Sample:
    """A bucket, and the places of its chosen humans."""

    languages: tuple[str, ...]
    min_words: int
    max_words: int | None
    chosen: Integers
    longest: int


class Humans:
    """Calibration humans (id, cluster_id, language, words) in a seeded order that ignores row order."""

    def __init__(self, rows: pa.Table, seed: int) -> None:
        draws = [sha256(f"{seed}:{row_id}") for row_id in rows["id"].to_pylist()]
        self._order: Integers = np.asarray(pc.sort_indices(pa.array(draws, pa.string())), np.int64)
        rows = rows.take(self._order)
        self._clusters = codes(rows["cluster_id"])
        self._languages = rows["language"]
        self._lengths: Floats = equivalent_lengths(rows["language"], rows["words"])

    def sample(self, languages: tuple[str, ...], low: int = 0, high: int | None = None) -> Sample:
        """The first human of each cluster in this bucket."""
        spoken = self._speaking(languages)
        within = np.flatnonzero(spoken & (self._lengths >= low) & (self._lengths < (high or np.inf)))
        first = np.unique(self._clusters[within], return_index=True)[1]
        longest = int(self._lengths[within[first]].max(initial=0))
        return Sample(languages, low, high, self._order[within[first]], longest)

    def buckets(self, languages: tuple[str, ...], size: int) -> list[Sample]:
        """Length buckets, merged from the shortest up until each has `size` clusters, or only one is left."""
        shortest = self._lengths[self._speaking(languages)].min(initial=thai.LENGTH_EDGES[0])
        starts = [int(_SHORTEST_MARGIN * shortest)]
        for edge in thai.LENGTH_EDGES:
            parts = (self.sample(languages, starts[-1], edge), self.sample(languages, edge))
            if all(len(part.chosen) >= size for part in parts):
                starts.append(edge)
        bounds: Sequence[int | None] = [*starts, None]
        return [self.sample(languages, low or 0, high) for low, high in pairwise(bounds)]

    def _speaking(self, languages: tuple[str, ...]) -> Mask:
        return among(self._languages, languages)


INCONCLUSIVE_FPR = 0.05


def _rates(fpr: float) -> tuple[float, float]:
    """The shares of humans that may be flagged, and that may be at least inconclusive."""
    return fpr, max(fpr, INCONCLUSIVE_FPR)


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
    The methods "global" and "temperature" are baselines with no guarantee.
    """
    humans_needed(fpr, delta)
    if method not in get_args(Method):
        raise InputError(f'There is no method "{method}". Use one of: {", ".join(get_args(Method))}.')
    release = open_release(release)
    predictions = read_predictions(predictions)
    meta = predictions.meta
    fitted: dict[str, Any]
    if method == "temperature":
        bucket, temperature = temperature_bucket(release, predictions, *_rates(fpr))
        fitted = {"buckets": [bucket], "temperature": temperature}
    else:
        humans, invalid = calibration_humans(release, predictions)
        if method == "global":
            fitted = {"buckets": [percentile_bucket(humans.scores, fpr)]}
        else:
            buckets, lacking = guaranteed_buckets(
                humans.rows, humans.scores, fpr, delta, pool_th_en, min_humans, seed
            )
            fitted = {"buckets": buckets, "unsupported": lacking}
        fitted["invalid"] = invalid
    policy = Policy.model_validate(
        fitted
        | {"method": method, "fpr": fpr, "delta": delta, "seed": seed, "text_rules": thai.TEXT_RULES}
        | {"inconclusive_fpr": _rates(fpr)[1], "release": release.name}
        | {"release_sha256": release.sha256, "model_hash": meta and meta.model_hash}
        | {"runtime": meta and meta.runtime}
    )
    policy.check(None, meta.text_rules if meta else None)
    return policy


def calibration_humans(release: Release, predictions: Predictions) -> tuple[Scored, int]:
    """The unperturbed humans that have a score, and how many have none."""
    rows = read_rows(release, "calibration", ["cluster_id", "provenance", "perturbed", "language", "words"])
    rows = rows.filter(mask(pc.equal(rows["provenance"], HUMAN)) & ~mask(rows["perturbed"]))
    humans = join(release, rows, predictions, "calibration humans")
    valid = ~np.isnan(humans.scores)
    return Scored(rows.filter(valid), humans.predictions.filter(valid)), int((~valid).sum())


def guaranteed_buckets(
    humans: pa.Table,
    scores: Floats,
    fpr: float,
    delta: float = 0.05,
    pool_th_en: bool = False,
    min_humans: int = 0,
    seed: int = 0,
) -> tuple[list[Bucket], dict[str, int]]:
    """The buckets that have enough humans, and how many more each other language needs."""
    needed = humans_needed(fpr, delta)
    pool = Humans(humans, seed)
    buckets = []
    lacking: dict[str, int] = {}
    for languages in POOLED if pool_th_en else SEPARATE:
        for sample in pool.buckets(languages, max(needed, min_humans)):
            ordered = np.sort(scores[sample.chosen])
            ranks = [guaranteed_rank(len(ordered), rate, delta) for rate in _rates(fpr)]
            if ranks[0] and ranks[1]:
                bounds = {
                    "min_words": sample.min_words,
                    "max_words": sample.max_words,
                    "longest": sample.longest,
                }
                buckets.append(_bucket(languages, ordered, ranks[0], ranks[1]).model_copy(update=bounds))
            else:
                lacking |= dict.fromkeys(languages, needed - len(ordered))
    if not buckets:
        counts = ", ".join(
            f"{language} has {needed - more:,} and needs {more:,} more" for language, more in lacking.items()
        )
        raise InputError(
            f"No language has the {needed:,} independent calibration humans that a {fpr * 100:g}% guarantee "
            f"needs: {counts}. Add human sources, raise the recipe's calibration share, or raise --fpr."
        )
    return buckets, lacking


def percentile_bucket(scores: Floats, fpr: float) -> Bucket:
    """The usual baseline: one empirical percentile over every row, whatever its cluster or language."""
    if not len(scores):
        raise InputError("The calibration split has no scored humans. Raise the recipe's calibration share.")
    upper, lower = (len(scores) - math.floor(rate * len(scores) + 1e-9) for rate in _rates(fpr))
    return _bucket(SUPPORTED_LANGUAGES, np.sort(scores), upper, lower)


def _bucket(languages: tuple[str, ...], ordered: Floats, rank: int, inconclusive_rank: int) -> Bucket:
    return Bucket(
        languages=languages,
        humans=len(ordered),
        rank=rank,
        threshold=ordered[rank - 1],
        inconclusive_threshold=ordered[inconclusive_rank - 1],
    )


def bucket_tails(policy: Policy, humans: Scored) -> list[tuple[Integers, int]] | None:
    """Each bucket's humans from the highest score down, and the place of its threshold among them.

    None if these scores do not give the policy's thresholds.
    """
    pool = Humans(humans.rows, policy.seed)
    tails = []
    for bucket in policy.buckets:
        chosen = np.arange(len(humans.rows))
        if policy.method == "guaranteed":
            chosen = pool.sample(bucket.languages, bucket.min_words, bucket.max_words).chosen
        chosen = chosen[np.argsort(-humans.scores[chosen], kind="stable")]
        if (
            not bucket.rank
            or len(chosen) != bucket.humans
            or humans.scores[chosen[-bucket.rank]] != bucket.threshold
        ):
            return None
        tails.append((chosen, bucket.humans - bucket.rank))
    return tails


def attach(policy: Policy, artifact: str | Path) -> Path:
    """Put the policy in the folder of the exported model whose scores it was calibrated on."""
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
    policy.save(card.with_name(POLICY_FILE))
    return card.with_name(POLICY_FILE)
