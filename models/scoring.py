"""`corpus score`: any detector's predictions for a release."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Final

import numpy as np
import pyarrow as pa

from corpus import thai
from corpus.columns import Floats
from corpus.errors import InputError
from corpus.eval.predictions import SENTENCE_SCORES, PredictionsMeta, check_writable, write_predictions
from corpus.models.detectors.detector import Detector, Outputs
from corpus.models.detectors.lookup import open_detector
from corpus.progress import SILENT, Progress
from corpus.releases import Release, open_release

SCORED_SPLITS: Final = ("dev", "calibration", "test")
CHUNK: Final = 256


def score(
    model: str | Path | Detector,
    release: str | Path | Release,
    out: str | Path,
    splits: Sequence[str] = SCORED_SPLITS,
    ai_label: str | None = None,
    progress: Progress = SILENT,
) -> pa.Table:
    """Write the predictions for these splits to `out`, and return them."""
    check_writable(out)
    release = open_release(release)
    rows = pa.concat_tables(release.read(split, ["id", "text"]) for split in dict.fromkeys(splits))
    if not len(rows):
        raise InputError(
            f"{release.name} has no rows in {', '.join(splits)}. Name another split with --split."
        )
    detector = open_detector(model, ai_label) if isinstance(model, str | Path) else model
    table = predict_all(detector, rows["text"], progress).add_column(0, "id", rows["id"])
    meta = PredictionsMeta(
        model_hash=detector.model_hash, runtime=detector.runtime, text_rules=thai.TEXT_RULES
    )
    write_predictions(table, out, meta)
    return table


def predict_all(detector: Detector, texts: pa.ChunkedArray, progress: Progress = SILENT) -> pa.Table:
    """`predict`, a chunk at a time."""
    progress.stage("Scoring", len(texts))
    parts = []
    for start in range(0, len(texts), CHUNK):
        parts.append(predict(detector, texts[start : start + CHUNK].to_pylist()))
        progress.update(min(start + CHUNK, len(texts)))
    return pa.concat_tables(parts)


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
