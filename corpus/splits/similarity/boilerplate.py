"""The boilerplate list: passages that many otherwise unrelated texts share, and that must not chain them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus.columns import Mask, positions
from corpus.errors import InputError
from corpus.splits.similarity.holders import find_holders
from corpus.splits.similarity.shingles import Texts, hash_key, held, locate, runs, set_of
from corpus.thai.key import matching_key
from corpus.thai.points import Array

#: Format 1 has `passages`. Format 2 adds `places`, which stand for passages in a release without text.
FORMAT_VERSION = 2


@dataclass(frozen=True)
class Boilerplate:
    """Passages as matching keys, in sorted order."""

    passages: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.passages)

    def __or__(self, other: "Boilerplate") -> "Boilerplate":
        return Boilerplate(tuple(sorted({*self.passages, *other.passages})))

    def hashes(self, shingle: int) -> Array:
        """The hashes of the passages' shingles."""
        return np.concatenate([hash_key(passage, shingle) for passage in ("", *self.passages)])

    def without(self, hashes: Array, shingle: int) -> "Boilerplate":
        """The list with the shingles of these `hashes` cut out of its passages."""
        unwanted = set_of(hashes)
        pieces = set()
        for passage in self.passages:
            for start, end in runs(~held(unwanted, hash_key(passage, shingle))).tolist():
                pieces.add(passage[start : end + shingle - 1])
        return Boilerplate(tuple(sorted(pieces)))

    def to_json(self) -> dict[str, Any]:
        """The whole list, wording included."""
        return {"format_version": FORMAT_VERSION, "passages": list(self.passages), "places": []}

    def to_release(self, rows: pa.Table, shingle: int, withheld: Mask | None = None) -> dict[str, Any]:
        """What a release of `rows` (`id` and `text`) may publish of the list, and needs to be verified.

        That is the part which these rows hold. With `withheld`, the mask of rows whose text is not published,
        each passage is given as a place: a row's id, and a start and an end in its key. Hashes would not do,
        since those of overlapping shingles give a text away letter by letter.
        """
        if not self:
            return self.to_json()
        order = pc.sort_indices(rows["id"]).to_numpy().astype(np.int64)
        if withheld is not None:
            # Published rows come first, so that what they hold can be read back without the others.
            order = order[np.argsort(withheld[order], kind="stable")]
        texts, numbers = locate(rows["text"].chunks, shingle)
        order = order[np.isin(order, numbers)]
        texts = texts.take(np.searchsorted(numbers, order))
        spans = list(_spans(texts, self.hashes(shingle)))
        if withheld is None:
            return Boilerplate(tuple(sorted(passage_of(texts, *span) for span in spans))).to_json()
        places = [[rows["id"][order[text]].as_py(), start, end] for text, start, end in spans]
        return Boilerplate().to_json() | {"places": places}

    @classmethod
    def from_json(cls, stored: dict[str, Any] | None, rows: pa.Table | None = None) -> "Boilerplate":
        """Read what `to_json` or `to_release` gave. Places count where `rows` (`id` and `text`) has their text."""
        if not stored:
            return cls()
        if stored["format_version"] > FORMAT_VERSION:
            raise InputError("The boilerplate list has a newer format. Upgrade provenance-corpus to read it.")
        written = cls(tuple(stored["passages"]))
        if rows is None or not stored.get("places"):
            return written
        return written | cls(tuple(_read_places(stored["places"], rows)))


def passage_of(texts: Texts, text: int, start: int, end: int) -> str:
    """The letters from `start` to `end` of a text's key."""
    return texts.key(text)[start:end].tobytes().decode("utf-32-le")


def _spans(texts: Texts, hashes: Array) -> Iterator[tuple[int, int, int]]:
    """A text, a start and an end in its key, so that each of `hashes` is covered in the first text with it."""
    holders = find_holders(texts, np.arange(len(texts.lengths)), hashes)
    for text in np.unique(holders.firsts).tolist():
        wanted = set_of(holders.hashes[holders.firsts == text])
        for start, end in runs(held(wanted, texts.hashes(text))).tolist():
            yield text, start, end + texts.shingle - 1


def _read_places(places: list[list[Any]], rows: pa.Table) -> Iterator[str]:
    found = positions(pa.array([place[0] for place in places]), rows["id"])
    texts = rows["text"].take(pa.array(found, mask=found < 0)).to_pylist()
    keys = {text: matching_key(text) for text in set(texts) if text is not None}
    for text, (_, start, end) in zip(texts, places, strict=True):
        if text is not None:
            yield keys[text][start:end]
