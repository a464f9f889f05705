"""Opening the catalog for a moment, around whoever else has it open; and one build at a time in a folder."""

import re
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb
from filelock import FileLock, Timeout

from corpus.catalog.migrations import is_current, migrate
from corpus.errors import InputError, StorageError
from corpus.progress import SILENT, Progress

CATALOG_FILE = "catalog.duckdb"
Connection = duckdb.DuckDBPyConnection

_STORAGE_ERRORS = (
    duckdb.IOException,
    duckdb.TransactionException,
    duckdb.FatalException,
    duckdb.SerializationException,
)
_DAMAGE = re.compile("not a valid DuckDB|Corrupt|checksum|Could not read (all|enough)|deserialize", re.I)


class CatalogBusyError(StorageError):
    """Another process holds the catalog."""


@contextmanager
def connect(
    folder: str | Path = ".",
    *,
    write: bool = False,
    patience: float = float("inf"),
    progress: Progress = SILENT,
) -> Iterator[Connection]:
    """The catalog of `folder`, at the current schema version.

    DuckDB locks the file against other processes. While one holds it, `notify` is told which, and after
    `patience` seconds CatalogBusyError is raised.
    """
    path = Path(folder) / CATALOG_FILE
    try:
        if not path.exists():
            if not write:
                raise InputError(f"There is no {path}. Run `corpus build` first.")
            _create(path)
        connection = _open(path, write, patience, progress)
        try:
            if not write and not is_current(connection):
                connection.close()
                connection = _open(path, True, patience, progress)
            if write:
                _remove_spill_files(path)
            migrate(connection)
            yield connection
        finally:
            connection.close()
    except _STORAGE_ERRORS as error:
        if _DAMAGE.search(str(error)):
            raise StorageError(
                f"{path} is damaged, perhaps by an interrupted copy. Put a whole copy in its place, or move it "
                "away and run `corpus build`, which makes it again from the sources, the journal and releases/ "
                "with no request. Only tables of your own would be lost."
            ) from error
        raise StorageError(
            f"Cannot use {path}: {str(error).splitlines()[0]}. If the disk is full, free some space and run "
            "the command again: the catalog is as it was, and every reply is in the journal."
        ) from error


def scratch() -> Connection:
    """An in-memory database, for SQL on Arrow tables."""
    return _configured(duckdb.connect())


def limit_memory(connection: Connection) -> None:
    """Left alone, DuckDB keeps all that it reads or writes, up to most of the machine's memory."""
    connection.execute("SET memory_limit = '2GB'")


def _create(path: Path) -> None:
    # Made aside and renamed: a kill between creating the file and writing its header leaves one that never opens.
    draft = path.with_name(path.name + ".new")
    for leftover in path.parent.glob(draft.name + "*"):
        leftover.unlink()
    # The old storage format is the one that every DuckDB client from 1.0 on can open.
    with duckdb.connect(draft, config={"storage_compatibility_version": "v1.0.0"}) as connection:
        migrate(connection)
        connection.execute("CHECKPOINT")
    draft.rename(path)


def _remove_spill_files(path: Path) -> None:
    """DuckDB leaves these behind when it is killed. They are nobody's while this process may write."""
    shutil.rmtree(path.with_name(path.name + ".tmp"), ignore_errors=True)


def _open(path: Path, write: bool, patience: float, progress: Progress) -> Connection:
    start = time.monotonic()
    told = None
    while True:
        try:
            return _configured(duckdb.connect(path, read_only=not write))
        except duckdb.ConnectionException as error:
            raise CatalogBusyError(
                f"This process has another connection to {path.name}. Close it and try again; nothing is lost."
            ) from error
        except duckdb.IOException as error:
            if not re.search("Could not set lock|already open in", str(error)):
                raise
            holder = re.search(r"(?:held|open) in\s+(.+?\(PID \d+\))", str(error))
            message = f"{path.name} is open in {holder[1] if holder else 'another process'}"
            if time.monotonic() - start >= patience:
                raise CatalogBusyError(
                    f"{message}. Close that connection to let the write through."
                ) from error
            if message != told and time.monotonic() - start > 1:
                progress.note(f"{message}. Waiting for that connection to close; nothing is lost meanwhile.")
                told = message
            time.sleep(0.1)


def _configured(connection: Connection) -> Connection:
    connection.execute("SET autoinstall_known_extensions = false; SET enable_progress_bar = false")
    return connection


@contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Hold the folder. The system releases the lock when its process ends, however it ends."""
    lock = FileLock(folder / ".corpus.lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise StorageError(
            f"Another `corpus build` or `corpus freeze` is already running in {folder}. Wait for it, or stop it."
        ) from None
    try:
        yield
    finally:
        lock.release()
