"""A release holds only what its maker means to publish."""

import json
import re

import pyarrow.parquet as pq
import pytest
from standin import prose

import corpus
from corpus.releases.private_names import PrivateNames
from corpus.releases.public_facts import public_facts
from corpus.schema import SPLITS


def contents(release):
    """Everything in the release's files, as one text."""
    files = sorted(file for file in release.path.rglob("*") if file.is_file())
    return "\n".join(
        str(pq.read_table(file).to_pylist())
        if file.suffix == ".parquet"
        else file.read_text(encoding="utf-8")
        for file in files
    )


def rows_of(release):
    return [row for split in SPLITS for row in release.read(split).to_pylist()]


@pytest.mark.parametrize(
    "options",
    [
        {"extra_body": {"api_key": "hunter2"}},
        {"extra_body": {"auth": {"user": "me", "pass": "hunter2"}}},
        {"a": [{"b": {"X-Api-Key": "hunter2"}}]},
        {"clientSecret": "hunter2"},
        {"arguments": ["--api-key", "hunter2"]},
        {"body": '{"access_token": "hunter2"}'},
        {"params": [{"name": "api_key", "value": "hunter2"}]},
        {"anything": "sk-hunter2"},
        {"anything": "hunter2Zq81mmPw0aLxT77bbCd9e"},
        {"data_files": "https://me:hunter2@example.org/a.csv?sig=hunter2"},
    ],
    ids=str,
)
def test_no_key_is_published_at_any_depth(tmp_path, options):
    kept = {"max_tokens": 9, "dtype": "bfloat16", "tokenizer": "HuggingFaceTB/SmolLM2-135M-Instruct"}
    facts = {"recipe": {"models": [{"options": options | kept}]}, "excluded": {}}
    public = public_facts(facts, PrivateNames("secret", tmp_path, (), ()))
    assert "hunter2" not in json.dumps(public)
    assert public["recipe"]["models"][0]["options"].items() >= kept.items()


def test_no_local_path_is_published_and_later_releases_still_verify(project, tmp_path_factory):
    home = tmp_path_factory.mktemp("somchai")
    for number in range(8):
        (home / f"Pupil{number}").mkdir()
        (home / f"Pupil{number}/Pupil{number}.txt").write_text(prose(number, 400 if number else 5))
    (home / "Pupil0/broken.pdf").write_text("no PDF")
    (home / "Pupil0/held.txt").write_text(prose("news1"))
    (home / "weights").mkdir()
    project.source("news", 6).four_classes()
    project.recipe["models"][0]["model"] = str(home / "weights")
    del project.recipe["models"][0]["family"]
    project.recipe["exclude"] = [str(home / "Pupil0/held.txt")]
    columns = {"id": "url", "author": "folder"}
    project.recipe["sources"].append(
        {
            "name": "essays",
            "path": str(home),
            "columns": columns,
            "link": "url",
            "max_words": 200,
            "generate": False,
        }
    )
    project.build()
    for name in ("v1", "v2"):
        published = contents(project.freeze(name))
        assert not re.findall(f"somchai|Pupil|{re.escape(str(project.folder))}|tests/standin", published)
        assert "news.jsonl" in published and "weights" in published
    assert project.violations("v2") == []


def test_nothing_that_was_stripped_or_masked_is_published(project):
    rows = [
        {
            "topic": "Marked by Kowalski" if number % 2 else f"Bees, ask Dr Abernathy {number}",
            "text": f"Marked by Kowalski\n\n**{prose(number)}**\n\nAsk Dr Abernathy at room{number}@school.example.",
        }
        for number in range(8)
    ]
    settings = {"strip": [r"^Marked by \w+\n", "Dr Abernathy", r"\s+$"], "mask_contacts": True}
    project.source("essays", rows, where="text NOT LIKE '%Nakamura%'", **settings).four_classes().build()
    release = project.freeze()
    assert not re.findall("Kowalski|Abernathy|school.example|Nakamura", contents(release))
    assert release.manifest["recipe"]["sources"][0]["strip"][2] == r"\s+$"
    assert all("**" in row["raw_text"] for row in rows_of(release) if row["provenance"] == "human")
    filled = corpus.fill(project.freeze("bare", without_text=True), "filled")
    assert not re.findall("Kowalski|Abernathy|school.example", contents(filled))


def test_authors_are_pseudonyms_that_link_across_releases_unless_credited(project):
    rows = [
        {"id": number, "author": f"Wanjiru {min(number, 2)}", "text": prose(number)} for number in range(20)
    ]
    rows.append({"id": "copy", "author": "Wanjiru 9", "text": prose(0)})
    project.source("essays", rows)
    project.source("poems", [{"author": "Sunthorn Phu", "text": prose("poem")}], credit_authors=True)
    project.source(
        "letters", [{"name": "Wanjiru 7", "text": prose("a")}], columns={"id": "name", "author": "name"}
    )
    project.build()
    first = project.freeze()
    project.build()
    second = project.freeze("v2")
    authors = {row["id"]: row["author"] for row in rows_of(first)}
    assert authors == {row["id"]: row["author"] for row in rows_of(second)}
    assert len(set(authors.values())) == 5 and "Sunthorn Phu" in authors.values()
    secret = json.loads(project.column("SELECT value FROM store.notes WHERE key = 'pseudonym_secret'")[0])
    assert not re.findall(f"Wanjiru|{secret}", contents(first))
    assert "author-" in str(first.manifest["audit"]["uneven_strata"])


def test_a_release_without_text_holds_no_wording_and_fills_whole(project):
    notice = prose("notice", 60)
    rows = [
        {
            "id": n,
            "topic": f"topic {n}",
            "grade": "B",
            "remark": prose(f"r{n}", 12),
            "text": f"{prose(n)} {notice}",
        }
        for n in range(36)
    ]
    project.source("essays", rows, keep=["grade", "remark"], link="topic")
    project.model("alpha").generator("alpha").rewriter("paraphrase", "alpha", applies_to=["raw_ai"]).build()
    drafts = project.column("SELECT id FROM texts WHERE provenance = 'raw_ai' ORDER BY id")
    opening = (
        "(SELECT left(h.text, 60) FROM store.texts h WHERE h.group_id = t.group_id AND provenance = 'human')"
    )
    for change, draft in (
        (f"raw_text = {opening} || text", drafts[0]),
        (f"text = {opening} || text, text_sha256 = sha256({opening} || text)", drafts[1]),
    ):
        corpus.sql(f"UPDATE store.texts t SET {change} WHERE id = '{draft}'", write=True)
    release = project.freeze(without_text=True)

    published = re.sub(r"\W", "", contents(release).lower())
    for wording in (notice, *(row[name] for row in rows for name in ("text", "remark"))):
        assert re.sub(r"\W", "", wording.lower())[:40] not in published
    assert "topic1" not in published
    visible = {row["id"] for row in rows_of(release) if row["text"]}
    assert drafts[0] in visible and drafts[1] not in visible
    assert {row["grade"] for row in rows_of(release)} == {"B"}

    filled = rows_of(corpus.fill(release, "filled"))
    assert {row["id"]: row["text"] for row in filled} == dict(project.sql("SELECT id, text FROM texts"))
    assert {row["remark"] for row in filled} == {row["remark"] for row in rows}
