"""The links between rows, and the clusters that they form."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus.columns import Integers, Mask, mask, positions
from corpus.records import LINKS
from corpus.splits.similarity.union_find import root_of, unite, unite_all

#: Pairs of row numbers, as an array of two rows.
Edges = Integers


def own_links(rows: pa.Table, author_scope: str = "source_family") -> dict[str, pa.ChunkedArray]:
    """The columns whose equal values tie rows together. An author is one within a family of sources."""
    return {
        "group": rows["group_id"],
        "author": pc.binary_join_element_wise(rows[author_scope], rows["author"], ":"),
        "document": rows["document"],
    }


def link_rows(ids: pa.ChunkedArray, kind: str, values: pa.ChunkedArray) -> pa.Table:
    return pa.table([ids, pa.repeat(kind, len(ids)), values], schema=LINKS).drop_null()


def link_edges(
    rows: pa.Table, links: pa.Table, active: Mask, author_scope: str = "source_family"
) -> Iterator[tuple[str, Edges]]:
    """For each kind of link, edges that connect the active rows that share a value."""
    own = own_links(rows, author_scope)
    for kind in sorted({*own, *links["kind"].unique().to_pylist()}):
        extra = links.filter(pc.equal(links["kind"], kind))
        holders = positions(extra["text_id"], pc.if_else(pa.array(active), rows["id"], None))
        values = extra["value"].chunks
        if kind in own:
            holders = np.concatenate([holders, np.arange(len(rows))])
            values = values + own[kind].chunks
        column = pa.chunked_array(values, pa.string())
        usable = (holders >= 0) & active[holders] & mask(column.is_valid())
        holders = holders[usable]
        column = column.filter(usable)
        edges = np.stack([holders, holders[positions(column, column)]])
        yield kind, edges[:, edges[0] != edges[1]]


def pair_edges(pairs: pa.Table) -> Edges:
    return np.stack([pairs["a"].to_numpy(), pairs["b"].to_numpy()])


def components(count: int, edges: Edges) -> Integers:
    """For each row, the first row that it is connected with."""
    labels = np.arange(count)
    unite_all(labels, *np.ascontiguousarray(edges, np.int64))
    return labels


def numbers(ids: pa.ChunkedArray) -> Integers:
    """Ids as integers that sort as they do."""
    digits = pc.binary_join_element_wise("0x", pc.utf8_slice_codeunits(ids, 0, 15), "")
    return np.asarray(digits.cast(pa.int64()).to_numpy())


def leaders(labels: Integers, groups: Integers, keep: Mask) -> Integers:
    """For each row, the kept row of its cluster with the smallest group, which names the cluster."""
    order = np.lexsort((groups, ~keep, labels))
    firsts = order[np.diff(labels[order], prepend=-1) != 0]
    return np.asarray(firsts[np.searchsorted(labels[firsts], labels)])


def bridges(
    rows: pa.Table, links: pa.Table, edges: Edges, bound: Integers, seniority: Integers, among: Mask
) -> Mask:
    """The rows `among` these that would join rows bound to different splits, when the most senior go first.

    `bound` is the split that a row has to be in, or -1. `edges` are the ties that are not by a shared value.
    A row of negative seniority is a guard: it has no shared values, and is never refused.
    """
    neighbours = defaultdict[int, list[int]](list)
    for one, other in edges[:, among[edges[0]]].T.tolist():
        neighbours[one].append(other)
        neighbours[other].append(one)
    # A shared value is a node of its own, after the rows, so that it ties whichever of its rows are admitted.
    values: dict[tuple[str, int], int] = {}
    for kind, found in link_edges(rows, links, among & (seniority >= 0)):
        for one, first in found.T.tolist():
            value = values.setdefault((kind, first), len(rows) + len(values))
            neighbours[one].append(value)
            neighbours[first].append(value)

    parents = np.arange(len(rows) + len(values))
    admitted = parents >= len(rows)
    split_of_root = np.full(len(parents), -1)
    ids = rows["id"].to_pylist()
    for row in sorted(np.flatnonzero(among).tolist(), key=lambda row: (seniority[row], ids[row])):
        roots = {root_of(parents, node) for node in neighbours[row] if admitted[node]}
        if seniority[row] < 0:
            roots = {root for root in roots if split_of_root[root] == bound[row]}
        splits = {bound[row], *(split_of_root[root] for root in roots)} - {-1}
        if len(splits) > 1:
            continue
        admitted[row] = True
        for root in roots:
            unite(parents, row, root)
        split_of_root[root_of(parents, row)] = max(splits, default=-1)
    return among & ~admitted[: len(rows)]
