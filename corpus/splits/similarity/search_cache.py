"""What a search keeps on disk, so that the next one does only the work that has changed.

A text's sketch depends on that text alone. Its links in the first pass depend on its candidates among the
shorter texts, and on which of its own shingles are boilerplate. So its old links stand, less those to texts that
have gone, unless a new text may be its candidate or one of its shingles has entered or left the list. One pass
over the old texts, against a small index, finds those cases. Boilerplate, crowds and frozen rows are always
worked out afresh.

Texts are known by a hash of their bytes. A damaged file costs only time: the record is a zip archive, whose
members have checksums, and it holds a checksum of each row of the file of probes.
"""

import io
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from corpus.columns import positions
from corpus.splits.similarity.index import Index, index_of, look_up, post, thin
from corpus.splits.similarity.search import NO_LINKS, FirstPass
from corpus.splits.similarity.shingles import Texts, hash_whole, in_parallel, read_hashes, spellings_of
from corpus.splits.similarity.sketches import Rule, Sketches, Summaries, longest, rank_texts, summarise
from corpus.thai.points import Array, kernel, wide

FORMAT_VERSION = 1
#: With a greater share of new texts, finding the old texts that they affect saves little and takes much memory.
_MOST_NEW = 0.25
_ROWS_PER_WRITE = 1 << 16


class _Record(NamedTuple):
    """An earlier search. The arrays from `spellings` to `settled` have a value for each of its ranks."""

    settings: Array
    spellings: Array  # hashes of the bytes
    sizes: Array
    digests: Array
    slots: Array
    checksums: Array  # of the rows of probes
    settled: Array
    links: Array
    ignored: Array


class SearchCache:
    """One search's use of a cache folder: `sketches` of the texts, then `recall`, and then `save`."""

    def __init__(self, folder: Path, texts: Texts, rule: Rule) -> None:
        self._folder = folder
        self._record_path = folder / "search.npz"
        self._probes_path = folder / "probes.bin"
        self._settings = np.array([FORMAT_VERSION, texts.shingle, *rule], np.float64)
        self._record, stored_probes = self._load(rule)

        spellings = spellings_of(texts)
        former = self._recognise(spellings, stored_probes)
        is_old = former >= 0
        old = former[is_old]
        fresh = summarise(texts.take(np.flatnonzero(~is_old)), rule)
        is_kept = np.zeros(len(stored_probes), np.bool_)
        is_kept[self._record.slots[old]] = True
        kept_slots = (np.cumsum(is_kept) - 1)[self._record.slots[old]]
        summaries = Summaries(
            sizes=_merged(is_old, self._record.sizes[old], fresh.sizes),
            digests=_merged(is_old, self._record.digests[old], fresh.digests),
            slots=_merged(is_old, kept_slots, len(old) + fresh.slots),
            probes=self._store_probes(stored_probes, is_kept, fresh.probes),
        )
        self.sketches: Sketches = rank_texts(texts, summaries, rule)
        order = self.sketches.positions
        self._former = former[order]  # by rank: the rank in the last search, or -1 for a new text
        self._spellings = spellings[order]
        fresh_checksums = _checksums(fresh.probes, fresh.slots)
        self._checksums = _merged(is_old, self._record.checksums[old], fresh_checksums)[order]

    def recall(self, ignored: Array) -> FirstPass | None:
        """The part of the last search's first pass that holds today too, when `ignored` is the boilerplate."""
        old = np.flatnonzero(self._former >= 0)
        new = np.flatnonzero(self._former < 0)
        if len(new) > _MOST_NEW * len(self._former):
            return None
        were_settled = self.sketches.in_given_order(old[self._record.settled[self._former[old]]])
        changed = np.setxor1d(self._record.ignored, ignored)
        settled = np.zeros(len(self._former), np.bool_)
        settled[were_settled] = ~_affected(self.sketches, were_settled, new, ignored, changed)

        rank_today = np.full(len(self._record.spellings), -1)
        rank_today[self._former[old]] = old
        links = np.column_stack((rank_today[self._record.links[:, :2]], self._record.links[:, 2:]))
        links = links[(links[:, :2] >= 0).all(axis=1)]
        return FirstPass(settled, links[settled[links[:, 1]]])

    def save(self, first: FirstPass, ignored: Array) -> None:
        """Keep this search for the next, if the disk allows."""
        record = _Record(
            settings=self._settings,
            spellings=self._spellings,
            sizes=self.sketches.sizes,
            digests=self.sketches.digests,
            slots=self.sketches.slots,
            checksums=self._checksums,
            settled=first.settled,
            links=first.links,
            ignored=ignored,
        )
        with suppress(OSError):
            self._record_path.unlink(missing_ok=True)
            np.savez(self._record_path, **record._asdict())

    def _load(self, rule: Rule) -> tuple[_Record, Array]:
        """The last search and its probes. They are empty if it had other settings or cannot be read."""
        # A damaged zip header can also claim an unknown compression or encryption, which is a RuntimeError.
        with suppress(OSError, ValueError, KeyError, EOFError, RuntimeError, zipfile.BadZipFile):
            with zipfile.ZipFile(self._record_path) as archive:
                members = [archive.read(f"{name}.npy") for name in _Record._fields]
            record = _Record(*(np.load(io.BytesIO(member)) for member in members))
            if np.array_equal(record.settings, self._settings):
                return record, self._map_probes(rule.probes)
        none = np.empty(0, np.int64)
        record = _Record(self._settings, none, none, none, none, none, none.astype(np.bool_), NO_LINKS, none)
        return record, np.empty((0, rule.probes), np.int64)

    def _map_probes(self, width: int) -> Array:
        return np.asarray(np.memmap(self._probes_path, np.int64, "r")).reshape(-1, width)

    def _recognise(self, spellings: Array, stored_probes: Array) -> Array:
        """For each text, its rank in the last search, or -1. Of identical texts only the first is recognised."""
        former = positions(pa.array(spellings), pa.array(self._record.spellings))
        rows = np.flatnonzero(former >= 0)
        row_of_slot = np.full(len(stored_probes), len(spellings))
        slots = self._record.slots[former[rows]]
        is_stored = slots < len(stored_probes)
        np.minimum.at(row_of_slot, slots[is_stored], rows[is_stored])
        slots = np.flatnonzero(row_of_slot < len(spellings))
        rows = row_of_slot[slots]
        intact = rows[_checksums(stored_probes, slots) == self._record.checksums[former[rows]]]
        recognised = np.full(len(spellings), -1)
        recognised[intact] = former[intact]
        return recognised

    def _store_probes(self, stored: Array, is_kept: Array, fresh: Array) -> Array:
        """The kept rows of `stored` and then `fresh`: from the file, or in memory if it cannot be written."""
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            if not len(stored) or not is_kept.all():
                # The file is written anew, so that nothing stays of a text that has left the corpus.
                self._record_path.unlink(missing_ok=True)
                self._probes_path.unlink(missing_ok=True)
                with self._probes_path.open("wb") as file:
                    for start in range(0, len(stored), _ROWS_PER_WRITE):
                        block = slice(start, start + _ROWS_PER_WRITE)
                        file.write(stored[block][is_kept[block]].data)
            with self._probes_path.open("ab") as file:
                file.write(fresh.data)
            if is_kept.any() or len(fresh):
                return self._map_probes(fresh.shape[1])
        except OSError:
            with suppress(OSError):
                self._probes_path.unlink()
        return np.concatenate((stored[is_kept], fresh))


