"""A source of a recipe, as rows and rejections."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from threading import Thread
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus.columns import Mask
from corpus.errors import InputError
from corpus.parallel import in_parallel
from corpus.recipe import Recipe, Source
from corpus.records import digest
from corpus.scratch import ScratchSpace
from corpus.sources.classes import settle_classes
from corpus.sources.column_mapping import Columns
from corpus.sources.dates import read_dates
from corpus.sources.entries import FIRST_FAULT, REASONS, Entries
from corpus.sources.gathering import Gatherer
from corpus.sources.hashing import Sample, lowest
from corpus.sources.hub import is_pinned
from corpus.sources.labels import refuse_telling_paths
from corpus.sources.lineage import settle_copies_of_rejected, settle_lineage, settle_repeats
from corpus.sources.origins import open_origin
from corpus.sources.own_values import settle_own_columns
from corpus.sources.tables import to_tables
from corpus.sources.trimming import Trimmer

_FILES_CHECKED = 20
#: A file with fewer rows is judged only together with the rest of its source.
_ROWS_TO_JUDGE = 10


@dataclass(frozen=True)
class SourceRows:
    rows: pa.Table  # of TEXTS, before cleaning and the canonical form
    rejections: pa.Table  # of REJECTIONS
    read: int  # texts met in the input: each is in `rows` or in `rejections`
    origin: dict[str, Any]  # for the manifest
    idle_patterns: list[str]  # those of `strip` that matched no text


def check_source(source: Source, recipe: Recipe) -> None:
    """Raise InputError for the mistakes that show in the settings, or in the first rows of the files."""
    with _naming(source):
        Trimmer(source)
        columns = Columns(source)
        gatherer = Gatherer(source, columns, ScratchSpace(recipe.folder))
        origin = open_origin(source, recipe.folder, columns.expected)
        if source.path:  # a reader or a stream may be slow to start, so it runs only once
            gatherer.add(islice(stream, 1) for stream in origin.streams[:_FILES_CHECKED])


def read_source(source: Source, recipe: Recipe, scratch: ScratchSpace | None = None) -> SourceRows:
    """Every text of a source. Ids and verdicts do not depend on the order of rows or files.

    The texts of a large source lie in `scratch`, by default in the recipe's folder, and not in memory.
    """
    with _naming(source):
        return _read(source, recipe, scratch or ScratchSpace(recipe.folder))


def _read(source: Source, recipe: Recipe, scratch: ScratchSpace) -> SourceRows:
    trim = Trimmer(source)
    columns = Columns(source)
    sample = Sample(source.limit, recipe.seed, source.name) if source.limit else None
    origin = open_origin(source, recipe.folder, columns.expected)
    gatherer = Gatherer(source, columns, scratch, sample, origin.files)
    described = _in_background(origin.describe)
    gatherer.add(origin.streams)
    if not gatherer.read:
        raise InputError(
            f"{source.path or source.dataset or source.reader} has no rows. "
            "Export it again, or remove the source."
        )
    if gatherer.survey and (label := gatherer.survey.label_column()):
        # Only all of a column's values show that it is the label, and a row's class goes into its id.
        del gatherer
        labelled = source.model_copy(update={"columns": source.columns | {"provenance": label}})
        return _read(labelled, recipe, scratch)
    entries = gatherer.entries()
    if gatherer.survey and not gatherer.path_labels:
        gatherer.survey.refuse_hints()
    if gatherer.survey and source.path:
        unlabelled = entries["file"].filter(entries.live & ~entries.has("provenance"))
        refuse_telling_paths(pc.unique(unlabelled.cast(pa.string())).to_pylist())
    readable = entries.live
    read_dates(entries, source)
    settle_classes(entries, source)
    settle_repeats(entries, keep_unnamed=source.role == "benchmark")
    tree = settle_lineage(entries, parents_optional=bool(source.format) or source.role == "benchmark")
    settle_copies_of_rejected(entries)
    _refuse_if_mostly_bad(entries, source)
    facts = {"left_out_columns": columns.left_out(), "own_columns": settle_own_columns(entries, source)}
    if sample:
        _draw(entries, sample, readable)
    rows, rejections = to_tables(entries, tree, source, recipe, trim, scratch)
    return SourceRows(rows, rejections, gatherer.read, described.result() | facts, sorted(trim.idle))


def current_origin_digest(source: Source, recipe: Recipe) -> str | None:
    """What `origin["digest"]` would be if the source were read now. It hashes files, and parses none.

    None where that cannot be known without running a reader or asking the network.
    """
    if source.reader or (source.dataset and not is_pinned(source, recipe.folder)):
        return None
    try:
        return open_origin(source, recipe.folder, frozenset(), in_parallel).describe().get("digest")
    except InputError:  # the files are gone, which is a change like any other
        return digest()


def _in_background(describe: Callable[[], dict[str, Any]]) -> Future[dict[str, Any]]:
    """Files are hashed while they are read. A daemon, so that an error need not wait for it."""
    result: Future[dict[str, Any]] = Future()
    Thread(target=lambda: result.set_result(describe()), daemon=True).start()
    return result


def _draw(entries: Entries, sample: Sample, readable: Mask) -> None:
    ranks = sample.ranks(entries["group"])
    entries.leave_out(readable & ~lowest(ranks, readable, sample.candidates))
    copies = entries.reasons == REASONS.index("duplicate")
    entries.leave_out((entries.live | copies) & ~lowest(ranks, entries.live, sample.limit))


def _refuse_if_mostly_bad(entries: Entries, source: Source) -> None:
    bad = entries.reasons >= FIRST_FAULT
    judged = ~np.isin(entries.reasons, [REASONS.index("where"), REASONS.index("unsupported_file")])
    if source.where and not judged.any():
        raise InputError(
            f"where holds for none of the {entries.size:,} rows. Check its values, and their case."
        )
    files = entries["file"].indices.to_numpy()
    totals, faults = (np.bincount(files[rows], minlength=files.max() + 1) for rows in (judged, bad))
    for file in np.flatnonzero((totals >= _ROWS_TO_JUDGE) & (2 * faults > totals))[:1]:
        raise _mostly_bad(entries, bad & (files == file), totals[file])
    if 2 * bad.sum() > judged.sum() or (bad.any() and not entries.live.any()):
        raise _mostly_bad(entries, bad, judged.sum())


def _mostly_bad(entries: Entries, bad: Mask, total: int) -> InputError:
    commonest = np.bincount(entries.reasons[bad]).argmax()
    row = int(np.argmax(bad & (entries.reasons == commonest)))
    return InputError(
        f"{bad.sum():,} of {total:,} rows are bad. The commonest fault, in "
        f"{entries.value('file', row)}, line {entries.value('line', row)}: {entries.details[row]}."
    )


@contextmanager
def _naming(source: Source) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f'source "{source.name}": {error}') from error


_UNREAD = dict.fromkeys(("date", "provenance", "parent", "generator", "rewriter", "method"), "")


def read_references(source: Source, recipe: Recipe, scratch: ScratchSpace | None = None) -> SourceRows:
    """Every text, whatever its labels and dates say.

    A build drops different texts that share an id. A comparison must see them, so they go by their hashes.
    """

    def read(columns: dict[str, str]) -> SourceRows:
        as_received = source.model_copy(update={"role": "benchmark", "columns": columns})
        return read_source(as_received, recipe, scratch)

    if source.format:
        return read(source.columns)
    with suppress(InputError):  # if the ids were not the cause, the second reading raises it again
        found = read(_UNREAD | source.columns)
        if "id_conflict" not in found.rejections["reason"].unique().to_pylist():
            return found
    return read(_UNREAD | source.columns | {"id": ""})
