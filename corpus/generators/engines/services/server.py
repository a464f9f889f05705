"""The engine for any OpenAI-compatible server: a thread for each request, within the limits and the budget."""

import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any

from corpus.errors import EngineError
from corpus.generators.engines.engine import Engine
from corpus.generators.engines.pacing import Pacer
from corpus.generators.engines.services.responses import Response, Trouble, describe, diagnose, read_answer
from corpus.generators.engines.services.service import Call, Service, backoff
from corpus.records import Reply, Request

#: The default of the option `max_wait`: the seconds for which a rate limit may let nothing through.
_MOST_WAIT = 3600
_LONGEST_PAUSE = 15
_IDLE_SECONDS = 0.05


class ServerEngine(Engine):
    name = "server"

    def __init__(self, service: Service) -> None:
        super().__init__(service.model)
        self.capacity = service.model.concurrency
        self._service = service
        self._budget = service.budget
        self._pacer = Pacer(service.model)
        #: The calls whose next try has not been sent.
        self._queue: deque[Call] = deque()
        self._responses: SimpleQueue[tuple[Call, Response | Exception]] = SimpleQueue()
        self._flying = 0
        #: How many may fly at once. A rate limit halves it, and each answer adds one again.
        self._window = service.model.concurrency
        self._limited_since: float | None = None
        self._paused_until = 0.0
        self._pauses = 0
        self._failure: EngineError | None = None

    def submit(self, requests: Sequence[Request]) -> None:
        self._queue.extend(map(Call, requests))
        self._send()

    def collect(self) -> list[Reply]:
        """After a failure the calls under way still finish and are returned, since they are paid for."""
        replies: list[Reply] = []
        while not replies:
            self._send()
            if not self._flying and self._failure:
                raise self._failure
            with suppress(Empty):
                replies += self._receive(*self._responses.get(timeout=self._pacer.wait() or _IDLE_SECONDS))
            while not self._responses.empty():
                replies += self._receive(*self._responses.get())
        return replies

    def wind_down(self) -> list[Reply]:
        replies: list[Reply] = []
        while self._flying:
            replies += self._receive(*self._responses.get())
        return replies

    def _has_room(self) -> bool:
        # The first request goes alone, so that a mistake costs one request and not a window of them.
        window = self._window if self._service.has_written else 1
        return bool(self._queue) and not self._failure and self._flying < window

    def _send(self) -> None:
        while self._has_room() and not self._pacer.wait():
            call = self._queue[0]
            try:
                body = self._service.prepare(call)
            except EngineError as error:
                self._failure = error
                return
            if not self._budget.fits(call.bound):
                # Those in flight will cost less than is held for them, which may leave enough.
                if not self._flying:
                    self._failure = self._budget.exhausted(self.model.name, call.bound)
                return
            self._queue.popleft()
            self._budget.hold(call.bound)
            self._pacer.count(call.request, call.cap or call.request.max_tokens)
            self._flying += 1
            # Daemon threads, so that Ctrl-C does not wait for a slow server.
            Thread(target=self._ask, args=[call, body], daemon=True).start()

    def _ask(self, call: Call, body: dict[str, Any]) -> None:
        time.sleep(call.delay)
        try:
            self._responses.put((call, self._service.client.ask(body)))
        except Exception as error:
            self._responses.put((call, error))

    def _receive(self, call: Call, response: Response | Exception) -> list[Reply]:
        self._flying -= 1
        self._budget.release(call.bound)
        paid_before = call.used.dollars or 0
        reply = None
        try:
            if isinstance(response, Exception):
                raise self._service.client.failure(repr(response), "Check url and the model's options.")
            self._adjust_pace(response)
            reply = self._service.settle(call, response)
        except EngineError as error:
            self._failure = self._failure or error
        if reply is None:
            # What its tries have cost stays held, until a reply shows it or the build ends without one.
            self._budget.hold((call.used.dollars or 0) - paid_before)
            self._queue.appendleft(call)
            return []
        self._budget.release(paid_before)
        self._budget.pay(reply.dollars or 0)
        return [reply]

    def _adjust_pace(self, response: Response) -> None:
        if read_answer(response):
            self._window = min(self._window + 1, self.model.concurrency)
            self._limited_since = None
            self._pauses = 0
        elif diagnose(response) is Trouble.RATE_LIMIT and time.monotonic() >= self._paused_until:
            self._wait_out(response)

    def _wait_out(self, response: Response) -> None:
        now = time.monotonic()
        self._limited_since = self._limited_since or now
        self._pauses += 1
        self._window = max(min(self._window, self._flying + 1) // 2, 1)
        pause = response.retry_after or backoff(self._pauses, _LONGEST_PAUSE)
        if now + pause - self._limited_since > float(self.model.options.get("max_wait", _MOST_WAIT)):
            raise self._service.client.failure(
                describe(response),
                "Its rate limit outlasts max_wait in the model's options. Build again later.",
            )
        self._service.tell(f"Model {self.model.name} has met a rate limit. The build waits, and slows down.")
        self._pacer.pause(pause)
        self._paused_until = now + pause

    def close(self) -> None:
        self._service.client.api.close()
