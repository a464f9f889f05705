"""The commands, recipes and queries of the pages on building. test_tutorial.py runs the tutorial and the README."""

import re
import shlex
import tomllib
from importlib import import_module
from pathlib import Path

import pytest
from project import ENGINE
from standin import prose

import corpus
from corpus.build import build
from corpus.recipe import load_recipe

ROOT = Path(__file__).parents[1]


def blocks(page, kind):
    return re.findall(rf"^```{kind}\n(.*?)^```", (ROOT / page).read_text(encoding="utf-8"), re.S | re.M)


@pytest.fixture
def frozen(project):
    project.source("news", 30, license="MIT").four_classes(refuse="topic [12]$").build()
    project.freeze()
    return project


@pytest.mark.parametrize("page", ["docs/catalog.md", "docs/releases.md"])
def test_the_commands_and_python_run(frozen, cli, page):
    lines = [line for block in blocks(page, "sh") for line in block.splitlines()]
    assert lines
    for line in lines:
        assert cli(*shlex.split(line, comments=True)[1:])[0] == 0, line
    for code in blocks(page, "python"):
        exec(code, {})


def test_the_ten_queries_give_rows(frozen):
    queries = blocks("docs/catalog.md", "sql")[0].split("\n\n")
    assert len(queries) == 10
    assert all(corpus.sql(query).rows for query in queries)


def test_the_recipe_and_its_extensions_work(project):
    (project.folder / "data").mkdir()
    for name in ("news", "essays"):
        project.source(name, 20)
        (project.folder / f"{name}.jsonl").rename(project.folder / "data" / f"{name}.jsonl")
    (recipe,) = blocks("docs/recipe.md", "toml")
    (project.folder / "corpus.toml").write_text(recipe)
    assert len(build(dry_run=True).pending) == 3

    (project.folder / "prompts.toml").write_text(
        *blocks("docs/recipe.md", "toml prompts.toml"), encoding="utf-8"
    )
    (project.folder / "mine.py").write_text(*blocks("docs/recipe.md", "python mine.py"))
    project.recipe = tomllib.loads(recipe)
    project.recipe["sources"][0]["domain"] = "news"
    project.recipe["models"][0]["engine"] = ENGINE
    project.recipe["generators"][0]["prompts"] = ["prompts.toml"]
    project.rewriter("mine.py:drop_commas", name="commas", options={"share": 0.8}).build()
    assert project.column("SELECT count(*) FROM requests WHERE prompt LIKE 'Write a wire report%'")[0] >= 17
    assert project.violations() == []


def test_the_fragments_on_prompts_work(project):
    rows = [{"text": prose(n), "topic": "t", "grade": 8, "assignment": f"Task {n}"} for n in range(20)]
    project.source("essays", rows, keep=["grade", "assignment"]).model("qwen")
    for page in ("docs/recipe.md", "docs/generation.md"):
        project.recipe |= tomllib.loads(*blocks(page, "toml fragment"))
    project.build()
    assert project.column("SELECT DISTINCT prompt[:19] FROM requests") == ["You are in grade 8."]


def test_the_table_of_styles_is_that_of_the_prompts():
    bank = tomllib.loads((ROOT / "corpus/generators/styles.toml").read_text(encoding="utf-8"))
    page = (ROOT / "docs/generation.md").read_text(encoding="utf-8")
    assert re.findall(r"^\| `(\w+)` \| (\d) \|", page, re.M) == [
        (name, str(bank[name]["weight"])) for name in bank
    ]


@pytest.mark.parametrize("template", ["starter", "h100", "api"])
def test_each_template_is_a_valid_recipe(project, cli, template):
    from corpus.plan.roster import WriterRoster

    assert cli("init", "--template", template)[0] == 0
    assert WriterRoster(load_recipe()).held_out
    assert cli("init")[0] == 2


def test_links_between_pages_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target, anchor in re.findall(
            r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")
        ):
            path = page.parent / target if target else page
            assert path.exists(), (page.name, target)
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.M) if anchor else []
            assert not anchor or anchor in [
                re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings
            ], (page.name, anchor)


def test_the_python_page_runs_and_lists_names_that_their_packages_show(frozen):
    exec(blocks("docs/python.md", "python")[0], {})
    page = (ROOT / "docs/python.md").read_text(encoding="utf-8")
    for package, name in re.findall(r"^\| `([\w.]+)\.(\w+)`", page, re.M):
        assert name in dir(import_module(package))
        assert callable(getattr(import_module(package), name))


def test_the_page_of_commands_lists_every_command(cli):
    listed = re.findall(r"^\| `corpus (\w+)`", (ROOT / "docs/commands.md").read_text(encoding="utf-8"), re.M)
    assert sorted(listed) == sorted(
        re.findall(r"^  (\w+)  ", cli("--help")[1].partition("Commands:")[2], re.M)
    )
