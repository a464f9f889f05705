"""Dropping rows from a large table without copying it, and never without a reason."""

from typing import Any

import numpy as np
import pyarrow as pa

from corpus.columns import Integers, Mask, pick, positions, with_columns
from corpus.records import REJECTIONS, rejected


def descend(marked: Mask, parents: Integers) -> Mask:
    """The marked rows, and all their descendants."""
    while not np.array_equal(wider := marked | (marked[parents] & (parents >= 0)), marked):
        marked = wider
    return marked


def depths(parents: Integers) -> Integers:
    """How many ancestors each row has."""
    found = np.zeros(len(parents), np.int64)
    above = parents
    while (above >= 0).any():
        found += above >= 0
        above = np.where(above >= 0, parents[above], -1)
    return found


class Sieve:
    """Rows of TEXTS, which of them are still kept, and why the others are not."""

    def __init__(self, rows: pa.Table) -> None:
        self.rows = rows
        self.keep = np.ones(len(rows), bool)
        self.rejections = [REJECTIONS.empty_table()]
        self.parents = positions(rows["parent_id"], rows["id"])

    def update(self, **columns: Any) -> None:
        self.rows = with_columns(self.rows, **columns)
        if "parent_id" in columns:
            self.parents = positions(self.rows["parent_id"], self.rows["id"])

    def extend(self, *others: "Sieve") -> None:
        self.rows = pa.concat_tables([self.rows, *(other.rows for other in others)])
        self.keep = np.concatenate([self.keep, *(other.keep for other in others)])
        self.rejections += [table for other in others for table in other.rejections]
        self.parents = positions(self.rows["parent_id"], self.rows["id"])

    def reject(self, marked: Mask, reason: Any, **columns: Any) -> None:
        """Drop the marked rows and their descendants. An array gives a value for every row of the table."""
        marked = marked & self.keep
        if not marked.any():
            return
        self._drop(marked, reason=reason, **columns)
        self._drop(
            descend(marked, self.parents) & self.keep, reason="parent_rejected", detail=self.rows["parent_id"]
        )

    def _drop(self, marked: Mask, **columns: Any) -> None:
        indices = np.flatnonzero(marked)
        values = {
            name: value if isinstance(value, str) else value.take(indices) for name, value in columns.items()
        }
        self.rejections.append(rejected(pick(self.rows, indices), **values))
        self.keep &= ~marked
