"""`corpus recalibrate`: thresholds from a user's own human texts, with no recipe or release."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from corpus import thai
from corpus.columns import Integers
from corpus.errors import InputError
from corpus.eval.joining import Scored
from corpus.eval.predictions import SEEN, examples
from corpus.eval.thresholds.buckets import DEFAULT_AIM
from corpus.eval.thresholds.calibration import TooFewHumansError, describe_policy, fit_policy
from corpus.eval.thresholds.policy import Policy
from corpus.files import as_paths
from corpus.models.detectors.lookup import open_detector
from corpus.models.detectors.manifest import read_fingerprints
from corpus.models.scoring import describe_scores, predict_all
from corpus.progress import SILENT, Progress
from corpus.recipe import Similarity
from corpus.records import sha256
from corpus.sources import read_texts
from corpus.splits.similarity import find_pairs


def recalibrate(
    model: str | Path,
    texts: Sequence[str | Path] | str | Path,
    *,
    fpr: float = 0.01,
    column: str = "text",
    encoding: str = "utf-8",
    ai_label: str | None = None,
    progress: Progress = SILENT,
) -> Policy:
    """A policy for texts like those in these files, folders, patterns or tables, which people must have written.

    It guarantees `fpr` where there are enough independent texts, and with fewer gives it on average.
    """
    aim = replace(DEFAULT_AIM, fpr=fpr)
    on_average = replace(aim, guaranteed=False)
    rows = _read_humans(as_paths(texts), column, encoding, progress)
    if len(rows) < on_average.needed:
        raise InputError(
            f"A threshold at {fpr * 100:g}% needs {on_average.needed:,} human texts, and {aim.needed:,} for a "
            f"guarantee, but {len(rows):,} could be read. Add texts, or raise --fpr."
        )
    detector = open_detector(model, ai_label)
    predictions = predict_all(detector, rows["text"], progress)
    if (trained_on := read_fingerprints(model)) is not None:
        predictions = predictions.append_column(SEEN, pa.array(trained_on.seen(rows["text"])))
    meta = describe_scores(detector)
    content = sha256(" ".join(sorted(rows["id"].to_pylist())))
    humans = Scored(rows, predictions)
    try:
        return fit_policy(humans, aim, describe_policy(aim, meta, "own texts", content))
    except TooFewHumansError:
        return fit_policy(humans, on_average, describe_policy(on_average, meta, "own texts", content))


def _read_humans(paths: Sequence[str | Path], column: str, encoding: str, progress: Progress) -> pa.Table:
    found = list(read_texts(paths, column, encoding))
    if unread := [one for one in found if one.text is None]:
        names = examples([one.name for one in unread])
        progress.note(f"Left out, since they could not be read: {names}. The first: {unread[0].reason}")
    forms = [form for one in found if (form := thai.canonical(one.text or ""))]
    texts = pa.chunked_array([forms], pa.large_string())
    measured = thai.measure(texts)
    columns = {
        "id": pa.array(map(sha256, forms), pa.string()),
        "text": texts,
        "cluster_id": _clusters(texts),
        "language": measured["language"],
        "words": measured["words"],
        "source_family": pa.nulls(len(forms), pa.string()),
    }
    return pa.table(columns)


def _clusters(texts: pa.ChunkedArray) -> Integers:
    """Copies and versions of one text count as one human."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    if not len(texts):
        return np.zeros(0, np.int64)
    pairs = find_pairs(texts, Similarity(), learn=True).pairs
    links = coo_array((np.ones(len(pairs)), (pairs["a"], pairs["b"])), (len(texts), len(texts)))
    return np.asarray(connected_components(links, directed=False)[1], np.int64)
