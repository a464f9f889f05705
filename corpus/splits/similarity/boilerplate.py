"""Boilerplate: passages that many otherwise unrelated texts share, and that must not chain them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from corpus.errors import InputError
from corpus.splits.similarity.index import Postings
from corpus.splits.similarity.shingles import distinct, hash_key, held, runs, set_of
from corpus.splits.similarity.sketches import Rule, Sketches
from corpus.thai.points import Array

FORMAT_VERSION = 1
#: Texts read to judge one passage.
_WITNESSES = 16
#: In shingles: the shortest passage worth listing, and a run too long to come from a changed word or two.
_SHORTEST_PASSAGE = 8
_OWN_RUN = 48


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
        return np.concatenate([hash_key(passage, shingle) for passage in ("", *self.passages)])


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
        if len(holders) < least_texts or not _share_a_passage(sketches, holders):
            continue
        witnesses = holders[np.linspace(0, len(holders) - 1, min(len(holders), _WITNESSES), dtype=int)]
        hashes = {rank: sketches.texts.hashes(rank) for rank in witnesses.tolist()}
        common = _common(hashes)
        examined.update((common & ~postings.rank_mask).tolist())
        members = set_of(common)
        unrelated = {
            rank: own for rank, own in hashes.items() if _is_unrelated(held(members, own), sketches.rule)
        }
        if 2 * len(unrelated) >= len(witnesses):
            common = common if len(unrelated) == len(witnesses) else _common(unrelated)
            passages += _new_passages(sketches, unrelated, common, listed)
    return known | Boilerplate(tuple(passages))


def only_boilerplate(sketches: Sketches, ranks: Array, boilerplate: Boilerplate) -> Array:
    """The texts among `ranks` that, by their sketches, hold next to nothing else."""
    marks = held(set_of(boilerplate.hashes(sketches.texts.shingle)), sketches.probes.ravel())
    listed = marks.reshape(sketches.probes.shape).sum(axis=1)[sketches.positions[ranks]]
    probes = np.minimum(sketches.sizes[ranks], sketches.rule.probes)
    return np.asarray(ranks[listed > (1 - sketches.rule.own_containment / 2) * probes])


def _repeated(hashes: Array, times: int) -> Array:
    """The distinct hashes that occur more than `times` times."""
    hashes = np.sort(hashes)
    return distinct(hashes[times:][hashes[times:] == hashes[:-times]])


def _share_a_passage(sketches: Sketches, holders: Array) -> bool:
    """Whether the shortest holder shares more probes with a typical one than the index can leave out."""
    probes = set_of(sketches.probes[sketches.positions[holders[0]]])
    typical = (sketches.texts.hashes(holders[third * len(holders) // 3]) for third in (1, 2))
    return any(held(probes, own).sum() > sketches.rule.hits - sketches.rule.own_hits for own in typical)


def _common(hashes: dict[int, Array]) -> Array:
    """The hashes that more than a quarter of these texts have."""
    return _repeated(np.concatenate(list(map(distinct, hashes.values()))), max(len(hashes) // 4, 2))


def _is_unrelated(common: Array, rule: Rule) -> bool:
    """Whether a text has too little in `common` with its fellows to be a copy, or has a body of its own.

    A near-copy differs from its fellows only in scattered places.
    """
    if common.sum() < rule.containment * len(common):
        return True
    own = [end - start for start, end in runs(~common, _OWN_RUN).tolist()]
    return bool(4 * max(own, default=0) >= len(common) or 2 * sum(own) >= len(common))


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
