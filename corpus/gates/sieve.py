"""Dropping rows from a large table without copying it, and never without a reason."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from corpus.records import REJECTIONS, mask, rejected, with_columns

Mask = NDArray[np.bool_]
Indices = NDArray[np.int64]


def among(column: pa.ChunkedArray, values: Any) -> Mask:
    values = values if isinstance(values, pa.Array | pa.ChunkedArray) else pa.array(list(values), column.type)
    return mask(pc.is_in(column, value_set=values, skip_nulls=True))


def positions(column: pa.ChunkedArray, values: pa.ChunkedArray) -> Indices:
    """Where each entry of `column` first stands in `values`, or -1."""
    if column.null_count == len(column):
        return np.full(len(column), -1)
    found = pc.index_in(column, value_set=values, skip_nulls=True)
    return np.array(pc.fill_null(found, -1).to_numpy(zero_copy_only=False), np.int64)


def descend(marked: Mask, parents: Indices) -> Mask:
    """The marked rows, and all their descendants."""
    while not np.array_equal(wider := marked | (marked[parents] & (parents >= 0)), marked):
        marked = wider
    return marked


def depths(parents: Indices) -> Indices:
    """How many ancestors each row has."""
    found, above = np.zeros(len(parents), np.int64), parents
    while (above >= 0).any():
        found += above >= 0
        above = np.where(above >= 0, parents[above], -1)
    return found


def pick(table: pa.Table, indices: Indices) -> pa.Table:
    """`table.take`, which unlike Arrow's does not first join each column's chunks into one."""
    order = np.argsort(indices, kind="stable")
    parts, start, ordered = [], 0, indices[order]
    for batch in table.to_batches():
        first, last = np.searchsorted(ordered, [start, start + len(batch)])
        parts += [batch.take(ordered[first:last] - start)] if last > first else []
        start += len(batch)
    picked = pa.Table.from_batches(parts, table.schema)
    return picked if np.array_equal(ordered, indices) else picked.take(np.argsort(order))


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
