"""Running the scheduler's requests through one model after another, while analysts watch the catalog."""

import time
from contextlib import closing
from pathlib import Path
from threading import Event, Thread
from types import TracebackType

from corpus.catalog import connect, writing
from corpus.catalog.journal import Journal
from corpus.columns import to_table, with_columns
from corpus.errors import EngineError, StorageError
from corpus.generators.engines import Engine, open_engine
from corpus.plan.scheduler import Scheduler
from corpus.progress import Progress
from corpus.recipe import Recipe
from corpus.records import REJECTIONS, TEXTS


def generate(scheduler: Scheduler, recipe: Recipe, journal: Journal, progress: Progress) -> None:
    while name := scheduler.next_model():
        model = recipe.model(name)
        # A model without a stated revision stays at the one that first answered, wherever its branch has gone.
        first = (
            None
            if model.url or (recipe.folder / model.model).is_dir()
            else journal.revisions.get(model.model)
        )
        progress.stage(f"Loading {name}")
        pinned = model.model_copy(update={"revision": model.revision or first})
        with closing(open_engine(pinned, recipe, progress)) as engine:
            chosen = ' (chosen by "auto")' if model.engine == "auto" else ""
            progress.note(f"Model {name} ({model.model}) runs on {engine.name}{chosen}.")
            progress.stage(f"Writing with {name}", scheduler.planned)
            _drain(scheduler, engine, name, progress)


def _drain(scheduler: Scheduler, engine: Engine, name: str, progress: Progress) -> None:
    flying = 0
    clock = time.monotonic()

    def top_up() -> int:
        nonlocal flying
        if batch := scheduler.take(name, engine.capacity - flying):
            engine.submit(batch)
            flying += len(batch)
        return flying

    progress.update(scheduler.results.finished)
    while top_up():
        replies = engine.collect()
        if not replies:
            raise EngineError(f'The engine of model "{name}" gave no reply to {flying} requests.')
        before = clock
        clock = time.monotonic()
        scheduler.store(replies, engine, clock - before)
        flying -= len(replies)
        # Refilled before the replies are gated, so that the model works meanwhile.
        top_up()
        scheduler.resume(replies)
        progress.update(scheduler.results.finished, sum(reply.completion_tokens for reply in replies))


INTERVAL_SECONDS = 5.0


class LiveCatalogWriter:
    """A thread that writes the state at the start, and then appends to it whenever the catalog is free.

    Rows that it adds have not had their leak check. The build's last write replaces them.
    """

    def __init__(
        self,
        folder: Path,
        first: writing.Snapshot,
        scheduler: Scheduler,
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
