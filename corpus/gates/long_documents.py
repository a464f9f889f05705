"""Putting passages in the place of a source's long documents, a block at a time and through the build's cache."""

from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus.caching import BuildCache
from corpus.columns import Integers, Mask, conform, pick, positions, take, to_table, with_columns
from corpus.gates.filtered_rows import FilteredRows
from corpus.gates.final_texts import MEASURES
from corpus.gates.passages import cut_document
from corpus.long_columns import byte_lengths, gather, without_long
from corpus.recipe import Source
from corpus.records import TEXTS, checksums
from corpus.thai import measure

#: What `cut_document` reads of a document, and the columns in which a passage differs from it.
_DOCUMENT = ("id", "group_id", "document", "source", "source_id", "text", "raw_text", "language", "words")
_PASSAGE = pa.schema(map(TEXTS.field, ("id", "group_id", "document", "text", "raw_text", "cut")))


def cut_long_documents(
    sieve: FilteredRows, long: Mask, max_words: int, source: Source, cache: BuildCache
) -> None:
    """Only a text that is alone in its group is cut: a passage has no counterpart among its relatives."""
    if not long.any():
        return
    groups = positions(sieve.rows["group_id"], sieve.rows["group_id"])
    long = long & (np.bincount(groups)[groups] == 1)
    numbers = np.flatnonzero(long)
    if not len(numbers):
        return
    documents = take(without_long(sieve.rows), numbers)
    names = documents.select(["id", "group_id", "text_sha256", "language", "document"]).columns
    keys = pc.binary_join_element_wise(
        *names, documents["words"].cast(pa.string()), " ", null_handling="replace"
    )
    sizes = byte_lengths(sieve.rows["raw_text"])[numbers]
    work = partial(_passages, sieve.rows.select(_DOCUMENT), numbers, max_words)
    table, places = cache.rows(int(sizes.sum()), "passages", source.name, max_words).results(
        keys, work, sizes
    )

    counts = pc.list_value_length(table["id"]).to_numpy().astype(np.int64)
    owners = np.repeat(np.arange(len(numbers)), counts[places])
    # Each passage's place among all that `table` has: its document's first, and its own number in the document.
    firsts = (np.cumsum(counts) - counts)[places]
    parts = firsts[owners] + np.arange(len(owners)) - np.searchsorted(owners, owners)
    own = {
        name: gather(pc.list_flatten(table[name]), parts, cache.scratch)
        for name in (*_PASSAGE.names, *MEASURES, "text_sha256")
    }
    sieve.keep &= ~long
    sieve.extend(FilteredRows(conform(with_columns(take(documents, owners), **own), TEXTS), cache.scratch))


def _passages(rows: pa.Table, numbers: Integers, max_words: int, wanted: Integers) -> pa.Table:
    """A row for each wanted document, with its passages' values as lists."""
    cut = [list(cut_document(row, max_words)) for row in pick(rows, numbers[wanted]).to_pylist()]
    passages = to_table((passage for document in cut for passage in document), _PASSAGE)
    found = measure(passages["text"])
    measures = {name: found[name] for name in MEASURES}
    passages = with_columns(passages, **measures, text_sha256=checksums(passages["text"]))
    offsets = np.cumsum([0, *map(len, cut)])
    lists = [pa.ListArray.from_arrays(offsets, column.combine_chunks()) for column in passages.columns]
    return pa.table(lists, names=passages.column_names)
