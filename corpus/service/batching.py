"""Texts from all requests, gathered into batches for a model that runs on one thread."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from typing import Final, Generic, TypeVar

Result = TypeVar("Result")
#: A batch ends here, so that a long text keeps short ones waiting only once.
_BATCH_CHARACTERS: Final = 40_000


class Batcher(Generic[Result]):
    """No text waits for company: a batch is whatever arrived while the model was busy with the last one.

    Requests take turns, a text each, so that a large one does not hold up the small ones behind it.
    """

    def __init__(self, work: Callable[[list[str]], Sequence[Result]], thread: Executor, most: int) -> None:
        self._work = work
        self._thread = thread
        self._most = most
        self._requests: deque[deque[tuple[str, asyncio.Future[Result]]]] = deque()
        self._running: asyncio.Task[None] | None = None

    async def results(self, texts: Sequence[str]) -> list[Result]:
        """A result for each text. If the caller is cancelled, the texts that have not started are dropped."""
        if not texts:
            return []
        futures: list[asyncio.Future[Result]] = [asyncio.get_running_loop().create_future() for _ in texts]
        self._requests.append(deque(zip(texts, futures, strict=True)))
        if self._running is None or self._running.done():
            self._running = asyncio.create_task(self._run())
        return await asyncio.gather(*futures)

    async def _run(self) -> None:
        while batch := self._next_batch():
            await self._settle(batch)

    def _next_batch(self) -> list[tuple[str, asyncio.Future[Result]]]:
        batch: list[tuple[str, asyncio.Future[Result]]] = []
        characters = 0
        while self._requests and len(batch) < self._most and characters < _BATCH_CHARACTERS:
            request = self._requests.popleft()
            text, future = request.popleft()
            if future.cancelled():
                continue
            batch.append((text, future))
            characters += len(text)
            if request:
                self._requests.append(request)
        return batch

    async def _settle(self, batch: list[tuple[str, asyncio.Future[Result]]]) -> None:
        texts = [text for text, _ in batch]
        try:
            results = await asyncio.get_running_loop().run_in_executor(self._thread, self._work, texts)
        except Exception as error:
            if len(batch) > 1:
                # One text must not fail the requests that it happened to share a batch with.
                for entry in batch:
                    await self._settle([entry])
            elif not batch[0][1].cancelled():
                batch[0][1].set_exception(error)
            return
        for (_, future), result in zip(batch, results, strict=True):
            if not future.cancelled():
                future.set_result(result)
