"""Where a detector fails: its worst mistakes, rewrites that get past it, and the data that it lacks."""

from collections.abc import Iterator, Sequence
from typing import Final

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus.audit.balance import class_gaps
from corpus.columns import Integers, Mask, among, positions
from corpus.eval.metrics.outcomes import Outcomes
from corpus.eval.metrics.rates import covered, rates
from corpus.eval.metrics.targets import MIN_WORST_ROWS
from corpus.eval.results import Mistake, Rate, Slice, Targets
from corpus.eval.thresholds.policy import ASSISTED
from corpus.labels import total_edit_ratios
from corpus.releases import Release
from corpus.schema import AI_ORIGIN, HUMAN, MAX_HUMAN_EDIT_RATIO, PROVENANCES, REWRITTEN_AI, UNKNOWN

MISTAKES_KEPT: Final = 10
_SHOWN_CHARACTERS: Final = 400
_GAPS_SHOWN: Final = 3
_ADVISED: Final = ("domain", "generator_family", "rewriter_family")
#: With this many AI texts of a sort in train, more of the same are unlikely to be the mend.
_ENOUGH_DRAFTS: Final = 500


def worst_mistakes(release: Release, split: str, outcomes: Outcomes) -> tuple[list[Mistake], list[Mistake]]:
    """The flagged humans furthest above their thresholds, and the AI texts furthest below theirs."""
    truth = outcomes.truth
    thresholds = outcomes.policy.limits(truth.rows["language"], truth.rows["words"], outcomes.kinds)[:, 0]
    margins = outcomes.scored.scores - thresholds
    texts = release.read(split, ["id", "text"]) if release.has_text else None

    def furthest(wrong: Mask) -> list[Mistake]:
        places = np.flatnonzero(wrong)
        places = places[np.argsort(-np.abs(margins[places]), kind="stable")[:MISTAKES_KEPT]]
        rows = truth.rows.select(["id", "provenance", "source", "generator"]).take(places)
        mistakes = []
        for place, row in zip(places, rows.to_pylist(), strict=True):
            text = texts and texts["text"][texts["id"].index(row["id"]).as_py()].as_py()
            shown = text and text[:_SHOWN_CHARACTERS]
            mistakes.append(
                Mistake(score=outcomes.scores[place], threshold=thresholds[place], text=shown, **row)
            )
        return mistakes

    return furthest(truth.negative & (margins > 0)), furthest(truth.positive & (margins <= 0))


def recall_on_best_rewrite(outcomes: Outcomes) -> Rate | None:
    """A draft counts as caught only if every rewrite of it is, since an evader may try them all."""
    truth = outcomes.truth
    parents = positions(truth.rows["parent_id"], truth.rows["id"])
    rewritten = truth.where("provenance", REWRITTEN_AI)
    rewrites = np.flatnonzero(rewritten & (parents >= 0))
    drafts = parents[rewrites]
    while (climbing := rewritten[drafts] & (parents[drafts] >= 0)).any():
        drafts[climbing] = parents[drafts[climbing]]
    distinct, member = np.unique(drafts, return_inverse=True)
    escapes = np.bincount(member, ~outcomes.hits[rewrites])
    return rates(escapes == 0, truth.clusters[distinct])[0]


def lightly_edited_flagged(outcomes: Outcomes) -> Rate | None:
    light = outcomes.truth.edited & (total_edit_ratios(outcomes.truth.rows) <= MAX_HUMAN_EDIT_RATIO)
    return _rate(outcomes, outcomes.hits, np.flatnonzero(light))


def assisted_by_class(outcomes: Outcomes) -> dict[str, Rate]:
    if all(bucket.assisted_threshold is None for bucket in outcomes.policy.buckets):
        return {}
    truth = outcomes.truth
    members = {
        name: np.flatnonzero(truth.where("provenance", name) & ~truth.perturbed) for name in PROVENANCES
    }
    found = {name: _rate(outcomes, outcomes.decisions == ASSISTED, rows) for name, rows in members.items()}
    return {name: rate for name, rate in found.items() if rate}


def _rate(outcomes: Outcomes, hits: Mask, rows: Integers) -> Rate | None:
    rows = covered(outcomes, rows)
    return rates(hits[rows], outcomes.truth.clusters[rows])[0]


def data_to_add(release: Release, slices: Sequence[Slice], targets: Targets) -> list[str]:
    """The failing groups of which `train` has little, and its genres that lack a class."""
    columns = ["split", "domain", "source", "provenance", "generator_family", "rewriter_family"]
    train = release.read("train", columns)
    if not len(train):
        return []
    humans = train.filter(among(train["provenance"], [HUMAN]))
    machines = train.filter(among(train["provenance"], AI_ORIGIN))

    def advice(one: Slice) -> Iterator[str]:
        floor = targets.min_rewriter_recall if one.dimension == "rewriter_family" else targets.min_raw_recall
        drafts = int(among(machines[one.dimension], [one.name]).sum())
        people = int(among(humans[one.dimension], [one.name]).sum())
        if one.fpr and not one.shares_humans and one.fpr.low > targets.max_fpr:
            yield (
                f"Add humans like {one.name} to train and calibration: {one.fpr.value:.1%} of them are flagged, "
                f"and train has {people:,}."
            )
        recall = one.recall
        if recall and recall.rows >= MIN_WORST_ROWS and recall.high < floor and drafts < _ENOUGH_DRAFTS:
            yield f"Add AI texts like {one.name}: {recall.value:.0%} are found, and train has {drafts:,}."

    named = [one for one in slices if one.dimension in _ADVISED and one.name != UNKNOWN]
    return [*(sentence for one in named for sentence in advice(one)), *main_class_gaps(train)]


def main_class_gaps(train: pa.Table) -> list[str]:
    """The genres that lack humans, or else the first few that lack AI rows, which do less harm."""
    genres = pc.coalesce(train["domain"], train["source"])
    with_ai = among(genres, genres.filter(among(train["provenance"], AI_ORIGIN)))
    gaps = class_gaps(train.filter(with_ai)) or class_gaps(train)
    if len(gaps) > _GAPS_SHOWN:
        return [*gaps[:_GAPS_SHOWN], f"`corpus audit` lists {len(gaps) - _GAPS_SHOWN:,} more such genres."]
    return gaps
