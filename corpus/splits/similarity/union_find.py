"""Union-find over an array of parents. The root of each tree is its smallest node."""

from corpus.thai.points import Array, kernel


@kernel
def root_of(parents: Array, node: int) -> int:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@kernel
def unite(parents: Array, one: int, other: int) -> int:
    """Join the trees of two nodes, and return the root."""
    first = root_of(parents, one)
    second = root_of(parents, other)
    parents[max(first, second)] = min(first, second)
    return min(first, second)


@kernel
def unite_all(parents: Array, ones: Array, others: Array) -> None:
    """Join each pair of nodes, and leave every node pointing at its root."""
    for at in range(len(ones)):
        unite(parents, ones[at], others[at])
    for node in range(len(parents)):
        parents[node] = root_of(parents, node)
