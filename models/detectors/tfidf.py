"""The baseline to beat: TF-IDF of words and word pairs, with logistic regression."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, Final

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from corpus import thai
from corpus.columns import Floats
from corpus.files import new_folder
from corpus.models.detectors.detector import Outputs, class_names
from corpus.models.detectors.manifest import Manifest, seal
from corpus.models.training.examples import best_result, dev_result, group_balanced
from corpus.models.training.trainer import TrainingRun
from corpus.thai.segmenting import word_bounds

WEIGHTS: Final = "weights.parquet"
#: The inverse strengths of regularisation, of which dev chooses one.
STRENGTHS: Final = (1.0, 10.0, 100.0, 1000.0)
MAX_TERMS: Final = 500_000
#: So few rows may share no term at all.
FEW_ROWS: Final = 50


def terms(text: str) -> list[str]:
    """Words by the Thai-aware segmenter, the punctuation between them, and pairs of neighbours."""
    edges = [0, *word_bounds(text).tolist(), len(text)]
    tokens = [token.lower() for start, end in pairwise(edges) if (token := text[start:end].strip())]
    return [*tokens, *map(" ".join, pairwise(tokens))]


def _vectorizer(**options: Any) -> Any:
    return TfidfVectorizer(analyzer=terms, sublinear_tf=True, **options)


@dataclass(frozen=True)
class TfidfDetector:
    model_hash: str
    labels: tuple[str, ...]
    vectorizer: Any
    #: A row for each term and a last one for the intercept; a column for each label.
    weights: Floats
    runtime: str = "scikit-learn"

    def predict(self, texts: Sequence[str]) -> Outputs:
        logits = self.vectorizer.transform(texts) @ self.weights[:-1] + self.weights[-1]
        logits[[not text for text in texts]] = np.nan
        return Outputs.of_logits(logits)


def train_tfidf(run: TrainingRun) -> Manifest:
    _, train, dev, config, out, record, progress, _ = run
    vectorizer = _vectorizer(min_df=2 if len(train) > FEW_ROWS else 1, max_features=MAX_TERMS)
    features = vectorizer.fit_transform(thai.canonical_array(train.table["text"]).to_pylist())
    dev_features = vectorizer.transform(thai.canonical_array(dev.table["text"]).to_pylist())
    shares = group_balanced(train) * len(train) if config.sampling == "groups" else train.weights
    labels = class_names(config.labels)
    model = LogisticRegression(max_iter=300, warm_start=True)
    history = []
    fitted = {}
    progress.stage("Fitting", len(STRENGTHS))
    for strength in STRENGTHS:
        weights = fitted[strength] = _weights(
            model.set_params(C=strength).fit(features, train.labels, shares)
        )
        scores = Outputs.of_logits(dev_features @ weights[:-1] + weights[-1]).scores
        history.append({"C": strength, **dev_result(dev.labels == len(labels) - 1, scores)})
        progress.update(len(history))
    best = best_result(history)
    columns = {"term": [*vectorizer.get_feature_names_out(), None], "idf": [*vectorizer.idf_, None]}
    with new_folder(out) as folder:
        pq.write_table(
            pa.table(columns | dict(zip(labels, fitted[best["C"]].T, strict=True))), folder / WEIGHTS
        )
        manifest = Manifest(kind="tfidf", labels=labels, training=record | {"dev": best, "history": history})
        return seal(folder, manifest, run.fingerprints())


def _weights(model: Any) -> Floats:
    weights = np.vstack([model.coef_.T, model.intercept_])
    return np.hstack([np.zeros_like(weights), weights]) if weights.shape[1] == 1 else weights


def open_tfidf(folder: Path, manifest: Manifest) -> TfidfDetector:
    table = pq.read_table(folder / WEIGHTS)
    vectorizer = _vectorizer(vocabulary=table["term"][:-1].to_pylist())
    vectorizer.idf_ = table["idf"][:-1].to_numpy()
    weights = np.stack([table[label].to_numpy() for label in manifest.labels], axis=1)
    return TfidfDetector(manifest.model_hash, manifest.labels, vectorizer, weights)
