"""Where two linked texts agree."""

import numpy as np

from corpus.splits.similarity.shingles import hash_key, held, runs, set_of
from corpus.thai.key import key_lengths, matching_key
from corpus.thai.points import Array, Span

#: Letters that may differ inside one passage: a changed word or two.
_BRIDGE = 24


def matching_passages(one: str, other: str, shingle: int) -> tuple[list[Span], list[Span]]:
    """The spans of each text, in code points, that the other holds."""
    a, b = (hash_key(matching_key(text), shingle) for text in (one, other))
    if not len(a) and not len(b):  # too short for shingles, so they are exact copies
        return [(0, len(one))], [(0, len(other))]
    return _spans(one, a, b, shingle), _spans(other, b, a, shingle)


def _spans(text: str, own: Array, other: Array, shingle: int) -> list[Span]:
    shared = runs(held(set_of(other), own))
    if not len(shared):
        return []
    starts = shared[:, 0]
    ends = shared[:, 1] + shingle - 1
    apart = starts[1:] - ends[:-1] > _BRIDGE
    lengths = key_lengths(text)
    firsts = np.searchsorted(lengths, starts[np.append(True, apart)], side="right")
    lasts = np.searchsorted(lengths, ends[np.append(apart, True)])
    return list(zip(firsts.tolist(), (lasts + 1).tolist(), strict=True))
