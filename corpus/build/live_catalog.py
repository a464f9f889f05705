"""Showing analysts a running build, without ever making it wait for them."""

from pathlib import Path
from threading import Event, Thread
from types import TracebackType

from corpus.catalog import connect, writing
from corpus.catalog.journal import Journal
from corpus.columns import to_table, with_columns
from corpus.errors import StorageError
from corpus.plan.scheduler import RequestScheduler
from corpus.progress import Progress
from corpus.records import REJECTIONS, TEXTS

INTERVAL_SECONDS = 5.0


class CatalogUpdater:
    """A thread that writes the state at the start, and then appends to it whenever the catalog is free.

    Rows that it adds have not had their leak check. The build's last write replaces them.
    """

    def __init__(
        self,
        folder: Path,
        first: writing.Snapshot,
        scheduler: RequestScheduler,
        journal: Journal,
        progress: Progress,
    ):
        self._folder = folder
        self._scheduler = scheduler
        self._journal = journal
        self._progress = progress
        self._first: writing.Snapshot | None = first
        self._rows = len(scheduler.results.rows)
        self._rejections = len(scheduler.results.rejections)
        self._offset = 0
        self._told = ""
        self._stop = Event()
        self._thread = Thread(target=self._run, daemon=True)

    def __enter__(self) -> None:
        self._thread.start()

    def __exit__(self, kind: type[BaseException] | None, error: object, trace: TracebackType | None) -> None:
        self._stop.set()
        self._thread.join()
        if kind:
            self._try("stopped")

    def _run(self) -> None:
        self._try("running")
        while not self._stop.wait(INTERVAL_SECONDS):
            if self._first or self._offset != self._journal.size:
                self._try("running")

    def _try(self, state: str) -> None:
        try:
            self._publish(state)
        except StorageError as error:
            if str(error) != self._told and state == "running":
                self._progress.note(f"{error} Generation goes on, into the journal.")
            self._told = str(error)

    def _publish(self, state: str) -> None:
        results = self._scheduler.results
        rows = len(results.rows)
        rejections = len(results.rejections)
        offset = self._journal.size
        texts = with_columns(to_table(results.rows[self._rows : rows], TEXTS), kept=True)
        lost = to_table(results.rejections[self._rejections : rejections], REJECTIONS)
        with connect(self._folder, write=True, patience=0.5) as connection, writing.transaction(connection):
            if self._first:
                writing.replace(connection, self._first)
            writing.append(connection, "texts", texts)
            writing.append(connection, "rejections", lost)
            writing.copy_journal(connection, self._journal, self._offset, offset)
            writing.set_progress(connection, state, self._scheduler.planned, results.finished)
        self._first = None
        self._rows = rows
        self._rejections = rejections
        self._offset = offset
