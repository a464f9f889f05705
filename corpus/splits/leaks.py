"""The one leak check, and its use on generated rows."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus.columns import Integers, Mask, positions
from corpus.gates.filtered_rows import FilteredRows
from corpus.recipe import Similarity
from corpus.scratch import ScratchSpace
from corpus.splits import clusters
from corpus.splits.assignment import TEST, split_numbers
from corpus.splits.clusters import Edges
from corpus.splits.copies import copy_sets
from corpus.splits.guards import Guards
from corpus.splits.similarity import Boilerplate, Matches, find_pairs


def crossing(edges: Edges, splits: Integers) -> Edges:
    return edges[:, splits[edges[0]] != splits[edges[1]]]


def leaks(
    rows: pa.Table,
    links: pa.Table,
    settings: Similarity,
    known: Boilerplate,
    scratch: ScratchSpace,
    author_scope: str = "source_family",
) -> Iterator[tuple[str, Edges]]:
    """Each kind of link, with the pairs of rows that it ties across splits.

    Releases of format 1 knew an author only within a `source`, which is then the `author_scope`.
    """
    splits = split_numbers(rows["split"])
    for kind, edges in clusters.link_edges(rows, links, np.ones(len(rows), bool), author_scope):
        yield kind, crossing(edges, splits)
    for kind, column in (("cluster", "cluster_id"), ("copy", "text_sha256")):
        first = positions(rows[column], rows[column])
        yield kind, crossing(np.stack([np.arange(len(rows)), first])[:, first >= 0], splits)
    pairs = find_pairs(rows["text"], settings, known, groups=splits, scratch=scratch).pairs
    yield "near duplicate or excerpt", crossing(clusters.pair_edges(pairs), splits)


def search(
    sieve: FilteredRows,
    guards: Guards,
    splits: Integers,
    settings: Similarity,
    known: Boilerplate,
    cache: Path | None,
) -> Matches:
    """The linked pairs among a build's rows and guards. `splits` is -1 for a row that can still move.

    `cache` is the folder in which this search keeps its work for the same search of the next build.
    """
    return find_pairs(
        sieve.rows["text"],
        settings,
        known,
        keep=guards.searched(),
        learn=True,
        groups=clusters.numbers(sieve.rows["group_id"]),
        frozen=guards.mask | (guards.twins >= 0),
        splits=splits,
        scratch=sieve.scratch,
        cache=cache,
    )


def recheck(
    sieve: FilteredRows, unchecked: Mask, settings: Similarity, known: Boilerplate, cache: Path | None
) -> Matches:
    """Reject the `unchecked` rows that copy any row or match another split, and return the pairs that remain.

    No group moves. Clusters that these rows link within one split become one.
    """
    ids = sieve.rows["id"]
    guards = Guards(sieve)
    splits = split_numbers(sieve.rows["split"])
    # Of two rows the less senior gives way: a new one to a frozen one, and a frozen one to one nearer test.
    was_frozen = guards.twin_splits == splits
    seniority = np.where(unchecked, np.where(was_frozen, 1 + TEST - splits, 2 + TEST), 0)
    order = np.lexsort((clusters.numbers(ids), seniority))
    weakness = np.argsort(order)

    themselves = np.arange(len(ids))
    others = themselves.copy()
    for first, *rest in copy_sets(sieve, seniority):
        others[rest] = first
    sieve.reject(unchecked & (others != themselves), "duplicate", duplicate_of=ids.take(others))
    moved = unchecked & (guards.twins >= 0) & ~was_frozen
    sieve.reject(moved, "leak", duplicate_of=ids.take(np.maximum(guards.twins, 0)))
    while True:
        matches = search(sieve, guards, splits, settings, known, cache)
        known = matches.boilerplate
        edges = crossing(clusters.pair_edges(matches.pairs), splits)
        strong, weak = np.take_along_axis(edges, weakness[edges].argsort(axis=0), axis=0)
        if not unchecked[weak].any():
            break
        others[weak] = strong
        sieve.reject(unchecked & np.isin(themselves, weak), "leak", duplicate_of=ids.take(others))
    _join_clusters(sieve, clusters.pair_edges(matches.pairs), splits)
    return matches


def _join_clusters(sieve: FilteredRows, edges: Edges, splits: Integers) -> None:
    names = sieve.rows["cluster_id"]
    live = sieve.live
    firsts = positions(names, pc.if_else(pa.array(live), names, None))
    same_name = np.stack([np.flatnonzero(live), firsts[live]])
    linked = edges[:, splits[edges[0]] == splits[edges[1]]]
    labels = clusters.components(len(names), np.hstack([same_name, linked]))
    sieve.update(cluster_id=pc.take(names, clusters.leaders(labels, clusters.numbers(names), live)))
