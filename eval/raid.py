"""RAID's protocol, and the file that its leaderboard takes.

It is a diagnostic, with thresholds tuned for each domain on the test humans.
"""

import math
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any, Final

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus.columns import Floats, Integers, Mask, among, mask, with_columns
from corpus.errors import InputError
from corpus.eval.joining import Scored, join, match, read_rows
from corpus.eval.looks import Looks, log_look
from corpus.eval.predictions import (
    Predictions,
    PredictionsLike,
    examples,
    read_predictions,
    write_predictions,
)
from corpus.json_records import Record
from corpus.releases import Release, open_release
from corpus.schema import HUMAN, RAW_AI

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
    threshold = sum(humans.tolist()) / len(humans)
    step = 0.5
    before = 0.0
    for _ in range(_TRIES):
        gap = target - _share_flagged(ordered, threshold)
        if abs(gap) <= TOLERANCE:
            return float(threshold)
        if before * gap < 0:
            step /= -2
        elif before and abs(gap) - abs(before) > 0.01:
            step = -step
        threshold = threshold + step
        before = gap
    return None


def exact_threshold(humans: Floats, target: float) -> float:
    """The lowest threshold that at most `target` of the humans reach."""
    return math.nextafter(np.sort(humans)[-1 - math.floor(target * len(humans) + 1e-9)], math.inf)


def raid_protocol(rows: pa.Table, scores: Floats, targets: Sequence[float] = TARGETS) -> RaidResult:
    """Recall and AUROC in every slice of DIMENSIONS, the columns of `rows`. NaN marks an invalid row."""
    if not all(0 < target < 1 for target in targets):
        raise InputError("Give each false-positive rate as a share above 0 and below 1, such as 0.05.")
    human = mask(pc.equal(rows["model"], "human"))
    invalid = np.isnan(scores)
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
    thresholds = {}
    fprs = {}
    unconverged = {}
    caught = {}
    for target in targets:
        key = str(target)
        found = {name: search_threshold(humans, target) for name, humans in tuning.items()}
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
        humans = np.sort(scores[rows & human])
        machines = scores[rows & ~human]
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


Data = str | Path | Release


def evaluate_raid(
    data: Data, predictions: PredictionsLike, *, source: str | None = None, targets: Sequence[float] = TARGETS
) -> RaidResult:
    """RAID's protocol on one of its labelled files, or on a release's test rows (all, or one source's)."""
    predictions = read_predictions(predictions)
    release, scored = _scored(data, predictions, source)
    if any(name not in scored.rows.column_names for name in DIMENSIONS) or scored.rows["model"].null_count:
        raise InputError(
            f"RAID's protocol needs labelled rows, with {', '.join(DIMENSIONS)}. Its test set has no labels: "
            "write the leaderboard's file with --submission FILE, or pick labelled rows with --source."
        )
    result = raid_protocol(scored.rows, scored.scores, targets)
    return result.model_copy(update={"looks": release and log_look(release, "raid", [predictions])})


def write_submission(
    data: Data, predictions: PredictionsLike, path: str | Path, source: str | None = None
) -> int:
    """Write `[{"id", "score"}]` under the benchmark's own ids, and return the number of rows."""
    if Path(path).suffix != ".json":
        raise InputError(f"The leaderboard takes JSON, not {path}. Name the file predictions.json.")
    _, scored = _scored(data, read_predictions(predictions), source)
    official = mask(scored.rows["benchmark"])
    ids = scored.rows["source_id"].filter(official)
    scores = scored.scores[official]
    sources = pc.unique(scored.rows["source"].filter(official))
    if len(sources) != 1:
        found = (
            f"There are several: {examples(sources)}. Pick one with --source" if sources else "There is none"
        )
        raise InputError(f'A submission is made from one source with role = "benchmark". {found}.')
    if np.isnan(scores).any():
        raise InputError(
            f"The leaderboard drops every slice with a missing score, and id "
            f"{examples(ids.filter(np.isnan(scores)))} is invalid. Give each a score."
        )
    write_predictions(pa.table({"id": ids, "score": scores}), path)
    return len(ids)


def _scored(data: Data, predictions: Predictions, source: str | None) -> tuple[Release | None, Scored]:
    if not isinstance(data, Release) and Path(data).is_file():
        return None, match(_file_rows(Path(data)), predictions, f"rows of {data}", iter(()))
    release = open_release(data)
    return release, join(release, _release_rows(release, source), predictions, "test rows")


def _file_rows(path: Path) -> pa.Table:
    from corpus.sources import read_table

    table = read_table(path, columns=["id", *DIMENSIONS])
    if "id" not in table.column_names:
        raise InputError(f'{path} is not one of RAID\'s files: it has no column "id".')
    names = [name for name in ("id", *DIMENSIONS) if name in table.column_names]
    rows = pa.table({name: table[name].cast(pa.string()) for name in names})
    return with_columns(rows, source_id=rows["id"], benchmark=True, source=path.name)


def _release_rows(release: Release, source: str | None) -> pa.Table:
    """Test rows in RAID's words. A release keeps no decoding settings."""
    columns = ["source", "domain", "provenance", "perturbed", "method", "rewriter", "generator", "raid"]
    rows = read_rows(release, "test", columns)
    if source is not None:
        known = pc.unique(rows["source"])
        rows = rows.filter(pc.equal(rows["source"], source))
        if not len(rows):
            raise InputError(f'The test split has no source "{source}". It has {examples(known)}.')
    untouched = among(rows["provenance"], [HUMAN, RAW_AI]) & ~mask(rows["perturbed"])
    return with_columns(
        rows,
        model=pc.if_else(pc.equal(rows["raid"], 0), "human", rows["generator"].fill_null("unknown")),
        attack=pc.if_else(untouched, "none", pc.coalesce(rows["method"], rows["rewriter"], "unknown")),
        decoding="unknown",
        repetition_penalty="unknown",
    )
