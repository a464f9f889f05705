"""Every command, as a new process and as a warm Python call, at growing sizes.

    python benchmarks/commands.py [--sizes 400 4000 40000]

A size is a number of made-up texts of 160 words, imported in four-class groups. `detect` gets one text of so
many words. The encoder is one layer of MiniLM, which leaves our own costs in plain view.
"""

import argparse
import contextlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import pyarrow as pa
from project import Project
from standin import prose, reword
from transformers import AutoTokenizer

import corpus
import corpus.eval
import corpus.models
from corpus.build import build
from corpus.models.study import study
from corpus.releases.auditing import audit
from corpus.releases.overlap import overlap
from corpus.releases.queries import group
from corpus.reports.curator import write_report
from corpus.schema import SPLITS
from corpus.thai import tokenizer_fit

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
SETTINGS = f'base = "{ENCODER}"\nkeep_layers = 1\nmax_tokens = 64\nepochs = 1\nevaluations = 1\n'
# A small release has too few humans for a guaranteed 1%.
STEPS = {
    "build": build,
    "sql 'SELECT split, count(*) FROM texts GROUP BY 1'": lambda: corpus.sql(
        "SELECT split, count(*) FROM texts GROUP BY 1"
    ),
    "show h1": lambda: group("h1"),
    "audit": audit,
    "report": write_report,
    "freeze v1": lambda: corpus.freeze("v2"),
    "verify v1": lambda: corpus.verify("v1"),
    "diff": corpus.diff,
    "overlap releases/v1/train.parquet releases/v1/test.parquet": lambda: overlap(
        "releases/v1/train.parquet", "releases/v1/test.parquet"
    ),
    "fill public --out filled": lambda: corpus.fill("public", "filled-too"),
    f"tokens {ENCODER} v1": lambda: tokenizer_fit(AutoTokenizer.from_pretrained(ENCODER), texts()),
    "train v1 --base tfidf --out a": lambda: corpus.models.train(
        "v1", corpus.models.load_config(base="tfidf"), "b"
    ),
    "score a v1 --out a.parquet": lambda: corpus.models.score("b", "v1", "b.parquet"),
    "calibrate v1 a.parquet --fpr 0.25 --out a.json": lambda: corpus.eval.calibrate(
        "v1", "a.parquet", fpr=0.25
    ),
    "evaluate v1 a.parquet --policy a.json": lambda: corpus.eval.evaluate("v1", "a.parquet", "a.json"),
    "compare v1 a.parquet b.parquet --fpr 0.25": lambda: corpus.eval.compare(
        "v1", "a.parquet", "b.parquet", fpr=0.25
    ),
    "raid v1 a.parquet": lambda: corpus.eval.evaluate_raid("v1", "a.parquet"),
    "study v1": lambda: study("v1"),
    "train v1 --config encoder.toml --out c": lambda: corpus.models.train(
        "v1", corpus.models.load_config("encoder.toml"), "d"
    ),
    "export c --out e": lambda: corpus.models.export("d", "f"),
    "score e v1 --out e.parquet": lambda: corpus.models.score("f", "v1", "f.parquet"),
    "stack v1 a e --out g": lambda: corpus.models.fit_stack("v1", ["a", "e"], "h"),
    "detect e text.txt": lambda: corpus.models.CalibratedDetector("e").detect(Path("text.txt").read_text()),
    "measure e": lambda: corpus.models.measure_export("e"),
}
#: What a step needs that no earlier one has made. It is not timed.
BEFORE = {
    "fill": lambda: corpus.freeze("public", without_text=True),
    "detect": lambda: corpus.eval.attach(corpus.eval.calibrate("v1", "e.parquet", fpr=0.25), "e"),
}
# A child's peak memory starts from its parent's, so a small process stands between.
MEASURED = """
import resource, subprocess, sys, time
start = time.perf_counter()
done = subprocess.run(f"{sys.executable} -m corpus.cli {sys.argv[1]}", shell=True, capture_output=True, text=True)
if done.returncode > 1 or "Traceback" in done.stderr: sys.exit(done.stderr)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


def texts():
    release = corpus.open_release("v1")
    return pa.concat_tables(release.read(split, ["text"]) for split in SPLITS)["text"]


def rows(count):
    for n in range(count // 4):
        human, draft = prose(n, 160, 20), prose(f"d{n}", 160, 20)
        yield {"id": f"h{n}", "group": n, "text": human}
        yield {"id": f"d{n}", "group": n, "text": draft, "provenance": "raw_ai", "generator": "gpt"}
        for parent, text, provenance, share in (
            (f"h{n}", human, "ai_edited_human", 0.1),
            (f"d{n}", draft, "rewritten_ai", 0.5),
        ):
            yield {
                "id": f"e{parent}",
                "group": n,
                "parent": parent,
                "text": reword(text, n, share),
                "provenance": provenance,
            }


def run(count):
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Project(Path(folder)).source("made-up", list(rows(count))).save()
        Path("encoder.toml").write_text(SETTINGS)
        Path("text.txt").write_text(prose(0, count, 20))
        for command, call in STEPS.items():
            BEFORE.get(command.split()[0], lambda: None)()
            seconds, megabytes = map(
                float, subprocess.check_output([sys.executable, "-c", MEASURED, command]).split()
            )
            start = time.perf_counter()
            call()
            cell = f"{seconds:.1f} s, {megabytes:,.0f} MB ({time.perf_counter() - start:.2f} s)"
            print(count, command, cell, file=sys.stderr)
            yield cell


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--sizes", type=int, nargs="+", default=[400, 4000, 40_000])
    sizes = parser.parse_args().sizes
    columns = [list(run(size)) for size in sizes]
    print(f"{os.cpu_count()} cores. Command time and peak memory (Python call), at {sizes} texts")
    for command, *cells in zip(STEPS, *columns, strict=True):
        print(f"| `{command}` | {' | '.join(cells)} |")
