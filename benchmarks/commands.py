"""Every command, as a new process and as a warm Python call, on real texts at two sizes.

    python benchmarks/commands.py DATA [--sizes 1000 12000]

A size is a number of BiScope's texts, in whole groups of four classes. The documents that are checked are ELLIPSE
essays, one for every 40 texts. The detectors are the small tier and one layer of MiniLM, which leave our own costs
in plain view; scoring.py times the default detector, and evaluation.py `raid`.
Training starts with an empty cache.
"""

import argparse
import contextlib
import gzip
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import huggingface_hub.constants
import pyarrow as pa
from transformers import AutoTokenizer

import corpus
import corpus.eval
from corpus import models
from corpus.app import write_app
from corpus.build import build
from corpus.checking import check_texts
from corpus.models.study import study
from corpus.releases.auditing import audit
from corpus.releases.overlap import overlap
from corpus.releases.queries import group
from corpus.reports.curator import write_report
from corpus.schema import SPLITS
from corpus.sources import read_texts
from corpus.thai import tokenizer_fit
from corpus.tracing import Tracer, open_index

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
SETTINGS = f'base = "{ENCODER}"\nkeep_layers = 1\nmax_tokens = 64\nepochs = 1\nevaluations = 1\n'
RECIPE = """
[[sources]]
name = "biscope"
path = "texts.jsonl"

[splits]
train = 0.6
dev = 0.1
calibration = 0.2
test = 0.1
"""
GROUP = "biscope:Arxiv0"
TEXTS_A_DOCUMENT = 40
OWN_HUMANS = 400
# A small release has too few humans for a guaranteed 1%.
STEPS: dict[str, Callable[[], object]] = {
    "build": lambda: build("again"),
    "sql 'SELECT split, count(*) FROM texts GROUP BY 1'": lambda: corpus.sql(
        "SELECT split, count(*) FROM texts GROUP BY 1"
    ),
    f"show {GROUP}": lambda: group(GROUP),
    "audit": audit,
    "report": write_report,
    "freeze v1 --accept-shortcuts": lambda: corpus.freeze("v2", accept_shortcuts=True),
    "verify v1": lambda: corpus.verify("v1"),
    "diff": corpus.diff,
    "overlap releases/v1/train.parquet releases/v1/test.parquet": lambda: overlap(
        "releases/v1/train.parquet", "releases/v1/test.parquet"
    ),
    "fill public --out filled": lambda: corpus.fill("public", "filled-too"),
    f"tokens {ENCODER} v1": lambda: tokenizer_fit(AutoTokenizer.from_pretrained(ENCODER), texts()),
    "train v1 --base tfidf --out a": lambda: models.train("v1", models.load_config(base="tfidf"), "b"),
    "score a v1 --out a.parquet": lambda: models.score("b", "v1", "b.parquet"),
    "calibrate v1 a.parquet --fpr 0.25 --out a.json": lambda: corpus.eval.calibrate(
        "v1", "a.parquet", fpr=0.25
    ),
    "evaluate v1 a.parquet --policy a.json": lambda: corpus.eval.evaluate("v1", "a.parquet", "a.json"),
    "compare v1 a.parquet b.parquet --fpr 0.25": lambda: corpus.eval.compare(
        "v1", "a.parquet", "b.parquet", fpr=0.25
    ),
    "study v1": lambda: study("v1"),
    "train v1 --config encoder.toml --out c": lambda: models.train(
        "v1", models.load_config("encoder.toml"), "d"
    ),
    "export c --out e": lambda: models.export("d", "f"),
    "stack v1 a e --out g": lambda: models.fit_stack("v1", ["a", "e"], "h"),
    "train v1 --preset small --out i": lambda: models.train("v1", models.load_config(preset="small"), "j"),
    "export i --out k": lambda: models.export("j", "l"),
    "score k v1 --out k.parquet": lambda: models.score("l", "v1", "l.parquet"),
    "recalibrate k humans.jsonl": lambda: models.recalibrate("k", "humans.jsonl"),
    "measure k": lambda: models.measure_export("k"),
    "detect k essays --out essays.html": lambda: check_texts(
        models.CalibratedDetector("k"), read_texts("essays")
    ),
    "app k --out m": lambda: write_app("k", "n"),
    "trace essays --in releases/v1 --copies-only --index o": lambda: trace("p", reworded=False),
    "trace essays --in releases/v1 --index q": lambda: trace("r", reworded=True),
    f"strike --where \"group_id = '{GROUP}'\" --reason asked": lambda: corpus.strike(
        folder="again", where=f"group_id = '{GROUP}'", reason="asked"
    ),
}
# A child's peak memory starts from its parent's, so a small process stands between.
MEASURED = """
import resource, subprocess, sys, time
start = time.perf_counter()
done = subprocess.run(f"{sys.executable} -m corpus.cli {sys.argv[1]}", shell=True, capture_output=True, text=True)
if done.returncode > 1 or "Traceback" in done.stderr: sys.exit(done.stderr)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)
"""


