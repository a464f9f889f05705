"""The links between rows, and the clusters that they form."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus.columns import Integers, Mask, mask, positions
from corpus.records import LINKS

#: Pairs of row numbers, as an array of two rows.
Edges = Integers


def own_links(rows: pa.Table) -> dict[str, pa.ChunkedArray]:
    """The columns whose equal values tie rows together. An author is one only within a source."""
    return {
        "group": rows["group_id"],
        "author": pc.binary_join_element_wise(rows["source"], rows["author"], ":"),
        "document": rows["document"],
    }


def link_rows(ids: pa.ChunkedArray, kind: str, values: pa.ChunkedArray) -> pa.Table:
    return pa.table([ids, pa.repeat(kind, len(ids)), values], schema=LINKS).drop_null()


def link_edges(rows: pa.Table, links: pa.Table, active: Mask) -> Iterator[tuple[str, Edges]]:
    """For each kind of link, edges that connect the active rows that share a value."""
    own = own_links(rows)
    for kind in sorted({*own, *links["kind"].unique().to_pylist()}):
        extra = links.filter(pc.equal(links["kind"], kind))
        holders, values = positions(extra["text_id"], rows["id"]), extra["value"].chunks
        if kind in own:
            holders, values = np.concatenate([holders, np.arange(len(rows))]), values + own[kind].chunks
        column = pa.chunked_array(values, pa.string())
        usable = (holders >= 0) & active[holders] & mask(column.is_valid())
        holders, column = holders[usable], column.filter(usable)
        edges = np.stack([holders, holders[positions(column, column)]])
        yield kind, edges[:, edges[0] != edges[1]]


def pair_edges(pairs: pa.Table) -> Edges:
    return np.stack([pairs["a"].to_numpy(), pairs["b"].to_numpy()])


def components(count: int, edges: Edges) -> Integers:
    """For each row, the first row that it is connected with."""
    labels = np.arange(count)
    while (apart := labels[edges[0]] != labels[edges[1]]).any():
        edges = edges[:, apart]
        np.minimum.at(labels, labels[edges].max(axis=0), labels[edges].min(axis=0))
        while not np.array_equal(higher := labels[labels], labels):
            labels = higher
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
    rows: pa.Table, links: pa.Table, edges: Edges, bound: Integers, frozen: Mask, among: Mask
) -> Mask:
    """The newcomers `among` the rows that, admitted in id order, would join rows bound to different splits.

    `bound` is the split that a row has to be in, or -1. `edges` are the ties that are not by a shared value.
    """
    ids, ties = rows["id"].to_pylist(), defaultdict[int, list[object]](list)
    for one, other in edges[:, among[edges[0]]].T.tolist():
        ties[one].append(other)
        ties[other].append(one)
    for kind, found in link_edges(rows, links, among):
        for one, other in found.T.tolist():
            ties[one].append((kind, other))
            ties[other].append((kind, other))
    forest, refused = _Forest(), np.zeros(len(rows), bool)
    for row in sorted(np.flatnonzero(among).tolist(), key=lambda row: (not frozen[row], ids[row])):
        # A shared value is a node of its own, so it ties whichever of its rows are admitted.
        neighbours = [tie for tie in ties[row] if isinstance(tie, tuple) or tie in forest.parents]
        refused[row] = not forest.admit(row, int(bound[row]), neighbours)
    return refused


class _Forest:
    """Union-find in which each tree is bound to at most one split."""

    def __init__(self) -> None:
        self.parents: dict[object, object] = {}
        self._splits: dict[object, int] = {}

    def admit(self, node: int, split: int, neighbours: list[object]) -> bool:
        roots = {self._root(neighbour) for neighbour in neighbours}
        splits = {split, *(self._splits.get(root, -1) for root in roots)} - {-1}
        if len(splits) > 1:
            return False
        self.parents |= dict.fromkeys([node, *roots], node)
        self._splits[node] = max(splits, default=-1)
        return True

    def _root(self, node: object) -> object:
        while (parent := self.parents.setdefault(node, node)) != node:
            self.parents[node] = node = self.parents[parent]
        return node
