"""Rows of cells under a header, which need not be the first row."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import pyarrow as pa

from corpus.errors import InputError
from corpus.sources.batch import BadRow, Batch, check_width, column_name, in_batches, strings
from corpus.sources.files.decoding import File

#: How far down a header is looked for.
HEAD_ROWS = 50


class Header(NamedTuple):
    """Of two candidates, the greater `rank` is the likelier header."""

    known: int
    width: int
    row: int
    names: list[str]

    @property
    def rank(self) -> tuple[int, int]:
        return self.known, 0 if self.known else self.width


def find_header(rows: Sequence[Sequence[str]], expected: frozenset[str]) -> Header:
    """The row with the most expected names; without any, the first of the widest rows."""
    best = Header(0, 0, 0, [])
    widest = 0
    after_gap = True
    for row, cells in enumerate(rows):
        names = [column_name(cell[:200]) for cell in cells]
        width = sum(map(bool, names))
        known = len(expected.intersection(names))
        if known == 1 and width <= widest and not after_gap:
            known = 0  # a value that happens to be a column's name
        best = max(best, Header(known, width, row, names), key=lambda header: header.rank)
        widest = max(widest, width)
        after_gap = not width
    return best


def grid_batches(
    file: File, header: Header, rows: Iterable[tuple[int, list[str]] | BadRow]
) -> Iterator[Batch]:
    """`rows` are those below the header, with their lines."""
    places = column_places(header, file)
    for lines, good, bad in in_batches(_fitting(rows, header.names)):
        table = pa.table(
            {name: strings([cells[place] or None for cells in good]) for name, place in places.items()}
        )
        yield Batch(file.name, table, lines, bad)


def column_places(header: Header, file: File) -> dict[str, int]:
    check_width(header.width, file.name)
    places: dict[str, int] = {}
    for place, name in enumerate(header.names):
        if name in places and name in file.expected:
            raise InputError(f'{file.name} has two columns named "{name}". Rename one.')
        if name:
            places[f"{name}_{place + 1}" if name in places else name] = place
    return places


def _fitting(
    rows: Iterable[tuple[int, list[str]] | BadRow], names: list[str]
) -> Iterator[tuple[int, int, list[str]] | BadRow]:
    last = max((place for place, name in enumerate(names) if name), default=0)
    for row in rows:
        if isinstance(row, BadRow):
            yield row
            continue
        line, cells = row
        if not any(map(str.strip, cells)):
            continue
        if len(cells) <= last or any(map(str.strip, cells[last + 1 :])):
            detail = (
                f"{len(cells)} cells under {last + 1} column names. "
                "Put a text that holds a separator or a line break in quotes"
            )
            yield BadRow(line, detail, ",".join(cells))
        elif not _repeats_header(cells, names, last):
            yield line, sum(map(len, cells)), cells


def _repeats_header(cells: list[str], names: list[str], last: int) -> bool:
    """Files that were joined end to end keep their headers."""
    return cells[last][:200].strip().lower() == names[last] and list(map(column_name, cells)) == names
