"""RAID's protocol: a diagnostic, with thresholds tuned for each domain on the test humans."""

import math
from collections.abc import Sequence
from itertools import product
from typing import Any, Final

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus.columns import Floats, Integers, Mask, mask
from corpus.errors import InputError
from corpus.eval.files import Record
from corpus.eval.looks import Looks

TARGETS: Final = (0.05, 0.01)
DIMENSIONS: Final = ("domain", "attack", "model", "decoding", "repetition_penalty")
TOLERANCE: Final = 0.0005
_TRIES: Final = 50


class RaidResult(Record):
    """`scores`, `thresholds` and `fpr` have the shape of the leaderboard's results.json."""

    format_version: int = 1
    diagnostic: bool = True
    scores: list[dict[str, Any]]
    thresholds: dict[str, dict[str, float]]
    fpr: dict[str, dict[str, float]]
    #: For each target, the domains where RAID's own search fails, and the exact threshold stands in.
    unconverged: dict[str, list[str]]
    invalid: int
    looks: Looks | None = None


def search_threshold(humans: Floats, target: float) -> float | None:
    """Where RAID's search stops; None if it does not come within TOLERANCE of the target.

    Many thresholds meet the tolerance, and they differ in recall. To give the leaderboard's figures,
    this takes the same steps from the same start.
    """
    ordered = np.sort(humans)
    threshold, step, before = sum(humans.tolist()) / len(humans), 0.5, 0.0
    for _ in range(_TRIES):
        gap = target - _share_flagged(ordered, threshold)
        if abs(gap) <= TOLERANCE:
            return float(threshold)
        if before * gap < 0:
            step /= -2
        elif before and abs(gap) - abs(before) > 0.01:
            step = -step
        threshold, before = threshold + step, gap
    return None


def exact_threshold(humans: Floats, target: float) -> float:
    """The lowest threshold that at most `target` of the humans reach."""
    return math.nextafter(np.sort(humans)[-1 - math.floor(target * len(humans) + 1e-9)], math.inf)


def raid_protocol(rows: pa.Table, scores: Floats, targets: Sequence[float] = TARGETS) -> RaidResult:
    """Recall and AUROC in every slice of DIMENSIONS, the columns of `rows`. NaN marks an invalid row."""
    if not all(0 < target < 1 for target in targets):
        raise InputError("Give each false-positive rate as a share above 0 and below 1, such as 0.05.")
    human, invalid = mask(pc.equal(rows["model"], "human")), np.isnan(scores)
    # Invalid rows take the worst score, where RAID would drop their slices in silence.
    worst = np.where(human, np.nextafter(np.nanmax(scores), np.inf), -np.inf)
    scores = np.where(invalid, worst, scores)
    domains, domain = _encoded(rows["domain"])
    plain = human & mask(pc.equal(rows["attack"], "none"))
    tuning = {name: scores[plain & (domain == place)] for place, name in enumerate(domains)}
    if empty := [name for name, humans in tuning.items() if not len(humans)]:
        raise InputError(
            f"RAID's protocol needs unattacked humans in each domain. Add some to: {', '.join(empty)}."
        )
    thresholds, fprs, unconverged, caught = {}, {}, {}, {}
    for target in targets:
        key, found = str(target), {name: search_threshold(humans, target) for name, humans in tuning.items()}
        unconverged[key] = [name for name in domains if found[name] is None]
        thresholds[key] = {
            name: exact_threshold(tuning[name], target) if value is None else value
            for name, value in found.items()
        }
        fprs[key] = {name: _share_flagged(np.sort(tuning[name]), thresholds[key][name]) for name in domains}
        caught[key] = (scores >= np.array([*thresholds[key].values()])[domain])[~human]
    slices = _slices(rows.select(DIMENSIONS).filter(~human), caught, *_wins(scores, human, domain))
    return RaidResult(
        scores=slices, thresholds=thresholds, fpr=fprs, unconverged=unconverged, invalid=int(invalid.sum())
    )


def _share_flagged(ordered: Floats, threshold: Any) -> float:
    return 1 - int(np.searchsorted(ordered, threshold)) / len(ordered)


def _encoded(column: pa.ChunkedArray) -> tuple[list[str], Integers]:
    encoded = column.fill_null("unknown").combine_chunks().dictionary_encode()
    return encoded.dictionary.to_pylist(), np.asarray(encoded.indices, np.int64)


def _wins(scores: Floats, human: Mask, domain: Integers) -> tuple[Floats, Floats]:
    """The share of humans that each machine row outscores, in its domain and in all. AUROC is its mean."""

    def shares(rows: Mask) -> Floats:
        humans, machines = np.sort(scores[rows & human]), scores[rows & ~human]
        below, through = (np.searchsorted(humans, machines, side) for side in ("left", "right"))
        return np.asarray((below + through) / (2 * len(humans)))

    own = np.zeros(len(scores))
    for place in range(domain.max() + 1):
        own[(domain == place) & ~human] = shares(domain == place)
    return own[~human], shares(np.ones(len(scores), bool))


def _slices(machines: pa.Table, caught: dict[str, Mask], own: Floats, pooled: Floats) -> list[dict[str, Any]]:
    """Every figure is a sum over rows, so the finest slices are counted once and the others added up."""
    if not len(machines):
        raise InputError("RAID's protocol needs machine-written rows, and there are none.")
    names, places = zip(*(_encoded(machines[name]) for name in DIMENSIONS), strict=True)
    shape = [*map(len, names)]
    cell = np.ravel_multi_index(places, shape)
    sums = [np.bincount(cell, values, math.prod(shape)) for values in (None, own, pooled, *caught.values())]
    cube = np.stack(sums, axis=-1).reshape(*shape, -1)
    for axis in range(len(shape)):
        cube = np.concatenate([cube, cube.sum(axis, keepdims=True)], axis)
    slices = []
    keys = product(*([*values, "all"] for values in names))
    for key, (rows, wins, pooled_wins, *hits) in zip(keys, cube.reshape(-1, len(sums)).tolist(), strict=True):
        if rows:
            accuracy = {
                target: {"tp": int(found), "fn": int(rows - found), "accuracy": found / rows}
                for target, found in zip(caught, hits, strict=True)
            }
            area = (pooled_wins if key[0] == "all" else wins) / rows
            slices.append({**dict(zip(DIMENSIONS, key, strict=True)), "accuracy": accuracy, "auroc": area})
    return slices
