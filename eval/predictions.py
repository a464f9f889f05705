"""Prediction files: writing them, and reading them from anywhere, less those that would give a wrong result."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Final, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as csv
import pyarrow.parquet as pq

from corpus.columns import Floats, mask
from corpus.errors import InputError
from corpus.files import check_output, replacing
from corpus.json_records import Record, read_record, write_record

SENTENCE_SCORES: Final = "sentence_scores"
#: A score for any help from a machine, and the kind of text that the detector takes a text for.
ASSISTANCE: Final = "assistance"
KIND: Final = "kind"
#: True for a text that the detector was trained on, or a copy of one.
SEEN: Final = "seen_in_training"
WRITABLE: Final = (".parquet", ".jsonl", ".json", ".csv")


class PredictionsMeta(Record):
    """The content of `<file>.meta.json`. Files from a browser or a service may have none."""

    format_version: int = 1
    model_hash: str
    runtime: str | None = None
    text_rules: str | None = None
    #: The families of the rows that the detector was trained on, by role; None if it does not say.
    families: dict[str, list[str]] | None = None


def meta_path(predictions: Path) -> Path:
    return Path(f"{predictions}.meta.json")


def read_meta(predictions: Path) -> PredictionsMeta | None:
    path = meta_path(predictions)
    if not path.exists():
        return None
    return read_record(path, PredictionsMeta, "a description of predictions", "Run `corpus score` again.")


def with_meta(*files: Path) -> list[Path]:
    """Files of predictions and their descriptions, which no output may replace."""
    return [*files, *map(meta_path, files)]


def check_writable(path: str | Path) -> None:
    """Refuse a name that `write_predictions` would refuse, before any time is spent on scoring."""
    for file in with_meta(Path(path)):
        check_output(file)
    if Path(path).suffix.lower() not in WRITABLE:
        raise InputError(f"{path} names no format for predictions. End it in one of: {', '.join(WRITABLE)}.")


def write_predictions(table: pa.Table, path: str | Path, meta: PredictionsMeta | None = None) -> None:
    """Write predictions in the format of the path's extension, with `meta` beside them.

    The columns are `id` and `score`, and optionally `invalid` (a reason, where `score` is null),
    `p_<class>`, `assistance`, `kind`, `seen_in_training`, and
    `sentence_scores` (a list, with one for each of `corpus.thai.sentences(text)`).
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


_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_MEANS_VALID = pa.array(["", "false", "no", "0", "0.0", "none", "null", "nan", "na", "n/a"])
_SHOWN = 5
_SHOWN_CHARACTERS = 60


@dataclass(frozen=True)
class Predictions:
    """`table` has `id`, `score` (null if invalid), `invalid`, and the optional columns that the file had."""

    name: str
    table: pa.Table
    meta: PredictionsMeta | None = None

    @property
    def files(self) -> list[Path]:
        return with_meta(Path(self.name))


PredictionsLike: TypeAlias = str | Path | pa.Table | Predictions


def read_predictions(source: PredictionsLike) -> Predictions:
    """Checked predictions, from a Parquet, JSONL, CSV or JSON file or from an Arrow table."""
    if isinstance(source, Predictions):
        return source
    if isinstance(source, pa.Table):
        return Predictions("the table of predictions", _checked(source, "the table of predictions"))
    from corpus.sources import read_table

    path = Path(source)
    if not path.is_file():
        raise InputError(f"{path} is not a file. `corpus score MODEL RELEASE --out FILE` writes predictions.")
    return Predictions(str(path), _checked(read_table(path), str(path)), read_meta(path))


def examples(values: Sequence[Any] | pa.Array | pa.ChunkedArray) -> str:
    """The first few values, for an error message."""
    shown = ", ".join(f'"{str(value)[:_SHOWN_CHARACTERS]}"' for value in values[:_SHOWN])
    return shown + (f" and {len(values) - _SHOWN:,} more" if len(values) > _SHOWN else "")


def refuse_constant(scores: Floats, name: str) -> None:
    valid = scores[~np.isnan(scores)]
    if not len(valid):
        raise InputError(f"Every row of {name} is invalid. Check the detector, and score again.")
    if len(valid) > 1 and valid.min() == valid.max():
        raise InputError(f"The scores in {name} are constant: all are {valid[0]:g}. Check the detector.")


