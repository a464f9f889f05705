"""The one leak check, and its use on generated rows."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus.columns import Integers, Mask, positions
from corpus.gates.sieve import Sieve
from corpus.recipe import Similarity
from corpus.splits import clusters
from corpus.splits.assignment import split_numbers
from corpus.splits.clusters import Edges
from corpus.splits.copies import copy_sets
from corpus.splits.similarity import Boilerplate, Matches, find_pairs


def crossing(edges: Edges, splits: Integers) -> Edges:
    return edges[:, splits[edges[0]] != splits[edges[1]]]


def leaks(
    rows: pa.Table, links: pa.Table, settings: Similarity, known: Boilerplate
) -> Iterator[tuple[str, Edges]]:
    """Each kind of link, with the pairs of rows that it ties across splits."""
    splits = split_numbers(rows["split"])
    for kind, edges in clusters.link_edges(rows, links, np.ones(len(rows), bool)):
        yield kind, crossing(edges, splits)
    for kind, column in (("cluster", "cluster_id"), ("copy", "text_sha256")):
        first = positions(rows[column], rows[column])
        yield kind, crossing(np.stack([np.arange(len(rows)), first])[:, first >= 0], splits)
    pairs = find_pairs(rows["text"], settings, known).pairs
    yield "near duplicate or excerpt", crossing(clusters.pair_edges(pairs), splits)


def recheck(sieve: Sieve, new: Mask, settings: Similarity, known: Boilerplate) -> Matches:
    """Reject the `new` rows that copy any row or match another split, and return the pairs that remain.

    No group moves. Clusters that new rows link within one split become one.
    """
    ids = sieve.rows["id"]
    others = np.arange(len(new))
    for first, *rest in copy_sets(sieve, ~new):
        others[rest] = first
    sieve.reject(new & (others != np.arange(len(new))), "duplicate", duplicate_of=ids.take(others))
    splits = split_numbers(sieve.rows["split"])
    # Of two new rows the one with the larger id gives way, and any new row gives way to an old one.
    weakness = np.where(new, clusters.numbers(ids), -1)
    # A model's stock phrases are boilerplate too. A longer list links nothing that the shorter one did not.
    matches = find_pairs(sieve.rows["text"], settings, known, keep=sieve.keep, learn=True)
    while True:
        edges = crossing(clusters.pair_edges(matches.pairs), splits)
        strong, weak = np.take_along_axis(edges, weakness[edges].argsort(axis=0), axis=0)
        if not new[weak].any():
            break
        others[weak] = strong
        sieve.reject(new & np.isin(np.arange(len(new)), weak), "leak", duplicate_of=ids.take(others))
        matches = find_pairs(sieve.rows["text"], settings, matches.boilerplate, keep=sieve.keep)
    _join_clusters(sieve, matches.pairs)
    return matches


def _join_clusters(sieve: Sieve, pairs: pa.Table) -> None:
    names = sieve.rows["cluster_id"]
    same = np.stack([np.arange(len(names)), positions(names, names)])
    labels = clusters.components(len(names), np.hstack([same, clusters.pair_edges(pairs)]))
    sieve.update(cluster_id=pc.take(names, clusters.leaders(labels, clusters.numbers(names), sieve.keep)))
