"""Writing a release's files, so that the folder appears whole or not at all."""

import glob
import json
import shutil
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from corpus.columns import conform, with_columns
from corpus.errors import InputError
from corpus.files import file_sha256, new_folder
from corpus.labels import label_columns
from corpus.own_columns import declared, expanded
from corpus.releases.card import card, croissant
from corpus.releases.folder import MANIFEST, ROWS, BuildFacts, Release, ReleaseManifest, own_schema
from corpus.schema import SPLITS

_GROUP_ROWS = 20_000


def staged(target: Path) -> AbstractContextManager[Path]:
    """A hidden folder that becomes the release `target`. What a killed run left of one is removed."""
    if target.exists():
        raise InputError(f"{target} already exists, and a release is never overwritten. Choose another name.")
    for leftover in target.parent.glob(f".{glob.escape(target.name)}.*.partial"):
        shutil.rmtree(leftover, ignore_errors=True)
    return new_folder(target)


def write_rows(folder: Path, rows: pa.Table, facts: BuildFacts) -> None:
    own_types = declared(facts["sources"])
    schema = pa.schema([*ROWS, *own_schema(facts)])
    for split in SPLITS:
        with pq.ParquetWriter(folder / f"{split}.parquet", schema, compression="zstd") as writer:
            for start in range(0, len(rows), 4 * _GROUP_ROWS):
                part = rows.slice(start, 4 * _GROUP_ROWS)
                if part := part.filter(pc.equal(part["split"], split)):
                    added = label_columns(part) | expanded(part["own_columns"], own_types)
                    writer.write_table(conform(with_columns(part, **added), schema), _GROUP_ROWS)


def write_table(folder: Path, name: str, table: pa.Table) -> None:
    (folder / name).parent.mkdir(exist_ok=True)
    pq.write_table(table, folder / name, compression="zstd")


def seal(folder: Path, manifest: ReleaseManifest) -> Release:
    """Describe and hash what is in `folder`, and write the manifest last."""
    files = sorted(filter(Path.is_file, folder.rglob("*")))
    manifest = manifest | {
        "files": {file.relative_to(folder).as_posix(): file_sha256(file) for file in files}
    }
    descriptions = {"README.md": card(manifest), "croissant.json": _json(croissant(manifest))}
    for name, text in descriptions.items():
        (folder / name).write_text(text, encoding="utf-8")
        manifest["files"][name] = file_sha256(folder / name)
    (folder / MANIFEST).write_text(_json(manifest), encoding="utf-8")
    return Release(folder, manifest)


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, indent=1, allow_nan=False) + "\n"
