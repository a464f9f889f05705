"""JSON Lines and JSON arrays, told apart by their content."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from pydantic_core import from_json

from corpus.errors import InputError
from corpus.sources import limits
from corpus.sources.batch import BATCH_CHARS, BATCH_ROWS, BadRow, Batch, column_name, from_records, in_batches
from corpus.sources.files.decoding import File, numbered, read_lines

Record = tuple[int, int, dict[str, Any]] | BadRow


def json_batches(file: File) -> Iterator[Batch]:
    lines = read_lines(file)
    head = list(islice(lines, 20))
    filled = [line for line in head if line.strip()]
    lines = chain(head, lines)
    records = _document(lines, file) if _is_document(filled, file) else _json_lines(numbered(lines, file))
    for numbers, good, bad in in_batches(records):
        yield Batch(file.name, from_records(good, file.name), numbers, bad)


def _is_document(head: list[str], file: File) -> bool:
    if any(len(line) >= limits.ROW_CHARS - 1 for line in head[:1]):
        return True
    if len(head) <= 1:
        return bool(head)
    starts = [line.strip() for line in head if not line.lstrip().startswith(("//", "#", "```"))]
    return any(line == "{" or (line.startswith("[") and not line.endswith("]")) for line in starts[:1])


def _json_lines(lines: Iterable[tuple[int, str]]) -> Iterator[Record]:
    for number, line in lines:
        try:
            value = from_json(line, cache_strings="keys")
        except ValueError as error:
            if not line.isspace():
                yield BadRow(number, f"not JSON: {str(error).replace('line 1 ', '')}", line.rstrip("\r\n"))
        else:
            yield _record(number, len(line), value)


def _document(lines: Iterable[str], file: File) -> Iterator[Record]:
    whole = bytearray()
    for line in lines:
        whole += line.encode()
        if len(whole) > limits.WHOLE_BYTES:
            raise InputError(f"{file.name} is one JSON value of over 2 GiB. Write it as JSON Lines.")
    try:
        values = _rows_in(from_json(whole, cache_strings="keys"), file)
    except ValueError as error:
        raise InputError(
            f"{file.name} is not valid JSON: {error}. It should be one array of objects, or one object a line."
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
