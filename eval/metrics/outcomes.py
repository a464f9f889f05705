"""Each row's truth beside the detector's decision on it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus.columns import Floats, Integers, Mask, among, codes, mask, to_table, with_columns
from corpus.errors import InputError
from corpus.eval.fingerprints import FAMILY_COLUMNS, joined_families
from corpus.eval.joining import Scored, join, read_rows
from corpus.eval.predictions import KIND, Predictions, refuse_constant
from corpus.eval.thresholds.policy import DECISIONS, FLAGGED, Policy
from corpus.files import write_text
from corpus.releases import Release
from corpus.schema import AI_EDITED_HUMAN, HUMAN
from corpus.splits.holdouts import tracks

LABEL_POLICIES = ("origin", "any_ai", "raid", "mage")
_COLUMNS = (
    *("cluster_id", "provenance", "perturbed", "method", "edit_ratio", "language", "words", "domain"),
    *("source", "generator_family", "rewriter_family", "track", "ternary"),
    *("group_id", "parent_id", "generator", "prompt_style", *FAMILY_COLUMNS),
)


@dataclass(frozen=True)
class Truth:
    """The rows of a split, and which error each can make under a label policy."""

    rows: pa.Table
    clusters: Integers
    positive: Mask
    negative: Mask
    edited: Mask
    perturbed: Mask
    #: The ids of the rows that were left out, since a detector was trained on them or on their group.
    seen: tuple[str, ...] = ()

    @property
    def cluster_count(self) -> int:
        return int(self.clusters.max()) + 1

    def where(self, column: str, *values: str) -> Mask:
        return among(self.rows[column], values)


def read_truth(
    release: Release, split: str, labels: str, runs: Sequence[Predictions] = (), columns: Sequence[str] = ()
) -> Truth:
    """The split's rows, with any further `columns`, but for those that one of the `runs` was trained on."""
    if labels not in LABEL_POLICIES:
        raise InputError(f'There is no label policy "{labels}". Use one of: {", ".join(LABEL_POLICIES)}.')
    rows = read_rows(release, split, [*_COLUMNS, labels, *columns])
    seen = np.zeros(len(rows), bool)
    for run in runs:
        seen |= join(release, rows, run, f"{split} rows").seen
    seen |= among(rows["group_id"], rows["group_id"].filter(seen))
    if len(rows) and seen.all():
        raise InputError(
            f"The detector was trained on all {len(rows):,} {split} rows of {release.name}, or on copies of "
            "them, so no figure would mean anything. Evaluate it on other texts."
        )
    left_out = tuple(rows["id"].filter(seen).to_pylist())
    if split == "test":
        rows = _with_tracks(rows, seen, runs)
    rows = rows.filter(~seen)
    edited = mask(pc.equal(rows["provenance"], AI_EDITED_HUMAN))
    positive, negative = (mask(pc.equal(rows[labels], label)) for label in (1, 0))
    if labels == "origin":
        negative = negative & ~edited
    if not (positive | negative).any():
        raise InputError(
            f"The {split} split of {release.name} has no labelled rows. "
            "For RAID's unlabelled test set, `corpus raid --submission FILE` writes the leaderboard's file."
        )
    return Truth(
        rows, codes(rows["cluster_id"]), positive, negative, edited, mask(rows["perturbed"]), left_out
    )


def _with_tracks(rows: pa.Table, seen: Mask, runs: Sequence[Predictions]) -> pa.Table:
    """Tracks by what the detectors were trained on, where they say. A seen row's families are seen too."""
    known = [run.meta.families for run in runs if run.meta and run.meta.families is not None]
    if not known:
        return rows
    names = [{role: name} for role, found in joined_families(known).items() for name in found]
    lineage = rows.select(["id", "parent_id", *FAMILY_COLUMNS])
    trained = pa.concat_tables([lineage.filter(seen), to_table(names, lineage.schema)])
    both = pa.concat_tables([with_columns(lineage, split="test"), with_columns(trained, split="train")])
    return with_columns(rows, track=tracks(both, np.ones(len(both), bool))[: len(rows)])


def worst_case(scores: Floats, negative: Mask) -> Floats:
    """Scores in which an invalid human outranks every row, and any other invalid row none."""
    return np.where(np.isnan(scores), np.where(negative, np.inf, -np.inf), scores)


@dataclass(frozen=True)
class Outcomes:
    truth: Truth
    scored: Scored
    policy: Policy

    @cached_property
    def invalid(self) -> Mask:
        return np.asarray(np.isnan(self.scored.scores))

    @cached_property
    def scores(self) -> Floats:
        return worst_case(self.scored.scores, self.truth.negative)

    @cached_property
    def buckets(self) -> Integers:
        return self.policy.locate(self.truth.rows["language"], self.truth.rows["words"])

    @cached_property
    def decisions(self) -> Integers:
        return self.policy.decide_predictions(self.scored.predictions, self.truth.rows)

    @cached_property
    def kinds(self) -> pa.ChunkedArray | None:
        """The kind of text that the detector takes each row for, if it says."""
        table = self.scored.predictions
        return table[KIND] if KIND in table.column_names else None

    @cached_property
    def floors(self) -> Floats:
        return self.policy.floors(self.truth.rows["language"], self.kinds)[:, 0]

    @cached_property
    def hits(self) -> Mask:
        """What counts as flagged. An invalid human does, so that declining to score never pays."""
        return np.asarray((self.decisions == FLAGGED) | (self.invalid & self.truth.negative))

    @cached_property
    def ternary(self) -> tuple[Integers, Integers] | None:
        """Each row's true class (-1 if unknown) and likeliest class (3 if invalid), given `p_<class>`."""
        table = self.scored.predictions
        names = [f"p_{HUMAN}", f"p_{AI_EDITED_HUMAN}"]
        if not set(names) <= set(table.column_names):
            return None
        human, edited = (np.asarray(table[name], float) for name in names)
        likeliest = np.where(self.invalid, 3, np.argmax([human, edited, 1 - human - edited], axis=0))
        return np.asarray(self.truth.rows["ternary"].fill_null(-1), np.int64), likeliest

    def write_decisions(self, path: Path) -> None:
        """JSON lines of `id` and `decision`. An invalid row is `unsupported`, and keeps its reason."""
        endings = [f', "decision": "{name}"' for name in DECISIONS]
        columns = (self.truth.rows["id"].to_pylist(), self.scored.predictions["invalid"].to_pylist())
        lines = (
            f'{{"id": {json.dumps(row_id)}{endings[decision]}'
            + (f', "invalid": {json.dumps(reason)}}}\n' if reason else "}\n")
            for row_id, reason, decision in zip(*columns, self.decisions.tolist(), strict=True)
        )
        write_text(path, "".join(lines))


def judge(release: Release, split: str, truth: Truth, predictions: Predictions, policy: Policy) -> Outcomes:
    scored = join(release, truth.rows, predictions, f"{split} rows")
    if truth.positive.any() and truth.negative.any():
        refuse_constant(scored.scores, f"the {split} split of {predictions.name}")
    return Outcomes(truth, scored, policy)
