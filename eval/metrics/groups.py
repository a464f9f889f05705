"""The groups of rows that results are given for, and the humans that each is judged against."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Final

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus import thai
from corpus.columns import Integers, Mask, mask, positions
from corpus.eval.metrics.outcomes import Outcomes, Truth
from corpus.eval.thresholds.policy import equivalent_lengths, length_name
from corpus.schema import HUMAN, PROVENANCES, RAW_AI, REWRITTEN_AI, UNKNOWN

#: A detector that reads the canonical form never sees these, so its recall on them proves no robustness.
UNDONE_BY_CANONICAL_FORM: Final = ("zero_width_space", "whitespace", "insert_paragraphs")
EDIT_EDGES: Final = (0.0, 0.05, 0.15, 0.35, 0.5, 0.75, 1.0)
UNEDITED: Final = "unedited"
#: The middle of each band of edit ratios, by name.
EDIT_BANDS: Final = {UNEDITED: 0.0} | {f"{a:g} to {b:g}": (a + b) / 2 for a, b in pairwise(EDIT_EDGES)}
#: Where a group of AI rows is judged against all humans, since no human has a generator.
_OF_AI_ROWS: Final = (
    "provenance",
    "generator_family",
    "generator",
    "prompt_style",
    "rewriter_family",
    "perturbation",
    "edit_strength",
)
DIMENSIONS: Final = (*_OF_AI_ROWS, "track", "domain", "kind", "language", "length", "bucket", "source")
#: A column of numbers with more values than this is cut into quarters.
_MOST_NUMBERS: Final = 20

Partition = Iterator[tuple[str, Integers]]


@dataclass(frozen=True)
class Group:
    """Each array holds places of rows."""

    dimension: str
    name: str
    rows: Integers
    positives: Integers
    humans: Integers
    edited: Integers
    shares_humans: bool = False
    undone: bool = False


def groups_of(outcomes: Outcomes, columns: Sequence[str] = ()) -> list[Group]:
    """All rows first, and then each value of each dimension, and of each of these further columns."""
    truth = outcomes.truth
    # Perturbed copies of a human would outnumber it, so they count only under "perturbation".
    plain = truth.negative & ~truth.perturbed
    undone = truth.perturbed & truth.where("method", *UNDONE_BY_CANONICAL_FORM)

    def group(dimension: str, name: str, rows: Integers) -> Group:
        humans = truth.negative if dimension == "perturbation" else plain
        parts = (rows[kind[rows]] for kind in (truth.positive, humans, truth.edited))
        positives, negatives, edited = parts
        return Group(dimension, name, rows, positives, negatives, edited, undone=bool(undone[rows].all()))

    groups = [group("overall", "all", np.arange(len(plain)))]
    unseen = mask(pc.match_substring(truth.rows["track"], "unseen_source"))
    by_status = [np.flatnonzero(plain & (unseen == status)) for status in (False, True)]
    partitions = _partitions(outcomes) | {column: _by(truth, column) for column in columns}
    for dimension, partition in partitions.items():
        for name, rows in partition:
            one = group(dimension, name, rows)
            if len(one.positives) and not len(one.humans) and dimension in (*_OF_AI_ROWS, "track"):
                humans = by_status["unseen_source" in name] if dimension == "track" else groups[0].humans
                one = replace(one, humans=humans, shares_humans=True)
            groups.append(one)
    return groups


def _partitions(outcomes: Outcomes) -> dict[str, Partition]:
    truth = outcomes.truth
    rows = outcomes.truth.rows
    edges = thai.LENGTH_EDGES
    lengths = np.searchsorted(edges, equivalent_lengths(rows["language"], rows["words"]), "right")
    return {
        "provenance": _split(positions(rows["provenance"], PROVENANCES), PROVENANCES),
        "track": _by(truth, "track"),
        "generator_family": _by(truth, "generator_family"),
        "generator": _by(truth, "generator"),
        "prompt_style": _by(truth, "prompt_style"),
        "rewriter_family": _by(truth, "rewriter_family"),
        "perturbation": _by(truth, "method", truth.perturbed),
        "edit_strength": _split(_edit_bands(truth), list(EDIT_BANDS)),
        "domain": _by(truth, "domain"),
        "kind": iter(()) if outcomes.kinds is None else _by_value(outcomes.kinds),
        "language": _by(truth, "language"),
        "length": _split(lengths, [*map(length_name, (0, *edges), (*edges, None))]),
        "bucket": _split(outcomes.buckets, [bucket.name for bucket in outcomes.policy.buckets]),
        "source": _by(truth, "source"),
    }


def _edit_bands(truth: Truth) -> Integers:
    ratios = np.asarray(truth.rows["edit_ratio"], float)
    bands = np.clip(np.searchsorted(EDIT_EDGES, ratios), 1, len(EDIT_EDGES) - 1)
    cases = [truth.perturbed, truth.where("provenance", HUMAN, RAW_AI), np.isnan(ratios)]
    return np.select(cases, [-1, 0, -1], bands)


def _by(truth: Truth, column: str, within: Mask | None = None) -> Partition:
    values = truth.rows[column]
    if column == "rewriter_family":
        # A rewrite of no stated family must not slip past the target on families.
        values = pc.if_else(truth.where("provenance", REWRITTEN_AI), values.fill_null(UNKNOWN), values)
    return _by_value(values if within is None else pc.if_else(within, values, None))


def _by_value(values: pa.ChunkedArray) -> Partition:
    names = sorted(pc.unique(values).drop_null().to_pylist())
    if len(names) > _MOST_NUMBERS and isinstance(names[0], int | float):
        numbers = np.asarray(values.cast(pa.float64(), safe=False))
        edges = np.unique(np.nanquantile(numbers, [0.25, 0.5, 0.75]))
        bands = [f"up to {edges[0]:g}", *(f"over {a:g}, up to {b:g}" for a, b in pairwise(edges))]
        places = np.where(np.isnan(numbers), -1, np.searchsorted(edges, numbers))
        return _split(places, [*bands, f"over {edges[-1]:g}"])
    return _split(positions(values, names), [str(name) for name in names])


def _split(places: Integers, names: Sequence[str]) -> Partition:
    """The rows of each name. A place of -1 belongs to none."""
    order = np.argsort(places, kind="stable")
    bounds = np.searchsorted(places[order], np.arange(len(names) + 1))
    return ((name, order[a:b]) for name, (a, b) in zip(names, pairwise(bounds), strict=True) if b > a)
