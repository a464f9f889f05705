"""Merging rows whose text is equal."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus.columns import Integers, Mask, among, mask, positions
from corpus.gates.sieve import Sieve, depths
from corpus.records import AI_ORIGIN, HUMAN


def merge_copies(sieve: Sieve, frozen: Mask) -> Integers:
    """Keep one of each set of copies, and give it the others' children.

    Returns, for each merged row, the row that it merged into, and -1 elsewhere.
    """
    survivors = np.full(len(frozen), -1)
    conflicting = np.zeros(len(frozen), bool)
    is_ai = among(sieve.rows["provenance"], AI_ORIGIN)
    for members in copy_sets(sieve, frozen):
        first = members[0]
        # A row's ancestors share its origin, so copies that disagree are unrelated.
        if is_ai[members].any() != is_ai[members].all():
            conflicting[members] = ~frozen[members]
        else:
            survivors[members[1:]] = np.where(frozen[members[1:]], -1, first)
    if (survivors >= 0).any():
        _hand_over(sieve, survivors, frozen)
    sieve.reject(conflicting, "conflicting_copies", detail="the same text is given as human and as AI")
    return survivors


def copy_sets(sieve: Sieve, settled: Mask) -> Iterator[list[int]]:
    """Each set of kept rows with one text: settled rows first, then ancestors, then by id."""
    rows = sieve.rows
    candidates = sieve.keep & ~mask(rows["perturbed"]) & ~mask(rows["benchmark"])
    checksums = pc.if_else(pa.array(candidates), rows["text_sha256"], None)
    first = positions(checksums, checksums)
    repeated = np.flatnonzero(candidates & (np.bincount(first + 1)[first + 1] > 1))
    depth, sets = depths(sieve.parents), defaultdict(list)
    for index, name in zip(repeated.tolist(), rows["id"].take(repeated).to_pylist(), strict=True):
        sets[first[index]].append((not settled[index], depth[index], name, index))
    return ([member[-1] for member in sorted(members)] for members in sets.values())


def _hand_over(sieve: Sieve, survivors: Integers, frozen: Mask) -> None:
    rows, merged, own = sieve.rows, survivors >= 0, np.arange(len(frozen))
    parents = np.where((sieve.parents >= 0) & merged[sieve.parents], survivors[sieve.parents], sieve.parents)
    # The group of a merged original joins the survivor's. `leaders` is the row whose group each row takes.
    groups = positions(rows["group_id"], rows["group_id"])
    originals = among(rows["provenance"], [HUMAN]) & (parents < 0)
    leaders = own.copy()
    alone = np.bincount(groups, weights=originals & sieve.keep)[groups] == 1
    moving = np.flatnonzero(merged & originals & alone)
    leaders[groups[moving]] = survivors[moving]
    leaders = np.where((leaders[groups] == groups) | frozen | merged, own, leaders[groups])
    for _ in range(depths(parents).max()):
        leaders = np.where((parents >= 0) & ~merged, leaders[parents], leaders)
    parent_ids = rows["id"].take(pa.array(parents, mask=parents < 0))
    sieve.update(parent_id=parent_ids, group_id=rows["group_id"].take(leaders))
    sieve.reject(merged, "duplicate", duplicate_of=rows["id"].take(np.where(merged, survivors, own)))
