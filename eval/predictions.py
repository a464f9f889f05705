"""Prediction files: their columns, the file that says what made them, and writing both."""

import json
from pathlib import Path
from typing import Final

import pyarrow as pa
import pyarrow.csv as csv
import pyarrow.parquet as pq

from corpus.errors import InputError
from corpus.eval.files import Record, read_record, write_record
from corpus.files import replacing

SENTENCE_SCORES: Final = "sentence_scores"
WRITABLE: Final = (".parquet", ".jsonl", ".json", ".csv")


class PredictionsMeta(Record):
    """The content of `<file>.meta.json`. Files from a browser or a service may have none."""

    format_version: int = 1
    model_hash: str
    runtime: str | None = None
    text_rules: str | None = None


def meta_path(predictions: Path) -> Path:
    return Path(f"{predictions}.meta.json")


def read_meta(predictions: Path) -> PredictionsMeta | None:
    path = meta_path(predictions)
    if not path.exists():
        return None
    return read_record(path, PredictionsMeta, "a description of predictions", "Run `corpus score` again.")


def check_writable(path: str | Path) -> None:
    """Refuse a name that `write_predictions` would refuse, before any time is spent on scoring."""
    if Path(path).suffix.lower() not in WRITABLE:
        raise InputError(f"{path} names no format for predictions. End it in one of: {', '.join(WRITABLE)}.")


def write_predictions(table: pa.Table, path: str | Path, meta: PredictionsMeta | None = None) -> None:
    """Write predictions in the format of the path's extension, with `meta` beside them.

    The columns are `id` and `score`, and optionally `invalid` (a reason, where `score` is null),
    `p_<class>`, and `sentence_scores` (a list, with one for each of `corpus.thai.sentences(text)`).
    """
    check_writable(path)
    path = Path(path)
    with replacing(path) as partial:
        _write(table, partial)
        # An earlier model's description must never stand beside these scores.
        meta_path(path).unlink(missing_ok=True)
    if meta is not None:
        write_record(meta_path(path), meta)


def _write(table: pa.Table, path: Path) -> None:
    suffix = path.suffix.lower()
    if suffix == ".parquet":
        pq.write_table(table, path)
    elif suffix == ".csv":
        csv.write_csv(pa.table({name: _cells(table[name]) for name in table.column_names}), path)
    else:
        lines = (
            json.dumps({key: value for key, value in row.items() if value is not None})
            for row in table.to_pylist()
        )
        text = "[" + ",\n".join(lines) + "]" if suffix == ".json" else "\n".join(lines)
        path.write_text(text + "\n", encoding="utf-8")


def _cells(column: pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    if pa.types.is_nested(column.type):
        return pa.array(
            [None if item is None else json.dumps(item) for item in column.to_pylist()], pa.string()
        )
    # The shortest spelling of a float32 reads back as another float64, which would break a tie.
    return column.cast(pa.float64()) if pa.types.is_floating(column.type) else column
