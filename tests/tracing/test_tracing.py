"""The texts were written by a model for these tests. Those on rewording run the real models."""

import json
import random
import string
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pyarrow.parquet as pq
import pytest

from corpus import thai
from corpus.errors import InputError
from corpus.tracing import Tracer, index_in_memory, open_index, stored_index
from corpus.tracing.confirming import names_its_source
from corpus.tracing.leads import Standing
from corpus.tracing.rewordings import Candidate

BEES = (
    "Honeybees tell their nestmates where flowers grow by dancing on the vertical face of the comb. "
    "The angle of the dance against gravity gives the direction of the food in relation to the sun. "
    "Karl von Frisch decoded these signals in Austria, and received the Nobel Prize for it in 1973. "
    "Later experiments with radar showed that recruits really do fly along the advertised route."
)
BEES_REWORDED = (
    "By performing a dance on the upright comb, honeybees inform the rest of the hive about where to find flowers. "
    "Which way the food lies, relative to the sun, is shown by how the dance is angled against gravity. "
    "In 1973 a Nobel Prize went to Karl von Frisch, who had worked out the meaning of the signals in Austria. "
    "Radar experiments afterwards confirmed that recruited bees follow the route that was advertised."
)
BEES_UNRELATED = (
    "Honeybees survive the winter by huddling on the comb and shivering their flight muscles. "
    "No flowers grow in those months, so the colony lives on the food that it stored under the summer sun. "
    "Beekeepers in Austria wrap their hives against the wind, and weigh them from time to time. "
    "The first recruits fly out again when the willows bloom."
)
BEES_IN_THAI = (
    "ผึ้งบอกเพื่อนร่วมรังว่าดอกไม้อยู่ที่ไหนด้วยการเต้นรำบนรวงผึ้งในแนวตั้ง "
    "มุมของการเต้นรำเมื่อเทียบกับแรงโน้มถ่วงบอกทิศทางของอาหารเมื่อเทียบกับดวงอาทิตย์ "
    "คาร์ล ฟอน ฟริช ถอดรหัสสัญญาณเหล่านี้ในออสเตรีย และได้รับรางวัลโนเบลในปี 1973 "
    "การทดลองด้วยเรดาร์ในเวลาต่อมาแสดงว่าผึ้งบินไปตามเส้นทางที่บอกไว้จริง"
)


def words(seed, count=120):
    """Made-up words, so that two texts share nothing by chance."""
    rng = random.Random(seed)
    return " ".join("".join(rng.choices(string.ascii_lowercase, k=rng.randint(3, 7))) for _ in range(count))


def part(text, first, last):
    return " ".join(text.split()[first:last])


def copies_in(**texts):
    return Tracer(index_in_memory(texts.items()), reworded=False)


