"""Boilerplate: passages that many otherwise unrelated texts share, and that must not chain them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from corpus.errors import InputError
from corpus.splits.index import Postings
from corpus.splits.shingles import distinct, hash_shingles, held, runs, set_of
from corpus.splits.sketches import Sketches
from corpus.thai.key import Array

FORMAT_VERSION = 1
#: Texts read to judge one passage.
_WITNESSES = 24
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
        return set_of(self.hashes(shingle))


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
        witnesses = holders[np.linspace(0, len(holders) - 1, min(len(holders), _WITNESSES), dtype=int)]
        if len(holders) < least_texts or not _share_a_passage(sketches, witnesses):
            continue
        hashes = {rank: sketches.texts.hashes(rank) for rank in witnesses.tolist()}
        common = _common(hashes)
        examined.update((common & ~postings.rank_mask).tolist())
        members = set_of(common)
        unrelated = {rank: own for rank, own in hashes.items() if _has_own_text(~held(members, own))}
        if 2 * len(unrelated) >= len(witnesses):
            common = common if len(unrelated) == len(witnesses) else _common(unrelated)
            passages += _new_passages(sketches, unrelated, common, listed)
    return known | Boilerplate(tuple(passages))


def _repeated(hashes: Array, times: int) -> Array:
    """The distinct hashes that occur more than `times` times."""
    hashes = np.sort(hashes)
    return distinct(hashes[times:][hashes[times:] == hashes[:-times]])


def _share_a_passage(sketches: Sketches, ranks: Array) -> bool:
    probes = sketches.probes[sketches.positions[ranks]]
    return len(_repeated(probes[probes > 0], len(ranks) // 2)) >= _PASSAGE_PROBES


def _common(hashes: dict[int, Array]) -> Array:
    """The hashes that more than a quarter of these texts have."""
    return _repeated(np.concatenate(list(map(distinct, hashes.values()))), max(len(hashes) // 4, 2))


def _has_own_text(own: Array) -> bool:
    """Whether a text has a body of its own. A near-copy differs from its fellows only in scattered places."""
    lengths = [end - start for start, end in runs(own, _OWN_RUN).tolist()]
    return bool(4 * max(lengths, default=0) >= len(own) or 2 * sum(lengths) >= len(own))


def _new_passages(
    sketches: Sketches, hashes: dict[int, Array], common: Array, listed: set[int]
) -> Iterator[str]:
    """The passages of these texts whose shingles are `common` and not yet `listed`, which they then are."""
    fresh = None
    for rank, own in hashes.items():
        if fresh is None:
            fresh = set_of(np.fromiter(set(common.tolist()) - listed, np.int64))
        for start, end in runs(held(fresh, own), _SHORTEST_PASSAGE).tolist():
            listed.update(own[start:end].tolist())
            fresh = None
            yield (
                sketches.texts.key(rank)[start : end + sketches.texts.shingle - 1]
                .tobytes()
                .decode("utf-32-le")
            )
