"""`verify` and the card say exactly what was checked, and a release can be read alone."""

import json
import shutil

import pyarrow as pa
import pytest
from standin import prose

import corpus
from corpus.errors import InputError


def test_nothing_unchecked_is_called_ok(project, cli):
    rows = [
        {"text": prose(f"m{n}"), "provenance": "raw_ai", "generator": "gpt-4" * (n % 2)} for n in range(20)
    ]
    project.recipe["families"] = {"gpt": "gpt-4"}
    project.source("news", 10).source("imported", rows).hold_out(generators=["gpt"]).build()
    release = project.freeze(without_text=True)
    partly = "partly checked"
    assert corpus.verify(release).statuses == {1: partly, 2: partly, 3: partly, 4: "ok", 5: "not checked"}
    code, out, _ = cli("verify", "v1")
    assert code == 0 and [line[15] for line in out.splitlines() if line.startswith("ok")] == ["4"]
    card = (release.path / "README.md").read_text()
    for limit in ("is withheld", "name no author", "unknown model", "no earlier release"):
        assert limit in out and limit in card
    assert "| generator | gpt-4 | gpt | imported from imported |" in card
    assert "is withheld" not in (corpus.fill(release, "filled").path / "README.md").read_text()


def test_all_is_ok_where_all_can_be_checked(project, cli):
    for name in ("news", "essays"):
        project.source(name, [{"author": f"{name}{n}", "text": prose(f"{name}{n}")} for n in range(5)])
    project.hold_out(sources=["essays"]).build()
    project.freeze()
    project.freeze("v2")
    assert set(json.loads(cli("verify", "v2", "--json")[1])["statuses"].values()) == {"ok"}


def test_freeze_names_late_humans_and_contact_details(project, cli):
    rows = [{"date": f"202{n}-01-01", "text": f"{prose(n)} Write to a{n}@example.org."} for n in range(5)]
    project.source("news", rows).build()
    code, _, err = cli("freeze", "v1")
    assert code == 0 and '2 of 5 in "news"' in err and "e-mail addresses (5)" in err


def test_the_card_takes_a_description_and_a_citation(project):
    project.recipe["card"] = {
        "description": "Essays <b>x</b>.\n\nMore.",
        "citation": "@misc{a,\n title={```}}",
    }
    project.source("news", 5).build()
    path = project.freeze().path
    card = (path / "README.md").read_text()
    assert "\nMore.\n" in card and "<b>" not in card and "````\n@misc{a,\n title={```}}\n````" in card
    assert json.loads((path / "croissant.json").read_text())["citeAs"].startswith("@misc")


@pytest.mark.parametrize("without_text", [False, True])
def test_a_release_alone_answers_sql_show_and_report(
    project, cli, tmp_path_factory, monkeypatch, without_text
):
    rows = [{"id": f"e{n}", "topic": "bees", "grade": n % 3, "text": prose(n)} for n in range(10)]
    project.source("essays", rows, keep="grade").four_classes().build()
    (humans,) = project.column("SELECT count(*) FROM texts WHERE provenance = 'human'")
    frozen = project.freeze(without_text=without_text).path
    monkeypatch.chdir(tmp_path_factory.mktemp("elsewhere"))
    release = corpus.open_release(shutil.copytree(frozen, "copy [1]"))

    assert release.read("train", ["grade"]).schema == pa.schema({"grade": pa.int64()})
    assert '"train/grade"' in (release.path / "croissant.json").read_text()
    with pytest.raises(InputError, match='no column "mark"'):
        release.read("train", ["mark"])
    query = "SELECT count(*) AS n, max(grade) AS top FROM texts JOIN labels l USING (id) WHERE l.any_ai = 0"
    assert json.loads(cli("sql", query, "--release", release.path, "--json")[1]) == [{"n": humans, "top": 2}]
    assert cli("sql", "SELECT 1", "--release", release.path, "--write")[0] == 2
    assert cli("report", release.path, "--out", "page.html")[0] == 0
    monkeypatch.chdir(release.path)
    code, out, _ = cli("show", "e3")
    assert code == 0 and ("withheld" if without_text else prose(3)[:30]) in out
