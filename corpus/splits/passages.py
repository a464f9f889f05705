"""Where two linked texts agree."""

import numpy as np
import pyarrow as pa

from corpus.splits.shingles import held, locate, runs, set_of
from corpus.thai.key import Array, key_lengths

Span = tuple[int, int]

#: Letters that may differ inside one passage: a changed word or two.
_BRIDGE = 24


def matching_passages(
    texts: pa.ChunkedArray, references: pa.ChunkedArray, pairs: pa.Table, shingle: int
) -> list[tuple[list[Span], list[Span]]]:
    """For each pair, the spans of its text `a` that its reference `b` holds, and the reverse, in code points."""
    ours, theirs = texts.take(pairs["a"]), references.take(pairs["b"])
    located, _ = locate([*ours.chunks, *theirs.chunks], shingle)
    found = []
    for at, (text, reference) in enumerate(zip(ours, theirs, strict=True)):
        a, b = located.hashes(at), located.hashes(len(pairs) + at)
        found.append((_spans(text.as_py(), a, b, shingle), _spans(reference.as_py(), b, a, shingle)))
    return found


def _spans(text: str, own: Array, other: Array, shingle: int) -> list[Span]:
    if not len(own) and not len(other):
        return [(0, len(text))]
    shared = runs(held(set_of(other), own))
    if not len(shared):
        return []
    starts, ends = shared[:, 0], shared[:, 1] + shingle - 1
    apart = starts[1:] - ends[:-1] > _BRIDGE
    lengths = key_lengths(text)
    firsts = np.searchsorted(lengths, starts[np.append(True, apart)], side="right")
    lasts = np.searchsorted(lengths, ends[np.append(apart, True)])
    return list(zip(firsts.tolist(), (lasts + 1).tolist(), strict=True))
