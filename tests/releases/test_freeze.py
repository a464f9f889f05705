import json

import duckdb
import pytest
from standin import prose

import corpus
from corpus.errors import CheckError, InputError
from corpus.generators.cuts import without_ending
from corpus.records import TEXTS
from corpus.releases import sealing
from corpus.schema import LABELS, PROVENANCES, SPLITS


def test_a_release_opens_with_datasets_and_with_load(project):
    from datasets import load_dataset

    project.source("news").four_classes().build()
    path = project.freeze().path
    loaded = load_dataset(str(path), cache_dir=project.folder / "cache")
    assert {row["id"]: split for split in loaded for row in loaded[split]} == project.splits()
    train = corpus.load(path, "train")
    assert train.column_names == [*TEXTS.names, *LABELS] and train.to_list() == loaded["train"].to_list()
    assert list(corpus.load("v1")) == list(SPLITS)


def test_an_empty_split_does_not_stop_datasets(project):
    from datasets import load_dataset

    project.recipe["splits"] = {"train": 0.5, "test": 0.5}
    project.source("news", 10).build()
    path = project.freeze().path
    assert load_dataset(str(path), cache_dir=project.folder / "cache").num_rows == {"train": 5, "test": 5}
    assert len(corpus.load(path, "dev")) == 0


def test_the_catalog_and_the_release_agree_on_labels(project):
    project.source("news", 10).four_classes().build()
    viewed = project.sql(f"SELECT DISTINCT provenance, {', '.join(LABELS)} FROM labels JOIN texts USING (id)")
    heavy_edit = ("ai_edited_human", None, 1, 1, None, 1)
    assert set(viewed) - {heavy_edit} <= set(zip(PROVENANCES, *LABELS.values(), strict=True))
    assert {labels[0] for labels in viewed} == set(PROVENANCES)
    release = project.freeze()
    stored = [row for split in SPLITS for row in release.read(split, ["provenance", *LABELS]).to_pylist()]
    assert set(viewed) == {tuple(row.values()) for row in stored}


def test_the_card_and_the_croissant_file_validate_and_keep_text_as_text(project):
    import mlcroissant
    from huggingface_hub import DatasetCard

    project.source("news", 12, license="<script>x</script> | ![a](https://b)").four_classes().build()
    path = project.freeze().path
    card = DatasetCard.load(path / "README.md")
    assert card.data.language == ["en"] and "<script>" not in card.text and "![a]" not in card.text
    dataset = mlcroissant.Dataset(path / "croissant.json")
    assert not dataset.metadata.issues.errors
    assert len(list(dataset.records("train"))) == len(corpus.load(path, "train"))


def test_a_release_is_never_overwritten(project):
    project.source("news", 5).build()
    before = project.freeze().sha256
    with pytest.raises(InputError, match="never overwritten"):
        project.freeze()
    assert corpus.open_release("v1").sha256 == before
    with pytest.raises(InputError, match="cannot name a release"):
        project.freeze("../outside")


def test_rows_that_fail_verify_are_not_frozen(project):
    project.source("news", 5).build()
    with duckdb.connect("catalog.duckdb") as connection:
        connection.execute("UPDATE store.texts SET text = text || '!' WHERE source_id = 'news1'")
    with pytest.raises(CheckError, match="checksum"):
        project.freeze()
    assert list((project.folder / "releases").iterdir()) == []


def test_a_freeze_that_dies_leaves_no_release(project, monkeypatch):
    def full(*arguments):
        raise OSError(28, "No space left on device")

    project.source("news", 5).build()
    with monkeypatch.context() as patch, pytest.raises(corpus.errors.StorageError, match="No space"):
        patch.setattr(sealing, "seal", full)
        project.freeze()
    assert list((project.folder / "releases").iterdir()) == [] == project.sql("FROM releases")
    assert project.freeze().name == "v1"


def test_a_recipe_edited_since_the_build_is_not_frozen(project):
    project.source("news", 5).source("essays", 5).build()
    with pytest.raises(InputError, match="changed since the last build"):
        project.hold_out(sources=["essays"]).save().freeze()


def test_a_shortcut_is_refused_named_and_recorded_once_accepted(project):
    rows = [{"id": f"h{n}", "group": n, "text": prose(n, 60)} for n in range(40)]
    rows += [
        {"id": f"m{n}", "group": n, "provenance": "raw_ai", "text": prose(-n - 1.5, 200)} for n in range(40)
    ]
    project.source("set", rows).build()
    with pytest.raises(CheckError, match=r"AUROC 1\.00.* length"):
        project.freeze(accept_shortcuts=False)
    release = project.freeze()
    assert release.manifest["accept_shortcuts"] and not release.manifest["audit"]["shortcuts"]["passed"]
    assert "a real shortcut" in (release.path / "README.md").read_text()


