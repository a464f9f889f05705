"""No write lands on a release, a catalog, a journal, a recipe, a detector or an input."""

import json

import duckdb
import pytest

from corpus.catalog.journal import Journal
from corpus.errors import InputError
from corpus.files import new_folder, write_text

RECIPE = """
exclude = "held/*.txt"
[[sources]]
name = "table"
path = "essays.csv"
[[sources]]
name = "folder"
path = "letters"
[[sources]]
name = "plugin"
reader = "reader.py:rows"
"""


@pytest.fixture
def place(tmp_path, monkeypatch):
    files = {
        "corpus.toml": RECIPE,
        "other.toml": "",
        "essays.csv": "text",
        "letters/2020/one.txt": "Dear all",
        "held/one.txt": "Held",
        "reader.py": "",
        "scores.csv": "id,score",
        "releases/v1/manifest.json": json.dumps({"files": {}, "counts": {}, "recipe": {}}),
        "releases/v1/ledger/links.parquet": "",
        "model/detector.json": json.dumps({"files": {"weights.bin": ""}}),
        "model/weights.bin": "",
        "model/policy.json": "{}",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    duckdb.connect(tmp_path / "backup.db").close()
    Journal(tmp_path).start()
    (tmp_path / "catalog.journal").rename(tmp_path / "backup.jsonl")
    (tmp_path / "latest").symlink_to("releases/v1")
    (tmp_path / "linked.csv").symlink_to("essays.csv")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize(
    ("name", "what"),
    [
        ("releases/v1/ledger/links.parquet", "release v1"),
        ("latest/new.html", "release v1"),
        ("model/../releases/v1/manifest.json", "release v1"),
        ("catalog.duckdb", "catalog"),
        ("backup.db", "catalog"),
        ("catalog.journal", "journal"),
        ("backup.jsonl", "journal"),
        ("corpus.toml", "recipe"),
        ("other.toml", "recipe"),
        ("essays.csv", "read by the recipe"),
        ("linked.csv", "read by the recipe"),
        ("letters/2020/one.txt", "read by the recipe"),
        ("held/one.txt", "read by the recipe"),
        ("reader.py", "read by the recipe"),
        ("model/weights.bin", "detector"),
        ("model/detector.json", "detector"),
        ("scores.csv", "an input"),
    ],
)
def test_irreplaceable_file_is_never_written(place, name, what):
    before = {file: file.read_bytes() for file in place.rglob("*") if file.is_file()}
    with pytest.raises(InputError, match=what):
        write_text(place / name, "new", inputs=[None, "scores.csv", "no such file"])
    assert {file: file.read_bytes() for file in place.rglob("*") if file.is_file()} == before


@pytest.mark.parametrize("name", ["scores.csv", "model/policy.json", "new/report.html"])
def test_earlier_output_is_replaced(place, name):
    write_text(place / name, "new")
    assert (place / name).read_text() == "new"


@pytest.mark.parametrize("name", ["latest/model", "model", "essays.csv"])
def test_folder_is_refused_before_it_is_filled(place, name):
    with pytest.raises(InputError), new_folder(place / name):
        pytest.fail("The work began.")
