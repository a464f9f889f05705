"""Work on a stream of batches with all cores, in order and in bounded memory."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import pyarrow as pa

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def in_parallel(work: Callable[[_Item], _Result], items: Iterable[_Item]) -> Iterator[_Result]:
    """`work` of each item, in order, from one thread a core. Only a few items are taken ahead.

    Errors come in the order in which `map` would raise them, whether from `work` or from `items`.
    Threads gain only where `work` runs in Arrow, numpy or a kernel, which release the interpreter's lock.
    """
    threads = pa.cpu_count()
    running: deque[Future[_Result]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for future in _submitted(pool, work, items):
            running.append(future)
            if len(running) > 2 * threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def _submitted(
    pool: ThreadPoolExecutor, work: Callable[[_Item], _Result], items: Iterable[_Item]
) -> Iterator[Future[_Result]]:
    try:
        for item in items:
            yield pool.submit(work, item)
    except Exception as error:
        failed: Future[_Result] = Future()
        failed.set_exception(error)
        yield failed
