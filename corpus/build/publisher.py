"""Showing analysts a running build, without ever making it wait for them."""

from pathlib import Path
from threading import Event, Thread
from types import TracebackType

from corpus.catalog import connect, writing
from corpus.catalog.connection import Notify
from corpus.catalog.journal import Journal
from corpus.columns import to_table, with_columns
from corpus.errors import StorageError
from corpus.plan.schedule import Schedule
from corpus.records import REJECTIONS, TEXTS

INTERVAL_SECONDS = 5.0


class Publisher:
    """A thread that writes the state at the start, and then appends to it whenever the catalog is free.

    Rows that it adds have not had their leak check. The build's last write replaces them.
    """

    def __init__(
        self, folder: Path, first: writing.Snapshot, schedule: Schedule, journal: Journal, notify: Notify
    ):
        self._folder, self._schedule, self._journal, self._notify = folder, schedule, journal, notify
        self._first: writing.Snapshot | None = first
        self._rows, self._rejections = len(schedule.harvest.rows), len(schedule.harvest.rejections)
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
                self._notify(f"{error} Generation goes on, into the journal.")
            self._told = str(error)

    def _publish(self, state: str) -> None:
        harvest = self._schedule.harvest
        rows, rejections, offset = len(harvest.rows), len(harvest.rejections), self._journal.size
        texts = with_columns(to_table(harvest.rows[self._rows : rows], TEXTS), kept=True)
        lost = to_table(harvest.rejections[self._rejections : rejections], REJECTIONS)
        with connect(self._folder, write=True, patience=0.5) as connection, writing.transaction(connection):
            if self._first:
                writing.replace(connection, self._first)
            writing.append(connection, "texts", texts)
            writing.append(connection, "rejections", lost)
            writing.copy_journal(connection, self._journal, self._offset, offset)
            writing.set_progress(connection, state, self._schedule.planned, harvest.finished)
        self._first, self._rows, self._rejections, self._offset = None, rows, rejections, offset