def test_a_release_can_leave_out_licences_and_reports_late_dates(project):
    late = [{"id": "late", "date": "2024-05-01", "text": prose("late")}]
    project.source("open", 10, license="CC-BY-4.0").source("nc", 10, license="CC-BY-NC-4.0").source(
        "none", 10
    )
    project.source("late", late, license="MIT").four_classes().build()
    release = project.freeze(exclude_licenses=["non-commercial", "unknown"])
    assert {name for split in SPLITS for name in release.read(split)["source"].to_pylist()} == {
        "open",
        "late",
    }
    assert [entry["source"] for entry in release.manifest["audit"]["dates"] if entry["after_cutoff"]] == [
        "late"
    ]
    assert project.violations(release) == []


def test_diff_shows_growth_and_no_move(project, cli):
    project.source("news", 20).build()
    project.freeze()
    project.source("blogs", 10).four_classes().build()
    project.freeze("v2")
    code, out, _ = cli("diff", "--json")
    found = json.loads(out)
    assert (code, found["shared"], found["moved"], found["removed"]) == (0, 20, [], [])
    assert sum(entry["texts"] for entry in found["added"]) == len(project.splits()) - 20
    assert "20 in both" in cli("diff", "v1", "v2")[1]


def test_a_holder_of_the_sources_fills_a_release_without_text(project):
    project.source("news", 12).four_classes().rewriter("homoglyph", applies_to=["human"]).build()
    release = project.freeze(without_text=True)
    stored = str(
        duckdb.sql(f"FROM read_parquet('{release.path}/**/*.parquet', union_by_name = true)").fetchall()
    )
    assert not any(
        text[:40] in stored for text in project.column("SELECT text FROM texts WHERE generator IS NULL")
    )
    assert corpus.verify(release).ok
    with pytest.raises(InputError, match="corpus fill"):
        corpus.load(release, "train")
    filled = corpus.fill(release, "filled")
    texts = {row["id"]: row["text"] for split in SPLITS for row in filled.read(split).to_pylist()}
    assert texts == dict(project.sql("SELECT id, text FROM texts"))
    project.source("news", 11).save()
    with pytest.raises(CheckError, match="news:news11"):
        corpus.fill(release, "again")


def test_load_refuses_a_changed_file_and_a_newer_format(project):
    project.source("news", 10).build()
    release = project.freeze()
    (release.path / "dev.parquet").write_bytes((release.path / "test.parquet").read_bytes())
    with pytest.raises(CheckError, match=r"dev\.parquet"):
        corpus.load(release.path, "dev")
    (release.path / "manifest.json").write_text(json.dumps(release.manifest | {"format_version": 99}))
    with pytest.raises(InputError, match="Upgrade"):
        corpus.load(release.path, "train")


def test_humans_that_were_never_planned_are_not_incomplete(project):
    project.source("news", 20, drafts=4).model("alpha").generator("alpha").build()
    release = project.freeze(complete_groups=True)
    assert sum(release.manifest["counts"].values()) == len(project.splits())
    assert release.manifest["audit"]["groups"]["incomplete"] == 0


def test_a_source_text_that_lost_its_ending_is_filled(project):
    project.source("news", 5).build()
    ((name, text),) = project.sql("SELECT id, text FROM texts LIMIT 1")
    short = without_ending(text)
    with duckdb.connect("catalog.duckdb") as connection:
        change = "UPDATE store.texts SET text = $1, text_sha256 = sha256($1), cut = 'end' WHERE id = $2"
        connection.execute(change, [short, name])
    filled = corpus.fill(project.freeze(without_text=True), "filled")
    assert short != text and any(short in filled.read(split)["text"].to_pylist() for split in SPLITS)


def test_a_folder_may_be_a_string_and_one_name_needs_no_list(project, monkeypatch):
    project.source("open", 6, license="MIT").source("other", 2).build()
    folder = str(project.folder)
    monkeypatch.chdir(project.folder.parent)
    corpus.freeze("v1", folder, exclude_licenses="unknown")
    release = corpus.open_release("v1", folder)
    assert release.read("train", "source").to_pydict() == {
        "source": ["open"] * release.manifest["counts"]["train"]
    }
    assert len(corpus.load("v1", "train", folder)) == release.manifest["counts"]["train"]
    victim = release.read("train", "id")["id"][0].as_py()
    assert len(release.spans(victim)) == 0
    assert corpus.strike(victim, folder, reason="withdrawn") == [victim]
    corpus.unstrike(victim, folder)
    with pytest.raises(InputError, match="Release v1 is not missing"):
        project.build(forget_releases="v1")
