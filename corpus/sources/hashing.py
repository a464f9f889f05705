"""Ids for whole columns at once."""

from binascii import hexlify
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from xxhash import xxh3_128_digest

from corpus.sources.batch import TEXT

_STEP = 50_000


def hashes(*parts: str | pa.Array) -> pa.Array:
    """For each row, 20 hex digits of the XXH3-128 of its parts. Null counts as empty.

    Frozen releases hold these ids, so the result must never change.
    """
    given = [pa.scalar(part, TEXT) if isinstance(part, str) else part for part in parts]
    values = given[0]
    if len(given) > 1:
        values = pc.binary_join_element_wise(*given, pa.scalar("\x1f", TEXT), null_handling="replace")
    elif values.null_count:
        values = values.fill_null("")
    if not len(values):
        return pa.array([], TEXT)
    _, offsets, data = values.buffers()
    ends = np.frombuffer(offsets, np.int64)[values.offset : values.offset + len(values) + 1]
    view = memoryview(data or b"")
    digits = bytearray()
    for first in range(0, len(values), _STEP):
        spans = pairwise(ends[first : first + _STEP + 1].tolist())
        digests = b"".join([xxh3_128_digest(view[start:end]) for start, end in spans])
        digits += hexlify(np.frombuffer(digests, np.uint8).reshape(-1, 16)[:, :10].tobytes())
    starts = np.arange(len(values) + 1, dtype=np.int64) * 20
    return pa.LargeStringArray.from_buffers(len(values), pa.py_buffer(starts), pa.py_buffer(digits))
