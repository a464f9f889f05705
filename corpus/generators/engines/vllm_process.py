"""The vLLM engine: each model in a process of its own, since only an exit gives all GPU memory back."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from multiprocessing import Pipe
from typing import Any

from corpus.errors import EngineError
from corpus.generators.engines.engine import Engine, locate_weights
from corpus.recipe import Model
from corpus.records import Reply, Request


class VllmUnusableError(EngineError):
    """vLLM is installed, but cannot run on this machine."""


class VllmEngine(Engine):
    name = "vllm"

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        weights = locate_weights(model)
        self.revision = weights.recorded_revision
        self._pipe, theirs = Pipe()
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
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
            self._log.seek(0)
            tail = "\n".join(self._log.read().decode(errors="replace").splitlines()[-40:])
            raise EngineError(
                f'vLLM stopped while running model "{self.model.name}". Its log ends:\n{tail}'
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
