"""What one build keeps so that the next is quicker. Nothing depends on it: it may be deleted at any time.

A result is found by all that it depends on: the program's own code and the settings name its folder, and the
content is its key. A file is named after its hash, so a damaged one is noticed, and its rows are worked out again.
"""

import json
import shutil
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from xxhash import xxh3_128, xxh3_128_hexdigest

from corpus import thai
from corpus.columns import Integers, positions
from corpus.long_columns import blocks
from corpus.parallel import WorkerProcesses, in_parallel
from corpus.records import digest
from corpus.scratch import ScratchSpace

#: Its parent also holds the pins and copies of Hub data sets, which a build must never clear away.
CACHE_FOLDER = Path(".corpus-cache", "build")
WORTH_KEEPING_BYTES = 2 << 20
_KEY = "key"


def worth_keeping(text_bytes: int) -> bool:
    """Whether work on this much text takes longer than finding its results again."""
    return text_bytes >= WORTH_KEEPING_BYTES


class BuildCache:
    """The cache of the project in `folder`. With no folder, as in a dry run, nothing is read or kept."""

    def __init__(self, scratch: ScratchSpace, folder: Path | None = None) -> None:
        self.scratch = scratch
        #: For the work that the cache does not have.
        self.workers = WorkerProcesses()
        self._root = folder / CACHE_FOLDER if folder else None
        self._used: set[Path] = set()

    def folder_for(self, text_bytes: int, *settings: object) -> Path | None:
        """A folder for the results of work on this much text under these settings, if they are worth keeping."""
        if self._root is None or not worth_keeping(text_bytes):
            return None
        folder = self._root / _folder_name(*settings)
        try:
            folder.mkdir(parents=True, exist_ok=True)
            (self._root / ".gitignore").write_text("*\n", encoding="utf-8")
        except OSError:
            return None
        self._used |= {folder, self._root / ".gitignore"}
        return folder

    def rows(self, text_bytes: int, *settings: object) -> "RowCache":
        """The cache of one kind of work that goes row by row."""
        return RowCache(self.folder_for(text_bytes, *settings), self.scratch)

    def keep(self, text_bytes: int, name: str, value: Any) -> None:
        """Store a JSON value in the place of any other of that name, if the disk allows."""
        if folder := self.folder_for(text_bytes, name):
            for file in folder.glob("*"):
                _remove(file)
            with suppress(OSError):
                _write(folder, pa.table({"value": [json.dumps(value)]}))

    def recall(self, name: str) -> Any:
        """The value that was kept under that name, or None."""
        if self._root is None or not self._root.is_dir():
            return None
        for file in (self._root / _folder_name(name)).glob("*"):
            if table := _read(file):
                return json.loads(table["value"][0].as_py())
        return None

    def drop_unused(self) -> None:
        """Remove all that this build has not asked for, such as the texts of a source that is gone."""
        if self._root is None:
            return
        for entry in set(self._root.glob("*")) - self._used:
            _remove(entry)
        with suppress(OSError):  # it stays unless it is empty
            self._root.rmdir()


class Results(NamedTuple):
    table: pa.Table
    #: For each key that was asked for, its row of `table`.
    places: Integers


class RowCache:
    """Results by key, in Arrow files that are mapped into memory. With no folder they go to scratch space."""

    def __init__(self, folder: Path | None, scratch: ScratchSpace) -> None:
        self._folder = folder
        self._scratch = scratch

    def results(
        self,
        keys: pa.ChunkedArray,
        work: Callable[[Integers], pa.Table],
        sizes: Integers,
        order: Integers | None = None,
        at_once: int = 2,
    ) -> Results:
        """A row of results for each of `keys`, which are distinct. Afterwards the cache holds no others.

        `work` is given the numbers of some keys that have none yet, and returns theirs. It gets them in `order`,
        in blocks by their `sizes` in bytes, and `at_once` blocks at a time: even where it runs on all cores, a
        second block fills the gaps.
        """
        tables, places = self._known(keys)
        order = np.arange(len(keys)) if order is None else order
        missing = order[places[order] < 0]
        places[missing] = sum(map(len, tables)) + np.arange(len(missing))
        whole_keys = keys.combine_chunks()  # or each `take` would join the chunks again

        def compute(block: slice) -> pa.Table:
            wanted = missing[block]
            return self._store(work(wanted).append_column(_KEY, whole_keys.take(wanted)))

        with ThreadPoolExecutor(at_once) as pool:
            tables += pool.map(compute, blocks(sizes[missing]))
        return Results(pa.concat_tables(tables), places)

    def _known(self, keys: pa.ChunkedArray) -> tuple[list[pa.Table], Integers]:
        """The stored results of these keys, and each key's row among them, or -1. The others are removed."""
        files = sorted(self._folder.glob("*")) if self._folder else []
        stored = {}
        for file, table in zip(files, in_parallel(_read, files), strict=True):
            if table is None:
                _remove(file)
            else:
                stored[file] = table
        if not stored:
            return [], np.full(len(keys), -1)

        whole = pa.concat_tables(stored.values())
        places = positions(keys, whole[_KEY])
        wanted = np.zeros(len(whole), bool)
        wanted[places[places >= 0]] = True
        tables = []
        start = 0
        for file, table in stored.items():
            own = wanted[start : start + len(table)]
            start += len(table)
            if own.all():
                tables.append(table)
                continue
            if own.any():
                tables.append(self._store(table.filter(own)))
            _remove(file)
        renumbered = np.cumsum(wanted) - 1
        return tables, np.where(places >= 0, renumbered[places], -1)

    def _store(self, table: pa.Table) -> pa.Table:
        """An equal table that is read from the disk as it is needed."""
        if self._folder:
            with suppress(OSError):  # scratch space stands in, and says what to do if the disk is full
                return _write(self._folder, table)
        columns = [self._scratch.put(column.combine_chunks()) for column in table.columns]
        return pa.table(columns, schema=table.schema)


def _folder_name(*settings: object) -> str:
    return digest(program_digest(), settings)


def _write(folder: Path, table: pa.Table) -> pa.Table:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table.combine_chunks())
    contents = sink.getvalue()
    file = folder / xxh3_128_hexdigest(contents)
    # An equal file may be mapped already, and must not be cut short under its readers.
    draft = file.with_suffix(".partial")
    try:
        draft.write_bytes(contents)
        draft.replace(file)
    finally:
        _remove(draft)
    return pa.ipc.open_stream(_mapped(file)).read_all()


def _read(file: Path) -> pa.Table | None:
    """None if the file is not what was written."""
    try:
        contents = _mapped(file)
    except OSError:
        return None
    if xxh3_128(contents).hexdigest() != file.name:
        return None
    return pa.ipc.open_stream(contents).read_all()


def _mapped(file: Path) -> pa.Buffer:
    with pa.memory_map(str(file)) as mapping:
        return mapping.read_buffer()


def _remove(entry: Path) -> None:
    shutil.rmtree(entry, ignore_errors=True)
    with suppress(OSError):
        entry.unlink()


@cache
def program_digest() -> str:
    """A hash of this package's code and data, the text rules among them, and of what it runs on."""
    code = xxh3_128()
    for folder in (Path(__file__).parent, Path(thai.__file__).parent):
        for file in sorted([*folder.rglob("*.py"), *folder.rglob("*.toml"), *folder.rglob("*.sql")]):
            code.update(file.read_bytes())
    # The name of each such folder holds a package's name and version.
    packages = {entry.name for folder in sys.path for entry in Path(folder).glob("*.dist-info")}
    return digest(code.hexdigest(), sys.version, sorted(packages))
