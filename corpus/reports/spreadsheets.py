"""Tables of results as files, where a text that a spreadsheet opens stays a text."""

import csv
import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Final

from corpus.errors import InputError
from corpus.files import Inputs, check_output, replacing

if TYPE_CHECKING:
    import pyarrow as pa

_FORMULA: Final = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
_SUFFIXES: Final = (".html", ".csv", ".jsonl", ".json", ".parquet")


def spreadsheet_row(row: Iterable[Any]) -> list[Any]:
    """A text that a spreadsheet would run as a formula gets the apostrophe that marks it as text."""
    return [f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in row]


def check_results_file(path: Path, inputs: Inputs = ()) -> None:
    """Raise InputError unless a report or a table may be written at `path`. Call it before long work."""
    if path.suffix.lower() not in _SUFFIXES:
        raise InputError(
            f"Cannot tell what to write to {path}. End its name with one of {', '.join(_SUFFIXES)}."
        )
    check_output(path, inputs)


def is_report(path: Path) -> bool:
    return path.suffix.lower() == ".html"


def write_table(path: Path, table: "pa.Table") -> None:
    """Write Parquet, JSON, JSON lines or CSV, by the file's extension."""
    import pyarrow.parquet as pq

    suffix = path.suffix.lower()
    with replacing(path) as partial:
        if suffix == ".parquet":
            pq.write_table(table, partial)
        elif suffix == ".json":
            partial.write_text(json.dumps(table.to_pylist(), ensure_ascii=False) + "\n", encoding="utf-8")
        elif suffix == ".jsonl":
            with partial.open("w", encoding="utf-8") as file:
                file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in table.to_pylist())
        else:
            # Without a byte order mark, Excel does not read the file as UTF-8.
            with partial.open("w", encoding="utf-8-sig", newline="") as file:
                writer = csv.writer(file)
                writer.writerow(table.column_names)
                writer.writerows(spreadsheet_row(map(_flat, row.values())) for row in table.to_pylist())


def _flat(cell: Any) -> Any:
    return json.dumps(cell, ensure_ascii=False) if isinstance(cell, list) else cell