@pytest.fixture
def library(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(stored_index, "cache_folder", lambda: tmp_path / "cache")
    Path("library").mkdir()
    for name in "abc":
        Path(f"library/{name}.txt").write_text(words(name))
    Path("essay.txt").write_text(f"{words(0, 60)} {part(words('b'), 20, 80)}")
    return Path("library")


def names(index):
    return index.rows["name"].to_pylist()


def test_each_passage_goes_to_its_source_with_its_share():
    first = part(words("a"), 10, 70)
    second = part(words("b"), 50, 80)
    text = f"{words(1, 40)} {first} {words(2, 40)} {second}"
    trace = copies_in(a=words("a"), b=words("b"), c=words("c")).trace(text)
    assert [(one.source, one.text, one.source_text) for one in trace.matches] == [
        ("a", first, first),
        ("b", second, second),
    ]
    assert [one.share for one in trace.sources] == pytest.approx(
        [len(first) / len(text), len(second) / len(text)]
    )
    assert all(text[one.start : one.end] == one.text for one in trace.matches)


@pytest.mark.parametrize(
    ("source", "disguise"),
    [
        (BEES, lambda text: text.translate(str.maketrans("aeo", "аео"))),
        (BEES, lambda text: "\u200b".join(text.upper())),
        (BEES, lambda text: " ".join("thing" if n % 9 == 4 else word for n, word in enumerate(text.split()))),
        (BEES_IN_THAI, lambda text: text.replace("ำ", "ํา").replace(" ", "")),
    ],
    ids=["look-alikes", "invisible", "changed words", "Thai"],
)
def test_a_disguised_copy_is_found(source, disguise):
    trace = copies_in(other=words(1), source=source).trace(disguise(source))
    assert [one.name for one in trace.sources] == ["source"] and trace.share > 0.9


def test_the_essay_question_and_a_shared_quotation_blame_nobody():
    question = words("question", 30)
    quotation = f'"{words("quotation", 30)}"'
    essays = {str(number): f"{question} {words(number)}" for number in range(4)}
    trace = copies_in(**essays, quoting=f"{words(5)} {quotation}").trace(f"{question} {words(6)} {quotation}")
    assert trace.share == 0 and [one.kind for one in trace.matches] == ["common", "common"]


def test_an_essay_that_a_whole_class_copied_is_no_common_wording():
    trace = copies_in(**{str(number): f"{words(0)} {words(number, 20)}" for number in range(1, 9)}).trace(
        words(0)
    )
    assert trace.share == 1 and len(trace.matches[0].also_in) == 7


@pytest.mark.parametrize("text", ["", "…", "Short.", "again " * 3000])
def test_odd_texts_are_traced(text):
    trace = copies_in(empty="", short="Short.", long="again " * 3000).trace(text)
    assert trace.share == (1 if len(text) > 100 else 0)


def test_a_class_is_traced_against_itself_and_nothing_is_stored(cli, library):
    Path("library/<i>.txt").write_text(words("a"))
    Path("library/scan.pdf").write_bytes(b"%PDF-1.7 cut short")
    code, out, _ = cli("trace", library, "--copies-only", "--json", "--out", "report.html")
    traces = {Path(one["name"]).stem: one for one in json.loads(out)}
    sources = {name: [Path(one["name"]).stem for one in trace["sources"]] for name, trace in traces.items()}
    assert code == 0 and sources == {"<i>": ["a"], "a": ["<i>"], "b": [], "c": [], "scan": []}
    assert traces["scan"]["reason"] and not Path("cache").exists()
    page = Path("report.html").read_text()
    assert f"<mark>{words('a')}</mark>" in page and "<i>" not in page and "no proof of misconduct" in page


def test_a_document_in_the_reference_is_not_its_own_source(cli, library):
    code, out, _ = cli("trace", "library/a.txt", "essay.txt", "--in", library.resolve(), "--copies-only")
    assert code == 0 and "passages: 1 of 2" in out and "b.txt" in out and "a.txt" not in out


def test_a_reference_keeps_its_column_text_when_the_documents_name_another(cli, library):
    Path("books.csv").write_text(f"id,text\nbook,{words(901)}\n")
    Path("form.csv").write_text(f"id,Your Essay\npupil,{words(901)}\n")
    arguments = ["form.csv", "--in", "books.csv", "--column", "Your Essay", "--copies-only", "--json"]
    code, out, _ = cli("trace", *arguments)
    assert code == 0 and json.loads(out)[0]["sources"][0]["name"] == "books.csv:book"


def test_an_index_grows_and_computes_only_what_is_new(cli, library):
    assert "holds 3 texts" in cli("trace", "--in", library, "--index", "index")[1]
    parts = set(Path("index/parts").iterdir())
    Path("more.jsonl").write_text(json.dumps({"id": "x", "text": words(0, 60)}))
    assert (
        cli(
            "trace",
            "essay.txt",
            "--in",
            "more.jsonl",
            "--index",
            "index",
            "--copies-only",
            "--out",
            "t.jsonl",
        )[0]
        == 0
    )
    rows = [json.loads(line) for line in Path("t.jsonl").read_text().splitlines()]
    assert [row["source"] for row in rows] == ["more.jsonl:x", "library/b.txt"]
    assert parts < set(Path("index/parts").iterdir())
    assert "Indexing" not in cli("trace", "--in", library, "--index", "index")[2]
    assert len(names(open_index(["index"]))) == 4


def test_a_text_that_leaves_the_reference_leaves_the_index_and_the_disk(library):
    open_index([library], "index")
    Path("library/a.txt").unlink()
    Path("library/b.txt").write_text(words("new"))
    assert open_index([library], "index").rows["text"].to_pylist() == [words("new"), words("c")]
    stored = [pq.read_table(part)["text"].to_pylist() for part in Path("index/parts").iterdir()]
    assert sorted(stored) == sorted([[words("new")], [words("c")]])


def test_an_index_of_another_format_or_a_foreign_folder_is_refused(library):
    with pytest.raises(InputError, match="already exists"):
        open_index([library], library)
    open_index([library], "index")
    manifest = json.loads(Path("index/index.json").read_text())
    for change, said in [({"format_version": 99}, "Upgrade"), ({"text_rules": "1"}, "in a new folder")]:
        Path("index/index.json").write_text(json.dumps(manifest | change))
        with pytest.raises(InputError, match=said):
            open_index(["index"])


def test_the_format_changes_with_what_an_index_stores():
    row = index_in_memory([("bees", BEES), ("Thai", BEES_IN_THAI)]).rows.to_pylist()
    sums = [sum(one["fingerprints"]) + sum(one["terms"]) for one in row]
    assert (stored_index.FORMAT_VERSION, thai.TEXT_RULES, sums) == (1, "2", [10091049522, 12069929550])


def test_a_release_and_a_catalog_are_references(project, cli):
    project.source("news", 30, license="MIT").build()
    project.freeze()
    ((text_id, text),) = project.sql("SELECT id, text FROM texts ORDER BY id LIMIT 1")
    for number, (reference, name) in enumerate(
        [("v1", "v1"), (".", "catalog"), ("catalog.duckdb", "catalog")]
    ):
        trace = Tracer(open_index([reference], f"index{number}"), reworded=False).trace(text)
        assert trace.sources[0].name == f"{name}:{text_id}"


def test_a_rewording_is_traced_and_a_text_on_its_subject_is_not():
    tracer = Tracer(index_in_memory([("bees", BEES), ("other", words(1)), ("empty", "")]))
    (match,) = tracer.trace(BEES_REWORDED).matches
    assert (match.kind, match.source) == ("reworded", "bees")
    assert match.text.startswith(BEES_REWORDED[:300]) and match.source_text.startswith(BEES[:250])
    assert [tracer.trace(text).matches for text in (BEES_UNRELATED, "", "…")] == [()] * 3


def test_an_index_finds_translations_once_it_is_embedded(library):
    Path("library/bees.txt").write_text(BEES)
    for name in "abc":
        Path(f"library/{name}.txt").write_text(words(name, 10))
    assert Tracer(open_index([library], "index")).trace(BEES_IN_THAI).sources == ()
    open_index(["index"], translations=True)
    (source,) = Tracer(open_index(["index"])).trace(BEES_IN_THAI).sources
    assert source.name == "library/bees.txt" and source.reworded > 0.6


def test_one_sentence_from_their_reading_blames_neither_of_two_writers_on_a_subject():
    sentence = part(words("reading"), 0, 17)
    subject = "the facial action coding system"
    tracer = copies_in(source=f"{words(1)} {subject} {words(2)} {sentence} {words(3)}")
    on_its_subject = tracer.trace(f"{words(4)} {subject} {words(5)} {sentence}")
    assert on_its_subject.share == 0 and [one.kind for one in on_its_subject.matches] == ["common"]
    on_another = tracer.trace(f"{words(5)} {sentence}")
    assert [one.kind for one in on_another.matches] == ["copied"]


def test_a_slight_copy_counts_once_a_longer_one_has_named_its_source():
    source = f"{words(1)} the facial action coding system {words(2)}"
    copied = [part(source, 0, 17), part(source, 150, 200)]
    text = f"{copied[0]} {words(3)} the facial action coding system {words(4)} {copied[1]}"
    matches = copies_in(source=source).trace(text).matches
    assert [(one.kind, one.text) for one in matches] == [("copied", passage) for passage in copied]


def test_no_model_is_loaded_for_a_document_that_resembles_nothing(monkeypatch):
    monkeypatch.setattr("corpus.tracing.rewordings.load_embedder", None)
    assert Tracer(index_in_memory([("bees", BEES)])).trace(words(1)).matches == ()


@pytest.mark.parametrize(
    ("cosine", "named"), [(0.6, [False, False]), (0.75, [False, True]), (0.9, [True, True])]
)
def test_a_cross_encoder_decides_only_doubtful_rewordings(cosine, named):
    pairs = [(BEES_REWORDED, BEES)]
    candidate = Candidate(0, (0, 1), (0, 1), 60, cosine, cosine, Standing(cosine=0.3, rivals=0.15), pairs)
    scorers = [SimpleNamespace(scores=lambda _, score=score: np.array([score])) for score in (0, 1)]
    assert [names_its_source(candidate, 600, scorer) for scorer in scorers] == named
