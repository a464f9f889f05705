"""Each invariant, broken on purpose in a catalog and in a release whose hashes are then put right."""

import json
import shutil
from pathlib import Path

import duckdb
import pyarrow.parquet as pq
import pytest
from project import Project
from standin import prose

from corpus.files import file_sha256

OTHER = "(SELECT {} FROM {{test}} WHERE provenance = 'human' ORDER BY id LIMIT 1)"
EXCERPT = f"left({OTHER.format('text')}, 400)"
BREAKS = {
    "group": (1, "one group", f"group_id = {OTHER.format('group_id')}"),
    "author": (1, "one author", f"author = {OTHER.format('author')}"),
    "document": (1, "one document", f"document = {OTHER.format('document')}"),
    "copy": (1, "one copy", f"text = {OTHER.format('text')}, text_sha256 = {OTHER.format('text_sha256')}"),
    "excerpt": (1, "excerpt", f"text = {EXCERPT}, text_sha256 = sha256({EXCERPT})"),
    "held-out source": (2, "held-out", "source_family = 'essays'"),
    "held-out generator": (2, "held-out", "generator_family = 'beta'"),
    "held-out rewriting model": (2, "held-out", "rewriter_model_family = 'beta'"),
    "held-out topic writer": (2, "held-out", "topic_writer_family = 'beta'"),
    "checksum": (3, "checksum", "text = text || '.'"),
    "parent": (3, "parent is missing", "parent_id = 'gone'"),
    "cycle": (3, "own ancestor", "parent_id = id"),
    "generator": (3, "no generator family", "generator_family = NULL"),
    "frozen text": (5, "text or lineage", "text = upper(text), text_sha256 = sha256(upper(text))"),
    "frozen split": (5, "moved", "split = 'dev'"),
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    rows = [
        {"id": str(n), "topic": "t", "author": f"a{n}", "document": f"d{n}", "text": prose(n)}
        for n in range(14)
    ]
    project = (
        Project(tmp_path_factory.mktemp("built")).source("news", rows).source("essays", 1).four_classes()
    )
    project.recipe["sources"][1]["generate"] = False
    project.model("beta").generator("beta").hold_out(sources=["essays"], generators=["beta"]).build()
    project.freeze("v1")
    project.freeze("v2")
    return project


@pytest.fixture
def copy(built, project):
    shutil.copytree(built.folder, project.folder, dirs_exist_ok=True)
    return project


def edit_release(file, statement):
    path = f"releases/v2/{file}"
    with duckdb.connect() as connection:
        connection.execute(f"CREATE TABLE rows AS FROM '{path}'; {statement}")
        pq.write_table(connection.sql("FROM rows").to_arrow_table(), path)
    manifest = json.loads(Path("releases/v2/manifest.json").read_text())
    manifest["files"][file] = file_sha256(Path(path))
    Path("releases/v2/manifest.json").write_text(json.dumps(manifest))


def assert_named(result, invariant, problem, name):
    code, out, _ = result
    lines = [line for line in out.splitlines() if line.startswith(f"Invariant {invariant}")]
    assert code == 1 and any(problem in line and name in line for line in lines), out


def test_the_unbroken_ones_pass(copy, cli):
    assert cli("verify")[0] == cli("verify", "v2")[0] == cli("verify", "releases/v1")[0] == 0


@pytest.mark.parametrize("name", BREAKS)
def test_a_broken_row_is_named(copy, cli, name):
    invariant, problem, change = BREAKS[name]
    (victim,) = copy.column("SELECT min(id) FROM texts WHERE split = 'train' AND provenance = 'rewritten_ai'")
    update = f"UPDATE {{table}} SET {change} WHERE id = '{victim}'"
    with duckdb.connect("catalog.duckdb") as connection:
        connection.execute(
            update.format(table="store.texts", test="(FROM texts WHERE split = 'test' AND source = 'news')")
        )
    assert_named(cli("verify"), invariant, problem, victim)
    edit_release(
        "train.parquet",
        update.format(table="rows", test="(FROM 'releases/v2/test.parquet' WHERE source = 'news')"),
    )
    assert_named(cli("verify", "v2"), invariant, problem, victim)


@pytest.mark.parametrize("provenance", ["human", "rewritten_ai"])
def test_a_row_that_vanished_without_a_reason_is_named(copy, cli, provenance):
    split = "calibration" if provenance == "human" else "train"
    ((victim, source_id),) = copy.sql(
        f"SELECT id, source_id FROM texts WHERE split = '{split}' AND provenance = '{provenance}' LIMIT 1"
    )
    named = copy.column(f"SELECT min(id) FROM requests WHERE text_id = '{victim}'")[0] or f"news:{source_id}"
    with duckdb.connect("catalog.duckdb") as connection:
        connection.execute(f"DELETE FROM store.texts WHERE id = '{victim}'")
    assert_named(cli("verify"), 4, "neither used nor rejected", named)
    assert_named(cli("verify"), 5, "gone", victim)
    edit_release(f"{split}.parquet", f"DELETE FROM rows WHERE id = '{victim}'")
    assert_named(cli("verify", "v2"), 4, "neither used nor rejected", named)


def test_a_flipped_label_is_named(copy, cli):
    (victim,) = copy.column("SELECT min(id) FROM texts WHERE split = 'train'")
    edit_release("train.parquet", f"UPDATE rows SET origin = 1 - origin WHERE id = '{victim}'")
    assert_named(cli("verify", "v2"), 3, "label", victim)


def test_a_damaged_file_is_named(copy, cli):
    (copy.folder / "releases/v2/test.parquet").write_bytes(b"not parquet")
    assert_named(cli("verify", "v2"), 3, "hash", "test.parquet")
