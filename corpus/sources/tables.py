"""A settled ledger as tables of TEXTS and REJECTIONS."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus.columns import Mask, conform, mask, with_columns
from corpus.recipe import Recipe, Source
from corpus.records import AI_EDITED_HUMAN, AI_ORIGIN, REJECTIONS, REWRITTEN_AI, TEXTS, UNKNOWN
from corpus.sources.batch import TEXT
from corpus.sources.columns import DESCRIPTIVE
from corpus.sources.families import generator_family, rewriter_family, rewriter_model_family
from corpus.sources.hashing import hashes
from corpus.sources.ledger import REASONS, Ledger
from corpus.sources.lineage import Tree
from corpus.sources.trimming import Strip, trimmed
from corpus.sources.values import PERTURBATIONS, map_distinct

_SHARED = ("group_id", "provenance", "generator", "rewriter", "method")


def to_tables(
    ledger: Ledger, tree: Tree, source: Source, recipe: Recipe, strip: Strip
) -> tuple[pa.Table, pa.Table]:
    """Rows and rejections. The ledger gives up its texts to them."""
    _name_rows(ledger, tree, source)
    _name_families(ledger, tree, recipe)
    kept, dropped = _divide_texts(ledger)
    return _rows(ledger, kept, source, strip), _rejections(ledger, dropped, source)


def _name_rows(ledger: Ledger, tree: Tree, source: Source) -> None:
    ledger["group_id"] = pc.if_else(
        ledger.has("group"), hashes(source.name, ledger["group"]), ledger["group"]
    )
    live, everyone = ledger.live, np.arange(ledger.size)
    ids, places = pa.array([], TEXT), np.full(ledger.size, -1)
    for rows in tree.generations:
        rows = rows[live[rows]]
        parents = tree.parents[rows]
        parent_ids = ids.take(pa.array(places[parents], mask=parents < 0))
        places[rows] = len(ids) + everyone[: len(rows)]
        made = hashes(source.name, ledger["id"].take(rows), ledger["hash"].take(rows), parent_ids)
        ids = pa.concat_arrays([ids, made])
    ledger["text_id"] = ids.take(pa.array(places, mask=places < 0))
    ledger["parent_id"] = tree.of_parent(ledger["text_id"])


def _name_families(ledger: Ledger, tree: Tree, recipe: Recipe) -> None:
    if "generator" in ledger.columns:
        ledger["generator_family"] = map_distinct(
            ledger["generator"], lambda name: generator_family(name, recipe)
        )
    if "rewriter" in ledger.columns:
        generators = set(ledger["generator"].unique().to_pylist())
        ledger["rewriter_family"] = map_distinct(
            ledger["rewriter"], lambda name: rewriter_family(name, recipe)
        )
        ledger["rewriter_model_family"] = map_distinct(
            ledger["rewriter"], lambda name: rewriter_model_family(name, recipe, name in generators)
        )
    derived = ledger.among("provenance", AI_EDITED_HUMAN, REWRITTEN_AI) | (tree.parents >= 0)
    ledger.set("generator_family", ledger.among("provenance", *AI_ORIGIN) & ~ledger.has("generator"), UNKNOWN)
    ledger.set("rewriter_family", derived & ~ledger.has("rewriter"), UNKNOWN)


def _divide_texts(ledger: Ledger) -> tuple[pa.ChunkedArray, pa.ChunkedArray]:
    """A chunk at a time, so that the text is never held twice."""
    live = ledger.live
    unwanted = np.isin(ledger.reasons, [REASONS.index("where"), REASONS.index("limit")])
    kept, dropped, first = [], [], 0
    ledger.texts.reverse()
    while ledger.texts:
        chunk = ledger.texts.pop()
        own = slice(first, first + len(chunk))
        first += len(chunk)
        others = np.flatnonzero(~live[own])
        kept.append(chunk.filter(live[own]) if len(others) else chunk)
        dropped.append(chunk.take(pa.array(others, mask=unwanted[own][others])))
    return pa.chunked_array(filter(len, kept), TEXT), pa.chunked_array(filter(len, dropped), TEXT)


def _rows(ledger: Ledger, texts: pa.ChunkedArray, source: Source, strip: Strip) -> pa.Table:
    names = (
        *_SHARED,
        *DESCRIPTIVE,
        "parent_id",
        "opening",
        "generator_family",
        "rewriter_family",
        "rewriter_model_family",
    )
    columns = {name: ledger[name] for name in names} | {"id": ledger["text_id"], "source_id": ledger["id"]}
    columns |= {"benchmark_label": ledger["label"], "benchmark_split": ledger["split"]}
    columns["perturbed"] = pa.array(ledger.among("method", *PERTURBATIONS))
    if "written_at" in ledger.columns:
        columns["written_at"] = ledger["written_at"]
    for name, constant in (("domain", source.domain), ("license", source.license)):
        columns[name] = columns[name].fill_null(constant) if constant else columns[name]
    rows = _chosen(columns, ledger.live).append_column("raw_text", texts)
    as_received = source.role == "benchmark"
    rows = conform(rows.append_column("text", texts if as_received else trimmed(rows, strip)), TEXTS)
    return with_columns(rows, source=source.name, source_family=source.family_name, benchmark=as_received)


def _rejections(ledger: Ledger, texts: pa.ChunkedArray, source: Source) -> pa.Table:
    dropped = ~ledger.live
    if not dropped.any():
        return REJECTIONS.empty_table()
    rows = _chosen({name: ledger[name] for name in (*_SHARED, "id", "file", "line")}, dropped)
    places = pc.binary_join_element_wise(
        rows["file"].cast(TEXT), rows["line"].cast(TEXT), pa.scalar(":", TEXT)
    )
    reasons = pa.array(REASONS).take(ledger.reasons[dropped])
    survivors = (
        ledger["text_id"].filter(~dropped).take(pc.index_in(rows["id"], ledger["id"].filter(~dropped)))
    )
    return with_columns(
        conform(rows.drop_columns("id"), REJECTIONS),
        source=source.name,
        source_id=pc.coalesce(rows["id"], places),
        reason=reasons,
        detail=ledger.details[dropped],
        duplicate_of=pc.if_else(mask(pc.equal(reasons, "duplicate")), survivors, pa.scalar(None, TEXT)),
        raw_text=texts,
    )


def _chosen(columns: dict[str, pa.Array], rows: Mask) -> pa.Table:
    return pa.table(columns) if rows.all() else pa.table(columns).filter(rows)
