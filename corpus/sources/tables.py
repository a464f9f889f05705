"""Settled entries as tables of TEXTS and REJECTIONS."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus.columns import Integers, Mask, among, conform, mask, with_columns
from corpus.parallel import in_parallel
from corpus.recipe import Recipe, Source
from corpus.records import REJECTIONS, TEXTS
from corpus.schema import AI_EDITED_HUMAN, AI_ORIGIN, PERTURBATIONS, REWRITTEN_AI, UNKNOWN
from corpus.scratch import ScratchSpace
from corpus.sources.batch import TEXT
from corpus.sources.column_mapping import DESCRIPTIVE
from corpus.sources.contacts import mask_column
from corpus.sources.entries import REASONS, Entries
from corpus.sources.families import generator_family, rewriter_family, rewriter_model_family
from corpus.sources.hashing import hashes
from corpus.sources.lineage import Tree
from corpus.sources.own_values import packed
from corpus.sources.trimming import Trimmer, trimmed
from corpus.sources.values import map_distinct

_SHARED = ("group_id", "provenance", "generator", "rewriter", "method")
_FAMILIES = ("generator_family", "rewriter_family", "rewriter_model_family")
#: A chunk that loses no more rows is cut around them, and not copied.
_MOST_CUTS = 3


def to_tables(
    entries: Entries, tree: Tree, source: Source, recipe: Recipe, trim: Trimmer, scratch: ScratchSpace
) -> tuple[pa.Table, pa.Table]:
    """Rows and rejections. The entries give up their texts to them."""
    _name_rows(entries, tree, source)
    _name_families(entries, tree, recipe)
    kept, dropped = _divide_texts(entries, scratch)
    return _rows(entries, kept, source, trim, scratch), _rejections(entries, dropped, source)


def _name_rows(entries: Entries, tree: Tree, source: Source) -> None:
    entries["group_id"] = pc.if_else(
        entries.has("group"), hashes(source.name, entries["group"]), entries["group"]
    )
    live = entries.live
    everyone = np.arange(entries.size)
    ids = pa.array([], TEXT)
    places = np.full(entries.size, -1)
    for rows in tree.generations:
        rows = rows[live[rows]]
        parents = tree.parents[rows]
        parent_ids = ids.take(pa.array(places[parents], mask=parents < 0))
        places[rows] = len(ids) + everyone[: len(rows)]
        made = hashes(source.name, entries["id"].take(rows), entries["hash"].take(rows), parent_ids)
        ids = pa.concat_arrays([ids, made])
    entries["text_id"] = ids.take(pa.array(places, mask=places < 0))
    entries["parent_id"] = tree.of_parent(entries["text_id"])


def _name_families(entries: Entries, tree: Tree, recipe: Recipe) -> None:
    if "generator" in entries.columns:
        entries["generator_family"] = map_distinct(
            entries["generator"], lambda name: generator_family(name, recipe)
        )
    if "rewriter" in entries.columns:
        generators = set(entries["generator"].unique().to_pylist())
        entries["rewriter_family"] = map_distinct(
            entries["rewriter"], lambda name: rewriter_family(name, recipe)
        )
        entries["rewriter_model_family"] = map_distinct(
            entries["rewriter"], lambda name: rewriter_model_family(name, recipe, name in generators)
        )
    derived = entries.among("provenance", AI_EDITED_HUMAN, REWRITTEN_AI) | (tree.parents >= 0)
    entries.set(
        "generator_family", entries.among("provenance", *AI_ORIGIN) & ~entries.has("generator"), UNKNOWN
    )
    entries.set("rewriter_family", derived & ~entries.has("rewriter"), UNKNOWN)


def _divide_texts(entries: Entries, scratch: ScratchSpace) -> tuple[pa.ChunkedArray, pa.ChunkedArray]:
    """The texts that stay and those that go. A chunk at a time, so that the text is never held twice."""
    live = entries.live
    if live.all():
        return pa.chunked_array(entries.texts, TEXT), pa.chunked_array([], TEXT)
    unwanted = np.isin(entries.reasons, [REASONS.index("where"), REASONS.index("limit")])

    def divide(chunk: pa.Array, own: slice) -> tuple[list[pa.Array], pa.Array]:
        others = np.flatnonzero(~live[own])
        rejected = scratch.put(chunk.take(pa.array(others, mask=unwanted[own][others])))
        if len(others) <= _MOST_CUTS:
            return _between(chunk, others), rejected
        return [scratch.put(chunk.filter(live[own]))], rejected

    kept = []
    dropped = []
    for pieces, rejected in in_parallel(lambda pair: divide(*pair), _given_up(entries.texts)):
        kept += pieces
        dropped.append(rejected)
    return pa.chunked_array(filter(len, kept), TEXT), pa.chunked_array(filter(len, dropped), TEXT)


def _between(chunk: pa.Array, rows: Integers) -> list[pa.Array]:
    return [chunk[before + 1 : after] for before, after in pairwise([-1, *rows.tolist(), len(chunk)])]


def _given_up(chunks: list[pa.Array]) -> Iterator[tuple[pa.Array, slice]]:
    """Each chunk with the rows that it holds, taken out of the list."""
    first = 0
    chunks.reverse()
    while chunks:
        chunk = chunks.pop()
        yield chunk, slice(first, first + len(chunk))
        first += len(chunk)


def _rows(
    entries: Entries, texts: pa.ChunkedArray, source: Source, trim: Trimmer, scratch: ScratchSpace
) -> pa.Table:
    names = (*_SHARED, *DESCRIPTIVE, *_FAMILIES, "parent_id")
    columns = {name: entries[name] for name in names} | {"id": entries["text_id"], "source_id": entries["id"]}
    columns |= {"benchmark_label": entries["label"], "benchmark_split": entries["split"]}
    columns["perturbed"] = pa.array(entries.among("method", *PERTURBATIONS))
    columns["own_columns"] = packed(entries, source)
    if source.mask_contacts:  # a topic goes into prompts
        columns["topic"] = mask_column(columns["topic"])
    if "written_at" in entries.columns:
        columns["written_at"] = entries["written_at"]
    for name, constant in (("domain", source.domain), ("license", source.license)):
        columns[name] = columns[name].fill_null(constant) if constant else columns[name]
    rows = conform(_chosen(columns, entries.live).append_column("raw_text", texts), TEXTS)
    as_received = source.role == "benchmark"
    return with_columns(
        rows,
        text=texts if as_received else trimmed(rows, entries["opening"].filter(entries.live), trim, scratch),
        source=source.name,
        source_family=source.family_name,
        benchmark=as_received,
    )


def _rejections(entries: Entries, texts: pa.ChunkedArray, source: Source) -> pa.Table:
    dropped = ~entries.live
    if not dropped.any():
        return REJECTIONS.empty_table()
    rows = _chosen({name: entries[name] for name in (*_SHARED, "file", "line")}, dropped)
    ids = entries["id"].filter(dropped)
    places = pc.binary_join_element_wise(
        rows["file"].cast(TEXT), rows["line"].cast(TEXT), pa.scalar(":", TEXT)
    )
    reasons = pa.array(REASONS).take(entries.reasons[dropped])
    copied = pc.if_else(mask(pc.equal(reasons, "duplicate")), ids, pa.scalar(None, TEXT))
    return with_columns(
        conform(rows, REJECTIONS),
        source=source.name,
        source_id=pc.coalesce(ids, places),
        reason=reasons,
        detail=entries.details[dropped],
        duplicate_of=_survivors(entries, copied),
        raw_text=texts,
    )


def _survivors(entries: Entries, ids: pa.Array) -> pa.Array:
    """The text id of the row that stays under each of these ids."""
    if ids.null_count == len(ids):
        return pa.nulls(len(ids), TEXT)
    rows = np.flatnonzero(entries.live & among(entries["id"], ids))
    return entries["text_id"].take(rows).take(pc.index_in(ids, entries["id"].take(rows), skip_nulls=True))


def _chosen(columns: dict[str, pa.Array], rows: Mask) -> pa.Table:
    """These rows of the columns. Those with no value are left to `conform`, where they take no room."""
    table = pa.table({name: values for name, values in columns.items() if values.null_count < len(values)})
    return table if rows.all() else table.filter(rows)
