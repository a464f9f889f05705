"""Work on batches with all cores: in threads where it is compiled, and in processes where it is Python."""

import os
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from multiprocessing import current_process
from threading import Lock, Thread
from typing import TypeVar

import pyarrow as pa

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

#: Python takes a few seconds for this much text, and starting the workers takes about one.
WORTH_A_PROCESS_BYTES = 24 << 20
#: Each holds its own copy of the program, of about 200 MB.
_MOST_WORKERS = 16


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


class WorkerProcesses:
    """Runs Python for the threads of one command, which would otherwise wait for one another.

    The processes start only once there has been enough work, and end by themselves after some idle seconds.
    """

    def __init__(self) -> None:
        #: How many calls can run at once. A worker of the user's own pool may not start processes.
        self.count: int = 1 if current_process().daemon else min(pa.cpu_count(), _MOST_WORKERS)
        self._bytes_given = 0
        self._lock = Lock()

    def run(self, text_bytes: int, function: Callable[..., _Result], *arguments: object) -> _Result:
        """`function(*arguments)`, which works on this much text and changes nothing outside itself."""
        with self._lock:
            self._bytes_given += text_bytes
            is_worthwhile = self.count > 1 and self._bytes_given > WORTH_A_PROCESS_BYTES
        if not is_worthwhile:
            return function(*arguments)
        # Not multiprocessing, which would run the user's unguarded script again in each child.
        from joblib.externals.loky import get_reusable_executor

        pool = get_reusable_executor(self.count, initializer=_end_with_parent, initargs=(os.getpid(),))
        result: _Result = pool.submit(function, *arguments).result()
        return result


def _end_with_parent(parent: int) -> None:
    """A worker whose build was killed would wait for ever to hand over its result."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    if os.name == "posix":  # elsewhere the parent may be a launcher, and its id never changes
        Thread(target=watch, daemon=True).start()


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
