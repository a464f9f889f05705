"""What a detector was trained on, in a form that holds no text: families, and a sketch of each text."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Final

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from corpus.columns import Integers, Mask
from corpus.splits.similarity.shingles import distinct, locate

FAMILY_COLUMNS: Final = ("source_family", "generator_family", "rewriter_family", "rewriter_model_family")
#: For each of FAMILY_COLUMNS, the names that occur.
Families = Mapping[str, Sequence[str]]

# Stored sketches depend on these three.
_SHINGLE: Final = 16
_PROBES: Final = 32
_SCHEMA: Final = pa.schema(
    {
        "release": pa.string(),  # the hash of the release that held the text
        "whole": pa.int64(),  # a hash of all its shingles
        "limit": pa.int64(),  # the largest hash that became a probe
        "probes": pa.list_(pa.uint32()),  # its smallest shingle hashes, shortened
    }
)
#: The share of the shorter text that the other must hold, and the fewest probes that can show it.
_CONTAINMENT: Final = 0.4
_FEWEST_HITS: Final = 5
#: A probe that more texts than this share is boilerplate.
_COMMON: Final = 64


@dataclass(frozen=True)
class Fingerprints:
    sketches: pa.Table
    families: Families

    @classmethod
    def of(cls, rows: pa.Table, release_sha256: str) -> "Fingerprints":
        """From rows with `text` and FAMILY_COLUMNS."""
        sketches = [
            (release_sha256, _whole(hashes), hashes[:_PROBES][-1], _shortened(hashes[:_PROBES]))
            for _, hashes in _sorted_hashes(rows["text"])
        ]
        columns = [[sketch[place] for sketch in sketches] for place in range(len(_SCHEMA))]
        families = {name: sorted(pc.unique(rows[name]).drop_null().to_pylist()) for name in FAMILY_COLUMNS}
        return cls(pa.table(columns, schema=_SCHEMA), families)

    @classmethod
    def read(cls, path: Path) -> "Fingerprints":
        table = pq.read_table(path)
        return cls(table.cast(_SCHEMA), json.loads(table.schema.metadata[b"families"]))

    def write(self, path: Path) -> None:
        described = self.sketches.replace_schema_metadata({"families": json.dumps(self.families)})
        pq.write_table(described, path, use_dictionary=["release"])

    def joined(self, other: "Fingerprints") -> "Fingerprints":
        """Those of a detector that has learned from both, as a student has from its teacher."""
        sketches = pa.concat_tables([self.sketches, other.sketches])
        numbered = sketches.append_column("row", pa.array(np.arange(len(sketches))))
        firsts = numbered.group_by(["release", "whole"]).aggregate([("row", "min")])["row_min"]
        return Fingerprints(sketches.take(np.sort(firsts)), joined_families([self.families, other.families]))

    def seen(self, texts: pa.ChunkedArray, release_sha256: str | None = None) -> Mask:
        """Which texts are copies, near duplicates or excerpts of a training text, or hold one.

        Training texts from the release of this hash are passed over: its own splits keep them apart.
        """
        sketches = self.sketches.filter(pc.not_equal(self.sketches["release"], release_sha256 or ""))
        seen = np.zeros(len(texts), bool)
        if len(sketches):
            index = _ProbeIndex(sketches)
            for row, hashes in _sorted_hashes(texts):
                seen[row] = index.holds(hashes)
        return seen


def joined_families(several: Sequence[Families]) -> Families:
    return {role: sorted({name for one in several for name in one.get(role, ())}) for role in FAMILY_COLUMNS}


class _ProbeIndex:
    def __init__(self, sketches: pa.Table) -> None:
        lists = sketches["probes"].combine_chunks()
        probes = np.asarray(lists.flatten())
        order = np.argsort(probes)
        self._probes = probes[order]
        self._owners = np.asarray(pc.list_parent_indices(lists))[order]
        self._sizes = np.asarray(pc.list_value_length(lists))
        self._limits = np.asarray(sketches["limit"])
        self._wholes = set(sketches["whole"].to_pylist())

    def holds(self, hashes: Integers) -> bool:
        if _whole(hashes) in self._wholes:
            return True
        short = _shortened(hashes)
        starts = np.searchsorted(self._probes, short, "left")
        ends = np.searchsorted(self._probes, short, "right")
        telling = np.flatnonzero((ends > starts) & (ends - starts <= _COMMON))
        if len(telling) < _FEWEST_HITS:
            return False
        found = np.concatenate([self._owners[starts[place] : ends[place]] for place in telling])
        owners, hits = np.unique(found, return_counts=True)
        # The hashes up to a sketch's limit are the same sample of both texts.
        sampled = np.minimum(self._sizes[owners], np.searchsorted(hashes, self._limits[owners], "right"))
        return bool(((hits >= _FEWEST_HITS) & (hits >= _CONTAINMENT * sampled)).any())


def _sorted_hashes(texts: pa.ChunkedArray) -> Iterator[tuple[int, Integers]]:
    """The row and the distinct shingle hashes of each text that has any."""
    located, rows = locate(texts.chunks, _SHINGLE)
    for place, row in enumerate(rows):
        if len(hashes := distinct(located.hashes(place))):
            yield int(row), np.sort(hashes)


def _whole(hashes: Integers) -> int:
    return int(np.bitwise_xor.reduce(hashes))


def _shortened(hashes: Integers) -> Any:
    return (hashes >> 16).astype(np.uint32)
