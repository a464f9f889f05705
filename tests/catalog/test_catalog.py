import csv
import io
import json
import subprocess
import sys

import duckdb
import pytest
from standin import prose

import corpus
from corpus.catalog import connect, migrations
from corpus.errors import InputError
from corpus.records import REJECTIONS, SPANS, TEXTS

HOSTILE = "=cmd|' /C x'!A0 \x1b[31m[bold]red[/bold] '); DROP TABLE store.texts; --"


def test_the_views_have_the_columns_of_the_records(project):
    project.source("news", 3).build()
    for view, schema in {"texts": TEXTS, "rejections": REJECTIONS, "spans": SPANS}.items():
        assert project.column(f"DESCRIBE {view}") == schema.names


def test_any_client_from_1_0_can_open_the_file(project):
    project.source("news", 3).build()
    assert project.column("SELECT tags['storage_version'] FROM duckdb_databases() WHERE NOT internal") == [
        "v1.0.0+"
    ]


def test_a_migration_runs_once_and_a_newer_catalog_is_refused(project, monkeypatch):
    project.source("news", 3).build()
    script = project.folder / "002_next.sql"
    script.write_text("ALTER TABLE store.progress ADD COLUMN extra INTEGER DEFAULT 4")
    with monkeypatch.context() as patch:
        patch.setattr(migrations, "MIGRATIONS", [*migrations.MIGRATIONS, script])
        assert (
            project.column("SELECT extra FROM store.progress")
            == project.column("SELECT extra FROM store.progress")
            == [4]
        )
    with pytest.raises(InputError, match="Upgrade"), connect(project.folder):
        pass


def test_a_newer_journal_is_refused(project):
    (project.folder / "catalog.journal").write_text('{"format": "corpus-journal", "format_version": 99}\n')
    with pytest.raises(InputError, match="Upgrade"):
        project.source("news", 3).build()


def test_sql_reads_only_unless_told(project, cli):
    assert "corpus build" in cli("sql", "SELECT 1")[2]
    project.source("news", 3).build()
    code, _, err = cli("sql", "CREATE TABLE mine (a INTEGER)")
    assert code == 2 and "--write" in err
    assert cli("sql", "--write", "CREATE TABLE mine AS SELECT 2019 AS year, 'nan'::DOUBLE AS odd")[0] == 0
    assert "2019" in cli("sql", "FROM mine")[1]
    assert json.loads(cli("sql", "--json", "FROM mine")[1]) == [{"year": 2019, "odd": None}]
    assert cli("sql", "SELEC")[0] == 2
    with duckdb.connect("catalog.duckdb", read_only=True) as connection:
        assert connection.sql("SELECT year FROM mine").fetchall() == [(2019,)]


def test_users_text_stays_text_in_the_terminal_and_in_csv(project, cli):
    project.source("news", [{"id": "it's", "topic": HOSTILE, "text": prose(1)}]).build()
    for command in (["sql", "SELECT topic FROM texts"], ["show", "it's"]):
        code, out, _ = cli(*command)
        assert code == 0 and "\x1b" not in out and "[bold]red[/bold]" in out
    rows = list(csv.reader(io.StringIO(cli("sql", "--csv", "SELECT topic, -1 FROM texts")[1])))
    assert rows[1] == ["'" + project.column("SELECT topic FROM texts")[0], "-1"]


def test_show_draws_a_group_with_its_edits(project, cli):
    project.recipe["splits"] = {"train": 1}
    project.source("news", 12).four_classes().build()
    (name,) = project.column("SELECT id FROM texts WHERE source_id = 'news1' AND provenance = 'rewritten_ai'")
    code, out, _ = cli("show", name[:8])
    assert code == 0 and out == cli("show", "news1")[1]
    assert all(part in out for part in ("ai_edited_human", "raw_ai", "rewritten_ai", "[-", "{+"))
    assert cli("show", "nothing")[0] == 2


def test_light_commands_load_nothing_heavy(project):
    project.source("news", 3).build()
    heavy = {"torch", "numba", "pyarrow", "pydantic"}
    code = f"import sys, corpus.cli; corpus.sql('FROM labels'); print(*{heavy} & set(sys.modules))"
    assert (
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
        == "\n"
    )


def test_a_column_that_is_declared_later_reaches_old_catalogs_and_releases(project):
    project.source("news", 30).four_classes().build()
    project.freeze()
    corpus.sql("CREATE VIEW mine AS FROM texts", write=True)
    later = """
import corpus.schema as schema
schema.TEXT_COLUMNS += (schema.TextColumn("later", "INTEGER"),)
import corpus
from corpus.build import build
from corpus.releases.auditing import audit
assert corpus.sql("SELECT DISTINCT later FROM texts").rows == [(None,)]
assert corpus.sql("SELECT count(*) FROM mine").rows[0][0] > 30
assert set(corpus.load("v1", "train")["later"]) == {None}
assert corpus.verify("v1").ok and audit("v1")["violations"] == []
assert build().requests == 0
corpus.freeze("v2", accept_shortcuts=True)
assert corpus.diff()["changed"] == []
"""
    done = subprocess.run([sys.executable, "-c", later], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
