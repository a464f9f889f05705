"""From admitted source rows to rows with a cluster and a split."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus.columns import Integers, Mask, among, mask
from corpus.errors import InputError
from corpus.gates.filtered_rows import FilteredRows
from corpus.recipe import Recipe
from corpus.records import LINKS
from corpus.schema import SPLITS
from corpus.splits import clusters
from corpus.splits.assignment import TEST, assign
from corpus.splits.copies import merge_copies
from corpus.splits.guards import Guards
from corpus.splits.holdouts import of_held_out_machine, of_held_out_source
from corpus.splits.leaks import search
from corpus.splits.similarity import Boilerplate, Matches


@dataclass(frozen=True)
class Placement:
    boilerplate: Boilerplate
    links: pa.Table
    #: Rows that are in test only because their cluster touches a held-out source or a benchmark.
    forced: Mask
    #: The linked pairs of rows, guards among them.
    pairs: pa.Table
    #: How many rows that were frozen have had to leave, since they would now join two splits.
    dropped_frozen: int


def place(
    sieve: FilteredRows,
    known: Boilerplate,
    earlier: Integers,
    seniority: Integers,
    recipe: Recipe,
    cache: Path | None,
) -> Placement:
    """Merge copies, cluster and split.

    `earlier` holds the split that each row should stay in if it can, or -1. Of several copies, the one
    of least `seniority` survives. `cache` is the folder in which the search keeps its work.
    """
    hold_out = recipe.splits.hold_out
    guards = Guards(sieve)
    survivors = merge_copies(sieve, guards.same_source_rows(), seniority)
    _refuse_exposure(sieve, guards, recipe)
    to_test = (of_held_out_source(sieve.rows, hold_out) | mask(sieve.rows["benchmark"])) & ~guards.mask
    bound = np.where(to_test, TEST, guards.splits)

    links = _requested_links(sieve, recipe)
    frozen_before = sieve.live & (guards.twins >= 0)
    matches, labels, active = _cluster(sieve, guards, survivors, links, bound, known, recipe, cache)
    dropped_frozen = int((frozen_before & ~sieve.keep).sum())

    rows = sieve.rows
    groups = clusters.numbers(rows["group_id"])
    leaders = clusters.leaders(labels, groups, sieve.live)
    earlier = np.where(sieve.live, np.where(earlier >= 0, earlier, guards.relatives_splits()), -1)
    keys = np.where(sieve.live[leaders], groups[leaders], -1 - labels)
    splits = assign(rows, keys, sieve.live, np.where(active, bound, -1), earlier, recipe)
    splits = np.where(guards.mask, guards.splits, splits)
    sieve.update(cluster_id=rows["group_id"].take(leaders), split=pa.array(SPLITS).take(splits))
    held_machine = of_held_out_machine(rows, sieve.parents, hold_out)
    sieve.reject(held_machine & (splits != TEST), "held_out", detail=sieve.rows["split"])
    return Placement(
        boilerplate=matches.boilerplate,
        links=_inherited(rows, links, np.where(active, survivors, -1)),
        forced=np.isin(labels, labels[active & to_test]),
        pairs=matches.pairs,
        dropped_frozen=dropped_frozen,
    )


def _cluster(
    sieve: FilteredRows,
    guards: Guards,
    survivors: Integers,
    links: pa.Table,
    bound: Integers,
    known: Boilerplate,
    recipe: Recipe,
    cache: Path | None,
) -> tuple[Matches, Integers, Mask]:
    """The pairs, each row's component, and the rows whose links count: the kept ones and their copies."""
    merged = survivors >= 0
    to_guards = guards.ties()
    # Guards go first, and then frozen rows from test down, so that a torn cluster loses its training side.
    seniority = np.where(guards.twins >= 0, TEST - guards.twin_splits + merged * len(SPLITS), 2 * len(SPLITS))
    seniority[guards.mask] = -1
    while True:
        merged &= sieve.keep[survivors]
        active = sieve.keep | merged
        # A crowd of near-copies keeps only enough pairs to span it, and those may have gone with the rejects.
        matches = search(
            sieve, guards, np.where(bound >= 0, bound, guards.twin_splits), recipe.similarity, known, cache
        )
        known = matches.boilerplate
        copies = np.stack([np.flatnonzero(merged), survivors[merged]])
        ties = np.hstack([clusters.pair_edges(matches.pairs), copies, to_guards[:, active[to_guards[0]]]])
        # What earlier releases have put in different splits is past mending.
        ties = ties[:, ~guards.mask[ties].all(axis=0) | (bound[ties[0]] == bound[ties[1]])]
        shared = [edges for _, edges in clusters.link_edges(sieve.rows, links, active & ~guards.mask)]
        labels = clusters.components(len(active), np.hstack([ties, *shared]))
        torn = active & np.isin(labels, _bound_twice(labels, bound, active))
        if not torn.any():
            return matches, labels, active
        refused = clusters.bridges(sieve.rows, links, ties, bound, seniority, torn)
        _refuse_leaked_benchmark(sieve.rows, refused & mask(sieve.rows["benchmark"]))
        sieve.reject(refused, "joins_frozen_splits")
        merged &= ~refused


