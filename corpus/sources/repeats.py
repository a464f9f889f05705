"""Rows that share an id. What happens to them does not depend on their order."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus.columns import Integers, among, positions
from corpus.sources.batch import TEXT
from corpus.sources.columns import DESCRIPTIVE, LINEAGE
from corpus.sources.ledger import REASONS, Ledger


def settle_repeats(ledger: Ledger, keep_unnamed: bool) -> None:
    """Of exact copies one stays. If rows with one id differ, nothing says which is meant, and all go.

    With `keep_unnamed`, copies that came without an id all stay, as `<id>#2` and so on.
    """
    codes = ledger["id"].dictionary_encode(null_encoding="encode").indices.to_numpy()
    repeated = ledger.live & (np.bincount(codes[ledger.live], minlength=ledger.size)[codes] > 1)
    if not repeated.any():
        return
    rows = _sorted(ledger, np.flatnonzero(repeated))
    starts = np.flatnonzero(np.diff(codes[rows], prepend=-1))
    first = np.repeat(starts, np.diff(starts, append=len(rows)))
    differs = np.zeros(len(rows), bool)
    for name in ("hash", *LINEAGE):
        values = ledger[name].take(rows).dictionary_encode(null_encoding="encode").indices.to_numpy()
        differs |= values != values[first]
    ledger.reject(
        np.isin(codes, codes[rows[differs]]),
        "id_conflict",
        'different rows have this id. Give each its own, or set columns = { id = "" }',
    )
    number = np.zeros(ledger.size, np.int64)
    number[rows] = np.arange(len(rows)) - first + 1
    if keep_unnamed:
        unnamed = (number > 1) & ~np.array(ledger["named"].fill_null(False))
        ledger.set("group", unnamed & ~ledger.has("group") & ~ledger.has("parent"), ledger["id"])
        numbered = pc.binary_join_element_wise(
            ledger["id"], pa.array(number).cast(TEXT), pa.scalar("#", TEXT)
        )
        ledger.set("id", unnamed, numbered)
        number[unnamed] = 1
    ledger.reject(number > 1, "duplicate", "the same id and text as another row")


def settle_copies_of_rejected(ledger: Ledger) -> None:
    """A copy shares the fate of the row that stood for it."""
    copies = ledger.reasons == REASONS.index("duplicate")
    if copies.any():
        orphans = np.flatnonzero(copies & ~among(ledger["id"], ledger["id"].filter(ledger.live)))
        others = np.flatnonzero(~copies & (ledger.reasons != REASONS.index("where")))
        stood = others[positions(ledger["id"].take(orphans), ledger["id"].take(others))]
        ledger.reasons[orphans], ledger.details[orphans] = ledger.reasons[stood], ledger.details[stood]


def _sorted(ledger: Ledger, rows: Integers) -> Integers:
    """By id, and then by content, with filled values first."""
    names = [
        name for name in ("id", *DESCRIPTIVE, "date", "opening", "label", "split") if name in ledger.columns
    ]
    table = pa.table({name: ledger[name].take(rows) for name in names})
    return rows[np.asarray(pc.sort_indices(table, [(name, "ascending") for name in names]), np.intp)]
