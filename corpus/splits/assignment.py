"""Giving each cluster a split, so that every source and language gets its shares."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus.catalog import counts
from corpus.columns import Integers, Mask, positions, with_columns
from corpus.recipe import Recipe
from corpus.records import digest
from corpus.schema import SPLITS
from corpus.splits.holdouts import of_held_out_machine
from corpus.thai.points import kernel

TEST = SPLITS.index("test")
#: How far from its share a split may be, and the share of a stratum above which one cluster can force that.
TOLERANCE = 0.02
#: A stratum of a few texts cannot come within that, so a miss by fewer texts than this is not reported.
_FEWEST_MISPLACED = 3


def split_numbers(names: pa.ChunkedArray) -> Integers:
    return positions(names, pa.chunked_array([SPLITS]))


def shares_of(source: str, recipe: Recipe) -> tuple[float, float, float, float]:
    own = next((entry.shares for entry in recipe.sources if entry.name == source), None)
    return (own or recipe.splits).as_tuple()


def assign(
    rows: pa.Table, keys: Integers, counted: Mask, bound: Integers, earlier: Integers, recipe: Recipe
) -> Integers:
    """The split of each row. `keys` numbers its cluster, and `counted` marks the rows that shares are of.

    A cluster goes where `bound` puts one of its rows, else where most of its rows were `earlier`, else
    where its strata lack most. Large clusters go first, so the small ones can even out what they leave.
    """
    names, clusters = np.unique(keys, return_inverse=True)
    fixed = np.full(len(names), -1)
    np.maximum.at(fixed, clusters, bound)
    labels = pc.binary_join_element_wise(rows["source"], rows["language"], "\x1f").combine_chunks()
    known = sorted(labels.unique().to_pylist())
    strata = positions(labels, pa.chunked_array([known], pa.string()))
    shares = np.array([shares_of(label.rpartition("\x1f")[0], recipe) for label in known]).reshape(-1, 4)
    cells, sizes = np.unique((clusters * len(known) + strata)[counted], return_counts=True)
    owners, cell_strata = np.divmod(cells, max(len(known), 1))
    weights = np.bincount(owners, sizes, len(names))
    order = np.lexsort((_shuffled(names, recipe.seed), -weights, fixed < 0))
    chosen = np.where(fixed >= 0, fixed, _commonest(earlier, clusters, len(names)))
    starts = np.searchsorted(owners, np.arange(len(names) + 1))
    _fill(chosen, order, starts, cell_strata, sizes, shares, np.bincount(cell_strata, sizes, len(known)))
    return chosen[clusters]


def _shuffled(keys: Integers, seed: int) -> Any:
    mixed = (keys.astype(np.uint64) ^ np.uint64(int(digest(seed)[:16], 16))) * np.uint64(0x9E3779B97F4A7C15)
    return (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0xBF58476D1CE4E5B9)


def _commonest(splits: Integers, clusters: Integers, count: int) -> Integers:
    votes = np.zeros((count, len(SPLITS)), np.int32)
    np.add.at(votes, (clusters[splits >= 0], splits[splits >= 0]), 1)
    return np.where(votes.any(axis=1), votes.argmax(axis=1), -1)


@kernel
def _fill(chosen: Any, order: Any, starts: Any, strata: Any, sizes: Any, shares: Any, totals: Any) -> None:
    """Choose for each cluster that has no split yet.

    A cluster with an earlier split is counted at its turn and not beforehand. An interrupted build, which has
    tied some clusters to the splits that this gave them, therefore gets the same answer again.
    """
    counts = np.zeros(shares.shape)
    placed = np.zeros(len(shares))
    for cluster in order:
        cells = range(starts[cluster], starts[cluster + 1])
        if chosen[cluster] < 0:
            best = -np.inf
            for split in range(shares.shape[1]):
                need = 0.0
                for cell in cells:
                    stratum = strata[cell]
                    size = sizes[cell]
                    lack = shares[stratum, split] * (placed[stratum] + size) - counts[stratum, split]
                    # A source keeps out of a split that it has no share in, unless a link leaves no choice.
                    need += lack * size / totals[stratum] if shares[stratum, split] else -1e9 * size
                if need > best:
                    best = need
                    chosen[cluster] = split
        for cell in cells:
            counts[strata[cell], chosen[cluster]] += sizes[cell]
            placed[strata[cell]] += sizes[cell]


def uneven_strata(rows: pa.Table, recipe: Recipe) -> list[dict[str, Any]]:
    """The strata that miss their shares, with the cause. Shares are of source rows that are not held out."""
    held_out = of_held_out_machine(rows, positions(rows["parent_id"], rows["id"]), recipe.splits.hold_out)
    sources = {
        source.name
        for source in recipe.sources
        if source.role != "benchmark" and source.family_name not in recipe.splits.hold_out.sources
    }
    found = []
    with counts.counting(texts=with_columns(rows, held_out=held_out)) as count:
        for stratum in count("strata"):
            got = {split: round(stratum[split] / stratum["texts"], 3) for split in SPLITS}
            wanted = shares_of(stratum["source"], recipe)
            gap = max(abs(a - b) for a, b in zip(got.values(), wanted, strict=True))
            if (
                stratum["source"] in sources
                and gap > TOLERANCE
                and gap * stratum["texts"] >= _FEWEST_MISPLACED
            ):
                named = {key: stratum[key] for key in ("source", "language", "texts")}
                found.append(named | got | {"cause": _cause(stratum, count)})
    return found


def _cause(stratum: dict[str, Any], count: counts.Count) -> str:
    names = (stratum["source"], stratum["language"])
    largest = count("largest_cluster", *names)[0]["texts"]
    if largest / stratum["texts"] <= TOLERANCE:
        return "holdouts, links or earlier builds fix the split of some clusters"
    cause = f"one cluster holds {largest / stratum['texts']:.0%}"
    for author in count("busiest_author", *names):
        if author["texts"] * 2 > largest > 1:
            cause += f', as "{author["name"][:60]}" wrote them. '
            cause += 'If that is no single writer, set columns = { author = "" }'
    return cause
