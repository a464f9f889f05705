"""Text as arrays of code points, one text or a batch at a time: what the compiled kernels read."""

import hashlib
import re
import sys
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from corpus.parallel import in_parallel

Array = NDArray[Any]
Span = tuple[int, int]
Strings: TypeAlias = pa.Array | pa.ChunkedArray

#: Widens a number inside a kernel. A bare constant would compile its callee once more for that value.
wide = cast(Callable[[Any], int], np.int64)

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Result = TypeVar("_Result")

_BATCH_BYTES = 1 << 19
#: Bytes that are tested together for ASCII, which the processor then widens many at a time.
_STRETCH = 128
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
    """The UTF-8 bytes of a batch, and the offsets at which its texts start and the last one ends."""
    offsets = _byte_offsets(batch)
    data = np.frombuffer(batch.buffers()[2] or b"", np.uint8)[offsets[0] : offsets[-1]]
    data.flags.writeable = False
    return data, offsets - offsets[0]


def repack(data: Array, offsets: Array) -> pa.Array:
    """The inverse of `unpack`. It copies the bytes that are used, and so lets go of the room behind them."""
    used = pa.allocate_buffer(offsets[-1])
    np.frombuffer(used, np.uint8)[:] = data[: offsets[-1]]
    return pa.LargeStringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), used)


def map_batches(work: Callable[[pa.Array], _Result], texts: Strings) -> Iterator[_Result]:
    """`work` on each batch of `texts`, in order, on all cores and only a few batches ahead."""
    return in_parallel(work, _batches(texts))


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
def decoded(data: Array) -> Array:
    """The code points of one text's UTF-8 bytes."""
    points = np.empty(len(data), np.uint32)
    size = point = 0
    for start in range(0, len(data), _STRETCH):
        stretch = data[start : start + _STRETCH]
        present = np.uint8(0)
        for index in range(len(stretch)):
            points[np.uint64(size + index)] = stretch[index]
            present |= stretch[index]
        if present < 0x80:
            size += len(stretch)
            continue
        for byte in stretch:
            if byte < 0x80:
                point = byte
            elif byte >= 0xC0:
                point = byte & (0x1F if byte < 0xE0 else 0x0F if byte < 0xF0 else 0x07)
            elif size:
                size -= 1
                point = min(point << 6 | byte & 0x3F, 0x10FFFF)
            points[np.uint64(size)] = point
            size += 1
    return points[:size]


@kernel
def encode(points: Array, data: Array) -> int:
    """Write `points` to the start of `data` as UTF-8, and return the number of bytes."""
    present = np.uint32(0)
    for index in range(len(points)):
        data[index] = points[index]
        present |= points[index]
    if present < 0x80:
        return len(points)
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
