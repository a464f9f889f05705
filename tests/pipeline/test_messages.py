"""What a newcomer is told."""

import subprocess
import sys
from types import SimpleNamespace

import pytest
from standin import prose

SOURCE = '[[sources]]\nname = "news"\npath = "news.jsonl"\n'


@pytest.mark.parametrize(
    ("recipe", "hint"),
    [
        (SOURCE + 'columns = { body = "text", title = "topic" }', '{ text = "body", topic = "title" }'),
        (SOURCE.replace("[[sources]]", "[sources]"), "write [[sources]]"),
        (SOURCE + "human_cutoff = 2020-01-01", "It belongs in text."),
        (SOURCE + 'exclude = ["a.csv"]', "It belongs at the top"),
        (SOURCE + "temperature = 1", "generators.sampling"),
        (SOURCE + "generate = False", "true and false are in lower case"),
        (SOURCE + "strip = ['[.]', 'Prev Next']", "pattern 'Prev Next' matches no text"),
    ],
)
def test_a_usual_mistake_gets_its_mend(project, cli, recipe, hint):
    project.source("news", 5)
    (project.folder / "corpus.toml").write_text(recipe)
    said = cli("build", "--dry-run")[2]
    assert hint in said and "'[.]'" not in said


def test_an_author_who_ties_a_source_together_is_named(project):
    summary = project.source("news", [{"author": "Staff", "text": prose(n)} for n in range(20)]).build()
    assert 'holds 100%, as "Staff" wrote them' in summary.uneven_strata[0]["cause"]


def test_wide_rows_are_lists_and_csv_lines_can_be_piped(project, cli):
    project.source("news", 5).build()
    out = cli("sql", "FROM texts LIMIT 2")[1]
    assert "row 2" in out and "rewriter_model_family" in out and len(out.splitlines()) < 120
    assert cli("sql", "--csv", "SELECT 'a' || chr(13) AS x, 1 AS y")[1] == 'x,y\n"a\r",1\n'


def test_freezing_says_which_splits_its_options_empty(project):
    project.source("open", 20, license="MIT").source("closed", 20).hold_out(sources=["closed"])
    project.recipe["sources"][0]["shares"] = {"train": 1}
    project.build()
    notes = []
    project.freeze(exclude_licenses=["unknown"], progress=SimpleNamespace(note=notes.append))
    assert any("no row in test" in note for note in notes)


def test_a_title_with_attributes_is_a_topic(project):
    (project.folder / "page.html").write_text(f'<title lang="en">Harbour\n ice</title><p>{prose(1)}</p>')
    project.recipe["sources"] = [{"name": "pages", "path": "page.html"}]
    project.build()
    assert project.column("SELECT topic FROM texts") == ["Harbour ice"]


def test_the_version_and_the_modules_are_at_hand(cli):
    assert cli("--version")[1].startswith("provenance-corpus 0.")
    code = "import corpus; print(corpus.thai.canonical('a  b'), hasattr(corpus, 'nothing'))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "a b False\n"
