"""Shingles, the overlapping runs of letters in a text's key, hashed straight from Arrow's buffers."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
from numba import types
from numba.extending import intrinsic
from numba.np.numpy_support import carray

from corpus.thai.key import CODE_POINTS, decode, fold, folding_table
from corpus.thai.points import Array, kernel, wide

Result = TypeVar("Result")

#: Hashes lie between 0 and this, so that sums and differences of them fit a signed word.
HASH_LIMIT = 1 << 62
_BASE = np.uint64(0x9E3779B97F4A7C15)
_BYTES_PER_TASK = 1 << 18


class Texts(NamedTuple):
    """Where texts lie in memory. It does not keep them alive: hold the Arrow arrays while it is in use."""

    addresses: Array
    lengths: Array
    table: Array
    shingle: int

    def take(self, rows: Array) -> "Texts":
        return self._replace(addresses=self.addresses[rows], lengths=self.lengths[rows])

    def key(self, row: int) -> Array:
        key = np.empty(self.lengths[row] + 1, np.int32)
        return key[: read_key(self, row, key)]

    def hashes(self, row: int) -> Array:
        """The hash of the shingle at each place in a text's key."""
        room = self.lengths[row] + 1
        return read_hashes(self, row, np.empty(room, np.int32), np.empty(room, np.int64))


def locate(chunks: Sequence[pa.Array], shingle: int, keep: Array | None = None) -> tuple[Texts, Array]:
    """The texts of these string arrays that `keep` marks and that are not null, and their row numbers."""
    places = [_places(chunk) for chunk in chunks if len(chunk)] or [(np.empty(0, np.int64),) * 3]
    addresses, lengths, valid = map(np.concatenate, zip(*places, strict=True))
    rows = np.flatnonzero(valid if keep is None else np.logical_and(valid, keep))
    texts = Texts(addresses, lengths, np.empty(0, np.int32), shingle).take(rows)
    seen = np.zeros(CODE_POINTS, np.bool_)
    seen[:128] = True
    in_parallel(lambda start, stop: _mark_code_points(texts, start, stop, seen), texts.lengths)
    return texts._replace(table=folding_table(np.flatnonzero(seen).tolist())), rows


def _places(chunk: pa.Array) -> tuple[Array, Array, Array]:
    width = {pa.string(): np.int32, pa.large_string(): np.int64}[chunk.type]
    _, offsets, data = chunk.buffers()
    edges = np.frombuffer(offsets, width, chunk.offset + len(chunk) + 1)[chunk.offset :].astype(np.int64)
    valid = (
        np.from_dlpack(chunk.is_valid().cast(pa.uint8()))
        if chunk.null_count
        else np.ones(len(chunk), np.uint8)
    )
    return edges[:-1] + (data.address if data else 0), np.diff(edges), valid


