"""Paid work is a fact: it belongs to the text, the model and the settings, and never to a name."""

from collections import Counter

import pytest
from standin import prose

from corpus.errors import InputError

GENERATED = "SELECT text, split FROM texts WHERE generated_at NOT NULL ORDER BY ALL"


def rows_of(count, first_id=0):
    return [{"id": str(first_id + n), "topic": f"topic {n}", "text": prose(n)} for n in range(count)]


def rename_model(project):
    project.recipe["models"][0]["name"] = "other"
    for step in project.recipe["generators"] + project.recipe["rewriters"]:
        step["model"] = "other"


FREE_CHANGES = {
    "source": lambda project: project.recipe["sources"][0].update(name="papers"),
    "model": rename_model,
    "generator": lambda project: project.recipe["generators"][0].update(name="other"),
    "rewriter": lambda project: project.recipe["rewriters"][0].update(name="another"),
    "pin": lambda project: project.recipe["models"][0].update(revision="r1"),
    "dated name": lambda project: project.recipe["models"][0].update(model="r1"),
    "ids": lambda project: project.source("news", rows_of(20, first_id=1)),
    "copies": lambda project: project.source("a", [{"text": prose(n)} for n in range(20)], generate=False),
    "idle strip": lambda project: project.recipe["sources"][0].update(strip=["no such words"]),
}


@pytest.mark.parametrize("frozen", [False, True])
def test_no_change_of_name_makes_a_request_or_loses_a_row(project, frozen):
    project.source("news", rows_of(20)).four_classes().build()
    if frozen:
        project.freeze()
    before = project.sql(GENERATED)
    for name in ["ids", *(name for name in FREE_CHANGES if name != "ids")]:
        FREE_CHANGES[name](project)
        assert project.build().requests == 0, name
        assert project.sql(GENERATED) == before, name
    assert project.sql("FROM rejections WHERE reason = 'unplanned'") == [] == project.violations()


@pytest.mark.parametrize(
    "change",
    [
        lambda recipe: recipe["generators"][0].update(sampling={"temperature": 0.1}),
        lambda recipe: recipe["models"][0].update(revision="r2"),
        lambda recipe: recipe["sources"][0].update(strip=[r"^\w+ "]),
    ],
)
def test_a_build_that_would_replace_paid_rows_stops_until_it_is_told(project, change):
    project.recipe["splits"] = {"train": 1}
    project.source("news", 5).model("alpha").generator("alpha").build()
    before = project.sql(GENERATED)
    project.calls()
    change(project.recipe)
    with pytest.raises(InputError, match=r"replace 5 paid rows of alpha-draft, which took \d+ requests"):
        project.build()
    assert project.calls() == [] and project.sql(GENERATED) == before
    assert project.build(replace_paid=True).requests >= 5
    assert len(project.sql(GENERATED)) == 5 and set(project.sql(GENERATED)).isdisjoint(before)
    assert project.model("beta").generator("beta").build().requests >= 5


def test_local_weights_are_known_by_their_content(project):
    (project.folder / "alpha").mkdir()
    (project.folder / "alpha/model.safetensors").write_text("one")
    project.source("news", 5).model("alpha").generator("alpha").build()
    (project.folder / "alpha").rename("moved")
    project.recipe["models"][0]["model"] = "moved"
    assert project.build().requests == 0
    (project.folder / "moved/model.safetensors").write_text("other")
    with pytest.raises(InputError, match="would replace"):
        project.build()


def test_a_source_gives_all_its_humans_and_drafts_for_some(project):
    project.source("news", 30, drafts=5).four_classes().build()
    classes = Counter(project.column("SELECT provenance FROM texts"))
    assert classes == {"human": 30, "raw_ai": 5, "ai_edited_human": 5, "rewritten_ai": 5}
    assert project.source("news", 60, drafts=5).build().requests == 0
    before = project.sql(GENERATED)
    project.source("news", 60, drafts=8).build()
    assert set(before) < set(project.sql(GENERATED)) and len(project.sql(GENERATED)) == 24


def test_models_share_the_work_by_their_weights(project):
    project.recipe |= {"plan": {"drafts_per_group": 1}, "splits": {"train": 1}}
    project.source("news", 20).model("alpha").model("beta").generator("alpha").generator("beta")
    project.recipe["models"][0]["weight"] = 3
    project.build()
    assert Counter(project.column("SELECT generator_family FROM texts")) == {None: 20, "alpha": 15, "beta": 5}


def test_no_reply_breaks_the_journal(project):
    (project.folder / "odd.py").write_text(
        """
from dataclasses import replace
from standin import Instant

ODD = [
    {"text": "word " * 400_000},
    {"text": [{"type": "text"}]},
    {"text": "half an emoji \\ud83d and a \\0"},
    {"text": None, "finish_reason": 7},
    {"prompt_tokens": "many", "completion_tokens": 10**30, "revision": 3.5, "dollars": float("nan")},
]

class Odd(Instant):
    def generate(self, requests):
        replies = super().generate(requests)
        return [replace(reply, **ODD.pop()) if ODD else reply for reply in replies]
"""
    )
    project.source("news", 10).model("alpha").generator("alpha")
    project.recipe["models"][0]["engine"] = "odd.py:Odd"
    project.build()
    (project.folder / "catalog.duckdb").unlink()
    assert project.build().requests == 0
    assert project.column("SELECT count(*) FROM texts WHERE provenance = 'raw_ai'")[0] >= 8
    assert project.violations() == []
