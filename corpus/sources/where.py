"""`where`: the user's SQL condition over a source's own columns."""

import re

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from corpus.errors import InputError

_SANDBOX: dict[str, str | bool | int | float | list[str]] = {
    "enable_external_access": False,
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "lock_configuration": True,
}
_OPERATOR = r"(?:[<>=!]=?|<>|[-+*/%]|(?:not\s+)?(?:between|in\s*\())"


class Condition:
    def __init__(self, sql: str) -> None:
        import duckdb

        self._sql = sql
        self._connection = duckdb.connect(config=_SANDBOX)
        try:
            self._expression = duckdb.SQLExpression(sql)
        except duckdb.Error as error:
            raise InputError(
                f"where is no SQL condition ({_cause(error)}). Write one like lang = 'en'."
            ) from error

    def holds(self, table: pa.Table, file: str) -> NDArray[np.bool_]:
        """For each row; a condition that is NULL does not hold."""
        import duckdb

        try:
            rows = self._connection.from_arrow(table).select(", ".join(map(self._typed, table.schema)))
            verdicts = rows.select(self._expression.cast(self._connection.type("BOOLEAN"))).to_arrow_table()
        except duckdb.Error as error:
            raise InputError(
                f"where fails on {file} ({_cause(error)}). Its columns are {', '.join(table.column_names)}. "
                "Put text and dates in 'single' quotes. "
                "TRY_CAST(column AS DOUBLE) passes over what is no number."
            ) from error
        if verdicts.shape != (len(table), 1):
            raise InputError("where must give one answer for each row. Remove aggregates and lists from it.")
        return np.asarray(verdicts[0].fill_null(False))

    def _typed(self, field: pa.Field) -> str:
        """Text files have no types, so a column is a number where the condition sets it beside one."""
        if not field.name:
            return "NULL"
        quoted = '"' + str(field.name).replace('"', '""') + '"'
        name = rf'"?(?<![\w.]){re.escape(field.name)}(?![\w(])"?'
        beside_number = rf"{name}\s*{_OPERATOR}\s*-?\.?\d|(?<![\w])\d[\d.]*\s*{_OPERATOR}\s*{name}"
        code = re.sub(r"'[^']*'", "''", self._sql)
        is_text = field.type in (pa.string(), pa.large_string())
        if is_text and re.search(beside_number, code, re.IGNORECASE):
            return f"CAST(nullif(trim({quoted}), '') AS DOUBLE) AS {quoted}"
        return quoted


def _cause(error: Exception) -> str:
    return str(error).partition("\n")[0][:300]
