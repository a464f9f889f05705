"""A public call takes a path as a string, and one path where it takes several."""

from pathlib import Path

import pyarrow as pa
import pytest
import sample_detector
from standin import prose

import corpus
from corpus import checking, models
from corpus import eval as evaluation
from corpus.errors import InputError
from corpus.recipe import Similarity
from corpus.sources import read_texts
from corpus.splits.similarity import find_pairs
from corpus.tracing import open_index


def test_a_string_serves_as_a_path_and_as_a_list_of_one(project):
    rows = [
        {"id": str(n), "text": prose(n), "provenance": "raw_ai" if n % 4 == 0 else "human"} for n in range(60)
    ]
    project.source("news", rows, shares={"calibration": 0.6, "test": 0.4})
    project.source("more", 4, shares={"train": 1}).build()
    corpus.freeze("v1", str(project.folder), accept_shortcuts=True)
    assert corpus.open_release("v1", str(project.folder)).name == "v1"

    export = str(sample_detector.unpack(project.folder / "sample").folder)
    models.score(export, "releases/v1", "scores.parquet")
    evaluation.calibrate("releases/v1", "scores.parquet", fpr=0.2).save("policy.json")
    compared = evaluation.compare(
        "releases/v1", "scores.parquet", "scores.parquet", policies_a="policy.json", exports=True, draws=100
    )
    assert compared.exports.flips == []
    with pytest.raises(InputError, match="two or more different detectors"):
        models.fit_stack("releases/v1", "tfidf", "stacked")

    scores = checking.score_texts(models.open_detector(export), read_texts("more.jsonl"), parts="parts")
    assert len(scores) == 4 and any(Path("parts").iterdir())
    assert len(open_index("more.jsonl", "index").rows) == 4

    Path("search").mkdir()
    copies = pa.chunked_array([[prose(1), prose(1)]], pa.large_string())
    assert len(find_pairs(copies, Similarity(), cache="search").pairs) == 1
    assert any(Path("search").iterdir())
