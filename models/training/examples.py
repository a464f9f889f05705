"""The labelled rows that a detector learns from, how an epoch draws them, and how `dev` judges the result.

Nothing here can open `calibration` or `test`.
"""

from dataclasses import dataclass
from typing import Any, Final, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sklearn.metrics import roc_auc_score

from corpus.columns import Floats, Integers, codes, pick, positions
from corpus.errors import InputError
from corpus.labels import total_edit_ratios
from corpus.models.detectors.detector import class_names
from corpus.models.training.config import Cohort, Config
from corpus.records import digest
from corpus.releases import Release
from corpus.releases.folder import ROWS
from corpus.schema import AI_EDITED_HUMAN, LABELS, PROVENANCES
from corpus.sources.where import Condition

LEARNABLE: Final = ("train", "dev")


@dataclass(frozen=True)
class Rows:
    table: pa.Table
    labels: Integers
    #: Each row's cohort weight.
    weights: Floats
    #: How many rows each cohort took, and how many were left out.
    counts: dict[str, int]

    def __len__(self) -> int:
        return len(self.labels)

    def texts(self, places: Integers | list[int]) -> list[str]:
        return list(pick(self.table.select(["text"]), np.asarray(places, np.int64))["text"].to_pylist())

    def balanced_sample(self, limit: int, seed: int) -> Integers:
        """At most `limit` places, seeded, with as many of each class as there are."""
        keys = np.array([digest(seed, text_id) for text_id in self.table["id"].to_pylist()])
        turns = np.zeros(len(self), np.int64)
        for label in np.unique(self.labels):
            members = np.flatnonzero(self.labels == label)
            turns[members[np.argsort(keys[members])]] = np.arange(len(members))
        return np.argsort(turns, kind="stable")[:limit]


def read_rows(release: Release, split: Literal["train", "dev"], config: Config) -> Rows:
    if split not in LEARNABLE:
        raise InputError(f"Training reads only {' and '.join(LEARNABLE)}, never {split}.")
    table = release.read(
        split, [name for name in (*ROWS.names, *release.own_columns.names) if name != "raw_text"]
    )
    policy = LABELS[config.labels]
    kinds = positions(table["provenance"], PROVENANCES)
    usable = (kinds >= 0) & np.asarray(pc.greater(table["words"], 0).fill_null(True))
    # A probe keeps heavy edits, from which it learns its score for assistance.
    if policy[PROVENANCES.index(AI_EDITED_HUMAN)] == 0 and config.kind != "probe":
        edited = kinds == PROVENANCES.index(AI_EDITED_HUMAN)
        usable &= ~edited | (total_edit_ratios(table) <= config.max_edit_ratio)
    cohorts = _cohorts(table, config.cohorts)
    weights = np.array([*(cohort.weight for cohort in config.cohorts), 1.0])[cohorts]
    usable &= weights > 0
    counts = {
        cohort.name: int((cohorts[usable] == place).sum()) for place, cohort in enumerate(config.cohorts)
    }
    counts |= {"rows": int(usable.sum()), "left_out": int((~usable).sum())}
    labels = np.array(policy)[kinds[usable]]
    _check_classes(labels, release, split, config)
    return Rows(table.filter(usable), labels, weights[usable], counts)


def _cohorts(table: pa.Table, cohorts: tuple[Cohort, ...]) -> Integers:
    """The place of each row's cohort, or -1."""
    places = np.full(len(table), -1)
    for place, cohort in reversed(list(enumerate(cohorts))):
        try:
            places[Condition(cohort.where).holds(table, "the release")] = place
        except InputError as error:
            raise InputError(f'cohort "{cohort.name}": {error}') from error
    return places


def _check_classes(labels: Integers, release: Release, split: str, config: Config) -> None:
    names = class_names(config.labels)
    if missing := [name for label, name in enumerate(names) if label not in labels]:
        raise InputError(
            f"The {split} split of {release.name} has no {' or '.join(missing)} rows under the "
            f'"{config.labels}" labels. Add such texts to the recipe, or give {split} a larger share.'
        )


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
        weights = rows.weights[places]
        positions = random.random(count)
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


#: Only the low end of the ROC curve is ever used, but 1% of a dev split is too few humans to choose by.
MAX_FPR: Final = 0.1


def dev_result(is_ai: Any, scores: Any) -> dict[str, float]:
    read = np.isfinite(scores)
    is_ai = is_ai[read]
    scores = scores[read]
    return {
        "partial_auroc": float(roc_auc_score(is_ai, scores, max_fpr=MAX_FPR)),
        "auroc": float(roc_auc_score(is_ai, scores)),
        "loss": float(np.logaddexp(0, np.where(is_ai, -scores, scores)).mean()),
    }


def best_result(results: list[dict[str, float]]) -> dict[str, float]:
    return max(results, key=lambda result: (result["partial_auroc"], -result["loss"]))
