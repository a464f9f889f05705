"""From a source's own columns, or a benchmark's, to the default ones."""

import json
import re
from collections.abc import Iterable
from dataclasses import replace
from difflib import get_close_matches
from pathlib import PurePosixPath
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from corpus.errors import InputError
from corpus.recipe import Source
from corpus.sources.batch import TEXT, BadRow, Batch, column_name, strings
from corpus.sources.benchmarks import FORMATS, LabelError
from corpus.sources.labels import leaves_classes_open, refuse_flag_columns
from corpus.sources.own_values import OWN, own_names
from corpus.sources.values import tidy

DESCRIPTIVE = ("topic", "domain", "author", "document", "license", "url")
LINEAGE = ("group", "parent", "provenance", "generator", "rewriter", "method")
COLUMNS = ("text", "id", *DESCRIPTIVE, "date", *LINEAGE, "opening", "label", "split")

_LOOKS_LIKE = {
    "mage": {"text", "label", "src"},
    "detectrl": {"text", "label", "llm_type"},
    "coling": {"text", "label", "model", "sub_source"},
    "pan": {"text", "label", "model", "genre"},
    **{name: set(FORMATS[name].required) for name in ("raid", "detectrl-x", "m4", "hc3", "beemo")},
}
_KEYWORDS = {"id", "label", "model", "attack", "src", "data_type", "llm_type", "adv_source_id"}
_SPLIT_IN_NAME = re.compile(r"(?<![a-z])(train|dev|valid(?:ation)?|val|test|extra)(?![a-z])")