def texts() -> pa.ChunkedArray:
    release = corpus.open_release("v1")
    return pa.concat_tables(release.read(split, ["text"]) for split in SPLITS)["text"]


def trace(index: str, reworded: bool) -> object:
    return Tracer(open_index(["releases/v1"], index), reworded).trace_texts(read_texts("essays"))


def read_rows(path: Path) -> list[dict]:
    with gzip.open(path, "rt", encoding="utf-8", newline="\n") as file:
        return list(map(json.loads, file))


def write_rows(path: str, rows: list[dict]) -> None:
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")


def write_inputs(data: Path, size: int) -> None:
    rows = read_rows(data / "en/matched/biscope.jsonl.gz")
    groups = sorted({row["group"] for row in rows})
    kept = {GROUP, *random.Random(0).sample(groups, min(len(groups) * size // len(rows), len(groups)))}
    for project in (".", "again"):
        Path(project).mkdir(exist_ok=True)
        write_rows(f"{project}/texts.jsonl", [row for row in rows if row["group"] in kept])
        Path(project, "corpus.toml").write_text(RECIPE)
    write_rows("humans.jsonl", read_rows(data / "en/human/acl_abstracts.jsonl.gz")[:OWN_HUMANS])
    Path("essays").mkdir()
    for number, row in enumerate(read_rows(data / "en/human/ellipse.jsonl.gz")[: size // TEXTS_A_DOCUMENT]):
        Path(f"essays/{number}.txt").write_text(row["text"], encoding="utf-8")
    Path("encoder.toml").write_text(SETTINGS)


def run(data: Path, size: int) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        os.environ["XDG_CACHE_HOME"] = folder
        write_inputs(data, size)
        for command, call in STEPS.items():
            if command.startswith("fill"):
                corpus.freeze("public", without_text=True, accept_shortcuts=True)
            measured = subprocess.run([sys.executable, "-c", MEASURED, command], stdout=subprocess.PIPE)
            if measured.returncode:
                yield "failed | | |"
                continue
            wall, cpu, megabytes = map(float, measured.stdout.split())
            shutil.rmtree(Path(folder, "provenance-corpus", "states"), ignore_errors=True)
            start = time.perf_counter()
            call()
            cell = f"{wall:.1f} | {cpu:.1f} | {megabytes:,.0f} | {time.perf_counter() - start:.2f}"
            print(size, command, cell, file=sys.stderr)
            yield cell


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--sizes", type=int, nargs="+", default=[1000, 12_000])
    options = parser.parse_args()
    # The models stay where they were downloaded, although the cache moves.
    os.environ["HF_HOME"] = huggingface_hub.constants.HF_HOME
    columns = [list(run(options.data.resolve(), size)) for size in options.sizes]
    print(
        f"At {options.sizes} texts: the command's wall and CPU seconds and peak MB, and the call's seconds."
    )
    for command, *cells in zip(STEPS, *columns, strict=True):
        print(f"| `{command}` | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
