import resource
import signal
import subprocess
import sys
import time
from collections import Counter
from threading import Thread

import duckdb
import pytest
from project import Project

from corpus.build import Progress, live_catalog
from corpus.catalog.connection import exclusive
from corpus.errors import StorageError

BUILD = [sys.executable, "-m", "corpus.cli", "build"]
HOLD = "import duckdb, sys; c = duckdb.connect('catalog.duckdb', read_only={}); print(flush=True); sys.stdin.read()"


def test_a_killed_build_resumes_to_the_same_rows(project):
    clean = Project(project.folder / "clean").source("news", 60).four_classes()
    clean.build()
    fuse = project.folder / "fuse"
    project.source("news", 60).four_classes(capacity=8, fuse=str(fuse))
    for calls in (10, 60):
        fuse.touch()
        project.recipe["models"][0]["options"]["die_after"] = calls
        assert (
            subprocess.run(BUILD, cwd=project.save().folder, capture_output=True).returncode
            == -signal.SIGKILL
        )
    project.build()
    rows = "SELECT id, split, cluster_id, text FROM texts ORDER BY id"
    assert project.sql(rows) == clean.sql(rows)
    repeated = [line for line, times in Counter(project.calls()).items() if times > 1 and "load" not in line]
    assert 0 < len(repeated) <= 2 * 8
    assert project.violations() == []


def test_a_torn_last_line_costs_one_request(project):
    project.source("news", 10).four_classes().build()
    journal = project.folder / "catalog.journal"
    whole = journal.read_bytes()
    journal.write_bytes(whole[: whole.rindex(b'"reply":')])
    (project.folder / "catalog.duckdb").unlink()
    assert project.build().requests == 1
    assert project.build().requests == 0


@pytest.mark.parametrize("lost", ["catalog.journal", "catalog.duckdb"])
def test_the_journal_and_the_catalog_each_restore_the_other(project, lost):
    project.source("news").four_classes().build()
    project.freeze()
    before = project.splits()
    (project.folder / lost).unlink()
    assert project.build().requests == 0
    assert project.splits() == before
    assert project.column("SELECT name FROM releases") == ["v1"]
    assert project.violations() == []


def test_a_second_build_in_the_folder_is_refused(project):
    project.source("news", 5).save()
    with exclusive(project.folder):
        second = subprocess.run(BUILD, capture_output=True, text=True)
    assert second.returncode == 2 and "already running" in second.stderr


@pytest.mark.parametrize("room", [20_000, 600_000])
def test_a_full_disk_is_a_clear_error_and_damages_nothing(project, room):
    project.source("news", 5).build()
    project.source("more", 100).four_classes(log="", capacity=8).save()
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        with pytest.raises(StorageError, match=r"[Ff]ree some"):
            project.build()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    project.build()
    assert project.violations() == []


class Notes(Progress):
    def __init__(self):
        self.messages, self.stages = [], []

    def note(self, message):
        self.messages.append(message)

    def stage(self, name, total=None):
        self.stages.append(name)


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize("read_only", [True, False])
def test_an_open_notebook_is_named_and_stops_no_generation(project, read_only):
    project.source("news", 20).build()
    notes = Notes()
    building = Thread(target=project.four_classes().build, kwargs={"progress": notes})
    command = [sys.executable, "-c", HOLD.format(read_only)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as notebook:
        notebook.stdout.readline()
        building.start()
        wait_for(lambda: any(f"PID {notebook.pid}" in text and "Waiting" in text for text in notes.messages))
        assert notes.stages[-1] == "Writing the catalog" and len(project.calls()) > 50
    building.join()
    assert project.column("SELECT count(DISTINCT provenance) FROM texts") == [4]


def test_analysts_see_progress_while_a_build_runs(project, monkeypatch):
    monkeypatch.setattr(live_catalog, "INTERVAL_SECONDS", 0.3)
    building = Thread(target=project.source("news").four_classes(capacity=2, delay=0.08).build)
    building.start()
    wait_for((project.folder / "catalog.duckdb").exists)
    query, seen = "SELECT count(*) FROM requests, progress WHERE state = 'running'", set()
    while building.is_alive():
        seen.add(
            subprocess.run(
                [*BUILD[:-1], "sql", "--csv", query], capture_output=True, check=True
            ).stdout.split()[1]
        )
    assert seen - {b"0"}
    assert project.column("SELECT state FROM progress") == ["complete"]


def test_users_tables_and_views_survive(project):
    project.source("news", 10).build()
    with duckdb.connect("catalog.duckdb") as connection:
        connection.execute(
            "CREATE TABLE notes AS SELECT 'mine' AS note; CREATE VIEW sizes AS SELECT count(*) FROM texts"
        )
    project.source("more", 5).build()
    project.freeze()
    assert project.sql("FROM notes, sizes") == [("mine", 15)]