class Columns:
    """What a source's `columns` and `format` ask of its tables."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._format = FORMATS[source.format] if source.format else None
        self._required = self._format.required if self._format else ("text",)
        self._fields = (*self._required, *self._format.optional, "split") if self._format else COLUMNS
        if not self._format and source.role != "benchmark":
            self._fields = tuple(field for field in COLUMNS if field not in ("label", "split"))
        self._chosen = {column_name(field): column_name(name) for field, name in source.columns.items()}
        #: Each kept column's name in the input.
        self._own = {name: self._chosen.get(name, name) for name in own_names(source)}
        for name in self._own.keys() - set(self._fields):
            self._chosen.pop(name, None)
        self._met: dict[str, None] = {}
        self._used: set[str] = set()
        if unknown := {field: name for field, name in self._chosen.items() if field not in self._fields}:
            turned = [f'{name} = "{field}"' for field, name in unknown.items() if name in self._fields]
            example = ", ".join(turned) or f'{self._required[0]} = "your column"'
            raise InputError(
                f'columns has the unknown key "{next(iter(unknown))}". Write our name first, as in '
                f"columns = {{ {example} }}. The keys are {', '.join(self._fields)}, "
                "and the names in keep."
            )
        self.expected = frozenset(self._chosen.get(field, field) for field in self._fields) - {""}

    def check(self, names: list[str], file: str) -> None:
        """Refuse a table that lacks a needed column, or whose AI text would pass for human."""
        if leaves_classes_open(self._source) and "provenance" not in names:
            _refuse_if_labelled(set(names), file)
        for field in (*self._required, *(field for field, name in self._chosen.items() if name)):
            if not self._name_in(names, field):
                wanted = self._chosen.get(field, field)
                others = [name for name in names if name not in self._fields] or ["..."]
                guess = get_close_matches(wanted, others, 1) or [*_likely_texts(others), *others]
                raise InputError(
                    f'{file} has no column "{wanted}" (it has {", ".join(names[:40])[:600]}). '
                    f'Set columns = {{ {field} = "{guess[0][:60]}" }}.'
                )

    def texts(self, batch: Batch) -> Batch:
        """One row for each text, with those of COLUMNS that the input gives, as strings."""
        given = {field: self._values(batch, field) for field in self._fields}
        table = pa.table({field: values for field, values in given.items() if values is not None})
        own = self._own_values(batch)
        if not batch.files:  # a document's columns are ours
            self._met |= dict.fromkeys(batch.table.column_names)
        rows = None
        if self._format:
            batch, rows = self._imported(batch, given)
        else:
            batch = replace(batch, table=table)
        for name, values in own.items():
            values = values if rows is None else values.take(rows)
            batch = replace(batch, table=batch.table.append_column(OWN + name, values))
        if "split" in self._fields and "split" not in batch.table.column_names:
            named = _SPLIT_IN_NAME.findall(PurePosixPath(batch.file).name.lower())
            split = self._source.split or ("train" if self._source.dataset else next(iter(named), None))
            splits = pa.repeat(pa.scalar(split, TEXT), len(batch.table))
            batch = replace(batch, table=batch.table.append_column("split", splits))
        return batch

    def understood(self, names: list[str]) -> set[str]:
        """Those of a table's columns that are read as one of ours, or that the recipe says to ignore."""
        ignored = {field for field, name in self._chosen.items() if not name}
        return {name for field in self._fields if (name := self._name_in(names, field))} | ignored

    def left_out(self) -> list[str]:
        """The input's columns that were neither used nor kept. One that `keep` names in vain is an error."""
        for name in self._own.values():
            if name not in self._used:
                guess = get_close_matches(name, self._met, 1)
                mend = f'Did you mean "{guess[0]}"?' if guess else "Remove it from keep."
                known = ", ".join(list(self._met)[:40])[:600] or "text, topic, url, name, folder"
                raise InputError(f'keep names the column "{name}", but the columns are {known}. {mend}')
        return sorted(self._met.keys() - self._used - {""})

    def _own_values(self, batch: Batch) -> dict[str, pa.Array]:
        names = batch.table.column_names
        return {own: self._column(batch, name) for own, name in self._own.items() if _is_among(name, names)}

    def _name_in(self, names: list[str], field: str) -> str | None:
        aliases = (self._format and self._format.aliases) or {}
        options = [self._chosen[field]] if field in self._chosen else aliases.get(field, (field,))
        return next((name for name in options if _is_among(name, names)), None)

    def _values(self, batch: Batch, field: str) -> pa.Array | None:
        name = self._name_in(batch.table.column_names, field)
        if name is None:
            return pa.nulls(len(batch.table), TEXT) if field in self._required else None
        return self._column(batch, name)

    def _column(self, batch: Batch, name: str) -> pa.Array:
        self._used |= {name, name.partition(".")[0]}
        try:
            if name in batch.table.column_names:
                return strings(batch.table[name])
            outer, *keys = name.split(".")
            return strings([_inside(value, keys) for value in strings(batch.table[outer]).to_pylist()])
        except pa.ArrowException as error:
            raise InputError(
                f'The column "{name}" of {batch.file} holds no text ({error}). Choose another.'
            ) from error

    def _imported(self, batch: Batch, given: dict[str, pa.Array | None]) -> tuple[Batch, pa.Array]:
        """A benchmark's texts, and for each the row of `batch` that it came from."""
        assert self._format
        for field in _KEYWORDS & {field for field, values in given.items() if values is not None}:
            given[field] = tidy(given[field])
        cells = [
            [None] * len(batch.table) if values is None else values.to_pylist() for values in given.values()
        ]
        texts: list[dict[str, Any]] = []
        rows = []
        bad = list(batch.bad)
        for place, (line, *values) in enumerate(zip(batch.lines, *cells, strict=True)):
            row = dict(zip(given, values, strict=True))
            try:
                found = [
                    text | {"split": row["split"]}
                    for text in self._format.texts(row | {"file": batch.file}, self._source)
                ]
            except LabelError as error:
                bad.append(BadRow(line, str(error), json.dumps(row, ensure_ascii=False), "bad_provenance"))
                continue
            texts += found
            rows += [place] * len(found)
        table = {name: strings([text.get(name) for text in texts]) for name in COLUMNS}
        table = {name: values for name, values in table.items() if name == "text" or pc.count(values).as_py()}
        lines = [batch.lines[place] for place in rows]
        return Batch(batch.file, pa.table(table), lines, bad), pa.array(rows, pa.int64())


def _is_among(name: str, names: list[str]) -> bool:
    """`meta.author` is in a table that has the column `meta`."""
    return bool(name) and (name in names or name.partition(".")[0] in names)


def _refuse_if_labelled(names: set[str], file: str) -> None:
    otherwise = 'or provenance = "human" if people wrote all of it.'
    for name, marks in _LOOKS_LIKE.items():
        if marks <= names:
            raise InputError(f'{file} has the columns of a benchmark. Set format = "{name}", {otherwise}')
    refuse_flag_columns(names, file)


def _likely_texts(names: Iterable[str]) -> list[str]:
    return [
        name for name in names if re.search("text|body|content|essay|article|abstract|answer|response", name)
    ]


def _inside(value: Any, keys: list[str]) -> Any:
    try:
        value = json.loads(value or "null")
    except ValueError:
        return None
    for key in keys:
        value = (
            {column_name(name): item for name, item in value.items()}.get(key)
            if isinstance(value, dict)
            else None
        )
    return value
