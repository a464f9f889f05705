"""CSV and TSV. Every cell stays the text that it is: `007` and `1e5` are never numbers."""

import csv
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from corpus.sources import limits
from corpus.sources.batch import BadRow, Batch
from corpus.sources.files.decoding import File, read_chunks, split_lines, whole_lines
from corpus.sources.files.grid import HEAD_ROWS, find_header, grid_batches
from corpus.sources.files.regular_csv import regular_batches

_ONE_COLUMN = "\x1f"
_SEPARATORS = (_ONE_COLUMN, ",", ";", "\t", "|")


def delimited_batches(file: File) -> Iterator[Batch]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.ROW_CHARS))
    blocks = whole_lines(read_chunks(file), file)
    first = next(blocks, "")
    head = [line for _, line in islice(split_lines([first[:1_000_000]]), HEAD_ROWS)]
    headers = {
        separator: find_header([_split(line[:100_000], separator) for line in head], file.expected)
        for separator in _SEPARATORS
    }
    separator, header = max(headers.items(), key=lambda item: (item[1].rank, -item[1].row))
    if not header.width:
        return
    blocks = chain([first[sum(map(len, head[: header.row + 1])) :]], blocks)
    line, padded = header.row + 2, separator != "\t" and f"{separator} " in head[header.row]
    if not padded:
        blocks, line = yield from regular_batches(blocks, line, file, header, separator)
    records = _records(split_lines(blocks, line), separator, len(header.names), padded)
    yield from grid_batches(file, header, records)


def _split(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


class _Lines:
    """Lines for `csv.reader`, which remember the current record so that it can be read again."""

    def __init__(self, lines: Iterable[tuple[int, str]]) -> None:
        self._lines = iter(lines)
        self._again: deque[tuple[int, str]] = deque()
        self.record: list[tuple[int, str]] = []
        self.rereads = 0

    def __iter__(self) -> "_Lines":
        return self

    def __next__(self) -> str:
        line = self._again.popleft() if self._again else next(self._lines)
        self.record.append(line)
        return line[1]

    def keep_first(self) -> None:
        """An unclosed quote costs its own line, and not the rows that it swallowed."""
        self.rereads += len(self.record) - 1
        # Only while that is cheap: quotes can be so arranged that every line swallows all the rest.
        if self.rereads <= 4 * self.record[-1][0]:
            self._again.extendleft(reversed(self.record[1:]))
            del self.record[1:]


def _records(
    below: Iterable[tuple[int, str]], separator: str, width: int, padded: bool
) -> Iterator[tuple[int, list[str]] | BadRow]:
    lines = _Lines(below)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=padded, strict=True)
    record = lines.record
    while True:
        record.clear()
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error:
            cells = None
        if cells and cells[0].startswith("```") and len(cells) == 1 < width:  # copied with its code fence
            continue
        if cells is None or (separator == "\t" and _are_rows(record, width)):
            lines.keep_first()
            yield _unquoted(record, separator)
        else:
            yield record[0][0], cells


def _are_rows(record: list[tuple[int, str]], width: int) -> bool:
    """Whether a quoted cell is really whole rows, with a stray quote in the first and the last."""
    return len(record) > 1 and width > 1 and all(line.count("\t") == width - 1 for _, line in record)


def _unquoted(record: list[tuple[int, str]], separator: str) -> tuple[int, list[str]] | BadRow:
    """Tab-separated and one-column files are often written with no quoting at all."""
    text = "".join(line for _, line in record).rstrip("\r\n")
    if separator in ("\t", _ONE_COLUMN) and len(record) == 1:
        return record[0][0], text.split(separator)
    return BadRow(record[0][0], 'a quote is not closed, or one inside a cell is not doubled ("")', text)
