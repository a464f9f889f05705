"""A detector on disk: a folder whose `detector.json` says what it is and holds every file's hash."""

import json
from pathlib import Path
from typing import Any, Final, Literal

from pydantic import field_validator

from corpus import thai
from corpus.errors import CheckError, InputError
from corpus.files import file_sha256
from corpus.json_records import Record, read_record, write_record
from corpus.models.detectors.kinds import KINDS
from corpus.records import sha256

MANIFEST: Final = "detector.json"
TOKENIZER: Final = "tokenizer.json"
#: `classifier` is the architecture's own head; `mean` and `sentence` pool a window's or a sentence's tokens.
Head = Literal["classifier", "mean", "sentence"]


class Inputs(Record):
    """How an encoder reads a text."""

    head: Head
    max_tokens: int
    pad_id: int


class Manifest(Record):
    format_version: int = 1
    kind: str
    #: Names everything that decides a score. A policy is bound to it.
    model_hash: str = ""
    labels: tuple[str, ...]
    text_rules: str = thai.TEXT_RULES
    inputs: Inputs | None = None
    precision: str | None = None
    files: dict[str, str] = {}  # noqa: RUF012 (pydantic copies defaults)
    #: Records of how it was made. They decide no score.
    training: dict[str, Any] = {}  # noqa: RUF012
    export: dict[str, Any] = {}  # noqa: RUF012

    @field_validator("kind")
    @classmethod
    def _is_known(cls, kind: str) -> str:
        if kind not in KINDS:
            raise ValueError(f'this version knows no kind "{kind}". Upgrade provenance-corpus')
        return kind

    def expected_hash(self) -> str:
        inputs = self.inputs and [self.inputs.head, self.inputs.max_tokens, self.inputs.pad_id]
        return sha256(json.dumps([self.kind, self.labels, inputs, self.files], sort_keys=True))


def seal(folder: Path, manifest: Manifest) -> Manifest:
    """Write the manifest of the files that are now in `folder`."""
    files = {path.name: file_sha256(path) for path in sorted(folder.iterdir()) if path.is_file()}
    manifest = manifest.model_copy(update={"files": files})
    manifest = manifest.model_copy(update={"model_hash": manifest.expected_hash()})
    write_record(folder / MANIFEST, manifest)
    return manifest


def read_manifest(folder: Path) -> Manifest:
    """The folder's manifest, once it and every file have been checked against the hashes."""
    mend = "`corpus train` and `corpus export` write such folders."
    manifest = read_record(folder / MANIFEST, Manifest, "a detector's manifest", mend)
    if manifest.model_hash != manifest.expected_hash():
        raise CheckError(f"{folder / MANIFEST} was changed after it was written. Copy the detector again.")
    for name, expected in manifest.files.items():
        if not (folder / name).is_file() or file_sha256(folder / name) != expected:
            raise CheckError(
                f"{folder / name} is missing or differs from the hash in {MANIFEST}. Copy the detector again."
            )
    return manifest


def check_free(folder: Path) -> None:
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise InputError(f"{folder} already exists. Name a new folder, or remove that one.")
