"""The texts of any files, folders and patterns, for the commands that have no recipe."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from corpus.columns import as_list
from corpus.errors import InputError
from corpus.files import as_paths
from corpus.sources.batch import Batch, column_name, strings
from corpus.sources.files import File, document_text, file_batches, find_files, is_table
from corpus.sources.files.finding import kind_of


class NamedText(NamedTuple):
    """A text, or else the reason why there is none."""

    #: The file, or for a row of a table `file:id`, or `file:line` where it has no id.
    name: str
    text: str | None
    reason: str | None = None


def read_texts(
    paths: str | Path | Iterable[str | Path], column: str | Sequence[str] = "text", encoding: str = "utf-8"
) -> Iterator[NamedText]:
    """Each document among `paths`, and each row of each table among them, in order and as it arrived.

    A file or row that cannot be read gives its reason, and the others go on. Raises InputError at the start
    if a path names nothing. A file that is named outright is read as a document, whatever its extension.
    Of several names in `column`, each table gives the first that it has. `encoding` is that of every text
    file that has no byte-order mark.
    """
    given = as_paths(paths)
    named = {Path(path) for path in given}
    found = dict.fromkeys(file for path in given for file in find_files(str(path), Path(), "this folder"))
    columns = [column_name(name) for name in as_list(column)]
    for path in found:
        # A file's name need not be valid UTF-8, and no report could hold it then.
        name = str(path).encode(errors="backslashreplace").decode()
        file = File(path, name, encoding, expected=frozenset({*columns, "id"}))
        try:
            if is_table(file):
                yield from _table(file, columns)
            elif kind_of(path) or path in named:
                yield _named(file.name, document_text(path, name, encoding))
            else:
                reason = f"{file.name} is in no format that is read. Save it as .docx, .pdf, .txt or .csv."
                yield NamedText(file.name, None, reason)
        except InputError as error:
            yield NamedText(file.name, None, str(error))


def _table(file: File, columns: list[str]) -> Iterator[NamedText]:
    is_empty = True
    for batch in chain.from_iterable(file_batches([file], file.name)):
        for row in _rows(batch, columns):
            is_empty = False
            yield row
    if is_empty:
        raise InputError(f"{file.name} has no rows.")


def _rows(batch: Batch, columns: list[str]) -> Iterator[NamedText]:
    names = batch.table.column_names
    rows = []
    for bad in batch.bad:
        reason = f"{batch.file}, line {bad.line}: {bad.detail}."
        rows.append((bad.line, NamedText(f"{batch.file}:{bad.line}", None, reason)))
    if batch.lines:
        column = next((name for name in columns if name in names), columns[0])
        if column not in names:
            raise InputError(
                f'{batch.file} has no column "{column}" (it has {", ".join(names[:40])[:600]}). '
                "Rename the column that holds the text, or name it with --column."
            )
        texts = strings(batch.table[column]).to_pylist()
        ids = strings(batch.table["id"]).to_pylist() if "id" in names else batch.lines
        for line, id_, text in zip(batch.lines, ids, texts, strict=True):
            rows.append((line, _named(f"{batch.file}:{str(id_ or '').strip() or line}", text)))
    for _, row in sorted(rows, key=lambda row: row[0]):
        yield row


def _named(name: str, text: str | None) -> NamedText:
    if text and not text.isspace():
        return NamedText(name, text)
    return NamedText(name, None, f"{name} has no text.")
