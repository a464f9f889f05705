"""The texts of a reference: a release, a catalog, or any files, folders and patterns."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from corpus.catalog import CATALOG_FILE, connect
from corpus.errors import InputError
from corpus.progress import Progress
from corpus.releases import open_release
from corpus.releases.overlap import is_release
from corpus.schema import HUMAN, SPLITS
from corpus.sources import read_texts

_COLUMNS = ["id", "group_id", "provenance", "text"]


class ReferenceText(NamedTuple):
    name: str
    text: str
    #: Texts with one group are versions of one another, and count as one holder of a passage.
    group: str | None = None


def read_reference(reference: str, column: str, encoding: str, progress: Progress) -> Iterator[ReferenceText]:
    """Its texts. In a release or a catalog the humans come first, so that an original wins a tie with its edits."""
    path = Path(reference)
    if is_release(reference):
        release = open_release(reference)
        rows = [row for split in SPLITS for row in release.read(split, _COLUMNS).to_pylist()]
        return _rows(rows, release.name)
    if (path / CATALOG_FILE).is_file() or (path.name == CATALOG_FILE and path.is_file()):
        with connect(path if path.is_dir() else path.parent, progress=progress) as connection:
            found = connection.execute(f"SELECT {', '.join(_COLUMNS)} FROM texts ORDER BY id").fetchall()
        return _rows([dict(zip(_COLUMNS, row, strict=True)) for row in found], "catalog")
    return _files(reference, column, encoding, progress)


def _rows(rows: list[dict[str, str]], prefix: str) -> Iterator[ReferenceText]:
    for row in sorted(rows, key=lambda row: row["provenance"] != HUMAN):
        if row["text"]:
            yield ReferenceText(f"{prefix}:{row['id']}", row["text"], row["group_id"])


def _files(reference: str, column: str, encoding: str, progress: Progress) -> Iterator[ReferenceText]:
    reasons = []
    has_text = False
    # One option names the column of the documents and of the reference, whose tables seldom agree.
    for name, text, reason in read_texts(reference, [column, "text"], encoding):
        if text is None:
            reasons.append(reason)
        else:
            has_text = True
            yield ReferenceText(name, text)
    if not has_text:
        raise InputError(f"The reference {reference} has no text that can be read. {reasons[0]}")
    if reasons:
        progress.note(f"Left out of the reference, unread: {len(reasons):,}. The first: {reasons[0]}")
