"""A long command's progress on stderr: bars on a terminal, and a line now and then in a log."""

import os
import time
from contextlib import AbstractContextManager, nullcontext
from datetime import timedelta

from rich import progress

from corpus.cli.output import Notes, err, note, plain
from corpus.progress import SILENT, Progress

_LOG_SECONDS = 30


class Bars(Notes):
    def __init__(self) -> None:
        self._display = progress.Progress(
            progress.SpinnerColumn(),
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TextColumn("{task.fields[status]}"),
            progress.TimeElapsedColumn(),
            console=err,
            transient=True,
            disable=not err.is_terminal,
        )
        self._task = self._display.add_task("Starting", total=None, status="")

    def __enter__(self) -> "Bars":
        self._display.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._display.stop()

    def stage(self, name: str, total: int | None = None) -> None:
        self._display.remove_task(self._task)
        self._task = self._display.add_task(plain(name), total=total, status="")
        self._name = name
        self._total = total
        self._first = -1
        self._tokens = 0
        self._start = self._logged = time.monotonic()
        if not err.is_terminal:
            note(name)

    def update(self, done: int, tokens: int = 0) -> None:
        now = time.monotonic()
        status = f"{done:,}/{self._total:,}"
        self._first = done if self._first < 0 else self._first
        self._tokens += tokens
        if self._tokens:
            status += f" texts, {self._tokens / (now - self._start):,.0f} tokens/s"
        if done > self._first and self._total:
            left = (self._total - done) * (now - self._start) / (done - self._first)
            status += f", {timedelta(seconds=round(left))} left"
        self._display.update(self._task, completed=done, status=status)
        if not err.is_terminal and now - self._logged > _LOG_SECONDS:
            note(f"{self._name}: {status}")
            self._logged = now


def progress_bars() -> AbstractContextManager[Progress]:
    """The progress of a long command. Of several training processes, only the first shows any."""
    return Bars() if is_first_process() else nullcontext(SILENT)


def is_first_process() -> bool:
    return os.environ.get("RANK", "0") == "0"
