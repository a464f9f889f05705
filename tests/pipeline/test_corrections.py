"""A freeze fixes splits, not mistakes; and the history of freezes is never lost quietly."""

import shutil

import pytest
from standin import prose

import corpus
from corpus.errors import InputError, StorageError


def rows_of(count, **columns):
    return [{"id": str(n), "topic": f"topic {n}", "text": prose(n), **columns} for n in range(count)]


def splits_by_text(project):
    return dict(project.sql("SELECT text, split FROM texts"))


def test_corrections_reach_the_next_release_in_the_same_splits_and_the_diff_shows_them(project):
    rows = rows_of(20, provenance="human")
    rows[0]["text"] = "LONDON - " + rows[0]["text"]
    project.source("news", rows, license="MIT").build()
    project.freeze()
    before = {row[0]: row[1:] for row in project.sql("SELECT source_id, split, id FROM texts")}
    rows[1] |= {"provenance": "raw_ai", "generator": "gpt-4"}
    rows[2]["author"] = "Kim"
    project.source("news", rows[:-1], license="CC-BY-NC-4.0", strip=["^LONDON - "]).build()
    project.freeze("v2")
    after = {row[0]: row[1:] for row in project.sql("SELECT source_id, split, id FROM texts")}
    assert all(after[name][0] == before[name][0] for name in after)
    assert {name for name in after if after[name][1] != before[name][1]} == {"0", "1"}
    found = corpus.diff()
    corrected = {
        entry["column"]: (entry["old"], entry["new"], entry["texts"]) for entry in found["corrected"]
    }
    assert corrected["license"] == ("MIT", "CC-BY-NC-4.0", 19)
    assert corrected["provenance"] == ("human", "raw_ai", 1)
    assert corrected["text"][2] == corrected["author"][2] == 1
    assert found["moved"] == found["changed"] == []


@pytest.mark.parametrize("change", [{"family": "learner"}, {"name": "learner"}])
def test_a_holdout_is_judged_by_todays_families(project, change):
    project.source("news", 10).source("essays", 20).build()
    project.freeze()
    project.recipe["sources"][1] |= change
    with pytest.raises(InputError, match="17 frozen rows outside test"):
        project.hold_out(sources=["learner"]).build()
    corpus.strike(reason="held out from now on", where="source = 'essays' AND split <> 'test'")
    project.build()
    assert project.column("SELECT split FROM texts WHERE source_family = 'learner'") == ["test"] * 3


def test_a_models_corrected_family_is_judged_too(project):
    project.source("news", 10).model("alpha").model("beta").generator("alpha").generator("beta").build()
    project.freeze()
    project.recipe["models"][1]["family"] = "gamma"
    with pytest.raises(InputError, match="frozen rows outside test"):
        project.hold_out(generators=["gamma"]).build()


def test_a_correction_that_joins_two_splits_drops_the_training_side_and_says_so(project, cli):
    rows = rows_of(20)
    project.source("news", rows).build()
    project.freeze()
    train, test = (
        project.column(f"SELECT min(source_id) FROM texts WHERE split = '{s}'")[0] for s in ("train", "test")
    )
    for name in (train, test):
        rows[int(name)]["author"] = "Kim"
    project.source("news", rows).save()
    assert "1 frozen rows would now be linked to another split" in cli("build")[2]
    assert project.reasons() == {train: "joins_frozen_splits"}
    assert project.violations(project.freeze("v2")) == []


def test_sources_of_one_family_share_their_authors(project):
    for year in (2020, 2021):
        rows = [{"text": prose(f"{year} {n}"), "author": f"Writer {n}"} for n in range(20)]
        project.source(f"y{year}", rows, family="forum")
    project.build()
    assert project.column("SELECT count(DISTINCT cluster_id) FROM texts") == [20]


def test_what_is_excluded_after_a_freeze_leaves(project):
    project.source("news", 10).four_classes().build()
    project.freeze()
    (project.folder / "bench.csv").write_text(f"text\n{prose('news3')}\n")
    project.recipe["exclude"] = ["bench.csv"]
    project.build()
    assert project.sql("FROM texts WHERE source_id = 'news3'") == [] == project.violations()


