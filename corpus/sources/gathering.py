"""One pass over a source's batches, into entries. Their keys stay in memory, and their text goes to disk."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from corpus.columns import Mask, mask
from corpus.parallel import in_parallel
from corpus.recipe import Source
from corpus.scratch import ScratchSpace
from corpus.sources import limits
from corpus.sources.batch import TEXT, BadRow, Batch
from corpus.sources.column_mapping import LINEAGE, Columns
from corpus.sources.entries import REASONS, Entries
from corpus.sources.hashing import Sample, hashes
from corpus.sources.labels import LabelSurvey, PathLabel, labels_by_path, leaves_classes_open
from corpus.sources.values import methods, provenances, tidy
from corpus.sources.where import Condition

# White space and zero-width characters.
_BLANK = r"^[\s\pZ\x{200B}\x{FEFF}\x00]*$"
_JSON = r'^(?:\{"[^"]*": .*\}|\[(?:".*"|\{".*\})?\])$'
_FAULTS = {
    "bad_provenance": "other files lie in a folder that names their class, and this one is in none or in two. "
    'Move it, name its folder, as in classes = { essays = "human" }, or set provenance for the whole source',
    "too_large": "the text is over 16 MiB. Cut it into several rows",
    "empty_text": "the text is missing or blank, or is a spreadsheet formula with no stored value",
    "not_text": "the text is a JSON list or object. Name a part of it in columns, or write a reader",
}


class _Part(NamedTuple):
    """Some entries: their columns, and their texts."""

    keys: pa.Table
    texts: pa.Array


class Gatherer:
    def __init__(
        self,
        source: Source,
        columns: Columns,
        scratch: ScratchSpace,
        sample: Sample | None = None,
        files: Sequence[str] = (),
    ) -> None:
        self._source = source
        self._columns = columns
        self._scratch = scratch
        self._sample = sample
        self._condition = Condition(source.where) if source.where else None
        is_open = leaves_classes_open(source)
        self.path_labels = labels_by_path(files, source) if is_open else {}
        self.survey = LabelSurvey(source) if is_open else None
        self._tables: list[pa.Table] = []
        self._texts: list[pa.Array] = []
        self._rows = 0
        #: Texts met so far, counted apart from the rows that are made of them.
        self.read = 0

    def add(self, streams: Iterable[Iterator[Batch]]) -> None:
        """Take in each table's batches, up to `scan` rows in all."""
        batches = chain.from_iterable(map(self._mapped, streams))
        for part in chain.from_iterable(in_parallel(lambda pair: self._parts(*pair), batches)):
            self._tables.append(part.keys)
            self._texts.append(part.texts)

    def _mapped(self, stream: Iterator[Batch]) -> Iterator[tuple[Batch, bool]]:
        """One table's batches under our column names, each with whether `where` holds for it."""
        seen: dict[str, pa.DataType] = {}
        scan = self._source.scan
        while not (scan and self._rows >= scan) and (batch := next(stream, None)):
            if scan:
                batch = _first(batch, scan - self._rows)
            self._rows += len(batch.lines) + len(batch.bad)
            if batch.lines and not seen:
                self._columns.check(batch.table.column_names, batch.file)
            seen |= dict(zip(batch.table.column_names, batch.table.schema.types, strict=True))
            for part, wanted in self._filtered(batch, seen):
                if self.survey and wanted and part.lines and not part.files and "provenance" not in seen:
                    self.survey.add(part.table, part.file, self._columns.understood(list(seen)))
                texts = self._columns.texts(part) if part.lines else part
                self.read += len(texts.lines) + len(texts.bad)
                yield texts, wanted

    def entries(self) -> Entries:
        table = pa.concat_tables(self._tables, promote_options="default")
        self._tables.clear()
        columns = {}
        for name in table.column_names:  # one at a time, so that only one is ever held twice
            columns[name] = table[name].combine_chunks()
            table = table.drop_columns(name)
        entries = Entries(len(columns["line"]), columns, self._texts)
        entries.reasons[:] = columns.pop("reason").to_numpy()
        faulty = np.flatnonzero(entries.has("detail"))
        entries.details[faulty] = entries["detail"].take(faulty).to_pylist()
        for reason, detail in _FAULTS.items():
            entries.details[(entries.reasons == REASONS.index(reason)) & ~entries.has("detail")] = detail
        return entries

    def _filtered(self, batch: Batch, seen: dict[str, pa.DataType]) -> list[tuple[Batch, bool]]:
        if not (self._condition and batch.lines):
            return [(batch, True)]
        table = batch.table
        for name in seen.keys() - set(table.column_names):  # JSON rows may leave keys out
            table = table.append_column(name, pa.nulls(len(table), seen[name]))
        holds = self._condition.holds(table, batch.file)
        return [(_only(batch, holds), True), (replace(_only(batch, ~holds), bad=()), False)]

    def _parts(self, batch: Batch, wanted: bool) -> list[_Part]:
        """The work on a batch that needs no other batch, and so runs on any core."""
        parts = []
        if batch.bad:
            parts.append(_bad_part(batch.bad, batch.file, wanted))
        if batch.lines:
            parts.append(self._good_part(batch, wanted))
        return [_Part(part.keys, self._scratch.put(part.texts)) for part in parts]

    def _good_part(self, batch: Batch, wanted: bool) -> _Part:
        text = batch.table["text"].chunk(0)
        if self._source.role == "benchmark":
            text = text.fill_null("")
        files = (
            pa.array(batch.files, TEXT) if batch.files else pa.repeat(pa.scalar(batch.file, TEXT), len(text))
        )
        columns = self._identified(batch.table, text, files)
        reasons = self._reasons(text) if wanted else np.full(len(text), REASONS.index("where"), np.int8)
        held = ~np.isin(reasons, [REASONS.index("where"), REASONS.index("too_large")])
        if self.path_labels and wanted:
            reasons[(reasons == 0) & mask(columns["provenance"].is_null())] = REASONS.index("bad_provenance")
        if self._sample and wanted:
            good = reasons == 0
            held[good] = self._sample.may_be_drawn(_known_groups(columns).filter(good))
        places = {
            "file": files.dictionary_encode(),
            "line": np.asarray(batch.lines, np.int64),
            "reason": reasons,
        }
        if not held.all():
            # Not if_else, which would set aside room for all the text.
            text = text.take(pa.array(np.arange(len(text)), mask=~held))
        return _Part(pa.table(columns | places), text)

    def _identified(self, table: pa.Table, text: pa.Array, files: pa.Array) -> dict[str, pa.Array]:
        """Tidy columns, with `hash` of the text and an `id` on every row; `named` if the input gave it."""
        columns = {name: tidy(table[name].chunk(0), name) for name in table.column_names if name != "text"}
        columns = {name: values for name, values in columns.items() if values.null_count < len(values)}
        if "provenance" in columns:
            columns["provenance"] = provenances(columns["provenance"], self._source.classes)
        if self.path_labels:
            columns |= self._labelled_by_path(columns, files)
        if "method" in columns:
            columns["method"] = methods(columns["method"])
        nulls = pa.nulls(len(text), TEXT)
        columns["hash"] = hashes(text)
        ids = columns.get("id", nulls)
        if ids.null_count:
            # One text in two roles is two rows: the build decides what such copies mean.
            roles = [columns.get(name, nulls) for name in LINEAGE]
            place = LINEAGE.index("provenance")
            roles[place] = pc.if_else(pc.equal(roles[place], "human"), nulls, roles[place])
            columns["id"] = pc.coalesce(ids, hashes(columns["hash"], *roles))
        return columns | {"named": ids.is_valid()}

    def _labelled_by_path(self, columns: dict[str, pa.Array], files: pa.Array) -> dict[str, pa.Array]:
        """What a row itself states comes first."""
        nulls = pa.nulls(len(files), TEXT)
        unstated = columns.get("provenance", nulls).is_null()
        labelled = {}
        for name in PathLabel._fields:
            values = [getattr(self.path_labels.get(file), name, None) for file in files.to_pylist()]
            by_path = pc.if_else(unstated, pa.array(values, TEXT), nulls)
            labelled[name] = pc.coalesce(columns.get(name, nulls), by_path)
        return labelled

    def _reasons(self, text: pa.Array) -> NDArray[np.int8]:
        reasons = np.zeros(len(text), np.int8)
        if self._source.role != "benchmark":
            reasons[mask(pc.match_substring_regex(text, _JSON))] = REASONS.index("not_text")
            reasons[~mask(pc.invert(pc.match_substring_regex(text, _BLANK)))] = REASONS.index("empty_text")
        reasons[mask(pc.greater(pc.binary_length(text), limits.TEXT_BYTES))] = REASONS.index("too_large")
        return reasons


