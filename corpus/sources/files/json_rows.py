"""JSON Lines and JSON arrays, told apart by their content."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice, starmap
from typing import Any

import pyarrow as pa
import pyarrow.json
from pydantic_core import from_json

from corpus.errors import InputError
from corpus.sources import limits
from corpus.sources.batch import (
    BATCH_CHARS,
    BATCH_ROWS,
    TEXT,
    BadRow,
    Batch,
    column_name,
    from_arrow,
    from_records,
    in_batches,
    strings,
)
from corpus.sources.files.decoding import File, count_lines, extension, parse_blocks, read_chunks, whole_lines

Record = tuple[int, int, dict[str, Any]] | BadRow


#: What people leave between rows: a code fence, a comment.
_REMARK = r"[ \t]*(?://|#|```).*"
_NO_ROW = re.compile(rf"{_REMARK}|\s*")
_TYPES = {str: TEXT, type(None): TEXT, int: pa.int64(), float: pa.float64(), bool: pa.bool_()}
_DOCUMENT = re.compile(rf"(?:{_REMARK}\n|\s)*+(?:\[\s*(?:\{{|\]\s*\Z)|\{{[ \t]*\n)")


#: Escapes, among them half of an emoji: what is left of one when a program cuts a text by UTF-16 units.
_ESCAPE = re.compile(
    rb"(\\\\|\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2})|\\u[dD][89a-fA-F][0-9a-fA-F]{2}"
)


def _parsed(data: bytes | bytearray) -> Any:
    try:
        return from_json(data, cache_strings="keys")
    except ValueError:
        return from_json(_ESCAPE.sub(rb"\1", data), cache_strings="keys")


def json_batches(file: File) -> Iterator[Batch]:
    chunks = read_chunks(replace(file, keep_line_ends=False))
    head = next(chunks)
    chunks = chain([head], chunks)
    if _is_one_value(head, file):
        for numbers, good, bad in in_batches(_document(chunks, file)):
            yield Batch(file.name, from_records(good, file.name), numbers, bad)
        return
    first = 1
    for block, table in parse_blocks(lambda block: _regular(block, file), whole_lines(chunks, file)):
        if table is None:
            lines = block.decode().split("\n")[:-1]
            count = len(lines)
            yield from _json_lines(lines, first, file)
        else:
            count = len(table)
            yield Batch(file.name, table, range(first, first + count))
        first += count


def _regular(data: bytes, file: File) -> pa.Table | None:
    """The fast way, for lines like the first. Arrow may infer nothing: it would make dates of ids."""
    try:
        row = from_json(data[: data.index(b"\n")])
        schema = pa.schema({key: _TYPES[type(value)] for key, value in islice(row.items(), limits.COLUMNS)})
        table = pyarrow.json.read_json(
            pa.BufferReader(data),
            pyarrow.json.ReadOptions(use_threads=False, block_size=len(data) + 1),
            pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="error"),
        )
        if len(table) != count_lines(data):
            return None
        table.validate(full=True)  # an escape may spell half of a character
        return from_arrow(pa.table(list(map(strings, table.columns)), names=schema.names), file.name)
    except (ValueError, KeyError, AttributeError, InputError, pa.ArrowException):
        return None


def _is_one_value(head: bytes, file: File) -> bool:
    """Whether a file that starts so is one JSON value, and not one a line."""
    is_named_json = extension(file.path) == ".json"
    if head.startswith(b'{"') and not is_named_json:
        return False
    text = head.decode()
    is_one_line = bool(text.strip()) and "\n" not in text.strip()
    return bool(_DOCUMENT.match(text)) or (is_named_json and is_one_line)


def _json_lines(lines: list[str], first: int, file: File) -> Iterator[Batch]:
    filled = (row for row in enumerate(lines, first) if not _NO_ROW.fullmatch(row[1]))
    for numbers, good, bad in in_batches(starmap(_line, filled)):
        yield Batch(file.name, from_records(good, file.name), numbers, bad)


def _line(number: int, line: str) -> Record:
    try:
        # Files that were joined end to end keep their byte-order marks.
        return _record(number, 0, _parsed(line.removeprefix("\ufeff").rstrip(", \t").encode()))
    except ValueError as error:
        return BadRow(number, f"not JSON: {str(error).replace('line 1 ', '')}", line)


def _document(chunks: Iterable[bytes], file: File) -> Iterator[Record]:
    whole = bytearray()
    for chunk in chunks:
        whole += chunk
        if len(whole) > limits.WHOLE_BYTES:
            raise InputError(f"{file.name} is one JSON value of over 2 GiB. Write it as JSON Lines.")
    try:
        values = _rows_in(_parsed(whole), file)
    except ValueError as error:
        raise InputError(
            f"{file.name} is not valid JSON: {error}. "
            "It should be one array of objects, or one object a line."
        ) from error
    size = max(len(whole) // max(len(values), 1), BATCH_CHARS // BATCH_ROWS)
    del whole
    values.reverse()  # popping frees each row once it is in Arrow
    for number in range(1, len(values) + 1):
        yield _record(number, size, values.pop())


def _rows_in(value: Any, file: File) -> list[Any]:
    """An array, the one array of objects in a wrapper such as `{"data": [...]}`, or a single row."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    arrays = [
        item for item in value.values() if isinstance(item, list) and item and isinstance(item[0], dict)
    ]
    is_row = any(column_name(key) in file.expected for key in value)
    is_wrapper = len(arrays) == 1 and (not is_row or ("text" in arrays[0][0] and "text" not in value))
    return arrays[0] if is_wrapper else [value]


def _record(number: int, size: int, value: Any) -> Record:
    if isinstance(value, dict):
        return number, size, value
    return BadRow(number, 'not a JSON object such as {"text": "..."}', str(value))
