"""Data files of every supported kind, as batches."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

import pyarrow as pa

from corpus.errors import InputError
from corpus.sources.batch import BadRow, Batch, column_name
from corpus.sources.files.binary_tables import parquet_batches, workbook_batches
from corpus.sources.files.decoding import File, extension, read_chunks
from corpus.sources.files.delimited import delimited_batches
from corpus.sources.files.documents import document_batches, document_text, line_batches
from corpus.sources.files.finding import KINDS, PRINTABLE, find_files, kind_of
from corpus.sources.files.json_rows import json_batches

__all__ = ["File", "document_text", "file_batches", "find_files", "is_table", "read_table"]

_READERS = {
    "csv": delimited_batches,
    "json": json_batches,
    "parquet": parquet_batches,
    "xlsx": workbook_batches,
    "lines": line_batches,
}


def file_batches(files: list[File], name: str, kind: str | None = None) -> list[Iterator[Batch]]:
    """One lazy stream for each table, or one for all documents. `name` stands for the files together."""
    kinds = {file: kind or kind_of(file.path) for file in files}
    if len(files) == 1 and not kind and _is_table_saved_as_text(files[0]):
        kinds[files[0]] = "csv"
    if not kind and _READERS.keys() & kinds.values():
        # Beside tables, a PDF is the data set's paper or its code book.
        kinds |= {file: None for file in files if extension(file.path) in PRINTABLE}
    documents = [file for file, found in kinds.items() if found == "document"]
    tables = {file: _READERS[found] for file, found in kinds.items() if found in _READERS}
    if not (documents or tables):
        raise InputError(
            f"{files[0].name} is of no kind that can be read ({', '.join(KINDS)}; "
            'plain, or as .gz, .bz2, .xz or .zst). Convert it, or name its kind, as in kind = "csv".'
        )
    if documents and tables:
        table = next(iter(tables))
        document = documents[0]
        raise InputError(
            f"{name} holds both tables ({table.name}) and documents ({document.name}). "
            f'Choose with a pattern, as in path = "{Path(document.name).parent}/**/*{document.path.suffix}".'
        )
    streams = [read(file) for file, read in tables.items()] or [document_batches(documents, name)]
    others = [
        BadRow(1, "no data file", None, "unsupported_file", file.name) for file in files if not kinds[file]
    ]
    return [*streams, iter([Batch(name, pa.table({}), [], others)] if others else [])]


def is_table(file: File) -> bool:
    return kind_of(file.path) in _READERS or _is_table_saved_as_text(file)


def _is_table_saved_as_text(file: File) -> bool:
    """Excel gives tab-separated files the extension .txt."""
    with suppress(InputError):
        if extension(file.path) == ".txt":
            cells = next(read_chunks(file)).decode()[:10_000].partition("\n")[0].split("\t")
            return len(cells) > 1 and not file.expected.isdisjoint(map(column_name, cells))
    return False


def read_table(path: str | Path, encoding: str = "utf-8", columns: Collection[str] | None = None) -> pa.Table:
    """A whole data file under normalised column names. Any bad row is an error.

    Parquet keeps its types. In other files every value is a string, and lists and objects are JSON.
    With `columns`, only those of them that the file has are kept.
    """
    path = Path(path)
    if not path.is_file():
        raise InputError(f"There is no file {path}. Correct the path.")
    file = File(
        path,
        str(path),
        encoding,
        expected=frozenset({"id", "text", "score", "invalid", "decision", *(columns or ())}),
    )
    tables = []
    for stream in file_batches([file], file.name):
        for batch in stream:
            for row in batch.bad:
                raise InputError(f"{file.name}, line {row.line}: {row.detail}.")
            names = [name for name in batch.table.column_names if columns is None or name in columns]
            tables.append(batch.table.select(names))
    return pa.concat_tables(tables, promote_options="default") if tables else pa.table({})
