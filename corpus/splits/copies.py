"""Merging rows whose text is equal."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus.columns import Integers, Mask, among, mask, positions
from corpus.gates.filtered_rows import FilteredRows, depths
from corpus.schema import AI_ORIGIN, HUMAN


def merge_copies(sieve: FilteredRows, frozen: Mask, seniority: Integers) -> Integers:
    """Keep one of each set of copies, and give it the others' children.

    The one of least `seniority` survives, and among equals a `frozen` one. Returns, for each
    merged row, the row that it merged into, and -1 elsewhere.
    """
    survivors = np.full(len(frozen), -1)
    conflicting = np.zeros(len(frozen), bool)
    is_ai = among(sieve.rows["provenance"], AI_ORIGIN)
    for members in copy_sets(sieve, 2 * seniority + ~frozen):
        first = members[0]
        # A row's ancestors share its origin, so copies that disagree are unrelated.
        if is_ai[members].any() != is_ai[members].all():
            conflicting[members] = ~frozen[members]
        else:
            survivors[members[1:]] = first
    if (survivors >= 0).any():
        _hand_over(sieve, survivors)
    sieve.reject(conflicting, "conflicting_copies", detail="the same text is given as human and as AI")
    return survivors


def copy_sets(sieve: FilteredRows, seniority: Integers) -> Iterator[list[int]]:
    """Each set of kept rows with one text: the least `seniority` first, then ancestors, then by id."""
    rows = sieve.rows
    candidates = sieve.live & ~mask(rows["perturbed"]) & ~mask(rows["benchmark"])
    checksums = pc.if_else(pa.array(candidates), rows["text_sha256"], None)
    first = positions(checksums, checksums)
    set_sizes = np.bincount(first + 1)[first + 1]
    repeated = np.flatnonzero(candidates & (set_sizes > 1))
    ids = dict(zip(repeated.tolist(), rows["id"].take(repeated).to_pylist(), strict=True))
    depth = depths(sieve.parents)
    sets = defaultdict(list)
    for row in sorted(ids, key=lambda row: (seniority[row], depth[row], ids[row])):
        sets[first[row]].append(row)
    return iter(sets.values())


def _hand_over(sieve: FilteredRows, survivors: Integers) -> None:
    """Reject the merged rows, and give their children and their groups to the survivors."""
    ids = sieve.rows["id"]
    merged = survivors >= 0
    parent_was_merged = (sieve.parents >= 0) & merged[sieve.parents]
    parents = np.where(parent_was_merged, survivors[sieve.parents], sieve.parents)
    leaders = _group_leaders(sieve, survivors, parents)
    sieve.update(
        parent_id=pc.if_else(
            pa.array(parent_was_merged),
            ids.take(pa.array(parents, mask=parents < 0)),
            sieve.rows["parent_id"],
        ),
        group_id=sieve.rows["group_id"].take(leaders),
    )
    sieve.reject(merged, "duplicate", duplicate_of=ids.take(pa.array(survivors, mask=~merged)))


def _group_leaders(sieve: FilteredRows, survivors: Integers, parents: Integers) -> Integers:
    """For each row, the row whose group it takes. The group of a merged original joins the survivor's."""
    rows = sieve.rows
    merged = survivors >= 0
    themselves = np.arange(len(rows))
    groups = positions(rows["group_id"], rows["group_id"])

    originals = among(rows["provenance"], [HUMAN]) & (parents < 0)
    originals_in_group = np.bincount(groups, weights=originals & sieve.live)[groups]
    moving = merged & originals & (originals_in_group == 1)
    destinations = themselves.copy()
    destinations[groups[moving]] = survivors[moving]

    stays = (destinations[groups] == groups) | ~sieve.live | merged
    leaders = np.where(stays, themselves, destinations[groups])
    follows_parent = (parents >= 0) & ~merged
    for _ in range(depths(parents).max()):
        leaders = np.where(follows_parent, leaders[parents], leaders)
    return leaders
