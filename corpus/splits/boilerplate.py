"""Boilerplate: passages that many otherwise unrelated texts share, and that must not chain them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from corpus.errors import InputError
from corpus.splits.index import Postings
from corpus.splits.shingles import hash_shingles, make_set, set_size
from corpus.splits.sketches import Sketches
from corpus.thai.key import Array

FORMAT_VERSION = 1
_WITNESSES = 32
#: Shared probes that make a passage of what would otherwise be a stock phrase.
_PASSAGE_PROBES = 4
#: In shingles: the shortest passage worth listing, and a run too long to come from a changed word or two.
_SHORTEST_PASSAGE, _OWN_RUN = 8, 48


@dataclass(frozen=True)
class Boilerplate:
    """Passages as matching keys, in sorted order."""

    passages: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.passages)

    def to_json(self) -> dict[str, Any]:
        return {"format_version": FORMAT_VERSION, "passages": list(self.passages)}

    @classmethod
    def from_json(cls, stored: dict[str, Any] | None) -> "Boilerplate":
        if not stored:
            return cls()
        if stored["format_version"] > FORMAT_VERSION:
            raise InputError("The boilerplate list has a newer format. Upgrade provenance-corpus to read it.")
        return cls(tuple(stored["passages"]))

    def __or__(self, other: "Boilerplate") -> "Boilerplate":
        return Boilerplate(tuple(sorted({*self.passages, *other.passages})))

    def hashes(self, shingle: int) -> Array:
        """The hashes of the passages' shingles."""
        keys = [np.frombuffer(bytearray(passage.encode("utf-32-le")), np.int32) for passage in self.passages]
        hashes = [hash_shingles(key, len(key), shingle, np.empty(len(key), np.int64)) for key in keys]
        return np.concatenate([np.empty(0, np.int64), *hashes])

    def as_set(self, shingle: int) -> Array:
        hashes = self.hashes(shingle)
        return make_set(hashes, np.empty(set_size(2 * len(hashes)), np.int64))[0]


def learn_boilerplate(
    sketches: Sketches, postings: Postings, known: Boilerplate, least_texts: int
) -> Boilerplate:
    """`known`, and the passages around each probe that `least_texts` otherwise unrelated texts have."""
    listed = set(known.hashes(sketches.texts.shingle).tolist())
    examined: set[int] = set()
    passages: list[str] = []
    for start, end in postings.lists(least_texts).tolist():
        if int(postings.entries[start]) & ~postings.rank_mask in examined:
            continue
        holders = postings.entries[start:end] & postings.rank_mask
        holders = holders[np.diff(sketches.digests[holders], prepend=0) != 0]
        witnesses = holders[:: -(-len(holders) // _WITNESSES)]
        if len(holders) < least_texts or not _share_a_passage(sketches, witnesses):
            continue
        hashes = {rank: sketches.texts.hashes(rank) for rank in witnesses.tolist()}
        common = _common(hashes)
        for rank, marks in common.items():
            examined.update((hashes[rank][marks] & ~postings.rank_mask).tolist())
        unrelated = {rank: hashes[rank] for rank, marks in common.items() if _has_own_text(~marks)}
        if 2 * len(unrelated) >= len(witnesses):
            passages += _new_passages(sketches, unrelated, listed)
    return known | Boilerplate(tuple(passages))


def _share_a_passage(sketches: Sketches, ranks: Array) -> bool:
    probes = sketches.probes[sketches.positions[ranks]]
    probes = np.sort(probes[probes > 0])
    half = len(ranks) // 2
    return len(set(probes[half:][probes[half:] == probes[:-half]].tolist())) >= _PASSAGE_PROBES


def _common(hashes: dict[int, Array]) -> dict[int, Array]:
    """For each text, which of its shingles more than a quarter of the texts have."""
    distinct = []
    for own in map(np.copy, hashes.values()):
        distinct.append(own[: make_set(own, np.empty(set_size(len(own)), np.int64))[1]])
    every = np.sort(np.concatenate(distinct))
    quarter = max(len(hashes) // 4, 2)
    common = every[quarter:][every[quarter:] == every[:-quarter]]
    common = np.append(common[np.diff(common, prepend=0) != 0], np.iinfo(np.int64).max)
    return {rank: common[np.searchsorted(common, own)] == own for rank, own in hashes.items()}


def runs(marks: Array, shortest: int = 1) -> Array:
    """The start and end of each run of true values."""
    spans = np.flatnonzero(np.diff(marks, prepend=False, append=False)).reshape(-1, 2)
    return spans[spans[:, 1] - spans[:, 0] >= shortest]


def _has_own_text(own: Array) -> bool:
    """Whether a text has a body of its own. A near-copy differs from its fellows only in scattered places."""
    lengths = np.diff(runs(own, _OWN_RUN))
    return bool(4 * lengths.max(initial=0) >= len(own) or 2 * lengths.sum() >= len(own))


def _new_passages(sketches: Sketches, hashes: dict[int, Array], listed: set[int]) -> Iterator[str]:
    """The passages common to these texts that are not yet `listed`, which they then are."""
    for rank, marks in _common(hashes).items():
        places = np.flatnonzero(marks)
        marks[places] = [value not in listed for value in hashes[rank][places].tolist()]
        for start, end in runs(marks, _SHORTEST_PASSAGE).tolist():
            listed.update(hashes[rank][start:end].tolist())
            yield (
                sketches.texts.key(rank)[start : end + sketches.texts.shingle - 1]
                .tobytes()
                .decode("utf-32-le")
            )
