"""Where a source's rows come from: files, the Hub, Python's manual or the user's own function."""

import inspect
import os
import platform
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from corpus.errors import CorpusError, InputError
from corpus.files import file_sha256
from corpus.plugins import load_plugin
from corpus.recipe import Source
from corpus.records import digest
from corpus.sources.batch import BadRow, Batch, from_arrow, from_records
from corpus.sources.files import File, file_batches, find_files
from corpus.sources.files.finding import kind_of
from corpus.sources.hub import hub_tables, pinned_revision
from corpus.sources.python_docs import python_docs


@dataclass(frozen=True)
class Origin:
    #: Lazy, one for each table. The batches of one stream have the same columns, or a part of them.
    streams: list[Iterator[Batch]]
    describe: Callable[[], dict[str, Any]]
    #: The names of the files that are read.
    files: Sequence[str] = ()


def open_origin(
    source: Source, folder: Path, expected: frozenset[str], each: Callable[..., Iterator[Any]] = map
) -> Origin:
    """`expected` are the column names by which a header row is known. `each` maps the hashing over files."""
    if source.path:
        as_received = source.role == "benchmark"
        files = [
            File(path, _relative(path, folder), source.encoding, source.sheet, expected, as_received)
            for path in find_files(source.path, folder)
        ]
        streams = file_batches(files, _relative(folder / source.path, folder), source.kind)
        return Origin(
            streams,
            lambda: _with_digest({"files": list(each(lambda file: _describe(file.path, folder), files))}),
            [file.name for file in files if source.kind or kind_of(file.path)],
        )
    if source.dataset:
        revision = pinned_revision(source, folder)
        name = _relative(folder / source.dataset, folder)
        facts = {
            "dataset": name,
            "revision": revision,
            "config": source.config,
            "split": source.split or "train",
        }
        # Nothing says whether local data behind `datasets` have changed.
        facts = _with_digest(facts) if revision else facts | {"digest": None}
        return Origin([_batches(hub_tables(source, folder, revision), name)], lambda: facts)
    if source.reader:
        return _own_reader(source.reader, source.options, folder)
    manual = {"builtin": source.builtin, "python": platform.python_version()}
    return Origin([_batches(python_docs(), "python_docs")], lambda: _with_digest(manual))


def _with_digest(facts: dict[str, Any]) -> dict[str, Any]:
    return facts | {"digest": digest(facts)}


def _own_reader(reference: str, options: dict[str, Any], folder: Path) -> Origin:
    read = load_plugin(reference, folder)
    try:
        inspect.signature(read).bind(folder, **options)
    except TypeError as error:
        raise InputError(
            f"Cannot call {reference}: {error}. "
            "It gets the recipe's folder, and options as keyword arguments."
        ) from error
    location, _, function = reference.rpartition(":")
    files = [_describe(folder / location, folder)] if location.endswith(".py") else []
    name = f"{files[0]['path']}:{function}" if files else reference

    def batches() -> Iterator[Batch]:
        try:
            rows = read(folder, **options)
            yield from _batches(rows.to_batches(8192) if isinstance(rows, pa.Table) else rows, name)
        except CorpusError:
            raise
        except Exception as error:
            raise InputError(
                f"{name} failed with {type(error).__name__}: {error}. Mend the reader."
            ) from error

    return Origin([batches()], lambda: {"reader": name, "files": files, "digest": None})


def _batches(items: Iterable[Any], name: str) -> Iterator[Batch]:
    """Arrow tables, or rows as mappings or bare strings."""
    first = 1
    for is_table, run in groupby(items, lambda item: isinstance(item, pa.Table | pa.RecordBatch)):
        while part := list(islice(run, 1 if is_table else 2000)):
            count = len(part[0]) if is_table else len(part)
            lines = range(first, first + count)
            yield Batch(name, from_arrow(part[0], name), lines) if is_table else _from_rows(part, lines, name)
            first += count


def _from_rows(rows: list[Any], lines: range, name: str) -> Batch:
    good = {}
    bad = []
    for line, row in zip(lines, rows, strict=True):
        row = {"text": row} if isinstance(row, str) else row
        if not isinstance(row, Mapping):
            bad.append(BadRow(line, f"the reader gave a {type(row).__name__}, not a dict"))
        else:
            good[line] = row
    return Batch(name, from_records(list(good.values()), name), list(good), bad)


def _relative(path: Path, folder: Path) -> str:
    name = Path(os.path.relpath(path, folder)).as_posix()
    return os.fsencode(name).decode(errors="replace")  # a file's name may be any bytes


def _describe(path: Path, folder: Path) -> dict[str, str | None]:
    name = _relative(path, folder)
    try:
        return {"path": name, "sha256": file_sha256(path)}
    except OSError:  # an unreadable document, already among the rejections
        return {"path": name, "sha256": None}
