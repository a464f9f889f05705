"""Leaving in the catalog the texts that a rebuild would only write again.

The stored rows themselves are compared with the new ones, so a row that somebody has altered is replaced.
"""

import numpy as np
import pyarrow as pa

from corpus.catalog.connection import Connection
from corpus.columns import Integers, Mask, mask
from corpus.long_columns import LONG_COLUMNS

#: The columns that other rows can change. They are short, and are updated in place.
_PLACEMENT = ("build_order", "cluster_id", "split", "track")


def keep_unchanged(connection: Connection, texts: pa.Table) -> Mask:
    """Leave in `store.texts` only rows of `texts`, and return which those are.

    `texts` has the columns of `store.texts`, with the row numbers as `build_order`, and `kept`.
    """
    matches = _matches(connection, texts)
    # One row can have been stored twice.
    numbers, firsts = np.unique(matches["number"].to_numpy(), return_index=True)
    matches = matches.take(firsts)
    stored = np.asarray(connection.sql("SELECT rowid FROM store.texts").fetchnumpy()["rowid"])
    _delete(connection, np.setdiff1d(stored, matches["place"].to_numpy(), assume_unique=True))
    for name in _PLACEMENT:
        moved = mask(matches[name])
        _update(connection, name, matches["place"].filter(moved), texts[name].take(numbers[moved]))
    present = np.zeros(len(texts), bool)
    present[numbers] = True
    return present


def _matches(connection: Connection, texts: pa.Table) -> pa.Table:
    """For each stored row that may stay: its `place`, its `number` in `texts`, and where its placement differs."""
    short = [name for name in texts.column_names if name not in (*LONG_COLUMNS, *_PLACEMENT, "kept")]
    # A join holds one side in memory, so it is spared the empty columns, and has a hash for the long ones.
    filled = [name for name in short if texts[name].null_count < len(texts)]
    still_empty = " AND ".join(["true", *(f"{name} IS NULL" for name in short if name not in filled)])
    equal = " AND ".join(f"old.{name} IS NOT DISTINCT FROM new.{name}" for name in filled)
    differences = ", ".join(f"old.{name} IS DISTINCT FROM new.{name} AS {name}" for name in _PLACEMENT)
    # The hash is a key of the join, or DuckDB would carry the texts through it and hash them afterwards.
    query = f"""
        SELECT old.place, new.build_order AS number, {equal} AS equal, {differences}
        FROM (SELECT *, rowid AS place, hash(text, raw_text) AS wording FROM store.texts WHERE {still_empty}) old
        JOIN (SELECT *, hash(text, nullif(raw_text, text)) AS wording FROM incoming WHERE kept) new
        USING (id, wording)"""
    connection.register("incoming", texts)
    matches = connection.sql(query).to_arrow_table()
    connection.unregister("incoming")
    return matches.filter(matches["equal"])


def _delete(connection: Connection, places: Integers) -> None:
    if len(places):
        connection.register("gone", pa.table({"place": places}))
        connection.execute("DELETE FROM store.texts WHERE rowid IN (FROM gone)")
        connection.unregister("gone")


def _update(connection: Connection, column: str, places: pa.ChunkedArray, values: pa.ChunkedArray) -> None:
    if len(places):
        connection.register("moved", pa.table({"place": places, "value": values}))
        connection.execute(f"UPDATE store.texts SET {column} = value FROM moved WHERE texts.rowid = place")
        connection.unregister("moved")
