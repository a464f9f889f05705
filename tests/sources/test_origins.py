import re
import subprocess
import sys
import tomllib
from pathlib import Path
from types import SimpleNamespace

import pytest

from corpus.errors import InputError
from corpus.recipe import Source
from corpus.sources import license_terms, limits
from corpus.sources.entries import REASONS

PAGE = (Path(__file__).parents[2] / "docs" / "sources.md").read_text(encoding="utf-8")


def test_python_docs_are_distinct_prose_in_many_documents(read):
    found = read(builtin="python_docs")
    paragraphs = [paragraph for text in found.values("text") for paragraph in text.split("\n\n")]
    assert len(set(paragraphs)) == len(paragraphs)
    assert len(set(found.values("document"))) > 60
    assert all(
        60 <= len(text.split()) <= 200 and not re.search(r"::=|>>>|\|", text) for text in found.values("text")
    )
    assert 'The "with" statement in Python' in found.values("topic")
    assert license_terms(found.rows[0]["license"]) == "open"
    assert not found.rejections


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """`datasets` itself, on a local file that stands for the Hub's `acme/news`."""
    import datasets
    import huggingface_hub

    (tmp_path / "news.jsonl").write_text(
        "".join(f'{{"body": "Text {n}", "stars": {n}}}\n' for n in range(30))
    )
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    state, load = SimpleNamespace(commit="abc", streamed=[]), datasets.load_dataset

    def load_dataset(name, config, revision, **keys):
        if name != "acme/news":
            return load(name, config, **keys)
        state.streamed.append(revision)
        return load("json", data_files=str(tmp_path / "news.jsonl"), **keys)

    monkeypatch.setattr(datasets, "load_dataset", load_dataset)
    monkeypatch.setattr(
        huggingface_hub.HfApi, "dataset_info", lambda *_, **__: SimpleNamespace(sha=state.commit)
    )
    return state


def test_hub_data_set_is_pinned_and_streamed_once(read, hub):
    keys = {"dataset": "acme/news", "columns": {"text": "body"}, "scan": 20}
    first = read(**keys)
    hub.commit = "moved"
    second = read(**keys, where="stars >= 15")
    assert (len(first.rows), len(second.rows), hub.streamed) == (20, 5, ["abc"])
    assert len(read(**keys | {"scan": 25}).rows) == 25
    assert (second.result.origin["revision"], hub.streamed) == ("abc", ["abc", "abc"])


def test_a_build_keeps_the_pin_and_the_copy_of_a_hub_data_set(project, hub):
    source = {"name": "news", "dataset": "acme/news", "columns": {"text": "body"}, "min_words": 1}
    project.recipe["sources"].append(source)
    project.build()
    hub.commit = "moved"
    project.build()
    assert hub.streamed == ["abc"]


def test_huge_stream_needs_scan_and_leaves_no_partial_copy(read, hub, monkeypatch):
    keys = {"dataset": "acme/news", "columns": {"text": "body"}}
    with monkeypatch.context() as patch:
        patch.setattr(limits, "STREAM_ROWS", 10)
        with pytest.raises(InputError, match="scan = "):
            read(**keys)
    assert len(read(**keys).rows) == 30


def test_datasets_reads_local_files_beside_the_recipe(read, hub):
    assert (
        len(read(dataset="json", options={"data_files": "news.jsonl"}, columns={"text": "body"}).rows) == 30
    )
    with pytest.raises(InputError, match="Cannot load the data set"):
        read(dataset="json", options={"data_files": "news.jsonl"}, split="test")


def test_own_reader_may_give_dicts_strings_and_tables(read, tmp_path):
    (tmp_path / "mine.py").write_text(
        "import datetime, pyarrow\n"
        "def rows(folder, word):\n"
        "    yield {'id': 1, 'text': word, 'date': datetime.datetime(2020, 1, 2, 3)}\n"
        "    yield from ['bare', 5, 'half\\ud800']\n"
        "    yield pyarrow.table({'Text': ['table']})\n"
        "def fails(folder):\n"
        "    yield 1 / 0\n"
    )
    found = read(reader="mine.py:rows", options={"word": "hello"})
    assert found.values("text") == ["hello", "bare", "half", "table"]
    assert str(found.rows[0]["written_at"]) == "2020-01-02"
    assert found.reasons == {"mine.py:rows:3": "unreadable"}
    with pytest.raises(InputError, match="missing a required argument: 'word'"):
        read(reader="mine.py:rows")
    with pytest.raises(InputError, match="ZeroDivisionError"):
        read(reader="mine.py:fails")


def test_page_names_every_key_and_reason():
    assert [name for name in (*Source.model_fields, *REASONS[1:]) if f"`{name}`" not in PAGE] == []


def test_recipes_on_the_page_work(read, hub, tmp_path):
    import sqlite3

    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "essays.csv").write_text(
        'Essay,Student,Year\n"Dear teacher, hello",Ann,2019\nLate,Bo,2024\n'
    )
    (tmp_path / "data" / "labelled.csv").write_text("text,generated\nMine,0\nIts,1\n")
    (tmp_path / "data" / "learners.csv").write_text("text,grade,score,language\nOurs,7,3.5,Thai\n")
    (tmp_path / "data" / "test.csv").write_text("id,generation\na,Unlabelled\n")
    (tmp_path / "readers.py").write_text(re.search(r"```python\n(# readers.*?)```", PAGE, re.DOTALL)[1])
    database = sqlite3.connect(tmp_path / "forum.db")
    database.executescript("CREATE TABLE posts AS SELECT 1 id, 'A post' body, 'Cy' user, 9 score")
    database.close()
    sources = [
        tomllib.loads(block)["sources"][0] for block in re.findall(r"```toml\n(.*?)```", PAGE, re.DOTALL)
    ]
    found = {keys["name"]: read(**keys).values("text") for keys in sources}
    assert len(found.pop("news")) == 10
    assert found == {
        "essays": ["hello"],
        "learners": ["Ours"],
        "labelled": ["Mine", "Its"],
        "raid-test": ["Unlabelled"],
        "forum": ["A post"],
    }


def test_a_reader_may_use_pandas_on_the_command_line(project):
    (project.folder / "mine.py").write_text(
        "import pandas as pd, pyarrow as pa\n"
        "def rows(*_):\n"
        "    texts = pd.Series(['word ' * 60, float('nan')], dtype=object)\n"
        "    return [{'text': text} for text in pa.array(texts).drop_null().to_pylist()]\n"
    )
    (project.folder / "corpus.toml").write_text('[[sources]]\nname = "mine"\nreader = "mine.py:rows"\n')
    subprocess.run([sys.executable, "-m", "corpus.cli", "build"], check=True, capture_output=True)
    assert project.column("SELECT words FROM texts") == [60]
