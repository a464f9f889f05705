"""The vLLM engine: each model in a process of its own, since only an exit gives all GPU memory back."""

import contextlib
import os
import re
import signal
import subprocess
import sys
from collections.abc import Sequence
from multiprocessing import Pipe
from pathlib import Path
from typing import Any

from corpus.errors import EngineError
from corpus.generators.engines.engine import Engine, locate_weights
from corpus.recipe import Model
from corpus.records import Reply, Request

_EXCEPTION = re.compile(r"\b[A-Z]\w*(Error|Exception): .*")
_SHOWN_LINES = 12


class VllmUnusableError(EngineError):
    """vLLM is installed, but cannot run on this machine."""


class VllmEngine(Engine):
    name = "vllm"

    def __init__(self, model: Model, log: Path) -> None:
        """All that vLLM prints is added to the file `log`."""
        super().__init__(model)
        weights = locate_weights(model)
        self.revision = weights.recorded_revision
        self._pipe, theirs = Pipe()
        log.parent.mkdir(exist_ok=True)
        self._log = log.open("ab+")
        self._log_start = self._log.tell()
        # A command and not multiprocessing, which would run the user's unguarded script again in the child.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "corpus.generators.engines.vllm_worker", str(theirs.fileno())],
            pass_fds=[theirs.fileno()],
            stdin=subprocess.PIPE,  # never written to: its end tells the worker that we are gone
            stdout=self._log,
            stderr=self._log,
            env={"VLLM_NO_USAGE_STATS": "1", **os.environ},
            start_new_session=True,
        )
        theirs.close()
        try:
            self._pipe.send(model.model_copy(update={"revision": weights.commit}))
            # Twice what vLLM runs at once, so that it never waits for us.
            self.capacity = 2 * self._receive()
        except BaseException:
            self.close()
            raise

    def submit(self, requests: Sequence[Request]) -> None:
        with contextlib.suppress(BrokenPipeError):  # collect reports why the worker is gone
            self._pipe.send(list(requests))

    def collect(self) -> list[Reply]:
        return list(self._receive())

    def _receive(self) -> Any:
        try:
            while not self._pipe.poll(1):
                if self._process.poll() is not None:
                    raise EOFError
            message = self._pipe.recv()
        except (EOFError, ConnectionError):
            self._log.seek(self._log_start)
            cause = _cause_in(self._log.read().decode(errors="replace").splitlines())
            raise EngineError(
                f'vLLM stopped while running model "{self.model.name}":\n{cause}\n'
                f"Its whole log is in {self._log.name}."
            ) from None
        if isinstance(message, EngineError):
            raise message
        return message

    def close(self) -> None:
        self._pipe.close()
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.communicate()
        self._log.close()


def _cause_in(log: list[str]) -> str:
    """The exceptions in a log, or else its end. vLLM's last one only says "See root cause above"."""
    found = (_EXCEPTION.search(line) for line in log if "WARNING" not in line)
    exceptions = list(dict.fromkeys(match[0] for match in found if match))
    return "\n".join(exceptions[:_SHOWN_LINES] or log[-_SHOWN_LINES:])
