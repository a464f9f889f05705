"""RAID's rows, from its own file or from a release, and the file that its leaderboard takes."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus.columns import among, mask, with_columns
from corpus.errors import InputError
from corpus.eval.joining import Scored, join, match, read_rows
from corpus.eval.looks import log_look
from corpus.eval.predictions import write_predictions
from corpus.eval.raid import DIMENSIONS, TARGETS, RaidResult, raid_protocol
from corpus.eval.scores import Predictions, PredictionsLike, examples, read_predictions
from corpus.records import HUMAN, RAW_AI
from corpus.releases import Release, open_release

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
    ids, scores = scored.rows["source_id"].filter(official), scored.scores[official]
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
