import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real text that CORPUS_TEST_DATA names."""
    folder = os.environ.get("CORPUS_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("CORPUS_TEST_DATA does not name a folder of real text")
    return Path(folder).resolve()


@pytest.fixture
def cli(monkeypatch, capsys):
    """Run `corpus ...` in this process; returns (exit code, stdout, stderr)."""
    from corpus.cli import main

    def run(*arguments):
        capsys.readouterr()
        monkeypatch.setattr("sys.argv", ["corpus", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return (stop.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture
def project(tmp_path, monkeypatch):
    """An empty project, which is also the current folder."""
    from project import Project

    monkeypatch.chdir(tmp_path)
    return Project(tmp_path)
