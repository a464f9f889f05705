"""Keeping to a model's stated rate limits."""

import time

from corpus.recipe import Model
from corpus.records import Request


class Pacer:
    """Spaces requests evenly, since services enforce a minute's limit over shorter spans too."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._next = 0.0

    def wait(self) -> float:
        """The seconds until the next request may go."""
        return max(self._next - time.monotonic(), 0)

    def count(self, request: Request, cap: int) -> None:
        """Note a request that goes now. Services count its whole cap against the limit."""
        minutes = 0.0
        if self._model.requests_per_minute:
            minutes = 1 / self._model.requests_per_minute
        if self._model.tokens_per_minute:
            prompt_tokens = sum(len(message["content"].encode()) for message in request.messages) / 4
            minutes = max(minutes, (prompt_tokens + cap) / self._model.tokens_per_minute)
        self.pause(60 * minutes)

    def pause(self, seconds: float) -> None:
        self._next = max(self._next, time.monotonic() + seconds)
