"""What stands in a release for the names of people and of local files."""

import hmac
import re
import secrets
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

import pyarrow as pa
import pyarrow.compute as pc

from corpus.catalog import fetching
from corpus.catalog.connection import Connection
from corpus.catalog.journal import Journal
from corpus.columns import Mask, mask

#: The journal's note that holds the project's secret. No release has it.
SECRET_NOTE = "pseudonym_secret"
_PSEUDONYM = re.compile(r"(author|local|withheld)-[0-9a-f]{16}")
_ROOTED = r"(?:~[\w.-]*|\.{1,2}|[A-Za-z]:)?[/\\]|file:"
_DOCUMENT_IN_FOLDER = r"(?!\w+://).*[/\\].*\.(?i:txt|md|docx?|pdf|rtf)$"
_LOCAL_PATH = re.compile(f"{_ROOTED}|{_DOCUMENT_IN_FOLDER}")
#: What a cell must have to be worth a closer look, for Arrow's much faster engine.
_MAY_BE_PATH = r"[/\\]|\.\w+(?:[:#]\d+)?$"
_LINE_NUMBER = re.compile(r"[:#]\d+$")


def project_secret(folder: Path, catalog: Connection) -> str:
    """The key of the project's pseudonyms, which the first freeze makes."""
    journal = Journal(folder)
    fetching.restore_journal(catalog, journal)
    if SECRET_NOTE not in journal.notes:
        journal.note(SECRET_NOTE, secrets.token_hex(32))
    return str(journal.notes[SECRET_NOTE])


def is_local_path(value: str) -> bool:
    """Whether `value` is, by its form alone, a path on somebody's machine."""
    return bool(_LOCAL_PATH.match(value))


def last_part(path: str) -> str:
    return PureWindowsPath(path).name  # it parts a path at either kind of slash


@dataclass(frozen=True)
class PrivateNames:
    """Pseudonyms, which are the same in every release of a project and cannot be traced without its secret."""

    secret: str
    #: What the recipe's paths are relative to.
    folder: Path
    #: The files that the build read, as rows and rejections name them.
    files: Collection[str]
    #: The names of the tables that the recipe spells out, which tell a reader what a source is.
    tables: Collection[str]

    def pseudonym(self, kind: str, value: str) -> str:
        if _PSEUDONYM.fullmatch(value):  # a row that was adopted from a release
            return value
        return f"{kind}-{hmac.digest(self.secret.encode(), value.encode(), 'sha256').hex()[:16]}"

    def author(self, name: str) -> str:
        return self.pseudonym("author", name)

    def file(self, path: str) -> str:
        return last_part(path) if last_part(path) in self.tables else self.pseudonym("local", path)

    def without_paths(self, cells: pa.ChunkedArray) -> pa.ChunkedArray:
        """Ids or addresses, with a stand-in for each that is `path`, `path:line` or `source:path`."""
        return replace_values(cells, self._cell, mask(pc.match_substring_regex(cells, _MAY_BE_PATH)))

    def _cell(self, cell: str) -> str:
        path = _LINE_NUMBER.sub("", cell)
        if path in self.files or is_local_path(path):
            return self.file(path) + cell[len(path) :]
        after_source = path.partition(":")[2]
        if after_source in self.files or (is_local_path(after_source) and "://" not in path):
            return self.pseudonym("local", cell)
        return cell


def replace_values(
    cells: pa.ChunkedArray, change: Callable[[str], str | None], where: Mask | None = None
) -> pa.ChunkedArray:
    """`cells` with `change` of each in its place, or of those that `where` marks. Nulls stay null."""
    chosen = cells if where is None else cells.filter(where)
    old = chosen.unique().drop_null()
    if not len(old):
        return cells
    new = pa.array(map(change, old.to_pylist()), cells.type)
    changed = new.take(pc.index_in(cells, old))
    return changed if where is None else pc.if_else(pa.array(where), changed, cells)
