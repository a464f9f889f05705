"""Any detector's raw scores for documents. They need no policy, and make no claim."""

from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from corpus.models.detectors.detector import Detector
from corpus.models.scoring import predict_all
from corpus.progress import SILENT, Progress
from corpus.sources import NamedText


def score_texts(
    detector: Detector,
    documents: Iterable[NamedText],
    progress: Progress = SILENT,
    parts: str | Path | None = None,
) -> pa.Table:
    """The columns of a prediction file, with `name` for `id`. `invalid` says why a document has no score.

    Scores are kept in the folder `parts` as they come, so that an interrupted run resumes.
    """
    rows = list(documents)
    texts = pa.chunked_array([[row.text for row in rows]], pa.large_string())
    table = predict_all(detector, texts, progress, Path(parts) if parts else None)
    reasons = pc.coalesce(pa.array([row.reason for row in rows], pa.string()), table["invalid"])
    table = table.set_column(table.column_names.index("invalid"), "invalid", reasons)
    return table.add_column(0, "name", pa.array([row.name for row in rows], pa.string()))
