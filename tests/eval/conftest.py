import json
from itertools import count

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from corpus.columns import to_table
from corpus.eval import calibrate
from corpus.files import file_sha256
from corpus.records import SPANS
from corpus.releases.folder import ROWS
from corpus.schema import LABELS, PROVENANCES, SPLITS

OPTIONAL = ("sentence_scores", "assistance", "kind", "seen_in_training")


@pytest.fixture(autouse=True)
def state_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))


class Study:
    """Rows with chosen scores, written out as a release and its predictions."""

    def __init__(self, folder):
        self.folder, self.rows, self.spans, self._ids = folder, [], [], count()

    def add(self, split, provenance, scores, **columns):
        """A row for each score, in a cluster of its own unless told. A score of None is invalid."""
        labels = {name: by[PROVENANCES.index(provenance)] for name, by in LABELS.items() if provenance}
        added = []
        for score in scores:
            name = f"t{next(self._ids):05}"
            row = {"id": name, "cluster_id": name, "language": "en", "words": 150, "perturbed": False}
            row |= {"source": "news", "domain": "news", "track": "seen" if split == "test" else None}
            added.append(row | labels | {"split": split, "provenance": provenance, "score": score} | columns)
        self.rows += added
        return added

    def calibration(self, size=299, top=0.5, **columns):
        """Evenly spread humans. With the default size, the threshold is `top`."""
        return self.add("calibration", "human", np.linspace(0, top, size), **columns)

    def release(self, name="v1"):
        path = self.folder / "releases" / name
        path.mkdir(parents=True, exist_ok=True)
        for split in SPLITS:
            rows = to_table((row for row in self.rows if row["split"] == split), ROWS)
            pq.write_table(rows, path / f"{split}.parquet")
        pq.write_table(to_table(self.spans, SPANS), path / "spans.parquet")
        files = {file.name: file_sha256(file) for file in path.glob("*.parquet")}
        (path / "manifest.json").write_text(
            json.dumps(
                {"format_version": 1, "name": name, "files": files, "sources": {}, "counts": {}, "recipe": {}}
            )
        )
        return path

    def predictions(self, change=lambda row: row["score"]):
        scores = [change(row) for row in self.rows]
        extra = {key for row in self.rows for key in row if key.startswith("p_") or key in OPTIONAL}
        return pa.table(
            {
                "id": [row["id"] for row in self.rows],
                "score": pa.array(scores, pa.float64()),
                "invalid": pa.array(["too long" if score is None else None for score in scores], pa.string()),
            }
            | {
                key: [row.get(key, 0.5 if key.startswith("p_") else None) for row in self.rows]
                for key in extra
            }
        )

    def calibrate(self, **options):
        return calibrate(self.release(), self.predictions(), **options)

    def evaluate(self, **options):
        from corpus.eval import evaluate

        return evaluate(self.release(), self.predictions(), self.calibrate(), **{"draws": 200} | options)


@pytest.fixture
def study(tmp_path):
    return Study(tmp_path)


@pytest.fixture
def typical(study):
    """A detector that passes every target: its threshold is 0.5."""
    study.calibration()
    study.add("dev", "human", np.linspace(0.01, 0.6, 50))
    study.add("dev", "raw_ai", np.linspace(0.4, 0.99, 50))
    study.add("test", "human", [0.9, *np.linspace(0, 0.4, 299)])
    study.add("test", "raw_ai", [0.9] * 95 + [0.1] * 5, generator_family="qwen")
    rewrites = {"rewriter_family": "paraphrase", "generator_family": "qwen", "edit_ratio": 0.6}
    study.add("test", "rewritten_ai", [0.8] * 85 + [0.2] * 15, **rewrites)
    study.add("test", "ai_edited_human", [0.7] * 20 + [0.3] * 30, rewriter_family="polish", edit_ratio=0.1)
    return study