def _bound_twice(labels: Integers, bound: Integers, active: Mask) -> Integers:
    """The components whose rows are bound to more than one split."""
    pairs = np.unique((labels * len(SPLITS) + bound)[active & (bound >= 0)])
    components = pairs // len(SPLITS)
    return np.asarray(components[1:][np.diff(components) == 0])


def _requested_links(sieve: FilteredRows, recipe: Recipe) -> pa.Table:
    rows = sieve.rows.slice(sieve.guards)
    tables = [LINKS.empty_table()]
    for source in recipe.sources:
        for column in source.link:
            own = among(rows["source"], [source.name])
            tables.append(clusters.link_rows(rows["id"].filter(own), column, rows[column].filter(own)))
    return pa.concat_tables(tables)


def _inherited(rows: pa.Table, links: pa.Table, survivors: Integers) -> pa.Table:
    """`links`, with every link of a merged row now its survivor's."""
    merged = np.flatnonzero(survivors >= 0)
    heirs = rows["id"].take(survivors[merged])
    heir_of = dict(zip(rows["id"].take(merged).to_pylist(), heirs.to_pylist(), strict=True))
    owners = pa.array([heir_of.get(name, name) for name in links["text_id"].to_pylist()], pa.string())
    own = [
        clusters.link_rows(heirs, kind, values.take(merged))
        for kind, values in clusters.own_links(rows).items()
    ]
    return pa.concat_tables([links.set_column(0, "text_id", owners), *own])


def _refuse_exposure(sieve: FilteredRows, guards: Guards, recipe: Recipe) -> None:
    """A copy of another source's frozen row is only a newcomer, and is left to be rejected."""
    rows = sieve.rows
    hold_out = recipe.splits.hold_out
    held = of_held_out_source(rows, hold_out) | of_held_out_machine(rows, sieve.parents, hold_out)
    exposed = sieve.live & held & (guards.twins >= 0) & (guards.twin_splits != TEST)
    if exposed.any():
        frozen_in = rows["source"].take(np.maximum(guards.twins, 0))
        renamed = ~among(frozen_in, [source.name for source in recipe.sources])
        refuse_exposure(rows, exposed & (renamed | mask(pc.equal(frozen_in, rows["source"]))))


def refuse_exposure(rows: pa.Table, exposed: Mask) -> None:
    if exposed.any():
        raise InputError(
            f"hold_out in [splits] names a family that {exposed.sum():,} frozen rows outside test belong to "
            f"({_some(rows, exposed)}). Frozen rows never move, and a model may already have trained on them. "
            "Take the family out of hold_out, drop those rows with `corpus strike`, or start a new corpus in "
            "another folder."
        )


def _refuse_leaked_benchmark(rows: pa.Table, benchmark: Mask) -> None:
    if benchmark.any():
        raise InputError(
            f"{benchmark.sum():,} benchmark rows match frozen rows outside test ({_some(rows, benchmark)}), so "
            "the benchmark has leaked into a release. See them with `corpus overlap`, and build it in another folder."
        )


def _some(rows: pa.Table, marked: Mask) -> str:
    found = rows.select(["id", "source"]).take(np.flatnonzero(marked)[:3]).to_pylist()
    return "such as " + ", ".join(f"{row['id']} of {row['source']}" for row in found)
