"""The placed source rows, and how generated rows join them on the way to the catalog."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus.build.edits import align_edits
from corpus.build.history import History
from corpus.build.intake import AdmittedSources, Exclusions, reject_struck
from corpus.build.successors import name_successors, with_new_ids
from corpus.caching import RowCache
from corpus.catalog.journal import Journal
from corpus.catalog.strikes import strikes_in
from corpus.catalog.writing import Snapshot
from corpus.columns import Mask, among, mask, pick, to_table, with_columns
from corpus.gates.filtered_rows import FilteredRows
from corpus.generators.partners import cut_partners
from corpus.labels import total_edit_ratios
from corpus.long_columns import patched
from corpus.own_columns import declared
from corpus.parallel import WorkerProcesses
from corpus.plan.job_results import JobResults
from corpus.recipe import Recipe
from corpus.records import REJECTIONS, SPANS, TEXTS, Row, is_generated
from corpus.releases.registry import BUILD_FORMAT, strikes_digest
from corpus.splits.holdouts import of_held_out_machine, tracks
from corpus.splits.leaks import recheck
from corpus.splits.placement import Placement, refuse_exposure
from corpus.splits.similarity import Boilerplate
from corpus.thai import TEXT_RULES

_UNPLANNED = "the recipe no longer asks for it; the reply stays stored"


@dataclass(frozen=True)
class SnapshotAssembler:
    """Makes the catalog's contents from the placed source rows and what the jobs have written so far."""

    recipe: Recipe
    history: History
    sources: AdmittedSources
    exclusions: Exclusions
    placement: Placement
    journal: Journal
    #: The folder in which the leak check keeps its work.
    search_cache: Path | None
    alignments: RowCache
    workers: WorkerProcesses

    def snapshot(self, results: JobResults, *, final: bool) -> Snapshot:
        """Only the final one has the leak check, spans and full accounts."""
        sieve = copy(self.sources.sieve)
        sieve.rejections = []
        sieve.extend(
            FilteredRows(to_table(sorted(results.rows, key=lambda row: row["id"]), TEXTS), sieve.scratch)
        )
        generated = sieve.live & is_generated(sieve.rows)
        reject_struck(sieve, strikes_in(self.journal), generated)
        held_out = of_held_out_machine(sieve.rows, sieve.parents, self.recipe.splits.hold_out)
        refuse_exposure(sieve.rows, sieve.live & held_out & ~among(sieve.rows["split"], ["test"]))

        cut = _cut_alike(sieve) if generated.any() else generated
        pairs = self.placement.pairs
        boilerplate = self.placement.boilerplate
        if final and generated.any():
            self.exclusions.apply(sieve, generated)
            matches = recheck(sieve, generated | cut, self.recipe.similarity, boilerplate, self.search_cache)
            pairs = matches.pairs
            boilerplate = matches.boilerplate
        edits = align_edits(sieve, self.alignments, self.workers) if final else SPANS.empty_table()
        rejections, uses = _accounts(sieve, results, self.journal if final else None)
        renamed = name_successors(sieve)
        rejections = pa.concat_tables([*self.sources.sieve.rejections, rejections])
        tables = {
            "texts": _texts(sieve),
            "rejections": _renamed(rejections, "duplicate_of", renamed),
            "near_duplicates": _named(pairs, sieve.rows["id"], sieve.live),
            "spans": _renamed(edits, "text_id", renamed),
            "links": _renamed(self.placement.links, "text_id", renamed),
            "inputs": self.sources.inputs,
            "request_uses": _renamed(uses, "text_id", renamed),
        }
        return Snapshot(tables, self._facts(boilerplate))

    def _facts(self, boilerplate: Boilerplate) -> dict[str, Any]:
        return {
            "build_format": BUILD_FORMAT,
            "recipe": self.recipe.model_dump(mode="json", exclude_none=True),
            "sources": self.sources.origins,
            "own_columns": declared(self.sources.origins),
            "excluded": self.exclusions.record,
            "strikes": strikes_digest(self.journal),
            "boilerplate": boilerplate.to_json(),
            "text_rules": TEXT_RULES,
        }


