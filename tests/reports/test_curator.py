import json
import os
import shutil
import subprocess

import duckdb
import pytest
from standin import prose, thai_prose

from corpus.reports.curator import write_report

HOSTILE = "<img src=x onerror=console.error(1)><script>console.error(2)</script>"
QUIET = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND"),
]


@pytest.fixture
def page(project):
    rows = [{"id": str(n), "topic": HOSTILE, "author": f"a{n % 20}", "text": prose(n)} for n in range(30)]
    thai = [{"id": str(n), "topic": "ตลาด", "text": thai_prose(n, 120)} for n in range(4)]
    project.source("news", [*rows, {"id": "stub", "topic": "t", "text": "Too short."}], license=HOSTILE)
    project.source("thai", thai).four_classes().build()
    return write_report()


def test_the_report_answers_first_and_then_explains(page):
    html = page.read_text(encoding="utf-8")
    assert html.index("Can I trust this data set?") < html.index("No leaks") < html.index("too_short 1")
    assert all(part in html for part in ("1 shared author", "<ins>", "<del>", 'lang="th"', "standin", "<svg"))
    assert "<script" not in html and "<img" not in html and "&lt;script&gt;" in html


def test_a_broken_catalog_is_not_trusted(project, cli):
    project.source("news", 5).build()
    with duckdb.connect("catalog.duckdb") as connection:
        connection.execute("UPDATE store.texts SET author = 'same'")
    assert cli("report", "--out", "out/page.html")[0] == 0
    html = (project.folder / "out/page.html").read_text(encoding="utf-8")
    assert "Not yet" in html and "one author is in two splits" in html


def test_a_browser_opens_it_without_console_errors(page, tmp_path):
    if not (browser := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("no Chromium on PATH")
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command = [
        browser,
        *QUIET,
        *as_root,
        f"--user-data-dir={tmp_path / 'profile'}",
        "--enable-logging=stderr",
    ]
    done = subprocess.run(
        [*command, "--dump-dom", page.resolve().as_uri()], capture_output=True, text=True, timeout=120
    )
    assert "Sample groups" in done.stdout and "<img" not in done.stdout and "CONSOLE" not in done.stderr


def test_the_study_finds_a_score_that_is_all_layout(project, cli):
    rows = [{"id": f"h{n}", "group": n, "text": prose(n)} for n in range(200)]
    for n in range(200):
        rows.append(
            {
                "id": f"m{n}",
                "group": n,
                "provenance": "raw_ai",
                "generator": "gpt",
                "text": prose(f"m{n}").replace(". ", ".\n"),
            }
        )
    project.source("set", rows).build()
    project.freeze()
    raw, canonical, _, ours, seen = json.loads(cli("study", "v1", "--json")[1])
    assert raw["auroc"] > 0.95 and canonical["auroc"] < 0.7 and ours["auroc"] < 0.7
    assert raw["leaked"] > 0.4 and ours["leaked"] == 0 and seen["track"] == "seen"
