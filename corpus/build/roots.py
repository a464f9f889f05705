"""The source rows that generated rows descend from, and what the journal remembers of them."""

from sys import intern
from typing import NamedTuple

import numpy as np

from corpus.columns import Integers, Mask, among, mask, pick, take, with_columns
from corpus.gates.filtered_rows import FilteredRows
from corpus.long_columns import ROWS_AT_ONCE, gather_rows
from corpus.plan.originals import Original, Originals, kept_split, layouts_of, trimming_of, with_hashes
from corpus.plan.stored_jobs import StoredJobs
from corpus.recipe import Recipe
from corpus.records import Row, digest
from corpus.schema import HUMAN, RAW_AI, SPLITS

_FEW_VALUES = ("source", "split", "language")
_KEY_COLUMNS = (*_FEW_VALUES, "group_id", "topic")


class _Hashes(NamedTuple):
    text_hash: str
    raw_hash: str


class Roots:
    """The unedited rows of the sources that generate, or that have paid work. A plain import has none."""

    def __init__(self, sieve: FilteredRows, recipe: Recipe, originals: Originals, stored: StoredJobs) -> None:
        self._sieve = sieve
        self._recipe = recipe
        self._originals = originals
        self._stored = stored
        self._paid = {job.root for job in stored.by_key.values()}
        #: For each row of the sieve: the split that it should stay in, or -1; and its rank among its copies, from 0.
        self.earlier_splits: Integers = np.full(len(sieve.keep), -1)
        self.seniority: Integers = np.full(len(sieve.keep), 3)
        #: Once they are registered: the kept ones, with their `identity` and the columns that choose among them.
        self.placed: list[Row] = []
        self._hashed: dict[int, _Hashes] = {}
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
            for batch in gather_rows(columns, places, self._sieve.scratch).to_batches(ROWS_AT_ONCE)
        )
        for place, row in zip(places.tolist(), (row for batch in batches for row in batch), strict=True):
            hashed = with_hashes(row, trimmings)
            known = self._originals.find(hashed["text_hash"], hashed["raw_hash"])
            if known or row["source"] in generating:
                self._hashed[place] = _Hashes(hashed["text_hash"], hashed["raw_hash"])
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

    def register(self, forced: Mask) -> None:
        """Note in the journal those that are still kept once they have their splits, and list them in `placed`."""
        live = self._sieve.live
        places = np.array([place for place in self._hashed if live[place]], np.int64)
        keys = with_columns(self._sieve.rows.select(_KEY_COLUMNS), forced=forced, number=np.arange(len(live)))
        for batch in take(keys, places).to_batches(ROWS_AT_ONCE):
            for row in batch.to_pylist():
                hashed = self._hashed.pop(row["number"])
                self.placed.append(row | hashed._asdict() | {name: intern(row[name]) for name in _FEW_VALUES})
        self._originals.register(self.placed, self._recipe)

    def complete(self, chosen: list[Row]) -> list[Row]:
        """Give their text and other columns to the `chosen` of `placed` and to those with paid work; return both.

        A source that sets `drafts` can have millions of others, whose text stays on disk.
        """
        wanted = {row["number"] for row in chosen}
        rows = [
            row for row in self.placed if row["number"] in wanted or self._stored.of_parent(row["identity"])
        ]
        places = np.array([row["number"] for row in rows], np.int64)
        whole = pick(self._sieve.rows.drop_columns("raw_text"), places).to_pylist()
        for row, columns in zip(rows, whole, strict=True):
            row |= columns
        return rows


def may_generate(row: Row, recipe: Recipe) -> bool:
    return (
        recipe.source(row["source"]).generate
        and row["split"] in recipe.plan.splits
        and row["language"] != "other"
    )
