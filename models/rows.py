"""The labelled rows that a detector may learn from. Nothing here can open `calibration` or `test`."""

from dataclasses import dataclass
from typing import Final, Literal

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus.errors import InputError
from corpus.models.config import Cohort, Config
from corpus.models.labels import class_names
from corpus.records import AI_EDITED_HUMAN, LABELS, PROVENANCES, digest
from corpus.releases import Release
from corpus.releases.folder import ROWS
from corpus.statistics import Floats, Integers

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
        column = self.table["text"]
        # Not `take`, which joins all of a column's chunks each time.
        return [column[int(place)].as_py() for place in places]

    def codes(self, column: str) -> Integers:
        """Equal numbers for equal values of a column."""
        values = self.table[column].combine_chunks().dictionary_encode(null_encoding="encode")
        return np.asarray(values.indices, np.int64)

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
    kinds = np.asarray(pc.index_in(table["provenance"], pa.array(PROVENANCES)).fill_null(-1))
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


def parent_places(table: pa.Table) -> Integers:
    """The place in `table` of each row's parent, or -1."""
    return np.asarray(pc.index_in(table["parent_id"], table["id"].combine_chunks()).fill_null(-1), np.int64)


def _edits_since_original(table: pa.Table) -> Floats:
    """Edit ratios summed up the chain, since many light edits make a heavy one. NaN where one is unknown."""
    parents = parent_places(table)
    edited = np.asarray(pc.equal(table["provenance"], AI_EDITED_HUMAN).fill_null(False))
    by_rule = np.asarray(table["perturbed"].fill_null(False)) & (parents >= 0)
    own = np.where(edited & ~by_rule, np.asarray(table["edit_ratio"].fill_null(np.nan)), 0.0)
    total, above = own.copy(), parents.copy()
    while (climbing := above >= 0).any():
        total[climbing] += own[above[climbing]]
        above[climbing] = parents[above[climbing]]
    return total


def _cohorts(table: pa.Table, cohorts: tuple[Cohort, ...]) -> Integers:
    """The place of each row's cohort, or -1."""
    places = np.full(len(table), -1)
    # A config may be a stranger's, so its SQL sees the rows and nothing else.
    with duckdb.connect(config={"enable_external_access": False}) as database:
        for place, cohort in reversed(list(enumerate(cohorts))):
            try:
                query = database.from_arrow(table).project(
                    f"coalesce(({cohort.where})::BOOLEAN, false) AS hit"
                )
                places[np.asarray(query.fetchnumpy()["hit"])] = place
            except (duckdb.Error, IndexError) as error:
                raise InputError(
                    f'where in cohort "{cohort.name}" fails: {str(error).splitlines()[0]} '
                    "Write an SQL condition on the columns of the release."
                ) from error
    return places


def _check_classes(labels: Integers, release: Release, split: str, config: Config) -> None:
    names = class_names(config.labels)
    if missing := [name for label, name in enumerate(names) if label not in labels]:
        raise InputError(
            f"The {split} split of {release.name} has no {' or '.join(missing)} rows under the "
            f'"{config.labels}" labels. Add such texts to the recipe, or give {split} a larger share.'
        )