def in_parallel(work: Callable[[int, int], Result], lengths: Array) -> list[Result]:
    """`work(start, stop)` over ranges of rows with like amounts of text, on Arrow's number of threads."""
    ends = np.cumsum(lengths)
    total = int(ends[-1]) if len(ends) else 0
    tasks = min(total // _BYTES_PER_TASK, 16 * pa.cpu_count())
    if tasks < 2:
        return [work(0, len(lengths))]
    edges = [0, *np.searchsorted(ends, np.arange(1, tasks) * total // tasks).tolist(), len(lengths)]
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        return list(pool.map(lambda span: work(*span), pairwise(edges)))


def sort_in_parallel(values: Array, threads: int) -> None:
    """Sort `values` in place: each half of them on half of the `threads`."""
    if threads < 2 or values.nbytes < 2 * _BYTES_PER_TASK:
        values.sort()
        return
    middle = len(values) // 2
    values.partition(middle)
    with ThreadPoolExecutor(1) as pool:
        lower_half = pool.submit(sort_in_parallel, values[:middle], threads // 2)
        sort_in_parallel(values[middle:], threads - threads // 2)
        lower_half.result()


@intrinsic
def _pointer(typing_context: Any, address: Any) -> Any:
    pointer = types.CPointer(types.uint8)
    return pointer(address), lambda context, builder, _, values: builder.inttoptr(
        values[0], context.get_value_type(pointer)
    )


@kernel
def read_bytes(texts: Texts, row: int) -> Any:
    return carray(_pointer(texts.addresses[row]), texts.lengths[row])  # type: ignore[call-arg]


@kernel
def read_key(texts: Texts, row: int, key: Array) -> int:
    return fold(read_bytes(texts, row), texts.table, key, wide(0))


@kernel
def _mark_code_points(texts: Texts, start: int, stop: int, seen: Array) -> None:
    for row in range(start, stop):
        data = read_bytes(texts, row)
        for block in range(0, len(data), 64):
            piece = data[block : block + 64]
            bits = np.uint8(0)
            for at in range(len(piece)):
                bits = np.uint8(bits | piece[at])
            for at in range(len(piece) if bits > 127 else 0):
                if piece[at] >= 0xC0:
                    point = decode(data, block + at)[0]
                    if not seen[point]:  # a write would take the cache line from the other threads
                        seen[point] = True


@kernel
def hash_whole(values: Array) -> Any:
    """A sum over places, so that it is vectorised. It is never 0."""
    total = np.uint64(0)
    for at in range(len(values)):
        mixed = np.uint32(np.uint32(values[at] + at * 0x9E3779B9) * np.uint32(0x85EBCA6B))
        mixed = np.uint32(mixed ^ mixed >> np.uint32(15))
        total += np.uint64(mixed) * np.uint64(np.uint32(mixed * np.uint32(0xC2B2AE35)))
    return np.int64(total >> np.uint64(2)) + 1


def spellings_of(texts: Texts) -> Array:
    """A hash of each text's bytes."""
    return np.concatenate(in_parallel(lambda start, stop: _spell(texts, start, stop), texts.lengths))


@kernel
def _spell(texts: Texts, start: int, stop: int) -> Array:
    spellings = np.empty(stop - start, np.int64)
    for row in range(start, stop):
        spellings[row - start] = hash_bytes(read_bytes(texts, row))
    return spellings


@kernel
def hash_bytes(data: Array) -> Any:
    whole = len(data) // 4 * 4
    return hash_whole(data[:whole].view(np.uint32)) + hash_whole(data[whole:]) + len(data)


@kernel
def hash_shingles(key: Array, length: int, shingle: int, hashes: Array) -> Array:
    """The polynomial hashes of the shingles of `key[:length]`, in order, as a slice of the buffer `hashes`.

    What each step adds is worked out first, since that can be vectorised. Then four windows roll at once, over
    a quarter of the key each, since each step waits for the last one's product.
    """
    count = max(length - shingle + 1, 0)
    if not count:
        return hashes[:0]
    leaving = np.uint64(1)
    for _ in range(shingle):
        leaving *= _BASE
    entering = key[shingle:]
    for at in range(count - 1):
        hashes[at] = np.uint64(np.uint32(entering[at])) - np.uint64(np.uint32(key[at])) * leaving
    quarter = count // 4
    first = _hash_window(key, wide(0), shingle)
    second = _hash_window(key, quarter, shingle)
    third = _hash_window(key, 2 * quarter, shingle)
    fourth = _hash_window(key, 3 * quarter, shingle)
    for at in range(quarter):
        first = _roll(hashes, at, first)
        second = _roll(hashes, at + quarter, second)
        third = _roll(hashes, at + 2 * quarter, third)
        fourth = _roll(hashes, at + 3 * quarter, fourth)
    for at in range(4 * quarter, count):
        fourth = _roll(hashes, at, fourth)
    return hashes[:count]


@kernel
def _hash_window(key: Array, start: int, shingle: int) -> Any:
    window = np.uint64(0)
    for at in range(start, start + shingle):
        window = (window + np.uint64(key[np.uint64(at)])) * _BASE
    return window


@kernel
def _roll(hashes: Array, at: int, window: Any) -> Any:
    """Put the hash of `window` in the place of the step at `at`, and return the next window."""
    step = np.uint64(hashes[np.uint64(at)])
    hashes[np.uint64(at)] = window >> np.uint64(2)
    return (window + step) * _BASE


@kernel
def read_hashes(texts: Texts, row: int, key: Array, hashes: Array) -> Array:
    return hash_shingles(key, read_key(texts, row, key), texts.shingle, hashes)


@kernel
def set_size(count: int) -> int:
    """Slots for a set of `count` hashes. Small sets stay sparse: a collision costs a mispredicted branch."""
    slots = 16
    while slots < 2 * count or slots < min(8 * count, 1 << 14):
        slots *= 2
    return slots


@kernel
def slot_of(members: Array, value: int) -> Any:
    """Where `value` is in a set, or else the empty slot where it would go."""
    mask = np.uint64(len(members) - 1)
    slot = np.uint64(value ^ value >> 24) & mask  # a polynomial's low bits are weak
    while members[slot] != 0 and members[slot] != value:
        slot = (slot + np.uint64(1)) & mask
    return slot


@kernel
def holds(members: Array, value: int) -> Any:
    return members[slot_of(members, value)] != 0


@kernel
def make_set(hashes: Array, space: Array) -> tuple[Array, int]:
    """A set of `hashes` in the buffer `space`, and its size. The distinct ones move to the front."""
    members = space[: set_size(len(hashes))]
    for slot in range(len(members)):
        members[slot] = 0
    count = 0
    for value in hashes:
        slot = slot_of(members, value)
        if members[slot] == 0:
            members[slot] = value
            hashes[np.uint64(count)] = value
            count += 1
    return members, count


@kernel
def held(members: Array, hashes: Array) -> Array:
    """Which of `hashes` are in the set `members`."""
    marks = np.empty(len(hashes), np.bool_)
    for at in range(len(hashes)):
        marks[at] = holds(members, hashes[at])
    return marks


def hash_key(key: str, shingle: int) -> Array:
    letters = np.frombuffer(bytearray(key.encode("utf-32-le")), np.int32)
    return hash_shingles(letters, len(letters), shingle, np.empty(len(letters), np.int64))


def set_of(hashes: Array) -> Array:
    return make_set(hashes.copy(), np.empty(set_size(len(hashes)), np.int64))[0]


def distinct(hashes: Array) -> Array:
    hashes = hashes.copy()
    return hashes[: make_set(hashes, np.empty(set_size(len(hashes)), np.int64))[1]]


def runs(marks: Array, shortest: int = 1) -> Array:
    """The start and end of each run of true values that is at least `shortest` long."""
    return _run_edges(marks, shortest).reshape(-1, 2)


@kernel
def _run_edges(marks: Array, shortest: int) -> Array:
    edges = np.empty(len(marks) + 1, np.int64)
    count = 0
    start = 0
    for at in range(len(marks) + 1):
        if at == len(marks) or not marks[at]:
            if at - start >= shortest:
                edges[count] = start
                edges[count + 1] = at
                count += 2
            start = at + 1
    return edges[:count]
