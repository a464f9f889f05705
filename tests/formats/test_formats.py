"""Each archive is a project or tiny detectors, as one version of the formats wrote them. None ever changes."""

import json
import shutil
import tarfile
from pathlib import Path

import pytest
import standin

import corpus
from corpus import thai
from corpus.build import build
from corpus.models import CalibratedDetector


@pytest.mark.parametrize(
    "archive", sorted(Path(__file__).parent.glob("*.tar.xz")), ids=lambda path: path.name
)
def test_what_was_written_opens_whole_and_costs_no_request(project, archive):
    with tarfile.open(archive) as opened:
        opened.extractall(filter="data")
    shutil.copy(standin.__file__, ".")
    frozen = {row["id"]: row["text"] for split in corpus.load("v1").values() for row in split}
    assert dict(project.sql("SELECT id, text FROM texts")) == frozen and len(frozen) > 70
    for text, language, words in project.sql("SELECT text, language, words FROM texts"):
        assert (thai.language(text), thai.count_words(text)) == (language, words)
    assert project.violations() == project.violations("v1") == []
    assert corpus.verify(corpus.fill("public", "filled")).ok
    assert build().requests == 0
    assert dict(project.sql("SELECT id, text FROM texts")) == frozen
    assert project.sql("FROM rejections WHERE reason = 'unplanned'") == []


@pytest.mark.parametrize(
    "archive", sorted(Path(__file__).parent.glob("detectors/*.tar.xz")), ids=lambda path: path.name
)
def test_each_kind_of_detector_and_its_policy_give_the_verdicts_that_they_gave(tmp_path, archive):
    with tarfile.open(archive) as opened:
        opened.extractall(tmp_path, filter="data")
    verdicts = json.loads((tmp_path / "verdicts.json").read_text())
    assert set(verdicts) == {"encoder", "export", "tfidf", "stack"}
    for name, cases in verdicts.items():
        detector = CalibratedDetector(tmp_path / name)
        for case in cases:
            found = detector.detect(case["text"])
            assert (found.decision, found.score) == (case["decision"], pytest.approx(case["score"], abs=0.01))
