"""`corpus score`: any detector's predictions for a release."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Final

import numpy as np
import pyarrow as pa
from pyarrow import feather

from corpus import thai
from corpus.columns import Floats
from corpus.errors import InputError
from corpus.eval.predictions import (
    ASSISTANCE,
    KIND,
    SEEN,
    SENTENCE_SCORES,
    PredictionsMeta,
    check_writable,
    write_predictions,
)
from corpus.files import replacing
from corpus.models.detectors.detector import Detector, Outputs
from corpus.models.detectors.lookup import open_detector
from corpus.models.detectors.manifest import read_fingerprints
from corpus.models.detectors.on_ray import RayDetector
from corpus.progress import SILENT, Progress
from corpus.recipe import Ray
from corpus.records import digest
from corpus.releases import Release, open_release

if TYPE_CHECKING:
    from corpus.eval.fingerprints import Fingerprints

SCORED_SPLITS: Final = ("dev", "calibration", "test")
#: The texts that are scored, and kept against a kill, at a time: in one process, and on a cluster.
CHUNK: Final = 256
RAY_CHUNK: Final = 8192


def score(
    model: str | Path | Detector,
    release: str | Path | Release,
    out: str | Path,
    splits: Sequence[str] = SCORED_SPLITS,
    ai_label: str | None = None,
    progress: Progress = SILENT,
    ray: Ray | None = None,
) -> pa.Table:
    """Write the predictions for these splits to `out`, and return them. An interrupted run resumes.

    Rows that the detector was trained on are marked, where `model` is a folder that says what those were.
    With `ray`, the workers of that cluster open `model` and do the scoring.
    """
    check_writable(out)
    release = open_release(release)
    rows = pa.concat_tables(release.read(split, ["id", "text"]) for split in dict.fromkeys(splits))
    if not len(rows):
        raise InputError(
            f"{release.name} has no rows in {', '.join(splits)}. Name another split with --split."
        )
    if isinstance(model, str | Path):
        detector = open_scorer(model, ai_label, ray)
        trained_on = read_fingerprints(model)
    elif ray:
        raise InputError("Ray's workers open the detector themselves. Give its folder or name.")
    else:
        detector = model
        trained_on = None
    parts = Path(out).with_name(f".{Path(out).name}.parts")
    table = predict_all(detector, rows["text"], progress, parts).add_column(0, "id", rows["id"])
    if trained_on is not None and (seen := trained_on.seen(rows["text"], release.sha256)).any():
        table = table.append_column(SEEN, pa.array(seen))
    write_predictions(table, out, describe_scores(detector, trained_on))
    shutil.rmtree(parts)
    return table


def open_scorer(model: str | Path, ai_label: str | None = None, ray: Ray | None = None) -> Detector:
    """As `open_detector`; with `ray`, on the workers of that cluster."""
    return RayDetector(model, ray, ai_label) if ray else open_detector(model, ai_label)


def describe_scores(detector: Detector, trained_on: "Fingerprints | None" = None) -> PredictionsMeta:
    return PredictionsMeta(
        model_hash=detector.model_hash,
        runtime=detector.runtime,
        text_rules=thai.TEXT_RULES,
        families=None
        if trained_on is None
        else {role: [*names] for role, names in trained_on.families.items()},
    )


def predict_all(
    detector: Detector, texts: pa.ChunkedArray, progress: Progress = SILENT, parts: Path | None = None
) -> pa.Table:
    """`predict`, a chunk at a time. Chunks are kept in the folder `parts`, and those found there are reused."""
    progress.stage("Scoring", len(texts))
    tables = []
    size = RAY_CHUNK if isinstance(detector, RayDetector) else CHUNK
    for start in range(0, len(texts), size):
        chunk = texts[start : start + size].to_pylist()
        tables.append(_kept_prediction(detector, chunk, parts) if parts else predict(detector, chunk))
        progress.update(min(start + size, len(texts)))
    return pa.concat_tables(tables or [predict(detector, [])])


def _kept_prediction(detector: Detector, texts: list[str], parts: Path) -> pa.Table:
    part = parts / f"{digest(detector.model_hash, detector.runtime, thai.TEXT_RULES, texts)}.arrow"
    if part.exists():
        return feather.read_table(part)
    table = predict(detector, texts)
    with replacing(part) as partial:
        feather.write_feather(table, partial)
    return table


def predict(detector: Detector, texts: Sequence[str]) -> pa.Table:
    """The columns of a prediction file but `id`, for texts in any form."""
    forms = [thai.canonical(text or "") for text in texts]
    outputs = detector.predict(forms) if forms else Outputs(np.zeros(0))
    invalid = ~np.isfinite(outputs.scores)
    reasons = [
        ("no score" if form else "no text") if bad else None for bad, form in zip(invalid, forms, strict=True)
    ]
    columns = {
        "score": pa.array(outputs.scores, pa.float64(), mask=invalid),
        "invalid": pa.array(reasons, pa.string()),
    }
    if outputs.logits is not None:
        odds = np.exp(outputs.logits - outputs.logits.max(axis=1, keepdims=True))
        for label, column in zip(detector.labels, odds.T / odds.sum(axis=1), strict=True):
            columns[f"p_{label}"] = pa.array(column, mask=invalid)
    if outputs.assistance is not None:
        columns[ASSISTANCE] = pa.array(outputs.assistance, pa.float64(), mask=invalid)
    if outputs.kinds is not None:
        columns[KIND] = pa.array(outputs.kinds, pa.string(), mask=invalid)
    if outputs.sentences is not None:
        each = zip(invalid, texts, forms, outputs.sentences, strict=True)
        marks = [None if bad else _as_received(text, form, found) for bad, text, form, found in each]
        columns[SENTENCE_SCORES] = pa.array(marks, pa.list_(pa.float64()))
    return pa.table(columns)


def _as_received(text: str, form: str, marks: Floats) -> Any:
    """Scores for the sentences of `text`, where its canonical form has another number of them."""
    if text == form or len(spans := thai.sentences(text)) == len(marks):
        return marks
    middles = np.array([(start + end) / 2 for start, end in spans]) * len(form) / len(text)
    return marks[np.searchsorted([end for _, end in thai.sentences(form)[:-1]], middles)]
