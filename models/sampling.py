"""Which texts an epoch reads, and where in each."""

from dataclasses import dataclass

import numpy as np

from corpus.columns import Floats, Integers, codes
from corpus.models.config import Config
from corpus.models.rows import Rows


@dataclass(frozen=True)
class Draw:
    row: int
    #: Where its window lies, from 0 to under 1.
    position: float
    #: What its loss is multiplied by.
    weight: float


def draw_epoch(rows: Rows, config: Config, epoch: int, count: int) -> list[Draw]:
    """`count` draws in random order. A cohort's weight scales its chance, or under `texts` its loss."""
    random = np.random.default_rng([config.seed, epoch])
    if config.sampling == "texts":
        places = random.permutation(len(rows))[:count]
        weights, positions = rows.weights[places], random.random(count)
    else:
        places, positions = _systematic(group_balanced(rows), count, random)
        weights = np.ones(count)
    return [Draw(int(places[i]), float(positions[i]), float(weights[i])) for i in random.permutation(count)]


def group_balanced(rows: Rows) -> Floats:
    """Each row's chance: classes are equal, and a group with many rows of a class counts as one with one."""
    cells = codes(rows.table["group_id"]) * (rows.labels.max() + 1) + rows.labels
    chances = rows.weights / np.bincount(cells)[cells]
    chances /= np.bincount(rows.labels, chances)[rows.labels]
    return np.asarray(chances / chances.sum())


def _systematic(chances: Floats, count: int, random: np.random.Generator) -> tuple[Integers, Floats]:
    """Evenly spaced draws: no row repeats more than its chance demands, and repeats read other windows."""
    order = random.permutation(len(chances))
    ends = np.cumsum(chances[order])
    points = (random.random() + np.arange(count)) / count * ends[-1]
    hits = np.searchsorted(ends, points, side="right")
    return order[hits], (ends[hits] - points) / chances[order[hits]] % 1
