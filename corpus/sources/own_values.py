"""The columns that a source's `keep` names: their names, their types, and each row's values as JSON."""

import json
import re
import unicodedata
from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc

from corpus.columns import Mask
from corpus.errors import InputError
from corpus.recipe import Source
from corpus.schema import LABELS, TEXT_COLUMNS
from corpus.sources.batch import BATCH_ROWS, TEXT, column_name
from corpus.sources.contacts import mask_column
from corpus.sources.entries import Entries
from corpus.sources.numerals import read_numbers
from corpus.sources.values import tidy

#: Sets a kept column apart from ours among the entries, where both may be named `date`.
OWN = "own:"
_TAKEN = {*(column.name for column in TEXT_COLUMNS), *LABELS}


def own_names(source: Source) -> list[str]:
    """The names under which the source's kept columns appear in the catalog, in prompts and in releases."""
    names = list(dict.fromkeys(map(column_name, source.keep)))
    for name in names:
        other = _allowed_name(name)
        if name == other:
            continue
        if name in _TAKEN:
            fault = "which is the name of a column of the catalog"
        else:
            fault = "but a name holds only letters, digits and _, and starts with a letter"
        raise InputError(
            f'keep has "{name}", {fault}. '
            f'Give it another name: columns = {{ "{other}" = "{name}" }} and keep = ["{other}"].'
        )
    return names


def keys_to_keep(columns: Iterable[str]) -> str:
    """The keys of a source that keep these columns of its input, with other names where they need them."""
    names = {_allowed_name(column): column for column in columns}
    keep = f"keep = {_quoted(list(names))}"
    renamed = [f"{_quoted(name)} = {_quoted(column)}" for name, column in names.items() if name != column]
    return f"{keep} and columns = {{ {', '.join(renamed)} }}" if renamed else keep


def _quoted(value: str | list[str]) -> str:
    return json.dumps(value, ensure_ascii=False)


def _allowed_name(name: str) -> str:
    plain = _plain_name(name)
    return f"own_{plain}" if plain in _TAKEN else plain


def _plain_name(name: str) -> str:
    letters = "".join(letter if unicodedata.category(letter)[0] in "LMN" else "_" for letter in name)
    if letters == name and name[:1].isalpha():
        return name
    plain = re.sub("_+", "_", letters).strip("_")
    return plain if plain[:1].isalpha() else f"own_{plain}"


def settle_own_columns(entries: Entries, source: Source) -> dict[str, str]:
    """Give each kept column the narrowest type that holds all its values, and return those types."""
    types = {}
    for name in own_names(source):
        types[name], values = _typed(entries[OWN + name], entries.live)
        if source.mask_contacts and types[name] == "VARCHAR":
            values = mask_column(values)
        entries[OWN + name] = values
    return types


def _typed(values: pa.Array, live: Mask) -> tuple[str, pa.Array]:
    # NA is a gap among numbers. Among words it may be a country.
    stated = tidy(pc.if_else(live, values, pa.scalar(None, TEXT)), "number")
    if pc.all(pc.match_substring_regex(stated, r"(?i)^(?:true|false)$")).as_py():
        return "BOOLEAN", stated.cast(pa.bool_())
    encoded = stated.dictionary_encode()
    numbers = read_numbers(encoded.dictionary.to_pylist())
    if not numbers:
        return "VARCHAR", values
    if all(number == int(number) and abs(number) < 10**18 for number in numbers):
        return "BIGINT", pa.array(map(int, numbers), pa.int64()).take(encoded.indices)
    return "DOUBLE", pa.array(map(float, numbers), pa.float64()).take(encoded.indices)


def packed(entries: Entries, source: Source) -> pa.Array:
    """The column `own_columns`: a JSON object for each row that stays, with the values that it has."""
    names = own_names(source)
    if not names:
        return pa.nulls(entries.size, TEXT)
    live = entries.live
    rows = pa.table({name: entries[OWN + name] for name in names}).filter(live)
    cells = [pa.array(map(_as_object, batch.to_pylist()), TEXT) for batch in rows.to_batches(BATCH_ROWS)]
    objects = pa.chunked_array(cells, TEXT).combine_chunks()
    return pc.replace_with_mask(pa.nulls(entries.size, TEXT), pa.array(live), objects)


def _as_object(row: dict[str, object]) -> str | None:
    stated = {name: value for name, value in row.items() if value is not None}
    return json.dumps(stated, ensure_ascii=False, sort_keys=True) if stated else None
