"""MinHash signatures of the same shingles that a build compares, for use with datasketch."""

from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from datasketch import MinHash

from corpus.recipe.document import Similarity
from corpus.splits.similarity.shingles import Texts, hash_key, in_parallel, locate, read_hashes
from corpus.splits.similarity.sketches import longest
from corpus.thai.points import Array, kernel

_WORD = 0xFFFFFFFF


def signatures(
    texts: pa.ChunkedArray, settings: Similarity | None = None, num_perm: int = 128, seed: int = 1
) -> Array:
    """A row of `num_perm` minima for each text. One that is null or shorter than a shingle is empty."""
    located, rows = locate(texts.chunks, (settings or Similarity()).shingle)
    factors, offsets = MinHash(num_perm, seed, scheme="affine32").permutations
    minima = np.full((len(texts), num_perm), _WORD, np.uint32)
    in_parallel(partial(_sign, located, rows, factors, offsets, minima), located.lengths)
    return minima


def as_minhash(signature: Array, seed: int = 1) -> MinHash:
    """A row of `signatures` as a sketch, which `update` extends with shingles of a matching key."""
    return MinHash(seed=seed, hashvalues=signature, hashfunc=shingle_hash, scheme="affine32")


def shingle_hash(shingle: str) -> int:
    """The `hashfunc` under which datasketch computes the same signatures."""
    return int(hash_key(shingle, len(shingle))[0]) & _WORD


@kernel
def _premix(value: int) -> Any:
    """The 32-bit finaliser of MurmurHash3, which datasketch's affine32 scheme applies first."""
    value &= _WORD
    value = (value ^ value >> 16) * 0x85EBCA6B & _WORD
    value = (value ^ value >> 13) * 0xC2B2AE35 & _WORD
    return np.uint32(value ^ value >> 16)


@kernel
def _sign(
    texts: Texts, rows: Array, factors: Array, offsets: Array, minima: Array, start: int, stop: int
) -> None:
    room = longest(texts, start, stop)
    key = np.empty(room, np.int32)
    buffer = np.empty(room, np.int64)
    for at in range(start, stop):
        signature = minima[rows[at]]
        for value in read_hashes(texts, at, key, buffer):
            mixed = _premix(value)
            for which in range(len(factors)):
                signature[which] = min(signature[which], np.uint32(factors[which] * mixed + offsets[which]))
