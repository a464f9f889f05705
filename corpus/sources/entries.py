"""Every text that a source holds, with the first reason, if any, to leave it out."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus.columns import Mask, among
from corpus.sources.batch import TEXT

REASONS = (
    None,
    *("where", "limit", "duplicate", "parent_rejected", "unsupported_file"),
    *("unreadable", "too_large", "empty_text", "not_text", "bad_date", "bad_provenance"),
    *("id_conflict", "missing_parent", "bad_lineage"),
)
#: From here on in REASONS, the row itself is at fault.
FIRST_FAULT = REASONS.index("unreadable")


class Entries:
    """Columns of strings by name; one that no row has is null. Texts stay in the chunks they were read in."""

    def __init__(self, size: int, columns: dict[str, pa.Array], texts: list[pa.Array]) -> None:
        self.size = size
        self.columns = columns
        self.texts = texts
        self.reasons = np.zeros(size, np.int8)
        self.details = np.full(size, None, object)
        self._nulls = pa.nulls(size, TEXT)

    def __getitem__(self, name: str) -> pa.Array:
        return self.columns.get(name, self._nulls)

    def __setitem__(self, name: str, values: pa.Array) -> None:
        self.columns[name] = values

    @property
    def live(self) -> Mask:
        return np.asarray(self.reasons == 0)

    def has(self, name: str) -> Mask:
        return np.array(self[name].is_valid()) if name in self.columns else np.zeros(self.size, bool)

    def among(self, name: str, *values: str) -> Mask:
        if name not in self.columns:
            return np.zeros(self.size, bool)
        return among(self[name], values)

    def value(self, name: str, row: int) -> str:
        return str(self[name][row].as_py())[:200]

    def set(self, name: str, rows: Mask, values: str | pa.Array | None) -> None:
        if rows.any():
            given = values if isinstance(values, pa.Array) else pa.scalar(values, self[name].type)
            self[name] = pc.if_else(rows, given, self[name])

    def reject(self, rows: Mask, reason: str, detail: str | Callable[[int], str] | None = None) -> None:
        chosen = np.flatnonzero(rows & self.live)
        self.reasons[chosen] = REASONS.index(reason)
        self.details[chosen] = [detail(row) for row in chosen.tolist()] if callable(detail) else detail

    def leave_out(self, rows: Mask) -> None:
        """Outside the sample, whatever else may be wrong with them."""
        self.reasons[rows] = REASONS.index("limit")
        self.details[rows] = None
