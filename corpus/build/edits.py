"""Aligning each derived row with its parent, a block at a time and through the build's cache."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus.caching import RowCache
from corpus.columns import Integers, Mask, pick
from corpus.gates.filtered_rows import FilteredRows
from corpus.long_columns import byte_lengths
from corpus.parallel import WorkerProcesses
from corpus.records import SPANS
from corpus.rewriters import edit_ratio, spans

_ALIGNMENTS = pa.schema({"spans": pa.list_(pa.struct(SPANS)), "edit_ratio": pa.float64()})


def align_edits(sieve: FilteredRows, stored: RowCache, workers: WorkerProcesses) -> pa.Table:
    """The spans of every derived row, on disk. Rows without an edit ratio get theirs here too."""
    derived = np.flatnonzero(sieve.live & (sieve.parents >= 0))
    if not len(derived):
        return SPANS.empty_table()
    parents = sieve.parents[derived]
    rows = sieve.rows
    ratios = rows["edit_ratio"].to_numpy().copy()
    unmeasured = np.isnan(ratios[derived])
    lengths = byte_lengths(rows["text"])
    sizes = lengths[derived] + lengths[parents]

    def work(wanted: Integers) -> pa.Table:
        edits = pick(rows.select(["id", "text"]), derived[wanted])
        originals = pick(rows.select(["text"]), parents[wanted])["text"]
        return workers.run(int(sizes[wanted].sum()), _aligned, edits, originals, unmeasured[wanted])

    keys = pc.binary_join_element_wise(
        rows["id"].take(derived),
        rows["text_sha256"].take(derived),
        rows["text_sha256"].take(parents),
        pa.array(unmeasured).cast(pa.string()),
        "",
    )
    table, places = stored.results(keys, work, sizes, at_once=workers.count)
    ratios[derived[unmeasured]] = table["edit_ratio"].to_numpy()[places[unmeasured]]
    sieve.update(edit_ratio=pa.array(ratios, from_pandas=True))
    return pa.Table.from_batches(
        (pa.RecordBatch.from_struct_array(chunk.flatten()) for chunk in table["spans"].chunks), SPANS
    )


def _aligned(edits: pa.Table, originals: pa.ChunkedArray, unmeasured: Mask) -> pa.Table:
    """A row for each edit, with its spans as a list, and with its edit ratio if that is `unmeasured`."""
    found = []
    ratios = []
    for edit, original, needs_ratio in zip(edits.to_pylist(), originals.to_pylist(), unmeasured, strict=True):
        found.append([(edit["id"], *span) for span in spans(edit["text"], original)])
        ratios.append(edit_ratio(edit["text"], original) if needs_ratio else None)
    return pa.table([found, ratios], schema=_ALIGNMENTS)
