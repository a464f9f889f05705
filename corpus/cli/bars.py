"""A build's progress on stderr: bars on a terminal, and a line now and then in a log."""

import time
from datetime import timedelta

from rich import progress

from corpus.build import Progress
from corpus.cli.output import err, note, plain

_LOG_SECONDS = 30


class Bars(Progress):
    def __init__(self) -> None:
        self.display = progress.Progress(
            progress.SpinnerColumn(),
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TextColumn("{task.fields[status]}"),
            progress.TimeElapsedColumn(),
            console=err,
            transient=True,
            disable=not err.is_terminal,
        )
        self._task = self.display.add_task("Starting", total=None, status="")

    def note(self, message: str) -> None:
        note(message)

    def stage(self, name: str, total: int | None = None) -> None:
        self.display.remove_task(self._task)
        self._task = self.display.add_task(plain(name), total=total, status="")
        self._name, self._total, self._first, self._tokens = name, total, -1, 0
        self._start = self._logged = time.monotonic()
        if not err.is_terminal:
            note(name)

    def update(self, done: int, tokens: int = 0) -> None:
        now, status = time.monotonic(), f"{done:,}/{self._total:,}"
        self._first = done if self._first < 0 else self._first
        self._tokens += tokens
        if self._tokens:
            status += f" texts, {self._tokens / (now - self._start):,.0f} tokens/s"
        if done > self._first and self._total:
            left = (self._total - done) * (now - self._start) / (done - self._first)
            status += f", {timedelta(seconds=round(left))} left"
        self.display.update(self._task, completed=done, status=status)
        if not err.is_terminal and now - self._logged > _LOG_SECONDS:
            note(f"{self._name}: {status}")
            self._logged = now
