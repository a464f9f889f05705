"""Text as arrays of code points, one text or a batch at a time: what the compiled kernels read."""

import hashlib
import re
import sys
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Array = NDArray[Any]
Span = tuple[int, int]
Strings: TypeAlias = pa.Array | pa.ChunkedArray

#: Widens a number inside a kernel. A bare constant would compile its callee once more for that value.
wide = cast(Callable[[Any], int], np.int64)

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Result = TypeVar("_Result")

_BATCH_BYTES = 1 << 19
#: Kernels import what they use by name, from the module that defines it.
_IMPORT = re.compile(rb"^from (corpus\.[\w.]+) import", re.M)


def kernel(function: _Function) -> _Function:
    """Compile `function` with numba when it is first called, and keep the machine code on disk.

    numba looks only at the function's own file to tell whether that code is stale, though it holds the
    kernels and constants of other files too. It files the code under the function's qualified name, so that
    name gets a hash of every source that the function can reach.
    """
    function.__qualname__ += f"_{_sources_digest(function.__module__)}"
    return cast(_Function, numba.njit(cache=True, nogil=True)(function))


@cache
def _sources_digest(module: str) -> str:
    """A hash of a module's source, and of the sources that it imports from this package, however far."""
    source = Path(str(sys.modules[module].__file__)).read_bytes()
    imported = _IMPORT.findall(source)
    parts = [_sources_digest(name.decode()).encode() for name in imported]
    return hashlib.sha256(b"".join([source, *parts])).hexdigest()[:12]


def to_points(text: str) -> Array:
    # Writable like every other array here, or each kernel would be compiled twice.
    return np.frombuffer(bytearray(text, "utf-32-le", "surrogatepass"), np.uint32)


def to_text(points: Array) -> str:
    return str(points.data, "utf-32-le", "surrogatepass")


def to_spans(bounds: Array) -> list[Span]:
    """Spans from an array of alternating starts and ends."""
    offsets = iter(bounds.tolist())
    return list(zip(offsets, offsets, strict=True))


def unpack(batch: pa.Array) -> tuple[Array, Array]:
    """The code points of a batch, and the offsets at which its texts start and the last one ends."""
    data = np.frombuffer(batch.buffers()[2] or b"", np.uint8)
    data.flags.writeable = False
    return _decode(data, _byte_offsets(batch).copy())


def repack(points: Array, offsets: Array) -> pa.Array:
    """The inverse of `unpack`."""
    data, ends = _encode(points, offsets)
    return pa.LargeStringArray.from_buffers(len(ends) - 1, pa.py_buffer(ends), pa.py_buffer(data))


def map_batches(work: Callable[[pa.Array], _Result], texts: Strings) -> Iterator[_Result]:
    """`work` on each batch of `texts`, in order, on all cores and only a few batches ahead."""
    threads = pa.cpu_count()
    with ThreadPoolExecutor(threads) as pool:
        running: deque[Future[_Result]] = deque()
        for batch in _batches(texts):
            running.append(pool.submit(work, batch))
            if len(running) > 2 * threads:
                yield running.popleft().result()
        yield from (future.result() for future in running)


def _batches(texts: Strings) -> Iterator[pa.Array]:
    for chunk in texts.chunks if isinstance(texts, pa.ChunkedArray) else [texts]:
        strings = chunk.cast(pa.large_string())
        start = 0
        while start < len(strings):
            offsets = _byte_offsets(strings)
            end = int(np.searchsorted(offsets, offsets[start] + _BATCH_BYTES))
            yield strings[start:end]
            start = end


def _byte_offsets(strings: pa.Array) -> Array:
    return np.frombuffer(strings.buffers()[1], np.int64, len(strings) + 1, 8 * strings.offset)


@kernel
def _decode(data: Array, ends: Array) -> tuple[Array, Array]:
    points = np.empty(ends[-1] - ends[0], np.uint32)
    offsets = np.zeros(len(ends), np.int64)
    for row in range(len(ends) - 1):
        size = _decode_one(data[ends[row] : ends[row + 1]], points[offsets[row] :])
        offsets[row + 1] = offsets[row] + size
    return points[: offsets[-1]], offsets


@kernel
def _decode_one(data: Array, points: Array) -> int:
    highest = np.uint8(0)
    for index in range(len(data)):
        points[index] = data[index]
        highest = max(highest, data[index])
    if highest < 0x80:
        return len(data)
    size = point = 0
    for byte in data:
        if byte < 0x80:
            point = byte
        elif byte >= 0xC0:
            point = byte & (0x1F if byte < 0xE0 else 0x0F if byte < 0xF0 else 0x07)
        elif size:
            size -= 1
            point = min(point << 6 | byte & 0x3F, 0x10FFFF)
        points[np.uint64(size)] = point
        size += 1
    return size


@kernel
def _encode(points: Array, offsets: Array) -> tuple[Array, Array]:
    points = points[: offsets[-1]]
    total = len(points)
    for index in range(len(points)):
        total += (points[index] >= 0x80) + (points[index] >= 0x800) + (points[index] >= 0x10000)
    data = np.empty(total, np.uint8)
    ends = np.zeros(len(offsets), np.int64)
    for row in range(len(offsets) - 1):
        ends[row + 1] = ends[row] + _encode_one(points[offsets[row] : offsets[row + 1]], data[ends[row] :])
    return data, ends


@kernel
def _encode_one(points: Array, data: Array) -> int:
    size = 0
    for point in points:
        if point < 0x80:
            data[np.uint64(size)] = point
            size += 1
            continue
        tail = 1 + (point >= 0x800) + (point >= 0x10000)
        data[size] = (0xFF80 >> tail) & 0xFF | point >> 6 * tail
        for place in range(1, tail + 1):
            data[size + place] = 0x80 | (point >> 6 * (tail - place)) & 0x3F
        size += tail + 1
    return size
