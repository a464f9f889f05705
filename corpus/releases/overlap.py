"""Near duplicates and excerpts between any two data sets."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus.columns import pick
from corpus.long_columns import map_blocks
from corpus.recipe import Recipe, Similarity, Source
from corpus.releases.folder import MANIFEST, RELEASES, open_release
from corpus.schema import SPLITS
from corpus.scratch import ScratchSpace
from corpus.sources.reading import read_references
from corpus.splits.similarity import find_matches
from corpus.splits.similarity.shared_passages import matching_passages
from corpus.thai import canonical_array
from corpus.thai.points import Span

_PAIRS_AT_ONCE = 1024


@dataclass(frozen=True)
class Side:
    name: str
    rows: pa.Table  # id, split (null in a file) and canonical text
    unread: int = 0  # rows of a file with no usable text, or repeats of an id


@dataclass(frozen=True)
class Overlap:
    a: Side
    b: Side
    pairs: pa.Table  # of `corpus.splits.similarity.PAIRS`, closest first
    settings: Similarity

    def summary(self) -> dict[str, Any]:
        sides = {
            key: {
                "name": side.name,
                "texts": len(side.rows),
                "unread": side.unread,
                "matched": pc.count_distinct(self.pairs[key]).as_py(),
            }
            for key, side in (("a", self.a), ("b", self.b))
        }
        return sides | {"pairs": len(self.pairs), "settings": self.settings.model_dump()}

    def details(self, limit: int | None = None) -> Iterator[dict[str, Any]]:
        """The first `limit` pairs, each side with its id, its split and the passages that the other holds."""
        wanted = self.pairs[:limit]
        for start in range(0, len(wanted), _PAIRS_AT_ONCE):
            pairs = wanted[start : start + _PAIRS_AT_ONCE]
            ours = pick(self.a.rows, np.asarray(pairs["a"])).to_pylist()
            theirs = pick(self.b.rows, np.asarray(pairs["b"])).to_pylist()
            for pair, a, b in zip(pairs.to_pylist(), ours, theirs, strict=True):
                in_a, in_b = matching_passages(a["text"], b["text"], self.settings.shingle)
                yield pair | {"a": _describe(a, in_a), "b": _describe(b, in_b)}


def overlap(a: str | Path | Side, b: str | Path | Side, settings: Similarity | None = None) -> Overlap:
    """What two releases, data files, globs or folders have in common."""
    settings = settings or Similarity()
    ours, theirs = (side if isinstance(side, Side) else read_side(side) for side in (a, b))
    pairs = find_matches(ours.rows["text"], theirs.rows["text"], settings, scratch=ScratchSpace("."))
    return Overlap(
        ours, theirs, pairs.sort_by([("containment", "descending"), ("jaccard", "descending")]), settings
    )


def is_release(path: str | Path) -> bool:
    """Whether `path` is a release's folder, or the name of a release of this project and of nothing else."""
    if Path(path).exists():
        return Path(path, MANIFEST).is_file()
    return Path(RELEASES, path, MANIFEST).is_file()


def read_side(path: str | Path, text_column: str | None = None, encoding: str = "utf-8") -> Side:
    """The texts of a release, by path or by name, or of whatever a source's `path` may name."""
    scratch = ScratchSpace(".")
    if is_release(path):
        release = open_release(path)
        rows = pa.concat_tables(release.read(split, ["id", "split", "text"], scratch) for split in SPLITS)
        return Side(str(path), rows.set_column(2, "text", map_blocks(canonical_array, rows["text"], scratch)))
    columns = {"text": text_column} if text_column else {}
    source = Source(name=str(path) or ".", path=str(path), columns=columns, encoding=encoding)
    found = read_references(source, Recipe(sources=(source,)), scratch)
    ids = found.rows["source_id"]
    texts = map_blocks(canonical_array, found.rows["text"], scratch)
    return Side(
        str(path), pa.table({"id": ids, "split": found.rows["split"], "text": texts}), len(found.rejections)
    )


def _describe(row: dict[str, Any], spans: list[Span]) -> dict[str, Any]:
    passages = [{"start": start, "end": end, "text": row["text"][start:end]} for start, end in spans]
    return {"id": row["id"], "split": row["split"], "chars": len(row["text"]), "passages": passages}
