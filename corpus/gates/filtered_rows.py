"""Dropping rows from a large table without copying it, and never without a reason."""

from typing import Any

import numpy as np
import pyarrow as pa

from corpus.columns import Integers, Mask, positions, with_columns
from corpus.long_columns import gather_rows
from corpus.records import REJECTIONS, rejected
from corpus.scratch import ScratchSpace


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


def oldest_ancestors(parents: Integers) -> Integers:
    """For each row, its ancestor that has no parent, or itself."""
    oldest = np.arange(len(parents))
    while (climbing := parents[oldest] >= 0).any():
        oldest[climbing] = parents[oldest[climbing]]
    return oldest


def with_ancestors(rows: Integers, parents: Integers) -> Integers:
    """The numbers of these rows and of all their ancestors, in order."""
    generations = [rows]
    while len(generations[-1]):
        above = parents[generations[-1]]
        generations.append(above[above >= 0])
    return np.unique(np.concatenate(generations))


class FilteredRows:
    """Rows of TEXTS, which of them are still kept, and why the others are not."""

    def __init__(self, rows: pa.Table, scratch: ScratchSpace, guards: int = 0) -> None:
        """The first `guards` rows are earlier releases'. They may repeat today's ids, and are nobody's relatives."""
        self.rows = rows
        self.scratch = scratch
        self.guards = guards
        self.keep = np.ones(len(rows), bool)
        self.rejections = [REJECTIONS.empty_table()]
        self.parents = self._find_parents()

    @property
    def live(self) -> Mask:
        """The kept rows of today."""
        return self.keep & (np.arange(len(self.keep)) >= self.guards)

    def _find_parents(self) -> Integers:
        today = self.rows.slice(self.guards)
        found = positions(today["parent_id"], today["id"])
        return np.concatenate([np.full(self.guards, -1), np.where(found >= 0, found + self.guards, -1)])

    def update(self, **columns: Any) -> None:
        self.rows = with_columns(self.rows, **columns)
        if "parent_id" in columns:
            self.parents = self._find_parents()

    def extend(self, *others: "FilteredRows") -> None:
        self.rows = pa.concat_tables([self.rows, *(other.rows for other in others)])
        self.keep = np.concatenate([self.keep, *(other.keep for other in others)])
        self.rejections += [table for other in others for table in other.rejections]
        self.parents = self._find_parents()

    def reject(self, marked: Mask, reason: Any, **columns: Any) -> None:
        """Drop the marked rows and their descendants. An array gives a value for every row of the table."""
        marked = marked & self.live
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
        kept_columns = [name for name in self.rows.column_names if name in REJECTIONS.names]
        dropped = gather_rows(self.rows.select(kept_columns), indices, self.scratch)
        self.rejections.append(rejected(dropped, **values))
        self.keep &= ~marked
