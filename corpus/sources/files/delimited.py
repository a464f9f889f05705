"""CSV and TSV. Every cell stays the text that it is: `007` and `1e5` are never numbers.

Arrow reads a file for as long as it is flawless, and Python's csv module takes over where it is not.
Arrow's parser forgives broken quotes and counts no lines, so both are done here first.
"""

import csv
import io
from codecs import BOM_UTF8
from collections import Counter, deque
from collections.abc import Generator, Iterable, Iterator
from functools import reduce
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from corpus.sources import limits
from corpus.sources.batch import TEXT, BadRow, Batch
from corpus.sources.files.decoding import (
    CR,
    LF,
    Bytes,
    File,
    count_byte,
    parse_blocks,
    read_chunks,
    split_lines,
    whole_lines,
)
from corpus.sources.files.grid import HEAD_ROWS, Header, column_places, find_header, grid_batches

_QUOTE = ord('"')
_TAB = ord("\t")


class _Parsed(NamedTuple):
    table: pa.Table
    #: How many of the block's lines lie before each record, and at last how many it has.
    lines: NDArray[np.intp]


def regular_batches(
    blocks: Iterator[bytes], line: int, file: File, header: Header, separator: str
) -> Generator[Batch, None, tuple[Iterator[Bytes], int]]:
    """Returns the text from the first irregular block on, and the number of its first line."""
    places = column_places(header, file)
    is_regular = True

    def parse(block: Bytes) -> _Parsed | None:
        return _regular(block, len(header.names), places, separator) if is_regular else None

    results = parse_blocks(parse, _whole_records(blocks))
    for block, parsed in results:
        if parsed is None:
            is_regular = False
            return chain([block], (later for later, _ in results)), line
        yield Batch(file.name, parsed.table, (line + parsed.lines[:-1]).tolist())
        line += int(parsed.lines[-1])
    return iter(()), line


def _whole_records(blocks: Iterator[bytes]) -> Iterator[Bytes]:
    """The same text, in blocks that end where a record does if its quotes are in order."""
    rest = b""
    for block in blocks:
        rest += block
        if len(rest) > limits.ROW_CHARS:
            break
        if end := _last_end_outside_quotes(rest):
            yield memoryview(rest)[:end]
            rest = rest[end:]
    if rest:
        yield rest
    yield from blocks


def _last_end_outside_quotes(data: bytes) -> int:
    """Just past the last line that has an even number of quotes before its end, or 0."""
    end = len(data)
    quotes = count_byte(data, _QUOTE)
    while quotes % 2:
        start = data.rfind(LF, 0, data.rfind(_QUOTE, 0, end)) + 1
        quotes -= data.count(_QUOTE, start, end)
        end = start
    return end


def _regular(block: Bytes, width: int, places: dict[str, int], separator: str) -> _Parsed | None:
    """The block as Arrow reads it, unless anything in it calls for the careful reader."""
    if len(block) > limits.ROW_CHARS or block[: len(BOM_UTF8)] == BOM_UTF8:  # Arrow drops it
        return None
    found = _record_ends(block, separator)
    if found is None:
        return None
    ends, lines = found
    if not len(ends) or ends[-1] != len(block) - 1:
        return None
    table = _parse(block, width, separator)
    if table is None or len(table) != len(ends) or not _all_data(table, places):
        return None
    return _Parsed(pa.table({name: table[place] for name, place in places.items()}), np.append(0, lines))


def _record_ends(data: Bytes, separator: str) -> tuple[NDArray[np.intp], NDArray[np.intp]] | None:
    """Where each whole record ends, and how many lines lie behind it; None if a quote is out of place."""
    view = np.frombuffer(data, np.uint8)
    quotes = np.flatnonzero(view == _QUOTE)
    breaks = np.flatnonzero(view == LF)
    neighbours = np.concatenate([view[quotes[::2] - 1], view[quotes[1::2] + 1]])  # the data end in a line end
    if neighbours.tobytes().translate(None, bytes([ord(separator), _QUOTE, LF, CR])):
        return None
    if separator == "\t" and (np.searchsorted(quotes, np.flatnonzero(view == _TAB)) % 2).any():
        return None  # perhaps rows between two stray quotes
    outside = np.flatnonzero(np.searchsorted(quotes, breaks) % 2 == 0)
    return breaks[outside], outside + 1


def _parse(data: Bytes, width: int, separator: str) -> pa.Table | None:
    """In one piece: Arrow drops the LF of a CRLF that two pieces share, even in a cell."""
    names = [str(place) for place in range(width)]
    try:
        return pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=True, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(names, TEXT),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
    except pa.ArrowInvalid:
        return None


def _all_data(table: pa.Table, places: dict[str, int]) -> bool:
    """No row is blank, repeats the header, or has cells beyond it."""
    name, last = max(places.items(), key=lambda item: item[1])
    blank = reduce(pc.and_, (pc.utf8_is_space(column).fill_null(True) for column in table.columns))
    repeats = pc.match_substring_regex(table[last], rf"(?i)^\s*\Q{name}\E\s*$")
    beyond = any(column.null_count < len(table) for column in table.columns[last + 1 :])
    return not (beyond or pc.any(blank).as_py() or pc.any(repeats).as_py())


_ONE_COLUMN = "\x1f"
_SEPARATORS = (_ONE_COLUMN, ",", ";", "\t", "|")
#: The share of a table's first records that have the same number of cells, at the least.
_EVEN_SHARE = 0.6


def delimited_batches(file: File) -> Iterator[Batch]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.ROW_CHARS))
    blocks = whole_lines(read_chunks(file), file)
    first = next(blocks, b"")
    head = list(islice(io.StringIO(first.decode()[:1_000_000], newline=""), HEAD_ROWS))
    separator, header = _separator_and_header(head, file.expected)
    if not header.width:
        return
    header_end = len("".join(head[: header.row + 1]).encode())
    blocks = chain([first[header_end:]], blocks)
    line = header.row + 2
    padded = separator != "\t" and f"{separator} " in head[header.row]
    rest: Iterator[Bytes] = blocks
    if not padded:
        rest, line = yield from regular_batches(blocks, line, file, header, separator)
    records = _records(split_lines(rest, line), separator, len(header.names), padded)
    yield from grid_batches(file, header, records)


def _separator_and_header(head: list[str], expected: frozenset[str]) -> tuple[str, Header]:
    """By the expected names, or else by the shape of the records, since a line of prose has commas too."""
    headers = {
        separator: find_header([_split(line[:100_000], separator) for line in head], expected)
        for separator in _SEPARATORS
    }
    if not any(header.known for header in headers.values()):
        headers = {separator: find_header(_even_rows(head, separator), expected) for separator in _SEPARATORS}
    return max(headers.items(), key=lambda item: (item[1].rank, -item[1].row))


def _even_rows(head: list[str], separator: str) -> list[list[str]]:
    """For each line, the cells of the record that starts there, if most records have as many."""
    reader = csv.reader(head, delimiter=separator, skipinitialspace=True)
    records = {}
    start = 0
    for cells in reader:
        if cells:
            records[start] = cells
        start = reader.line_num
    widths = Counter(map(len, records.values()))
    even = {
        line: cells for line, cells in records.items() if widths[len(cells)] >= _EVEN_SHARE * len(records)
    }
    return [even.get(line, []) for line in range(len(head))]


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
