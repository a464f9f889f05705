"""One build or freeze at a time in a folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from corpus.errors import StorageError


@contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Hold the folder. The system releases the lock when its process ends, however it ends."""
    lock = FileLock(folder / ".corpus.lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise StorageError(
            f"Another `corpus build` or `corpus freeze` is already running in {folder}. Wait for it, or stop it."
        ) from None
    try:
        yield
    finally:
        lock.release()