def _cut_alike(sieve: FilteredRows) -> Mask:
    """Take the ending off the partners of the drafts that lost theirs. Returns the rows that changed."""
    rows = sieve.rows
    live = sieve.live
    cut_groups = rows["group_id"].filter(live & is_generated(rows) & mask(rows["cut"].is_valid()))
    concerned = np.flatnonzero(live & among(rows["group_id"], cut_groups))
    uncut = pick(rows, concerned)
    cut = cut_partners(uncut, np.ones(len(uncut), bool))
    differing = [name for name in rows.column_names if not cut[name].equals(uncut[name])]
    sieve.update(**{name: patched(rows[name], concerned, cut[name], sieve.scratch) for name in differing})

    before = rows["text_sha256"]
    checksums = sieve.rows["text_sha256"]
    changed = mask(pc.not_equal(before, checksums))
    equals_parent = mask(pc.equal(checksums, checksums.take(np.maximum(sieve.parents, 0))))
    sieve.reject(changed & (sieve.parents >= 0) & equals_parent, "unchanged")
    return changed


def _texts(sieve: FilteredRows) -> pa.Table:
    """Today's rows, and as retired rows the guards whose id no row of today has."""
    guards = sieve.rows.slice(0, sieve.guards)
    today = sieve.rows.slice(sieve.guards)
    kept = sieve.keep[sieve.guards :]
    retired = ~among(guards["id"], today["id"].filter(kept))
    totals = pa.array(total_edit_ratios(today), from_pandas=True)
    return pa.concat_tables(
        [
            with_columns(guards, retired=True, kept=retired),
            with_columns(today, track=tracks(today, kept), total_edit_ratio=totals, retired=False, kept=kept),
        ]
    )


def _accounts(sieve: FilteredRows, results: JobResults, journal: Journal | None) -> tuple[pa.Table, pa.Table]:
    """The rejections since placement, and the row that each other request went into."""
    rejections = list(results.rejections)
    for table in sieve.rejections:
        rejections += [row | {"request_ids": results.uses.get(row["id"])} for row in table.to_pylist()]
    kept = set(sieve.rows["id"].filter(sieve.live & is_generated(sieve.rows)).to_pylist())
    uses = {request: row_id for row_id in sorted(kept) for request in results.uses[row_id]}
    if journal:
        rejections += _unplanned(journal, uses, rejections)
    table = pa.table(
        [list(uses), list(uses.values())],
        schema=pa.schema({"request_id": pa.string(), "text_id": pa.string()}),
    )
    return to_table(rejections, REJECTIONS), table


def _unplanned(journal: Journal, uses: dict[str, str], rejections: Sequence[Row]) -> list[Row]:
    rejected = {request for row in rejections for request in row["request_ids"] or ()}
    return [
        {"reason": "unplanned", "detail": _UNPLANNED, "raw_text": reply.text, "request_ids": [request]}
        for request, reply in journal.replies.items()
        if request not in uses and request not in rejected
    ]


def _renamed(table: pa.Table, column: str, renamed: dict[str, str]) -> pa.Table:
    return with_columns(table, **{column: with_new_ids(table[column], renamed)})


def _named(pairs: pa.Table, ids: pa.ChunkedArray, live: Mask) -> pa.Table:
    """The pairs of live rows, by their ids."""
    pairs = pairs.filter(live[pairs["a"].to_numpy()] & live[pairs["b"].to_numpy()])
    ends = ids.take(pairs["a"]), ids.take(pairs["b"])
    ordered = {"a": pc.min_element_wise(*ends), "b": pc.max_element_wise(*ends)}
    return with_columns(pairs.drop_columns(["a", "b"]), **ordered)
