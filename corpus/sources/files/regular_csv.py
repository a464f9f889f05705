"""The fast way through a CSV file, for as long as it is flawless.

Arrow's parser forgives broken quotes and counts no lines, so both are done here first.
"""

from codecs import BOM_UTF8
from collections.abc import Generator, Iterator
from functools import reduce
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from corpus.sources import limits
from corpus.sources.batch import TEXT, Batch
from corpus.sources.files.decoding import File
from corpus.sources.files.grid import Header, column_places

_QUOTE, _LF, _CR, _TAB = b'"\n\r\t'


def regular_batches(
    blocks: Iterator[str], line: int, file: File, header: Header, separator: str
) -> Generator[Batch, None, tuple[Iterator[str], int]]:
    """Returns the text from the first irregular block on, and the number of its first line."""
    places, rest = column_places(header, file), b""
    for block in blocks:
        rest += block.encode()
        found = _record_ends(rest, separator)
        if found is None or len(rest) > limits.ROW_CHARS or rest.startswith(BOM_UTF8):  # Arrow drops it
            break
        ends, lines = found
        if not len(ends):
            continue
        table = _parse(memoryview(rest)[: ends[-1] + 1], len(header.names), separator)
        if table is None or len(table) != len(ends) or not _all_data(table, places):
            break
        starts = (line + np.append(0, lines[:-1])).tolist()
        yield Batch(file.name, pa.table({name: table[place] for name, place in places.items()}), starts)
        rest, line = rest[ends[-1] + 1 :], line + int(lines[-1])
    return chain([rest.decode()], blocks), line


def _record_ends(data: bytes, separator: str) -> tuple[NDArray[np.intp], NDArray[np.intp]] | None:
    """Where each whole record ends, and how many lines lie behind it; None if a quote is out of place."""
    view = np.frombuffer(data, np.uint8)
    quotes, breaks = np.flatnonzero(view == _QUOTE), np.flatnonzero(view == _LF)
    neighbours = np.concatenate([view[quotes[::2] - 1], view[quotes[1::2] + 1]])  # the data end in a line end
    if not np.isin(neighbours, [ord(separator), _QUOTE, _LF, _CR]).all():
        return None
    if separator == "\t" and (np.searchsorted(quotes, np.flatnonzero(view == _TAB)) % 2).any():
        return None  # perhaps rows between two stray quotes
    outside = np.flatnonzero(np.searchsorted(quotes, breaks) % 2 == 0)
    return breaks[outside], outside + 1


def _parse(data: memoryview, width: int, separator: str) -> pa.Table | None:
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
