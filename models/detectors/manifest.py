"""A detector on disk: a folder whose `detector.json` says what it is and holds every file's hash."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any, Final, Literal

from pydantic import field_validator

from corpus import thai
from corpus.errors import CheckError
from corpus.files import file_sha256
from corpus.json_records import Record, read_record, write_record
from corpus.models.detectors.kinds import KINDS
from corpus.records import sha256

if TYPE_CHECKING:
    from corpus.eval.fingerprints import Fingerprints

MANIFEST: Final = "detector.json"
FINGERPRINTS: Final = "fingerprints.parquet"
TOKENIZER: Final = "tokenizer.json"
#: `classifier` is the architecture's own head; `mean` and `sentence` pool a window's or a sentence's tokens.
Head = Literal["classifier", "mean", "sentence"]


class Inputs(Record):
    """How an encoder reads a text."""

    head: Head
    max_tokens: int
    pad_id: int


class Manifest(Record):
    format_version: int = 2
    kind: str
    #: Names everything that decides a score. A policy is bound to it.
    model_hash: str = ""
    labels: tuple[str, ...]
    text_rules: str = thai.TEXT_RULES
    inputs: Inputs | None = None
    precision: str | None = None
    files: dict[str, str] = {}  # noqa: RUF012 (pydantic copies defaults)
    #: The hash of FINGERPRINTS, which decides no score and which only evaluation needs.
    fingerprints: str | None = None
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


def seal(folder: Path, manifest: Manifest, trained_on: "Fingerprints | None") -> Manifest:
    """Write the manifest of the files that are now in `folder`, and beside them what it was trained on."""
    files = {path.name: file_sha256(path) for path in sorted(folder.iterdir()) if path.is_file()}
    fingerprints = None
    if trained_on is not None:
        trained_on.write(folder / FINGERPRINTS)
        fingerprints = file_sha256(folder / FINGERPRINTS)
    manifest = manifest.model_copy(update={"files": files, "fingerprints": fingerprints, "format_version": 2})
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
        _check_file(folder / name, expected)
    return manifest


def read_fingerprints(model: str | Path | None) -> "Fingerprints | None":
    """What the detector in this folder was trained on; None for any other model, or one of format 1."""
    from corpus.eval.fingerprints import Fingerprints

    if model is None or not Path(model, MANIFEST).is_file():
        return None
    expected = read_manifest(Path(model)).fingerprints
    if expected is None:
        return None
    _check_file(Path(model, FINGERPRINTS), expected)
    return Fingerprints.read(Path(model, FINGERPRINTS))


def _check_file(path: Path, expected: str) -> None:
    if not path.is_file() or file_sha256(path) != expected:
        raise CheckError(
            f"{path} is missing or differs from the hash in {MANIFEST}. Copy the detector again."
        )
