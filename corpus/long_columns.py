"""Choosing and changing the rows of columns that are too long for memory, such as a corpus's text.

Arrow's own `take` and `filter` would build the whole result in memory. Here a long stretch of rows that stay
together is shared with the column, and all else is copied into scratch space a block at a time.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus.columns import Integers, Mask, conform, mask, take, with_columns
from corpus.scratch import ScratchSpace

#: The columns of TEXTS that hold whole texts.
LONG_COLUMNS = ("text", "raw_text")
#: How much text is worked on at a time.
BLOCK_BYTES = 16 << 20
#: How many rows are read from a file at a time.
ROWS_AT_ONCE = 8192
#: A shorter stretch is copied, or the result could have a chunk for every row.
SHARED_BYTES = 1 << 20


def without_long(rows: pa.Table) -> pa.Table:
    return rows.drop_columns([name for name in LONG_COLUMNS if name in rows.column_names])


def blocks(sizes: Integers) -> Iterator[slice]:
    """Consecutive ranges of rows whose `sizes` add up to about BLOCK_BYTES. None is empty."""
    numbers = (np.cumsum(sizes) - sizes) // BLOCK_BYTES
    starts = np.flatnonzero(np.diff(numbers, prepend=-1)).tolist()
    return (slice(start, stop) for start, stop in pairwise([*starts, len(sizes)]))


def byte_lengths(texts: pa.ChunkedArray) -> Integers:
    return np.asarray(pc.binary_length(texts).fill_null(0), np.int64)


def joined(columns: Iterable[pa.ChunkedArray]) -> pa.ChunkedArray:
    """One column after another, with nothing copied."""
    columns = list(columns)
    return pa.chunked_array([chunk for column in columns for chunk in column.chunks], columns[0].type)


def on_disk(batches: Iterable[pa.RecordBatch], schema: pa.Schema, scratch: ScratchSpace) -> pa.Table:
    """A stream of rows as a table of `schema` in scratch space. `raw_text` shares what it can with `text`."""
    tables = [schema.empty_table()]
    for batch in batches:
        stored: dict[str, pa.ChunkedArray] = {}
        for field in schema:
            if field.name not in batch.schema.names or batch[field.name].null_count == len(batch):
                continue
            values = pa.chunked_array([batch[field.name].cast(field.type)])
            if field.name == "raw_text" and "text" in stored:
                stored["raw_text"] = stored_beside(stored["text"], values, scratch)
            else:
                stored[field.name] = _stored(values, scratch)
        tables.append(conform(pa.table(stored or {"": pa.nulls(len(batch))}), schema))
    return pa.concat_tables(tables)


def map_blocks(
    change: Callable[[pa.ChunkedArray], pa.ChunkedArray], texts: pa.ChunkedArray, scratch: ScratchSpace
) -> pa.ChunkedArray:
    """`change(texts)`, for a function that works row by row."""
    parts = [
        stored_beside(texts[block], change(texts[block]), scratch) for block in blocks(byte_lengths(texts))
    ]
    return joined([texts[:0], *parts])


def worth_storing(before: pa.ChunkedArray, after: pa.ChunkedArray) -> Mask:
    """The rows of a block that have changed; or all, unless what lies between those is long enough to share."""
    changed = ~mask(pc.equal(before, after))
    return changed if changed.sum() * SHARED_BYTES <= after.nbytes else np.ones(len(after), bool)


def stored_beside(before: pa.ChunkedArray, after: pa.ChunkedArray, scratch: ScratchSpace) -> pa.ChunkedArray:
    """The block `after` on disk. It shares with `before` the long stretches in which the two are equal."""
    own = worth_storing(before, after)
    if own.all():
        return _stored(after, scratch)
    return patched(before, np.flatnonzero(own), _stored(after.filter(own), scratch), scratch)


def gather(column: pa.ChunkedArray, indices: Integers, scratch: ScratchSpace) -> pa.ChunkedArray:
    """`column.take(indices)`, with null for an index of -1."""
    if not len(indices):
        return pa.chunked_array([], column.type)
    if np.array_equal(indices, np.arange(len(column))):
        return column
    chunks = [chunk for chunk in column.chunks if len(chunk)]
    starts = np.cumsum([0, *map(len, chunks)])
    owners = np.searchsorted(starts, indices, "right") - 1
    # Each row counts as its chunk's average, which any type of column can tell. The last entry is for nulls.
    sizes = np.array([*(chunk.nbytes // len(chunk) + 1 for chunk in chunks), 8])[owners]

    def copied(start: int, stop: int) -> Iterator[pa.Array]:
        for block in blocks(sizes[start:stop]):
            wanted = indices[start:stop][block]
            yield scratch.put(_take(chunks, starts, wanted, column.type))

    parts: list[pa.Array] = []
    done = 0
    for start, stop in _long_stretches(indices, sizes):
        parts += copied(done, start)
        parts += column.slice(indices[start], stop - start).chunks
        done = stop
    parts += copied(done, len(indices))
    return pa.chunked_array(parts, column.type)


def gather_rows(rows: pa.Table, indices: Integers, scratch: ScratchSpace) -> pa.Table:
    """`rows.take(indices)`, whose long columns stay out of memory."""
    long = {name: gather(rows[name], indices, scratch) for name in LONG_COLUMNS if name in rows.column_names}
    return with_columns(take(without_long(rows), indices), **long).select(rows.column_names)


def patched(
    column: pa.ChunkedArray, indices: Integers, values: pa.ChunkedArray, scratch: ScratchSpace
) -> pa.ChunkedArray:
    """`column` with `values` in the rows at `indices`."""
    if not len(indices):
        return column
    places = np.arange(len(column))
    places[indices] = len(column) + np.arange(len(indices))
    return gather(joined([column, values]), places, scratch)


def filled_from(
    column: pa.ChunkedArray, other: pa.ChunkedArray, places: Integers, scratch: ScratchSpace
) -> pa.ChunkedArray:
    """`column`, with the row of `other` at its entry of `places` for each null. Where that is -1 it stays null."""
    wanted = mask(column.is_null()) & (places >= 0)
    return gather(
        joined([column, other]), np.where(wanted, len(column) + places, np.arange(len(column))), scratch
    )


def _stored(block: pa.ChunkedArray, scratch: ScratchSpace) -> pa.ChunkedArray:
    whole = block.chunk(0) if block.num_chunks == 1 else block.combine_chunks()
    return pa.chunked_array([scratch.put(whole)])


def _long_stretches(indices: Integers, sizes: Integers) -> list[list[int]]:
    """The start and stop of each run of consecutive indices that is worth sharing."""
    breaks = np.flatnonzero((np.diff(indices) != 1) | (indices[:-1] < 0)) + 1
    edges = np.concatenate([[0], breaks, [len(indices)]])
    run_sizes = np.add.reduceat(sizes, edges[:-1])
    shared = (run_sizes >= SHARED_BYTES) & (indices[edges[:-1]] >= 0)
    return np.column_stack([edges[:-1], edges[1:]])[shared].tolist()  # type: ignore[no-any-return]


def _take(chunks: list[pa.Array], starts: Integers, indices: Integers, kind: pa.DataType) -> pa.Array:
    order = np.argsort(indices, kind="stable")
    ordered = indices[order]
    edges = np.searchsorted(ordered, starts)
    parts = [pa.nulls(edges[0], kind)]
    for number in np.flatnonzero(np.diff(edges)).tolist():
        parts.append(chunks[number].take(ordered[edges[number] : edges[number + 1]] - starts[number]))
    taken = pa.concat_arrays(parts)
    return taken if np.array_equal(ordered, indices) else taken.take(np.argsort(order))
