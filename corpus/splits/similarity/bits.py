"""Processor instructions that numba has no name for, and choosing among hashes with them.

The plain way to filter an array without branches writes each value at a place that depends on the tests before
it, and the processor waits for that place before it reads on. Collecting 64 tests in a word first is up to three
times as fast.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from corpus.thai.points import Array, kernel, wide

_WORD_BITS = 64


@intrinsic
def count_bits(typing_context: Any, word: Any) -> Any:
    return word(word), lambda context, builder, _, values: builder.ctpop(values[0])


@intrinsic
def _lowest_bit(typing_context: Any, word: Any) -> Any:
    return word(word), lambda context, builder, _, values: builder.cttz(
        values[0], context.get_constant(types.boolean, True)
    )


@intrinsic
def prefetch(typing_context: Any, address: Any) -> Any:
    """Start to bring the memory at `address` into the cache, without waiting for it."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        number = ir.IntType(32)
        pointer = context.get_value_type(types.voidptr)
        kind = ir.FunctionType(ir.VoidType(), [pointer, number, number, number])
        instruction = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        # For reading, into every level of the cache, and as data.
        builder.call(instruction, [builder.inttoptr(values[0], pointer), number(0), number(3), number(1)])
        return context.get_dummy_value()

    return types.void(address), generate


@kernel
def _append_marked(values: Array, first: int, marks: Any, chosen: Array, count: int) -> int:
    """Add the values that the bits of `marks` stand for, from `first` on, to `chosen[:count]`."""
    while marks:
        chosen[np.uint64(count)] = values[np.uint64(first) + _lowest_bit(marks)]  # type: ignore[call-arg]
        count += 1
        marks &= marks - np.uint64(1)
    return count


@kernel
def choose_below(values: Array, limit: int, chosen: Array) -> Array:
    """The `values` under `limit`, as a slice of the buffer `chosen`."""
    count = wide(0)
    whole = len(values) - len(values) % _WORD_BITS
    for first in range(0, whole, _WORD_BITS):
        marks = np.uint64(0)
        for bit in range(_WORD_BITS):
            marks |= np.uint64(values[np.uint64(first + bit)] < limit) << np.uint64(bit)
        count = _append_marked(values, first, marks, chosen, count)
    for at in range(whole, len(values)):
        chosen[np.uint64(count)] = values[at]
        count += values[at] < limit
    return chosen[:count]


@kernel
def choose_flagged(values: Array, flags: Array, shift: int, chosen: Array) -> Array:
    """The `values` for which `flags[value >> shift]` is 1, as a slice of the buffer `chosen`."""
    count = wide(0)
    whole = len(values) - len(values) % _WORD_BITS
    for first in range(0, whole, _WORD_BITS):
        marks = np.uint64(0)
        for bit in range(_WORD_BITS - 1, -1, -1):
            marks += marks + np.uint64(flags[np.uint64(values[np.uint64(first + bit)] >> shift)])
        count = _append_marked(values, first, marks, chosen, count)
    for at in range(whole, len(values)):
        chosen[np.uint64(count)] = values[at]
        count += flags[np.uint64(values[at] >> shift)]
    return chosen[:count]
