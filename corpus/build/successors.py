"""New ids for the rows whose text, class or lineage is no longer what was frozen under their id."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus.catalog.invariants import FROZEN_COLUMNS
from corpus.columns import pick, positions
from corpus.gates.filtered_rows import FilteredRows, depths
from corpus.records import ID_STEM, digest


def name_successors(sieve: FilteredRows) -> dict[str, str]:
    """Give each such row an id of its own, and return the new id for each old one.

    A parent's new id is a change of lineage too, so parents go first.
    """
    frozen = sieve.rows.slice(0, sieve.guards)
    guards = positions(sieve.rows["id"], frozen["id"])
    suspects = sieve.live & (guards >= 0)
    if not suspects.any():
        return {}
    frozen_prints = _fingerprints(frozen)
    depth = depths(sieve.parents)
    renamed: dict[str, str] = {}
    for level in np.unique(depth[suspects]):
        rows = np.flatnonzero(suspects & (depth == level))
        prints = _fingerprints(pick(sieve.rows.select(FROZEN_COLUMNS), rows))
        changed = pc.not_equal(prints, frozen_prints.take(guards[rows]))
        old_ids = sieve.rows["id"].take(rows).filter(changed).to_pylist()
        new = {
            old: old[:ID_STEM] + digest(old, fingerprint)[ID_STEM:]
            for old, fingerprint in zip(old_ids, prints.filter(changed).to_pylist(), strict=True)
        }
        if new:
            sieve.update(**{name: _renamed_today(sieve, name, new) for name in ("id", "parent_id")})
            renamed |= new
    return renamed


def with_new_ids(ids: pa.ChunkedArray, renamed: dict[str, str]) -> pa.ChunkedArray:
    if not renamed:
        return ids
    places = positions(ids, renamed)
    return pc.coalesce(pa.array(renamed.values(), ids.type).take(pa.array(places, mask=places < 0)), ids)


def _renamed_today(sieve: FilteredRows, column: str, renamed: dict[str, str]) -> pa.ChunkedArray:
    ids = sieve.rows[column]
    today = with_new_ids(ids[sieve.guards :], renamed)
    return pa.chunked_array([*ids[: sieve.guards].chunks, *today.chunks], ids.type)


def _fingerprints(rows: pa.Table) -> pa.ChunkedArray:
    return pc.binary_join_element_wise(*rows.select(FROZEN_COLUMNS).columns, "\x1f", null_handling="replace")
