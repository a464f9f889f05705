"""Input as it arrives: a few megabytes of rows at a time, under their own column names."""

import json
import math
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple, TypeVar

import pyarrow as pa

from corpus.errors import InputError
from corpus.sources import limits

TEXT = pa.large_string()
BATCH_CHARS = 4 << 20
BATCH_ROWS = 20_000
Row = TypeVar("Row")


class BadRow(NamedTuple):
    line: int
    detail: str
    raw_text: str | None = None
    reason: str = "unreadable"
    file: str | None = None


@dataclass(frozen=True)
class Batch:
    """`lines` holds each row's first line, or its number where the input has no lines.

    Documents come many files to a batch: `files` then names each row's own.
    """

    file: str
    table: pa.Table
    lines: Sequence[int]
    bad: Sequence[BadRow] = ()
    files: Sequence[str] | None = None


@lru_cache(maxsize=4096)
def column_name(name: object) -> str:
    """`" Source ID"` is `source_id`."""
    name = "_".join(
        unicodedata.normalize("NFKC", whole_characters(str(name))).replace("\ufeff", "").lower().split()
    )
    return "license" if name == "licence" else name


def in_batches(
    rows: Iterable[tuple[int, int, Row] | BadRow],
) -> Iterator[tuple[list[int], list[Row], list[BadRow]]]:
    """Rows, each given after its line and its size, as lines, rows and bad rows."""
    lines: list[int] = []
    good: list[Row] = []
    bad: list[BadRow] = []
    size = 0
    for row in rows:
        if isinstance(row, BadRow):
            bad.append(row)
        else:
            lines.append(row[0])
            good.append(row[2])
            size += row[1]
        if size >= BATCH_CHARS or len(good) + len(bad) >= BATCH_ROWS:
            yield lines, good, bad
            lines = []
            good = []
            bad = []
            size = 0
    if good or bad:
        yield lines, good, bad


def from_records(records: Sequence[Mapping[str, Any]], file: str) -> pa.Table:
    """A table of strings. Keys that differ only in case or spacing are one column."""
    keys = dict.fromkeys(chain.from_iterable(records))
    check_width(len(keys), file)
    columns: dict[str, pa.Array] = {}
    for key in keys:
        name = column_name(key)
        values = [record.get(key) for record in records]
        if name in columns:
            pairs = zip(columns[name].to_pylist(), values, strict=True)
            values = [_either(earlier, as_text(value), name, file) for earlier, value in pairs]
        columns[name] = strings(values)
    return pa.table(columns or {"": pa.nulls(len(records), TEXT)})


def _either(first: str | None, second: str | None, name: str, file: str) -> str | None:
    if first and second and first != second:
        raise InputError(f'{file} has two columns named "{name}". Rename one.')
    return first or second


def from_arrow(table: pa.Table | pa.RecordBatch, file: str) -> pa.Table:
    names = [column_name(name) for name in table.schema.names]
    check_width(len(names), file)
    if len(set(names)) < len(names):
        raise InputError(f'{file} has two columns named "{max(names, key=names.count)}". Rename one.')
    return pa.table(table.columns, names=names)


def check_width(columns: int, file: str) -> None:
    if columns > limits.COLUMNS:
        raise InputError(f"{file} has over {limits.COLUMNS:,} columns. It should have one row for each text.")


def strings(values: Sequence[Any] | pa.Array | pa.ChunkedArray) -> pa.Array:
    """Any values as text: 12.0 is "12", dates are ISO, and lists and objects are JSON."""
    if isinstance(values, pa.ChunkedArray):
        values = values.chunk(0) if values.num_chunks == 1 else values.combine_chunks()
    if isinstance(values, pa.Array):
        if not (pa.types.is_nested(values.type) or pa.types.is_floating(values.type)):
            return values.cast(TEXT)
        values = values.to_pylist()
    try:
        return pa.array(values, TEXT)
    except (pa.ArrowTypeError, pa.ArrowInvalid, UnicodeEncodeError):
        texts = map(as_text, values)
        return pa.array([text and whole_characters(text) for text in texts], TEXT)


def whole_characters(text: str) -> str:
    """With the two halves of an emoji joined, and without a half that stands alone."""
    if text.isascii():
        return text
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "ignore")


def as_text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, float):
        whole = value.is_integer() and abs(value) < 2**53
        return None if math.isnan(value) else str(int(value) if whole else value)
    if isinstance(value, bool | list | tuple | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return value.isoformat() if isinstance(value, date) else str(value)
