"""The engine for a service's Batch API. Each batch is in the journal before the service hears of it."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from pydantic import TypeAdapter

from corpus.errors import EngineError
from corpus.generators.engines.prices import BATCH_SHARE
from corpus.generators.engines.services.batch_api import BatchApi
from corpus.generators.engines.services.responses import Response, describe, read_answer
from corpus.generators.engines.services.server import ServerEngine
from corpus.generators.engines.services.service import Call, Service
from corpus.records import Reply, Request

_MOST_REQUESTS = 50_000
_MOST_BYTES = 190_000_000
#: The default of the option `poll_seconds`.
_POLL_SECONDS = 60
#: Batches in a row that may turn out never to have been created.
_MOST_UNSTARTED = 2
_NOT_RUN = Response(503, "batch after batch ended without running a request")
_CALL = TypeAdapter(Call)


@dataclass
class Batch:
    """It goes by its input file, whose id is known before the batch exists. So a killed build finds it again."""

    file: str
    written_at: float
    #: By request id, the state of each call without a stored reply. One without settings waits for a new batch.
    calls: dict[str, dict[str, Any]]
    #: The calls that this build has been asked for, and the service's responses once it has them.
    awaited: list[Call] = field(default_factory=list)
    results: dict[str, Response] | None = None
    is_saved: bool = True

    def put(self, call: Call) -> None:
        self.calls[call.request.id] = _CALL.dump_python(call, exclude={"request"}, exclude_defaults=True)
        self.is_saved = False

    @property
    def dollars(self) -> float:
        """The most that its calls can have cost."""
        states = self.calls.values()
        return float(sum(one.get("bound", 0) + one.get("used", {}).get("dollars", 0) for one in states))


def service_engine(service: Service) -> ServerEngine:
    """Batches that an earlier build sent are collected even if the recipe no longer asks for batches."""
    notes = service.journal.notes
    prefix = f"batch {service.key} "
    earlier = [Batch(**note) for key, note in notes.items() if key.startswith(prefix) and note]
    if service.model.batch or earlier:
        return BatchEngine(service, sorted(earlier, key=lambda batch: batch.written_at))
    return ServerEngine(service)


class BatchEngine(ServerEngine):
    """Sends one batch at a time, and waits for it."""

    def __init__(self, service: Service, earlier: list[Batch]) -> None:
        super().__init__(service)
        self.capacity = _MOST_REQUESTS
        self._journal = service.journal
        self._api = BatchApi(service.client)
        self._batches = earlier
        self._most_requests = _MOST_REQUESTS
        self._unstarted = 0
        self._tidy()

    def submit(self, requests: Sequence[Request]) -> None:
        for request in requests:
            batch = next((batch for batch in self._batches if request.id in batch.calls), None)
            if batch is None:
                self._queue.append(Call(request))
                continue
            call = _CALL.validate_python(batch.calls[request.id] | {"request": request})
            if call.settings:
                batch.awaited.append(call)
            else:
                self._queue.append(call)

    def collect(self) -> list[Reply]:
        replies: list[Reply] = []
        while not replies:
            self._tidy()
            batch = next((batch for batch in self._batches if batch.awaited), None)
            # The first text is asked for directly. A refused field would otherwise take a day to show.
            goes_directly = not (self.model.batch and self._service.has_written)
            if self._failure or (batch is None and goes_directly):
                return super().collect()
            replies = self._settle(batch or self._send_batch())
        return replies

    def _tidy(self) -> None:
        """Drop the calls that are stored or have moved to a later batch, and record what remains."""
        for index, batch in enumerate(self._batches):
            later = self._batches[index + 1 :]
            for request_id in list(batch.calls):
                stored = self._journal.replies.get(request_id)
                is_stored = stored is not None and stored.created_at >= batch.written_at
                if is_stored or any(request_id in other.calls for other in later):
                    del batch.calls[request_id]
                    batch.is_saved = False
        # The newest first: a kill in between must leave a call in two batches, and never in none.
        for batch in reversed(self._batches):
            if not batch.calls:
                self._budget.hold_batch(batch.file, 0)
            if not batch.is_saved:
                note = {"file": batch.file, "written_at": batch.written_at, "calls": batch.calls}
                self._journal.note(f"batch {self._service.key} {batch.file}", note if batch.calls else None)
                batch.is_saved = True
            self._budget.hold_batch(batch.file, batch.dollars)
        self._batches = [batch for batch in self._batches if batch.calls]

    def _send_batch(self) -> Batch:
        calls: list[Call] = []
        lines = bytearray()
        dollars = 0.0
        while self._queue and len(calls) < self._most_requests and len(lines) < _MOST_BYTES:
            call = self._queue[0]
            body = self._service.prepare(call, BATCH_SHARE)
            dollars += call.bound
            if not self._budget.fits(dollars):
                break
            lines += self._api.line(call.request.id, body)
            calls.append(self._queue.popleft())
        if not calls:
            raise self._budget.exhausted(self.model.name, dollars)
        batch = Batch(self._api.upload(bytes(lines)), time.time(), {}, awaited=calls)
        for call in calls:
            batch.put(call)
        self._batches.append(batch)
        self._tidy()
        created = self._api.create(batch.file)
        if isinstance(created, str):
            self._journal.note(f"batch id {batch.file}", created)
        elif 400 <= created.status < 500:
            self._void(batch)
            raise self._service.client.failure(
                describe(created), "Mend that, or remove batch from the model."
            )
        return batch

    def _settle(self, batch: Batch) -> list[Reply]:
        if batch.results is None:
            batch.results = self._wait_for(batch)
        replies = []
        for call in batch.awaited:
            response = batch.results.get(call.request.id, _NOT_RUN)
            try:
                reply = self._service.settle(call, response, BATCH_SHARE)
            except EngineError as error:
                self._failure = self._failure or error
                if read_answer(response):
                    continue  # it is paid for, and stays in the batch for a build that can accept it
                call.failures = 0
                reply = None
            if reply:
                self._budget.pay(reply.dollars or 0)
                replies.append(reply)
            else:
                call.settings = {}
                call.bound = 0.0
                batch.put(call)
                self._queue.append(call)
        batch.awaited = []
        return replies

    def _wait_for(self, batch: Batch) -> dict[str, Response]:
        batch_id = self._journal.notes.get(f"batch id {batch.file}")
        batch_id = batch_id or self._api.made_from(batch.file, batch.written_at)
        if batch_id is None:
            self._void(batch)
            self._unstarted += 1
            if self._unstarted > _MOST_UNSTARTED:
                raise self._service.client.failure(
                    "it starts no batch", "Nothing was paid. Build again later."
                )
            return {}
        self._unstarted = 0
        self._service.tell(
            f"Batch {batch_id} of model {self.model.name} holds {len(batch.calls):,} requests, and can take a day. "
            "You can stop the build: the next one collects it."
        )
        ended = self._api.wait(batch_id, float(self.model.options.get("poll_seconds", _POLL_SECONDS)))
        results = self._api.results(ended)
        if ended.status == "failed":
            self._after_failure(batch, str(ended.errors))
        elif ended.status == "cancelled":
            self._failure = EngineError(f'Batch {batch_id} of model "{self.model.name}" was cancelled.')
        elif ended.status == "completed":
            lost = [state for request_id, state in batch.calls.items() if request_id not in results]
            self._budget.lose(sum(state.get("bound", 0) for state in lost))
        return results

    def _after_failure(self, batch: Batch, errors: str) -> None:
        size = len(batch.calls)
        self._void(batch)
        if "token_limit_exceeded" not in errors or size == 1:
            raise self._service.client.failure(errors, "Mend that, or remove batch from the model.")
        self._most_requests = size // 2
        self._service.tell(
            f"The account cannot queue so many tokens. Batches now hold {size // 2:,} requests."
        )

    def _void(self, batch: Batch) -> None:
        """Record that none of a batch's requests was run."""
        for state in batch.calls.values():
            state.pop("settings", None)
            state.pop("bound", None)
        batch.is_saved = False
        self._queue.extend(batch.awaited)
        batch.awaited = []

    def close(self) -> None:
        self._tidy()
        super().close()