def test_a_build_that_is_older_than_its_sources_is_not_frozen(project):
    project.source("news", 10).build()
    with pytest.raises(InputError, match='"news" has changed since the last build'):
        project.source("news", 9).freeze()


def test_struck_rows_stay_out_under_any_name_until_they_are_let_back(project, cli):
    project.recipe["splits"] = {"train": 1}
    project.source("news", 6).four_classes().build()
    (draft,) = project.column("SELECT id FROM texts WHERE source_id = 'news0' AND provenance = 'raw_ai'")
    assert cli("strike", draft)[0] == cli("strike", "nothing", "--reason", "x")[0] == 2
    assert cli("strike", draft, "--reason", "off its topic")[0] == 0
    where = "source_id = 'news1' AND provenance = 'human'"
    assert "Struck 1 row" in cli("strike", "--where", where, "--reason", "a takedown")[1]
    with pytest.raises(InputError, match="struck rows has changed"):
        project.freeze()
    project.recipe["sources"][0]["name"] = "renamed"
    assert project.build().requests == 0
    struck = project.sql("SELECT source_id, detail FROM rejections WHERE reason = 'struck' ORDER BY 1")
    assert struck == [("news0", "off its topic"), ("news1", "a takedown")]
    assert len(project.splits()) == 24 - 2 - 4 and project.violations() == []
    assert (
        cli("strike", "--undo", *project.column("SELECT id FROM rejections WHERE reason = 'struck'"))[0] == 0
    )
    assert project.build().requests == 0 and len(project.splits()) == 24


def test_a_lost_release_and_catalog_stop_the_build_until_one_is_back_or_given_up(project):
    project.source("news", 20).build()
    project.freeze()
    before = splits_by_text(project)
    shutil.move("releases/v1", "published")
    (project.folder / "catalog.duckdb").unlink()
    with pytest.raises(InputError, match=r"frozen v1.*Copy the release into releases/"):
        project.source("news", 30).build()
    shutil.copytree("published", "releases/v1")
    project.build()
    assert before.items() <= splits_by_text(project).items()

    shutil.rmtree("releases")
    (project.folder / "catalog.duckdb").unlink()
    project.build(forget_releases=["v1"])
    assert project.build().requests == 0 and project.sql("FROM releases") == []


def test_a_release_that_is_copied_in_is_adopted_with_its_paid_rows(project):
    project.source("news", 20).four_classes().build()
    project.freeze()
    before = splits_by_text(project)
    shutil.move("releases", "kept")
    for file in ("catalog.duckdb", "catalog.journal"):
        (project.folder / file).unlink()
    steps = {key: project.recipe.pop(key) for key in ("generators", "rewriters")}
    project.recipe["seed"] = 8
    project.build()
    shutil.move("kept", "releases")
    project.recipe |= steps
    assert project.build().requests == 0
    assert splits_by_text(project) == before
    assert project.violations(project.freeze("v2")) == []


@pytest.mark.parametrize("share", [0, 0.1, 0.5, 0.9])
def test_a_damaged_catalog_is_explained_and_made_again(project, share):
    project.source("news", 10).four_classes().build()
    project.freeze()
    before = project.splits()
    catalog = project.folder / "catalog.duckdb"
    whole = catalog.read_bytes()
    catalog.write_bytes(whole[: int(share * len(whole))])
    with pytest.raises(StorageError, match=r"is damaged.*move it away"):
        project.build()
    catalog.unlink()
    assert project.build().requests == 0 and project.splits() == before


def test_a_text_that_turns_out_to_be_ai_loses_the_frozen_rows_that_took_it_for_human(project):
    project.recipe["splits"] = {"train": 1}
    rows = rows_of(3, provenance="human")
    project.source("news", rows).four_classes().build()
    project.freeze()
    rows[0] |= {"provenance": "raw_ai", "generator": "gpt-4"}
    project.source("news", rows).build(replace_paid=True)
    classes = project.column("SELECT provenance FROM texts WHERE source_id = '0' ORDER BY 1")
    assert classes == ["raw_ai", "rewritten_ai"] and project.violations() == []
