"""The source rows that generated rows descend from, and what the journal remembers of them."""

import numpy as np

from corpus.columns import Integers, Mask, among, mask, pick, with_columns
from corpus.gates.filtered_rows import FilteredRows
from corpus.long_columns import gather_rows
from corpus.plan.originals import Original, Originals, kept_split, layouts_of, trimming_of, with_hashes
from corpus.plan.stored_jobs import StoredJobs
from corpus.recipe import Recipe
from corpus.records import Row, digest
from corpus.schema import HUMAN, RAW_AI, SPLITS


class Roots:
    """The unedited rows of the sources that generate, or that have paid work. A plain import has none."""

    def __init__(self, sieve: FilteredRows, recipe: Recipe, originals: Originals, stored: StoredJobs) -> None:
        self._sieve = sieve
        self._recipe = recipe
        self._originals = originals
        self._paid = {job.root for job in stored.by_key.values()}
        #: For each row of the sieve: the split that it should stay in, or -1; and its rank among its copies, from 0.
        self.earlier_splits: Integers = np.full(len(sieve.keep), -1)
        self.seniority: Integers = np.full(len(sieve.keep), 3)
        self._hashes: dict[int, Row] = {}
        if recipe.generators or recipe.rewriters or originals:
            self._recognise()

    def _recognise(self) -> None:
        rows = self._sieve.rows
        as_received = mask(rows["benchmark"]) | mask(rows["perturbed"])
        unedited = (self._sieve.parents < 0) & among(rows["provenance"], [HUMAN, RAW_AI]) & ~as_received
        places = np.flatnonzero(self._sieve.live & unedited)
        layouts = layouts_of(self._recipe)
        trimmings = {source.name: trimming_of(source) for source in self._recipe.sources}
        generating = {source.name for source in self._recipe.sources if source.generate}
        columns = rows.select(["source", "topic", "text_sha256", "raw_text"])
        batches = (
            batch.to_pylist()
            for batch in gather_rows(columns, places, self._sieve.scratch).to_batches(10_000)
        )
        for place, row in zip(places.tolist(), (row for batch in batches for row in batch), strict=True):
            hashed = with_hashes(row, trimmings)
            known = self._originals.find(hashed["text_hash"], hashed["raw_hash"])
            if known or row["source"] in generating:
                self._hashes[place] = hashed
            if known and (split := kept_split(known, layouts[row["source"]], self._paid)):
                self.earlier_splits[place] = SPLITS.index(split)
            if known:
                self.seniority[place] = self._seniority(known, row)

    def _seniority(self, known: Original, row: Row) -> int:
        """Of several copies, the one that the journal has met survives. It is told by its topic and its source."""
        same_source = known.source == row["source"]
        could_be_it = same_source or self._recipe.source(row["source"]).generate
        same_topic = known.topic == digest(row["topic"])[:8]
        if could_be_it and same_topic:
            return 0 if same_source else 1
        return 2 if same_source else 3

    def placed(self, forced: Mask) -> list[Row]:
        """Those that are still kept once they have their splits, each with its `identity`."""
        live = self._sieve.live
        places = np.array([place for place in self._hashes if live[place]], np.int64)
        table = with_columns(self._sieve.rows.drop_columns("raw_text"), forced=forced)
        rows = pick(table, places).to_pylist()
        for place, row in zip(places.tolist(), rows, strict=True):
            row |= self._hashes[place]
        self._originals.register(rows, self._recipe)
        return list(rows)


def may_generate(row: Row, recipe: Recipe) -> bool:
    return (
        recipe.source(row["source"]).generate
        and row["split"] in recipe.plan.splits
        and row["language"] != "other"
    )