def _bad_part(rows: Sequence[BadRow], file: str, wanted: bool) -> _Part:
    columns = {
        "file": pa.array([row.file or file for row in rows], TEXT).dictionary_encode(),
        "line": pa.array([row.line for row in rows], pa.int64()),
        "reason": np.array([REASONS.index(row.reason if wanted else "where") for row in rows], np.int8),
        "detail": pa.array([row.detail if wanted else None for row in rows], TEXT),
    }
    return _Part(pa.table(columns), pa.array([row.raw_text if wanted else None for row in rows], TEXT))


def _known_groups(columns: dict[str, pa.Array]) -> pa.Array:
    groups = columns["id"]
    if "parent" in columns:
        groups = pc.if_else(columns["parent"].is_valid(), pa.scalar(None, TEXT), groups)
    return pc.coalesce(columns["group"], groups) if "group" in columns else groups


def _only(batch: Batch, rows: Mask) -> Batch:
    chosen = np.flatnonzero(rows).tolist()
    files = batch.files and [batch.files[row] for row in chosen]
    return Batch(batch.file, batch.table.filter(rows), [batch.lines[row] for row in chosen], batch.bad, files)


def _first(batch: Batch, count: int) -> Batch:
    if len(batch.lines) + len(batch.bad) <= count:
        return batch
    last = sorted([*batch.lines, *(row.line for row in batch.bad)])[count - 1]
    bad = [row for row in batch.bad if row.line <= last][:count]
    return replace(_only(batch, np.arange(len(batch.lines)) < count - len(bad)), bad=bad)
