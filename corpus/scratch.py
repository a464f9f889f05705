"""Arrow arrays on disk, so that memory holds a corpus's keys and not its text.

The files have no name, so the system frees them when the last array goes or the process ends, however it ends.
"""

import mmap
import os
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Lock

import pyarrow as pa

from corpus.errors import StorageError

#: A space keeps this much in memory before it turns to the disk, so that a small corpus never does.
MEMORY_BYTES = 128 << 20
#: Each file is mapped once, since a mapping holds a file descriptor. Its unwritten part takes no room.
FILE_BYTES = 256 << 20
_ALIGNMENT = 64


class ScratchSpace:
    """Room for arrays on the disk of `folder`. Any thread may use it, and it needs no closing.

    Where `folder` cannot be written, as on a mounted release, the system's temporary folder stands in.
    """

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder) if os.access(folder, os.W_OK) else Path(tempfile.gettempdir())
        self._allowance = MEMORY_BYTES
        self._file: _MappedFile | None = None
        self._lock = Lock()

    def put(self, array: pa.Array) -> pa.Array:
        """An equal array that is read from the disk as it is needed."""
        batch = pa.record_batch([array], names=["values"])
        size = pa.ipc.get_record_batch_size(batch)
        with self._lock:
            if size <= self._allowance:
                self._allowance -= size
                return array
        message = batch.serialize()
        with self._lock, disk_errors(self.folder):
            if self._file is None or self._file.room < message.size:
                self._file = _MappedFile(self.folder, max(FILE_BYTES, message.size))
            mapped = self._file.append(message)
        return pa.ipc.read_record_batch(mapped, batch.schema).column(0)


@contextmanager
def disk_errors(folder: Path) -> Iterator[None]:
    """Turn a failure to write working files into an error that says what to do."""
    try:
        yield
    except OSError as error:
        raise StorageError(
            f"Cannot write working files in {folder.resolve()}: {error.strerror or error}. A command needs free "
            "space there for about three times the texts. Free some, and run it again: nothing is lost."
        ) from error


class _MappedFile:
    """It is written with `write`, which reports a full disk. A write to the mapping would end the process."""

    def __init__(self, folder: Path, size: int) -> None:
        self._writer = tempfile.TemporaryFile(dir=folder, prefix=".scratch-", buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._writer.close)
        self._writer.truncate(size)
        self._contents = pa.py_buffer(mmap.mmap(self._writer.fileno(), size, access=mmap.ACCESS_READ))
        self._used = 0

    @property
    def room(self) -> int:
        return int(self._contents.size - self._used)

    def append(self, data: pa.Buffer) -> pa.Buffer:
        start = self._used
        self._writer.seek(start)
        rest = memoryview(data)
        while rest:
            rest = rest[self._writer.write(rest) :]
        self._used += data.size + -data.size % _ALIGNMENT
        return self._contents.slice(start, data.size)
