"""Guards: the rows of earlier releases, which hold today's copies of their texts in the split that they had.

A guard is no row of the corpus. Today's rows are made afresh from the sources, so that every correction is
followed, and the guards stand before them in the same table. A row with a guard's text is its twin.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus.columns import Integers, Mask, positions
from corpus.gates.filtered_rows import FilteredRows
from corpus.long_columns import gather
from corpus.records import checksums, is_generated
from corpus.splits.assignment import split_numbers
from corpus.splits.clusters import Edges, own_links


class Guards:
    """The guards of a sieve, and what they ask of its other rows."""

    def __init__(self, sieve: FilteredRows) -> None:
        count = sieve.guards
        self._sieve = sieve
        self._rows = sieve.rows.slice(0, count)
        self.mask: Mask = np.arange(len(sieve.keep)) < count
        #: The split number of each guard, and -1 for today's rows.
        self.splits: Integers = np.where(self.mask, split_numbers(sieve.rows["split"]), -1)
        #: For each of today's rows, a guard with its text or with the same text as it arrived; else -1.
        self.twins = self._find_twins()

    @property
    def twin_splits(self) -> Integers:
        """The split that each of today's rows was frozen in, or -1."""
        return np.where(self.twins >= 0, self.splits[self.twins], -1)

    def searched(self) -> Mask:
        """The kept rows, less the guards whose very text a kept row brings to the search."""
        searched = self._sieve.keep.copy()
        if len(self._rows):
            brought = self._sieve.rows["text_sha256"].filter(self._sieve.live)
            searched[: len(self._rows)] = positions(self._rows["text_sha256"], brought) < 0
        return searched

    def same_source_rows(self) -> Mask:
        """Today's rows that were frozen under the source, id and class that they have now."""
        if not len(self._rows):
            return np.zeros(len(self.mask), bool)
        known = positions(_places(self._sieve.rows), _places(self._rows)) >= 0
        return known & (self.twins >= 0)

    def ties(self) -> Edges:
        """Each twin with its guard."""
        twins = np.flatnonzero(self.twins >= 0)
        return np.stack([twins, self.twins[twins]])

    def relatives_splits(self) -> Integers:
        """For a newcomer, the split of a vanished guard with its source and id, its author or its document."""
        splits = np.full(len(self.mask), -1)
        vanished = np.setdiff1d(np.flatnonzero(~is_generated(self._rows)), self.twins)
        if not len(vanished):
            return splits
        links = own_links(self._sieve.rows)
        for values in (
            _places(self._sieve.rows, ("source", "source_id")),
            links["author"],
            links["document"],
        ):
            found = positions(values, values.take(vanished))
            related = (found >= 0) & (splits < 0) & (self.twins < 0) & ~self.mask
            splits[related] = self.splits[vanished[found[related]]]
        return splits

    def _find_twins(self) -> Integers:
        rows = self._sieve.rows
        twins = np.where(self.mask, -1, positions(rows["text_sha256"], self._rows["text_sha256"]))
        unmatched = np.setdiff1d(np.flatnonzero(~is_generated(self._rows)), twins)
        if len(unmatched):
            # A new strip pattern or new text rules have changed the text, and not what arrived.
            rest = np.flatnonzero(~self.mask & (twins < 0) & ~is_generated(rows))
            found = positions(self._raw_checksums(rest), self._raw_checksums(unmatched))
            twins[rest] = np.where(found >= 0, unmatched[found], -1)
        return twins

    def _raw_checksums(self, rows: Integers) -> pa.ChunkedArray:
        return checksums(gather(self._sieve.rows["raw_text"], rows, self._sieve.scratch))


def _places(
    rows: pa.Table, columns: tuple[str, ...] = ("source", "source_id", "provenance")
) -> pa.ChunkedArray:
    return pc.binary_join_element_wise(*(rows[name] for name in columns), "\x1f", null_handling="replace")