def _checked(table: pa.Table, name: str) -> pa.Table:
    if not len(table):
        raise InputError(f"{name} has no rows.")
    table = table.rename_columns([column.strip().lower() for column in table.column_names])
    for column in ("id", "score"):
        if table.column_names.count(column) != 1:
            raise InputError(
                f'{name} needs one column "{column}" (it has {examples(table.column_names)}). '
                "Predictions are rows of id and score, or of id and invalid."
            )
    ids = _ids(table, name)
    reasons = _reasons(table, name)
    invalid = mask(pc.is_valid(reasons))
    columns = {"id": ids, "invalid": reasons}
    for column in table.column_names:
        if column in ("score", ASSISTANCE) or column.startswith("p_"):
            values = _numbers(table, column, name)
            if (bad := ~np.isfinite(values) & ~invalid).any():
                raise InputError(
                    f"In {name}, {column} is missing, NaN, infinite or no number for id "
                    f"{examples(ids.filter(bad))}. Give each a number, or a reason in a column named invalid."
                )
            columns[column] = pa.array(values, mask=invalid)
    refuse_constant(columns["score"].to_numpy(zero_copy_only=False), name)
    if KIND in table.column_names:
        columns[KIND] = _strings(table, KIND, name)
    if SEEN in table.column_names:
        columns[SEEN] = pc.is_in(pc.utf8_lower(_strings(table, SEEN, name)), pa.array(["true", "1"]))
    if SENTENCE_SCORES in table.column_names:
        columns[SENTENCE_SCORES] = _lists(table[SENTENCE_SCORES], name)
    return pa.table(columns)


def _strings(table: pa.Table, column: str, name: str) -> pa.Array:
    if pa.types.is_nested(table[column].type):
        raise InputError(f"In {name}, {column} holds lists or objects. Give one plain value a row.")
    return pc.utf8_trim_whitespace(table[column].cast(pa.string())).combine_chunks()


def _ids(table: pa.Table, name: str) -> pa.Array:
    ids = _strings(table, "id", name)
    if (blank := ~mask(pc.not_equal(ids, ""))).any():
        raise InputError(f"In {name}, data row {examples(list(np.flatnonzero(blank) + 1))} has no id.")
    counts = pc.value_counts(ids)
    if len(counts) < len(ids):
        repeated = counts.field("values").filter(pc.greater(counts.field("counts"), 1))
        raise InputError(f"{name} has repeated ids: {examples(repeated)}. Keep one row for each.")
    return ids


def _reasons(table: pa.Table, name: str) -> pa.Array:
    if "invalid" not in table.column_names:
        return pa.nulls(len(table), pa.string())
    reasons = _strings(table, "invalid", name)
    return pc.if_else(pc.is_in(pc.utf8_lower(reasons), _MEANS_VALID), None, reasons)


def _numbers(table: pa.Table, column: str, name: str) -> Floats:
    """The column as floats, with NaN for what is no number. Spreadsheets write 0,93 and 93% too."""
    if pa.types.is_floating(table[column].type):
        return np.asarray(table[column].cast(pa.float64()))
    text = pc.replace_substring(_strings(table, column, name), "−", "-")
    commas = text.filter(pc.match_substring(text, ","))
    if len(commas) and mask(pc.match_substring_regex(commas, r"^-?[1-9]\d{0,2},\d{3}($|[.,])")).all():
        raise InputError(
            f"In {name}, the comma in {column} {examples(commas)} may mark decimals or thousands. "
            "Save the numbers with a decimal point and no separator."
        )
    if mask(pc.ends_with(text, "%")).any():
        text = pc.replace_substring_regex(text, r"[\s\x{a0}]*%$", "e-2")
    text = pc.replace_substring(text, ",", ".")
    return np.asarray(
        pc.if_else(pc.match_substring_regex(text, _NUMBER), text, None).cast(pa.float64()), float
    )


def _lists(column: pa.ChunkedArray, name: str) -> pa.Array | pa.ChunkedArray:
    kind = pa.list_(pa.float64())
    try:
        if pa.types.is_nested(column.type):
            return column.cast(kind)
        return pa.array([json.loads(cell) if cell else None for cell in column.to_pylist()], kind)
    except (ValueError, TypeError, pa.ArrowException) as error:
        raise InputError(
            f"In {name}, {SENTENCE_SCORES} must be lists of numbers, like [0.1, 0.9]."
        ) from error
