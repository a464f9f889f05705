import re
import shlex
from pathlib import Path

import pytest
import sample_detector
from openpyxl import Workbook
from sample_documents import docx, lines, pdf, run


@pytest.mark.parametrize("page", ["checking.md", "trace.md"])
def test_the_manuals_commands_and_python_run(page, cli, tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs" / page).read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("corpus.tracing.stored_index.cache_folder", lambda: tmp_path / "cache")
    sample = sample_detector.unpack(tmp_path)
    sample.folder.rename("detector")
    for folder in ("essays", "library", "submissions"):
        Path(folder).mkdir()
        Path(folder, "a.txt").write_text(sample.flagged)
        Path(folder, "b.pdf").write_bytes(pdf(lines(sample.unflagged[:80])))
    Path("essay.docx").write_bytes(docx(f"<w:p>{run(sample.flagged)}</w:p>"))
    workbook = Workbook()
    workbook.active.append(["essay"])
    workbook.active.append([sample.flagged])
    workbook.save("answers.xlsx")
    for kind, block in re.findall(r"^```(sh|python)\n(.*?)^```", manual, re.S | re.M):
        if kind == "python":
            exec(block, {})
            continue
        for line in block.splitlines():
            quick = ["--copies-only"] if page == "trace.md" else []
            assert cli(*shlex.split(line)[1:], *quick)[0] == 0, line
