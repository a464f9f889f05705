import csv
import json
import os
import textwrap
from pathlib import Path

import pyarrow.parquet as pq
import pytest
import sample_detector
from sample_documents import PICTURE, docx, lines, pdf, run

from corpus.checking import wording
from corpus.models import open_detector
from corpus.recipe import Ray


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    return sample_detector.unpack(tmp_path_factory.mktemp("detector"))


@pytest.fixture
def essays(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("essays").mkdir()
    return Path("essays")


def read_csv(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_two_hundred_mixed_files_are_checked_with_one_command(cli, sample, essays):
    expected = {}
    for number in range(200):
        decision = ("flagged", "unflagged")[number % 2]
        text = getattr(sample, decision)
        suffix, data = [
            ("docx", docx(f"<w:p>{run(text)}</w:p>")),
            ("pdf", pdf(lines(*textwrap.wrap(text, 80)))),
            ("txt", text.encode("utf-16")),
        ][number % 3]
        (essays / f"{number:03}.{suffix}").write_bytes(data)
        expected[f"essays/{number:03}.{suffix}"] = decision
    code, out, _ = cli("detect", sample.folder, essays, "--out", "answers.csv")
    rows = read_csv("answers.csv")
    assert code == 0 and {row["name"]: row["decision"] for row in rows} == expected
    assert len({round(float(row["score"]), 3) for row in rows}) == 2
    assert "100 × strong AI-like signal" in out and "no proof of misconduct" in out
    assert "about 2 of them could get a strong signal by mistake" in out


def test_an_unreadable_file_is_a_row_with_its_reason(cli, sample, essays):
    (essays / "a.txt").write_text(sample.flagged)
    (essays / "b.pdf").write_bytes(pdf(PICTURE))
    (essays / "c.docx").write_bytes(b"PK\x03\x04 cut short")
    (essays / "d.txt").write_text("")
    code, out, _ = cli("detect", sample.folder, essays, "--json")
    rows = json.loads(out)
    assert code == 0 and [row["decision"] for row in rows] == ["flagged", *["unreadable"] * 3]
    assert "OCR" in rows[1]["reason"] and "no text" in rows[3]["reason"]
    assert "OCR" in cli("detect", sample.folder, essays)[1]
    assert cli("detect", sample.folder, "essays/*.pdf")[0] == 2


def test_a_tables_rows_get_the_answers_that_files_get(cli, sample, essays):
    rows = [{"id": "ann", "Essay": sample.flagged}, {"id": "bo", "Essay": sample.unflagged}]
    Path("class.jsonl").write_text("\n".join(map(json.dumps, rows)))
    Path("ann.txt").write_text(sample.flagged)
    code, _, error = cli("detect", sample.folder, "class.jsonl")
    assert code == 2 and "essay" in error
    ann, bo = json.loads(cli("detect", sample.folder, "class.jsonl", "--column", "Essay", "--json")[1])
    alone = json.loads(cli("detect", sample.folder, "ann.txt", "--json")[1])
    assert ann == alone | {"name": "class.jsonl:ann", "score": pytest.approx(alone["score"], abs=1e-4)}
    assert bo["decision"] == "unflagged"


def test_names_stay_text_in_the_report_and_the_spreadsheet(cli, sample, essays):
    names = ["=1+1.txt", "<b>เรียงความ.txt", os.fsdecode(b"caf\xe9.txt")]
    for name in names:
        Path(name).write_text(sample.flagged)
    for out in ("report.html", "answers.csv", "answers.parquet"):
        assert cli("detect", sample.folder, "*.txt", "--out", out)[0] == 0
    page = Path("report.html").read_text()
    assert "&lt;b&gt;เรียงความ.txt" in page and wording.caution() in page and "1 in 100" in page
    assert "Marked sentences" not in page and sample.flagged[:40] not in page
    assert "'=1+1.txt" in [row["name"] for row in read_csv("answers.csv")]
    assert "=1+1.txt" in pq.read_table("answers.parquet")["name"].to_pylist()


@pytest.mark.parametrize("command", ["detect", "score"])
def test_the_output_never_replaces_an_input(cli, sample, essays, command):
    table = essays / "class.csv"
    table.write_text(f"text\n{sample.flagged}\n")
    for named in (essays, table, "essays/*.csv"):
        code, _, error = cli(command, sample.folder, named, "--out", table)
        assert code == 2 and "an input" in error
    assert table.read_text().startswith("text\n")
    assert ".html, .csv" in cli(command, sample.folder, table, "--out", "answers.xls")[2]


def test_score_takes_documents_and_needs_no_policy(cli, sample, essays):
    (essays / "a.txt").write_text(sample.flagged)
    (essays / "b.md").write_text(sample.unflagged)
    (essays / "c.pdf").write_bytes(pdf(PICTURE))
    code, out, _ = cli("score", sample.folder, essays, "--out", "scores.jsonl")
    a, b, c = map(json.loads, Path("scores.jsonl").read_text().splitlines())
    assert code == 0 and "1 could not be scored" in out
    assert a["score"] > b["score"] and c["score"] is None and "OCR" in c["invalid"]
    assert cli("score", sample.folder, essays, "--out", "scores.html")[0] == 0
    assert wording.caution() in Path("scores.html").read_text()
    assert sorted(path.name for path in Path().iterdir()) == ["essays", "scores.html", "scores.jsonl"]


def test_score_sends_documents_and_releases_to_ray_when_asked(cli, sample, project, monkeypatch):
    clusters = []

    def open_here(model, ai_label, ray):
        clusters.append(ray)
        return open_detector(model, ai_label)

    monkeypatch.setattr("corpus.models.scoring.open_scorer", open_here)
    project.source("news", 30, license="MIT").build()
    project.freeze()
    Path("essay.txt").write_text(sample.flagged)
    for arguments in (
        ["essay.txt"],
        ["essay.txt", "--ray", "local"],
        ["v1", "--ray", "auto", "--ray-workers", 3],
    ):
        assert cli("score", sample.folder, *arguments, "--out", "scores.parquet")[0] == 0
    assert clusters == [None, Ray(), Ray(address="auto", workers=3)]
