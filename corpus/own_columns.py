"""The columns of their own that sources keep, such as a grade or a first language.

Inside a build they travel as one column, `own_columns`, which holds a JSON object for each row. The catalog's
`texts` view and a release's files show each as a column of its own.
"""

import json
from collections.abc import Mapping
from typing import Any, Final

import pyarrow as pa

#: DuckDB's names for the types that such a column can have.
TYPES: Final = {"VARCHAR": pa.string(), "BIGINT": pa.int64(), "DOUBLE": pa.float64(), "BOOLEAN": pa.bool_()}


def declared(sources: Mapping[str, Mapping[str, Any]]) -> dict[str, str]:
    """Each column's type, from the `own_columns` that a build recorded for each source."""
    found: dict[str, set[str]] = {}
    for origin in sources.values():
        for name, kind in origin.get("own_columns", {}).items():
            found.setdefault(name, set()).add(kind)
    return {name: _common_type(kinds) for name, kinds in sorted(found.items())}


def _common_type(kinds: set[str]) -> str:
    if len(kinds) == 1:
        return min(kinds)
    return "DOUBLE" if kinds == {"BIGINT", "DOUBLE"} else "VARCHAR"


def expanded(packed: pa.ChunkedArray, types: Mapping[str, str]) -> dict[str, pa.Array]:
    """The column `own_columns` as one column for each of `types`."""
    objects = [json.loads(cell or "{}") for cell in packed.to_pylist()] if types else []
    columns = {}
    for name, kind in types.items():
        values = [entry.get(name) for entry in objects]
        if kind == "VARCHAR":
            values = [value if isinstance(value, str | None) else json.dumps(value) for value in values]
        columns[name] = pa.array(values, TYPES[kind])
    return columns
