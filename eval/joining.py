"""A release's rows beside their predictions, with every id accounted for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from corpus import thai
from corpus.columns import Floats, Integers, Mask, mask, positions, with_columns
from corpus.errors import InputError
from corpus.eval.predictions import SEEN, Predictions, examples
from corpus.releases import Release

#: The columns that a prediction's id is matched against.
KEYS = ("id", "source_id", "benchmark")


@dataclass(frozen=True)
class Scored:
    rows: pa.Table
    #: In the order of `rows`.
    predictions: pa.Table

    @property
    def scores(self) -> Floats:
        """NaN where the row is invalid."""
        return np.asarray(self.predictions["score"], float)

    @property
    def seen(self) -> Mask:
        """The rows that the detector was trained on."""
        if SEEN not in self.predictions.column_names:
            return np.zeros(len(self.rows), bool)
        return mask(self.predictions[SEEN])

    def only(self, kept: Mask) -> "Scored":
        return Scored(self.rows.filter(kept), self.predictions.filter(kept))


def read_rows(release: Release, split: str, columns: Sequence[str]) -> pa.Table:
    """KEYS and these columns, with language and length as this version would measure them at inference."""
    rows = release.read(split, list(dict.fromkeys([*KEYS, *columns])))
    if "words" in columns and release.manifest.get("text_rules", thai.TEXT_RULES) != thai.TEXT_RULES:
        measured = thai.measure(thai.canonical_array(release.read(split, ["text"])["text"]))
        return with_columns(rows, language=measured["language"], words=measured["words"])
    return rows


def join(release: Release, rows: pa.Table, predictions: Predictions, what: str) -> Scored:
    """Give each of `rows` its prediction. The others must be for rows elsewhere in the release."""
    return match(rows, predictions, f"{what} of {release.name}", _other_rows(release))


def match(rows: pa.Table, predictions: Predictions, what: str, others: Iterator[pa.Table]) -> Scored:
    """As `join`, for any table of KEYS. A benchmark's row may be named by its official id."""
    ids = predictions.table["id"]
    places = _places(rows, ids)
    if (places < 0).any():
        raise InputError(
            f"{predictions.name} is missing {(places < 0).sum():,} of the {len(rows):,} {what}: "
            f"{examples(rows['id'].filter(places < 0))}. "
            "Give each a score, or a reason in a column named invalid."
        )
    uses = np.bincount(places, minlength=len(ids))
    if (uses > 1).any():
        raise InputError(
            f"In {predictions.name}, id {examples(ids.filter(uses > 1))} fits several of the {what}. "
            "Use the release's id column."
        )
    unknown = ids.filter(uses == 0)
    while len(unknown) and (table := next(others, None)) is not None:
        named = _places(table, unknown)
        unknown = unknown.filter(np.bincount(named[named >= 0], minlength=len(unknown)) == 0)
    if len(unknown):
        raise InputError(
            f"{predictions.name} has unknown ids beside the {what}: {examples(unknown)}. "
            "Remove them, or name the data that was scored."
        )
    return Scored(rows, predictions.table.take(places))


def _places(rows: pa.Table, ids: pa.ChunkedArray) -> Integers:
    places = positions(rows["id"], ids)
    if (official := (places < 0) & mask(rows["benchmark"])).any():
        places[official] = positions(rows["source_id"].filter(official), ids)
    return places


def _other_rows(release: Release) -> Iterator[pa.Table]:
    # Train comes last: it is the largest, and is seldom scored.
    for split in ("calibration", "dev", "test", "train"):
        yield release.read(split, KEYS)
