import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_wheel_holds_every_file_under_one_name_and_runs_beside_a_users_own_modules(tmp_path):
    source, site, work = tmp_path / "source", tmp_path / "site", tmp_path / "work"
    for folder in ("corpus", "thai", "eval", "models"):
        shutil.copytree(
            ROOT / folder, source / folder, symlinks=True, ignore=shutil.ignore_patterns("__pycache__")
        )
    for file in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / file, source)
    files = {path.relative_to(source) for path in source.glob("*/**/*") if path.is_file()}
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", source], check=True, capture_output=True
    )
    with zipfile.ZipFile(next((source / "dist").glob("*.whl"))) as wheel:
        packed = {name for name in wheel.namelist() if ".dist-info/" not in name}
        wheel.extractall(site)
    assert packed == {"corpus/" + path.as_posix().removeprefix("corpus/") for path in files}

    (work / "models").mkdir(parents=True)
    for own in ("models/__init__.py", "eval.py"):
        (work / own).write_text("raise SystemExit('the users own module was imported')")
    code = "import corpus.cli, corpus.eval, corpus.models; print(corpus.__file__); corpus.cli.main()"
    for command in (["init"], ["build", "--dry-run"]):
        environment = os.environ | {"PYTHONPATH": f".{os.pathsep}{site}"}
        done = subprocess.run(
            [sys.executable, "-c", code, *command], cwd=work, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
    assert "smollm-draft" in done.stdout and done.stdout.startswith(str(site))
