"""A source of a recipe, as rows and rejections."""

import gzip
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from corpus.errors import InputError
from corpus.recipe import Recipe, Source
from corpus.records import REJECTIONS, TEXTS, digest, to_table
from corpus.sources.python_docs import python_docs


@dataclass(frozen=True)
class SourceRows:
    rows: pa.Table
    rejections: pa.Table
    read: int
    origin: dict[str, Any]


def read_table(path: str | Path, encoding: str = "utf-8") -> pa.Table:
    with (gzip.open if str(path).endswith(".gz") else open)(path, "rb") as lines:
        return pa.Table.from_pylist([json.loads(line) for line in lines if line.strip()])


def check_source(source: Source, recipe: Recipe) -> None:
    if source.path and not (recipe.folder / source.path).exists():
        raise InputError(f'There is no {source.path}. Correct path in source "{source.name}".')


def read_source(source: Source, recipe: Recipe) -> SourceRows:
    given = read_table(recipe.folder / source.path).to_pylist() if source.path else list(python_docs())
    rows: dict[str, dict[str, Any]] = {}
    for row in sorted(given, key=lambda row: bool(row.get("parent"))):
        parent = rows.get(row.get("parent") or "", {})
        name = row.get("id") or digest(row["text"])
        generator, rewriter = (
            re.split(r"\W", row.get(key) or "unknown")[0] for key in ("generator", "rewriter")
        )
        provenance = row.get("provenance") or "human"
        rows[name] = row | {
            "id": digest(source.name, name, row["text"], parent.get("id")),
            "group_id": digest(source.name, row.get("group") or name),
            "parent_id": parent.get("id"),
            "provenance": provenance,
            "raw_text": row["text"],
            "source": source.name,
            "source_family": source.family_name,
            "source_id": name,
            "generator_family": generator if provenance.endswith("_ai") else None,
            "rewriter_family": rewriter if parent else None,
            "perturbed": False,
            "benchmark": False,
        }
    groups = set(sorted({row["group_id"] for row in rows.values()})[: source.limit])
    kept = [row for row in rows.values() if row["group_id"] in groups]
    left = [
        row | {"reason": "limit", "raw_text": None} for row in rows.values() if row["group_id"] not in groups
    ]
    return SourceRows(to_table(kept, TEXTS), to_table(left, REJECTIONS), len(given), {})
