"""How much of a detector's usual score is leaks and shortcuts: one detector, judged ever more strictly."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer
from sklearn.linear_model import LogisticRegression

from corpus.columns import Floats, Integers, Mask, among, mask, positions
from corpus.errors import InputError
from corpus.eval.looks import log_look
from corpus.models.detectors.tfidf import terms
from corpus.releases import Release, open_release
from corpus.schema import AI_ORIGIN, HUMAN, SPLITS
from corpus.splits.assignment import split_numbers
from corpus.statistics import auroc, auroc_interval, guaranteed_rank

_COLUMNS = (
    "id",
    "text",
    "raw_text",
    "provenance",
    "cluster_id",
    "source_family",
    "split",
    "track",
    "perturbed",
)
_TRAIN, _CALIBRATION, _TEST = (SPLITS.index(split) for split in ("train", "calibration", "test"))
_FPR = 0.01


def study(release: str | Path | Release, seed: int = 0) -> list[dict[str, Any]]:
    """TF-IDF with logistic regression, human against AI origin, under four splits of the same rows.

    Each step removes one flattering thing: layout and markup, then relatives of test rows in train, then
    seen families. Recall is at a guaranteed 1% on the calibration humans, where there are enough.
    """
    release = open_release(release)
    rows = pa.concat_tables(release.read(split, _COLUMNS) for split in SPLITS)
    rows = rows.filter(among(rows["provenance"], [HUMAN, *AI_ORIGIN]) & ~mask(rows["perturbed"]))
    is_ai = among(rows["provenance"], AI_ORIGIN)
    ours = split_numbers(rows["split"])
    if (
        len({(split, label) for split, label in zip(ours, is_ai, strict=True) if split in (_TRAIN, _TEST)})
        < 4
    ):
        raise InputError(
            f"The study needs human and AI texts in both train and test, and {release.name} lacks some."
        )
    clusters = positions(rows["cluster_id"], rows["cluster_id"])
    random = np.random.default_rng(seed)
    by_row = random.permutation(ours)
    counts = {column: _term_counts(rows[column]) for column in ("raw_text", "text")}
    arms = {
        "random rows, raw text": (by_row, "raw_text"),
        "random rows, canonical text": (by_row, "text"),
        "random clusters, canonical text": (by_row[clusters], "text"),
        "the release": (ours, "text"),
    }
    results = []
    for name, (splits, column) in arms.items():
        scores = _scores(counts[column], is_ai, splits)
        test = splits == _TEST
        threshold = _threshold(scores, clusters, (splits == _CALIBRATION) & ~is_ai)
        related = np.isin(clusters, clusters[splits == _TRAIN])
        for track, chosen in [("all", test), *(_tracks(rows, is_ai) if splits is ours else ())]:
            figures = _figures(scores[chosen], is_ai[chosen], clusters[chosen], threshold)
            results.append(
                {"split": name, "track": track, **figures, "leaked": float(related[chosen].mean())}
            )
    log_look(release, "study", [])
    return results


def _term_counts(texts: pa.ChunkedArray) -> Any:
    """Line breaks are terms too, as they are to any tokenizer."""
    vectorizer = HashingVectorizer(analyzer=terms, alternate_sign=False, norm=None, dtype=np.float32)
    return vectorizer.transform(text.as_py().replace("\n", " ¶ ") for text in texts)


def _scores(counts: Any, is_ai: Mask, splits: Integers) -> Floats:
    train = splits == _TRAIN
    features = TfidfTransformer(sublinear_tf=True).fit(counts[train]).transform(counts)
    model = LogisticRegression(C=10, solver="liblinear", dual=True, class_weight="balanced", random_state=0)
    return np.asarray(model.fit(features[train], is_ai[train]).decision_function(features))


def _threshold(scores: Floats, clusters: Integers, humans: Mask) -> float | None:
    _, first = np.unique(clusters[humans], return_index=True)
    rank = guaranteed_rank(len(first), _FPR)
    return None if rank is None else float(np.sort(scores[humans][first])[rank - 1])


def _tracks(rows: pa.Table, is_ai: Mask) -> Iterator[tuple[str, Mask]]:
    """Each track's AI texts, with the test humans of the same source status."""
    test = among(rows["split"], ["test"])
    seen = among(rows["source_family"], rows["source_family"].filter(among(rows["split"], ["train"])))
    for track in sorted(rows["track"].filter(test & is_ai).unique().to_pylist()):
        machines = is_ai & among(rows["track"], [track])
        humans = test & ~is_ai & np.isin(seen, seen[machines])
        yield track, machines | (humans if humans.any() else test & ~is_ai)


def _figures(scores: Floats, is_ai: Mask, clusters: Integers, threshold: float | None) -> dict[str, Any]:
    low, high = auroc_interval(scores, is_ai, clusters, draws=400)
    recall, fpr = (
        None if threshold is None else float((scores[part] > threshold).mean()) for part in (is_ai, ~is_ai)
    )
    found = {"auroc": auroc(scores, is_ai), "low": low, "high": high, "recall": recall, "fpr": fpr}
    return {"ai": int(is_ai.sum()), "humans": int((~is_ai).sum()), **found}
