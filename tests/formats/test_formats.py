"""Each archive is a project as one version of the formats wrote it, on the stand-in engine. None ever changes."""

import shutil
import tarfile
from pathlib import Path

import pytest
import standin

import corpus
from corpus.build import build


@pytest.mark.parametrize(
    "archive", sorted(Path(__file__).parent.glob("*.tar.xz")), ids=lambda path: path.name
)
def test_what_was_written_opens_whole_and_costs_no_request(project, archive):
    with tarfile.open(archive) as opened:
        opened.extractall(filter="data")
    shutil.copy(standin.__file__, ".")
    frozen = {row["id"]: row["text"] for split in corpus.load("v1").values() for row in split}
    assert dict(project.sql("SELECT id, text FROM texts")) == frozen and len(frozen) > 70
    assert project.violations() == project.violations("v1") == []
    assert corpus.verify(corpus.fill("public", "filled")).ok
    assert build().requests == 0
    assert dict(project.sql("SELECT id, text FROM texts")) == frozen
    assert project.sql("FROM rejections WHERE reason = 'unplanned'") == []
