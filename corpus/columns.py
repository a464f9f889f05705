"""Arrow columns as numpy arrays, and the table operations that Arrow lacks."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Mask = NDArray[np.bool_]
Column: TypeAlias = pa.Array | pa.ChunkedArray


def as_list(names: str | Iterable[str]) -> list[str]:
    """One name or several, as a list. Python would take one name as a list of its letters."""
    return [names] if isinstance(names, str) else list(names)


def mask(truths: Column) -> Mask:
    """A boolean column as a writable numpy array, with null as false."""
    return np.array(truths.fill_null(False), dtype=bool)


def among(column: Column, values: Column | Iterable[Any]) -> Mask:
    values = _like(column, values)
    if not len(values) or column.null_count == len(column):
        return np.zeros(len(column), bool)
    return mask(pc.is_in(column, value_set=values, skip_nulls=True))


def positions(column: Column, values: Column | Iterable[Any]) -> Integers:
    """Where each entry of `column` first stands in `values`, or -1."""
    values = _like(column, values)
    if not len(values) or column.null_count == len(column):
        return np.full(len(column), -1)
    found = pc.index_in(column, value_set=values, skip_nulls=True)
    return np.array(found.fill_null(-1), np.int64)


def _like(column: Column, values: Column | Iterable[Any]) -> Column:
    return values if isinstance(values, pa.Array | pa.ChunkedArray) else pa.array(list(values), column.type)


def codes(column: Column) -> Integers:
    """A number from 0 for each distinct value, null included. It follows their sorted order, not the rows'."""
    return np.asarray(pc.rank(column, tiebreaker="dense"), np.int64) - 1


def pick(table: pa.Table, indices: Integers) -> pa.Table:
    """`table.take`, which unlike Arrow's does not first join each column's chunks into one."""
    order = np.argsort(indices, kind="stable")
    parts = []
    start = 0
    ordered = indices[order]
    for batch in table.to_batches():
        first, last = np.searchsorted(ordered, [start, start + len(batch)])
        if last > first:
            parts.append(batch.take(ordered[first:last] - start))
        start += len(batch)
    picked = pa.Table.from_batches(parts, table.schema)
    return picked if np.array_equal(ordered, indices) else picked.take(np.argsort(order))


def take(table: pa.Table, indices: Integers) -> pa.Table:
    """`table.take` for short columns. Those that are all null take neither time nor room."""
    if np.array_equal(indices, np.arange(len(table))):
        return table
    filled = [name for name in table.column_names if table[name].null_count < len(table)]
    return conform(table.select(filled or table.column_names).take(indices), table.schema)


def conform(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """`table` with exactly the columns of `schema`; the missing ones are null."""
    present = set(table.column_names)
    # Most columns of most sources are null, and each would take four bytes a row if they did not share them.
    nulls = {kind: pa.nulls(len(table), kind) for kind in {f.type for f in schema if f.name not in present}}
    columns = [
        table[field.name].cast(field.type) if field.name in present else nulls[field.type] for field in schema
    ]
    return pa.table(columns, schema=schema)


def with_columns(table: pa.Table, /, **columns: Any) -> pa.Table:
    """`table` with these columns replaced or added. A value that is no array or list fills its column."""
    for name, values in columns.items():
        index = table.schema.get_field_index(name)
        kind = table.schema.field(index).type if index >= 0 else None
        if isinstance(values, pa.Array | pa.ChunkedArray):
            values = values.cast(kind or values.type)
        elif values is None or isinstance(values, str | int | float):
            values = pa.repeat(pa.scalar(values, kind), len(table))
        else:
            values = pa.array(values, kind)
        table = table.set_column(index, name, values) if index >= 0 else table.append_column(name, values)
    return table


def to_table(rows: Iterable[Mapping[str, Any]], schema: pa.Schema) -> pa.Table:
    return pa.Table.from_pylist(list(rows), schema=schema)
