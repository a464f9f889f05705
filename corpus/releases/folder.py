"""A release on disk: finding it, and reading it under its hashes."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NotRequired, TypedDict

import pyarrow as pa
import pyarrow.parquet as pq

from corpus.columns import Column, as_list, conform
from corpus.errors import CheckError, InputError
from corpus.files import file_sha256
from corpus.long_columns import ROWS_AT_ONCE, on_disk
from corpus.own_columns import TYPES, declared
from corpus.records import SPANS, TEXTS
from corpus.schema import LABELS, SPLITS
from corpus.scratch import ScratchSpace

if TYPE_CHECKING:
    from corpus.audit.findings import Audit

FORMAT_VERSION = 2
MANIFEST = "manifest.json"
RELEASES = "releases"
#: The columns of a split's file. The sources' own columns follow them.
ROWS = pa.schema([*TEXTS, *(pa.field(policy, pa.int8()) for policy in LABELS)])


class BuildFacts(TypedDict):
    """What a build records about itself, and passes on to each release."""

    recipe: dict[str, Any]
    #: By source: where its rows came from, and how many were read.
    sources: dict[str, dict[str, Any]]
    excluded: dict[str, dict[str, Any]]
    boilerplate: dict[str, Any]
    text_rules: str
    #: The version of the rules that the build followed. The first recorded none.
    build_format: NotRequired[int]
    #: The requests and tokens of each model.
    models: list[dict[str, Any]]


class FreezeOptions(TypedDict):
    accept_shortcuts: bool
    complete_groups: bool
    exclude_licenses: list[str]
    text_withheld: bool
    #: On a copy that `fill` made, the hash of the release without text.
    filled_from: NotRequired[str]


class ReleaseManifest(BuildFacts, FreezeOptions):
    """The content of `manifest.json`."""

    format_version: int
    name: str
    created_at: str
    #: Rows by split.
    counts: dict[str, int]
    earlier_releases: list[dict[str, str]]
    packages: dict[str, str]
    audit: "Audit"
    #: The generators and rewriters of the rows, imported ones too. Not in format 1.
    writers: NotRequired[list[dict[str, Any]]]
    #: Each held-out family, with the number of its rows. Not in format 1.
    held_out: NotRequired[list[dict[str, Any]]]
    #: The SHA-256 of every other file, by its path in the release.
    files: dict[str, str]


def own_schema(facts: BuildFacts) -> pa.Schema:
    """The columns of their own that the sources keep."""
    return pa.schema({name: TYPES[kind] for name, kind in declared(facts["sources"]).items()})


@dataclass(frozen=True)
class Release:
    path: Path
    manifest: ReleaseManifest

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

    @property
    def own_columns(self) -> pa.Schema:
        """The columns that the sources' `keep` names, with their types."""
        return own_schema(self.manifest)

    @property
    def schema(self) -> pa.Schema:
        """Every column that `read` can give."""
        return pa.schema([*ROWS, *self.own_columns])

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

    def read(
        self, split: str, columns: str | Sequence[str] | None = None, scratch: ScratchSpace | None = None
    ) -> pa.Table:
        """One split, with these columns or all of `schema`. No other split's file is opened.

        The table is in memory, or with `scratch` on that disk.
        """
        columns = None if columns is None else as_list(columns)
        if split not in SPLITS:
            raise InputError(f'There is no split "{split}". Use one of: {", ".join(SPLITS)}.')
        if not self.has_text and columns is not None and "text" in columns:
            raise InputError(f"Release {self.name} was frozen without text. Run `corpus fill` on it first.")
        self.checked(f"{split}.parquet")
        return self.read_unchecked(split, columns, scratch)

    def read_unchecked(
        self, split: str, columns: Sequence[str] | None = None, scratch: ScratchSpace | None = None
    ) -> pa.Table:
        """As `read`, whether or not the file's hash holds. Columns that are newer than the release are null."""
        wanted = self.schema
        if columns is not None:
            if unknown := [name for name in columns if name not in wanted.names]:
                raise InputError(
                    f'Release {self.name} has no column "{unknown[0]}". Use one of: {", ".join(wanted.names)}.'
                )
            wanted = pa.schema(map(wanted.field, columns))
        file = pq.ParquetFile(self.path / f"{split}.parquet", pre_buffer=scratch is None)
        stored = [name for name in wanted.names if name in file.schema_arrow.names]
        if scratch:
            return on_disk(file.iter_batches(ROWS_AT_ONCE, columns=stored), wanted, scratch)
        return conform(file.read(stored), wanted)

    def spans(self, ids: str | Iterable[str] | Column | None = None) -> pa.Table:
        """The edits of the texts with these ids; of every text by default."""
        table = pq.read_table(self.checked("spans.parquet"), schema=SPANS)
        if ids is None:
            return table
        if not isinstance(ids, pa.Array | pa.ChunkedArray):
            ids = pa.array(as_list(ids), pa.string())
        return table.join(pa.table({"text_id": ids}), "text_id", join_type="left semi", use_threads=False)


def open_release(release: str | Path | Release, folder: str | Path = ".") -> Release:
    """The release at a path, or of that name in the `releases/` of `folder`."""
    if isinstance(release, Release):
        return release
    for path in (Path(release), Path(folder, RELEASES, release)):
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


def chosen_release(release: str | Path | Release | None, folder: str | Path) -> Release | None:
    """The release that is named, or else `folder` if that is one. None stands for the catalog of `folder`."""
    if release is not None:
        return open_release(release, folder)
    if Path(folder, MANIFEST).is_file() and Path(folder, f"{SPLITS[0]}.parquet").is_file():
        return open_release(folder)
    return None


def releases_in(folder: str | Path) -> list[Release]:
    """The releases in the `releases/` of `folder`, oldest first."""
    found = (open_release(manifest.parent) for manifest in Path(folder, RELEASES).glob(f"[!.]*/{MANIFEST}"))
    return sorted(found, key=lambda release: release.manifest["created_at"])
