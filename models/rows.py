"""The labelled rows that a detector may learn from. Nothing here can open `calibration` or `test`."""

from dataclasses import dataclass
from typing import Final, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus.columns import Floats, Integers, among, mask, pick, positions
from corpus.errors import InputError
from corpus.models.config import Cohort, Config
from corpus.models.labels import class_names
from corpus.records import AI_EDITED_HUMAN, LABELS, PROVENANCES, digest
from corpus.releases import Release
from corpus.releases.folder import ROWS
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
    table = release.read(split, [name for name in ROWS.names if name != "raw_text"])
    policy = LABELS[config.labels]
    kinds = positions(table["provenance"], PROVENANCES)
    usable = (kinds >= 0) & np.asarray(pc.greater(table["words"], 0).fill_null(True))
    if policy[PROVENANCES.index(AI_EDITED_HUMAN)] == 0:
        edited = kinds == PROVENANCES.index(AI_EDITED_HUMAN)
        usable &= ~edited | (_edits_since_original(table) <= config.max_edit_ratio)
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


def _edits_since_original(table: pa.Table) -> Floats:
    """Edit ratios summed up the chain, since many light edits make a heavy one. NaN where one is unknown."""
    parents = positions(table["parent_id"], table["id"])
    edited = among(table["provenance"], [AI_EDITED_HUMAN])
    by_rule = mask(table["perturbed"]) & (parents >= 0)
    own = np.where(edited & ~by_rule, np.asarray(table["edit_ratio"].fill_null(np.nan)), 0.0)
    total, above = own.copy(), parents.copy()
    while (climbing := above >= 0).any():
        total[climbing] += own[above[climbing]]
        above[climbing] = parents[above[climbing]]
    return total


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
