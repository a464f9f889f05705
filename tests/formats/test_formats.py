"""Each archive is a project or tiny detectors, as one version of the formats wrote them. None ever changes."""

import json
import shutil
import tarfile
import tomllib
from pathlib import Path

import pytest
import standin

import corpus
from corpus import thai
from corpus.build import build
from corpus.errors import InputError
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
    assert verdicts and set(verdicts) == {path.name for path in tmp_path.iterdir() if path.is_dir()}
    for name, cases in verdicts.items():
        detector = CalibratedDetector(tmp_path / name)
        for case in cases:
            found = detector.detect(case["text"])
            assert (found.decision, found.score) == (case["decision"], pytest.approx(case["score"], abs=0.01))


@pytest.fixture
def grown(project):
    """Built, frozen, grown and trained in format 1. A sixth of its news has markup that the text rules 1 misread."""
    with tarfile.open(Path(__file__).parent / "grown/1.tar.xz") as opened:
        opened.extractall(filter="data")
    shutil.copy(standin.__file__, ".")
    project.recipe = tomllib.loads(Path("corpus.toml").read_text())
    return project


def test_a_grown_project_goes_on_with_no_request_the_same_rows_and_the_same_verdicts(grown):
    rows = """SELECT source, source_id, provenance, generator, rewriter, method, raw_text, split, generated_at
        FROM texts ORDER BY ALL"""
    unaffected = """SELECT id, parent_id, text, edit_ratio FROM texts
        WHERE source_id NOT IN (SELECT source_id FROM texts WHERE raw_text LIKE '%<sup>%') ORDER BY id"""
    lost = "SELECT source_id, rewriter, reason, id IS NULL, request_ids FROM rejections ORDER BY ALL"
    before = [grown.sql(query) for query in (rows, unaffected, lost)]
    with pytest.raises(InputError, match="Run `corpus build`"):
        grown.freeze("v2")
    assert build(dry_run=True).pending == []
    for _ in range(2):
        assert build().requests == 0
        assert [grown.sql(query) for query in (rows, unaffected, lost)] == before
    assert grown.sql("FROM texts WHERE provenance = 'human' AND text LIKE '% 106 %'") == []
    assert grown.violations("v1") == grown.violations(grown.freeze("v2")) == []
    assert corpus.diff()["moved"] == corpus.diff()["changed"] == []

    detector = CalibratedDetector("detector")
    for case in json.loads(Path("verdicts.json").read_text()):
        found = detector.detect(case["text"])
        assert (found.decision, found.score) == (case["decision"], pytest.approx(case["score"]))


def test_an_old_project_may_be_renamed_in_the_build_that_upgrades_it(grown):
    count = len(grown.splits())
    grown.recipe["sources"][-1]["name"] = "papers"
    grown.recipe["generators"][0]["name"] = "renamed"
    assert grown.build().requests == 0
    assert len(grown.splits()) == count and grown.violations() == []


def test_an_old_journal_without_its_catalog_is_not_paid_for_again_unasked(grown):
    Path("catalog.duckdb").unlink()
    with pytest.raises(InputError, match="replies that this build cannot use"):
        build()