def _merged(is_old: Array, old: Array, new: Array) -> Array:
    """The values of `old` where `is_old` says so, and those of `new` elsewhere."""
    values = np.empty(len(is_old), np.int64)
    values[is_old] = old
    values[~is_old] = new
    return values


def _checksums(probes: Array, slots: Array) -> Array:
    halves = probes.view(np.uint32)
    halves.flags.writeable = False
    sizes = np.full(len(slots), 8 * probes.shape[1])
    return np.concatenate(in_parallel(lambda start, stop: _hash_rows(halves, slots[start:stop]), sizes))


def _affected(sketches: Sketches, ranks: Array, new: Array, ignored: Array, changed: Array) -> Array:
    """Which of `ranks` may have a candidate among the `new` ranks, or hold one of the hashes `changed`."""
    if not len(new) and not len(changed):
        return np.zeros(len(ranks), np.bool_)
    postings = thin(post(sketches, new), ignored)
    # Changed hashes are posted under rank 0, which comes before every text that can have a link, and one
    # hit on it is enough. So one pass over the texts answers both questions.
    entries = np.append(postings.entries, changed & ~postings.rank_mask)
    entries.sort()
    postings.needed[0] = 1
    index = index_of(postings._replace(entries=entries))
    parts = in_parallel(
        lambda start, stop: _have_enough_hits(sketches.texts, index, ranks[start:stop]),
        sketches.texts.lengths[ranks],
    )
    return np.concatenate(parts)


@kernel
def _hash_rows(table: Array, rows: Array) -> Array:
    hashes = np.empty(len(rows), np.int64)
    for at in range(len(rows)):
        hashes[at] = hash_whole(table[rows[at]])
    return hashes


@kernel
def _have_enough_hits(texts: Texts, index: Index, ranks: Array) -> Array:
    """Whether each of `ranks` hits some earlier rank as often as it needs. A repeated shingle counts again."""
    room = longest(texts, wide(0), len(texts.lengths))
    key = np.empty(room, np.int32)
    buffer = np.empty(room, np.int64)
    found = np.empty(room, np.int64)
    places = np.empty(room, np.int64)
    entries = index.entries
    hits = np.empty(len(index.needed), np.int16)
    hit_by = np.zeros(len(index.needed), np.int32)
    marks = np.zeros(len(ranks), np.bool_)
    for which in range(len(ranks)):
        rank = ranks[which]
        for start in look_up(index, read_hashes(texts, rank, key, buffer), rank, found, places):
            at = start - 1
            prefix = entries[at] & ~index.rank_mask
            while not marks[which] and entries[at] - prefix < rank:
                shorter = entries[at] - prefix
                if hit_by[shorter] != rank:
                    hit_by[shorter] = rank
                    hits[shorter] = 0
                hits[shorter] += 1
                marks[which] = hits[shorter] >= index.needed[shorter]
                at += 1
    return marks
