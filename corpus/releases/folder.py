"""A release on disk: finding it, and reading it under its hashes."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from corpus.errors import CheckError, InputError
from corpus.files import file_sha256
from corpus.records import LABELS, SPANS, SPLITS, TEXTS

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
RELEASES = "releases"
#: The columns of a split's file.
ROWS = pa.schema([*TEXTS, *(pa.field(policy, pa.int8()) for policy in LABELS)])


@dataclass(frozen=True)
class Release:
    path: Path
    manifest: dict[str, Any]

    @property
    def name(self) -> str:
        return str(self.manifest["name"])

    @property
    def sha256(self) -> str:
        """The hash of the manifest, which holds the hash of every other file."""
        return file_sha256(self.path / MANIFEST)

    @property
    def has_text(self) -> bool:
        return not self.manifest.get("text_withheld")

    def is_intact(self, file: str) -> bool:
        path = self.path / file
        return path.is_file() and file_sha256(path) == self.manifest["files"].get(file)

    def checked(self, file: str) -> Path:
        """The path of one of the release's files, once its hash has been checked."""
        if not self.is_intact(file):
            raise CheckError(
                f"{self.path / file} is missing or differs from the hash in {MANIFEST}. Copy the release again."
            )
        return self.path / file

    def read(self, split: str, columns: Sequence[str] | None = None) -> pa.Table:
        """One split, with the columns of ROWS. No other split's file is opened."""
        if split not in SPLITS:
            raise InputError(f'There is no split "{split}". Use one of: {", ".join(SPLITS)}.')
        if not self.has_text and columns is not None and "text" in columns:
            raise InputError(f"Release {self.name} was frozen without text. Run `corpus fill` on it first.")
        return pq.read_table(self.checked(f"{split}.parquet"), columns=columns and list(columns))

    def spans(self, ids: pa.Array | pa.ChunkedArray | None = None) -> pa.Table:
        """The edits of the texts with these ids; of every text by default."""
        table = pq.read_table(self.checked("spans.parquet"), schema=SPANS)
        if ids is None:
            return table
        return table.join(pa.table({"text_id": ids}), "text_id", join_type="left semi", use_threads=False)


def open_release(release: str | Path | Release, folder: Path = Path()) -> Release:
    """The release at a path, or of that name in the `releases/` of `folder`."""
    if isinstance(release, Release):
        return release
    for path in (Path(release), folder / RELEASES / release):
        if (path / MANIFEST).is_file():
            break
    else:
        raise InputError(
            f"{release} is not a release: it has no {MANIFEST}. `corpus freeze NAME` writes one."
        )
    try:
        manifest = json.loads((path / MANIFEST).read_bytes())
        newer = manifest["format_version"] > FORMAT_VERSION
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path / MANIFEST} is not a release's manifest. Copy the release again.") from error
    if newer:
        raise InputError(
            f"{path} has format {manifest['format_version']}. Upgrade provenance-corpus to read it."
        )
    return Release(path, manifest)


def releases_in(folder: Path) -> list[Release]:
    """The releases in the `releases/` of `folder`, oldest first."""
    found = (open_release(manifest.parent) for manifest in (folder / RELEASES).glob(f"[!.]*/{MANIFEST}"))
    return sorted(found, key=lambda release: release.manifest["created_at"])
