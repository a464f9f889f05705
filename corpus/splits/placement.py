"""From admitted source rows to rows with a cluster and a split."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from corpus.columns import Integers, Mask, among, mask
from corpus.errors import InputError
from corpus.gates.sieve import Sieve
from corpus.recipe import Recipe
from corpus.records import LINKS
from corpus.schema import SPLITS
from corpus.splits import clusters
from corpus.splits.assignment import TEST, assign, split_numbers
from corpus.splits.copies import merge_copies
from corpus.splits.holdouts import of_held_out_machine, of_held_out_source
from corpus.splits.similarity import Boilerplate, Matches, find_pairs


@dataclass(frozen=True)
class Placement:
    matches: Matches
    links: pa.Table
    #: Rows that are in test only because their cluster touches a held-out source or a benchmark.
    forced: Mask
    #: Rows that took the place of a copy.
    heirs: Mask


def place(
    sieve: Sieve, frozen: Mask, known: Boilerplate, used: Mapping[str, str], recipe: Recipe
) -> Placement:
    """Merge copies, cluster and split. `used` holds the split of each group that has stored replies."""
    hold_out = recipe.splits.hold_out
    held_source = of_held_out_source(sieve.rows, hold_out)
    held_machine = of_held_out_machine(sieve.rows, sieve.parents, hold_out)
    bound = np.where(frozen, split_numbers(sieve.rows["split"]), -1)
    _refuse_exposure(sieve.rows, frozen & (held_source | held_machine) & (bound != TEST))
    survivors = merge_copies(sieve, frozen)
    heirs = np.isin(np.arange(len(frozen)), survivors)
    to_test = held_source | mask(sieve.rows["benchmark"])
    bound[to_test & ~frozen] = TEST
    links = _requested_links(sieve.rows, recipe)
    matches, labels, active = _cluster(sieve, survivors, links, bound, frozen, known, recipe)
    rows = sieve.rows
    groups = clusters.numbers(rows["group_id"])
    leaders = clusters.leaders(labels, groups, sieve.keep)
    held_machine = of_held_out_machine(rows, sieve.parents, hold_out)
    counted = sieve.keep & mask(rows["generated_at"].is_null())
    splits = assign(rows, groups[leaders], counted, np.where(active, bound, -1), used, recipe)
    sieve.update(cluster_id=rows["group_id"].take(leaders), split=pa.array(SPLITS).take(splits))
    sieve.reject(held_machine & (splits != TEST), "held_out", detail=sieve.rows["split"])
    links = _inherited(rows, links, np.where(active, survivors, -1))
    return Placement(matches, links, np.isin(labels, labels[active & to_test]), heirs)


def _cluster(
    sieve: Sieve,
    survivors: Integers,
    links: pa.Table,
    bound: Integers,
    frozen: Mask,
    known: Boilerplate,
    recipe: Recipe,
) -> tuple[Matches, Integers, Mask]:
    """The pairs, each row's component, and the rows whose links count: the kept ones and their copies."""
    merged = survivors >= 0
    matches = find_pairs(sieve.rows["text"], recipe.similarity, known, keep=sieve.keep, learn=True)
    while True:
        merged &= sieve.keep[survivors]
        active = sieve.keep | merged
        ties = np.hstack([clusters.pair_edges(matches.pairs), [np.flatnonzero(merged), survivors[merged]]])
        shared = [edges for _, edges in clusters.link_edges(sieve.rows, links, active)]
        labels = clusters.components(len(active), np.hstack([ties, *shared]))
        tied = np.unique((labels * len(SPLITS) + bound)[active & (bound >= 0)]) // len(SPLITS)
        torn = active & np.isin(labels, tied[1:][np.diff(tied) == 0])
        if not torn.any():
            return matches, labels, active
        refused = clusters.bridges(sieve.rows, links, ties, bound, frozen, torn)
        _refuse_joining(sieve.rows, refused & frozen, refused & mask(sieve.rows["benchmark"]))
        sieve.reject(refused, "joins_frozen_splits")
        merged &= ~refused
        # A crowd of near-copies keeps only enough pairs to span it, and those may have gone with the rejects.
        matches = find_pairs(sieve.rows["text"], recipe.similarity, matches.boilerplate, keep=sieve.keep)


def _requested_links(rows: pa.Table, recipe: Recipe) -> pa.Table:
    tables = [LINKS.empty_table()]
    for source in recipe.sources:
        for column in source.link:
            own = among(rows["source"], [source.name]) & mask(rows["generated_at"].is_null())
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


def _refuse_exposure(rows: pa.Table, exposed: Mask) -> None:
    if exposed.any():
        raise InputError(
            f"hold_out in [splits] names a family that {exposed.sum():,} frozen rows outside test belong to "
            f"({_some(rows, exposed)}). Frozen rows never move, and a model may already have trained on them. "
            "Take the family out of hold_out, or start a new corpus in another folder."
        )


def _refuse_joining(rows: pa.Table, frozen: Mask, benchmark: Mask) -> None:
    if frozen.any():
        raise InputError(
            f"[similarity] or a source's link now joins frozen rows of different splits ({_some(rows, frozen)}). "
            "Frozen rows never move. Restore the setting, or start a new corpus in another folder."
        )
    if benchmark.any():
        raise InputError(
            f"{benchmark.sum():,} benchmark rows match frozen rows outside test ({_some(rows, benchmark)}), so "
            "the benchmark has leaked into a release. See them with `corpus overlap`, and build it in another folder."
        )


def _some(rows: pa.Table, marked: Mask) -> str:
    found = rows.select(["id", "source"]).take(np.flatnonzero(marked)[:3]).to_pylist()
    return "such as " + ", ".join(f"{row['id']} of {row['source']}" for row in found)
