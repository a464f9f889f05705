"""Build, rebuild, freeze and verify growing numbers of texts, and report time and peak memory.

    python benchmarks/scale.py DATA [--sizes 100000 1000000] [--format parquet] [--paragraphs] [--real]

The texts are synthetic, and all distinct: 1,500 characters of words drawn at random from the running text of
DATA/en/human/*.jsonl.gz. With --paragraphs each has a blank line, so that the canonical form changes every one,
and both forms are stored. --real adds each file of DATA/en/*/ as a source: real texts with their markup, drafts and
edits, which a build has to clean and align.

Each command runs in a new process. The reruns follow one another: with nothing changed,
with 1% more rows in a new file, and with 1% more at the end of the first file.

Memory is RssAnon, sampled every 20 ms over the process and its children, so this runs on Linux only. It leaves out
mapped files, which the system takes back when it needs the room. A million texts need about 9 GB of disk in
--folder, which must not be a RAM-backed one.
"""

import argparse
import gzip
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

CHARACTERS = 1500
WORDS_DRAWN = 340
BATCH = 10_000
SAMPLING_SECONDS = 0.02
SCHEMA = pa.schema({"id": pa.string(), "text": pa.string()})
RECIPE = '[[sources]]\nname = "synthetic"\npath = "texts"\n'


class Cost(NamedTuple):
    wall: float
    cpu: float
    gigabytes: float


def running_words(data):
    words = []
    for file in sorted(data.glob("en/human/*.jsonl.gz")):
        with gzip.open(file) as lines:
            words += [
                word for line in lines for word in json.loads(line)["text"].split()[:60] if word.isalpha()
            ]
    return pa.array(words)


def batches(words, first, count, paragraphs):
    """Tables of the texts whose ids run from `first`."""
    rng = np.random.default_rng(first)
    for start in range(first, first + count, BATCH):
        ids = np.arange(start, min(start + BATCH, first + count))
        drawn = words.take(rng.integers(len(words), size=len(ids) * WORDS_DRAWN))
        texts = pc.binary_join(pa.ListArray.from_arrays(np.arange(len(ids) + 1) * WORDS_DRAWN, drawn), " ")
        texts = pc.binary_join_element_wise(pc.utf8_slice_codeunits(texts, 0, CHARACTERS - 1), ".", "")
        if paragraphs:
            texts = pc.utf8_replace_slice(texts, CHARACTERS // 2, CHARACTERS // 2 + 2, "\n\n")
        yield pa.table([ids.astype(str), texts], schema=SCHEMA)


def append(path, tables):
    """Add rows to the end of a file. A Parquet file has to be written again for that."""
    if path.suffix == ".jsonl":
        with path.open("a", encoding="utf-8") as file:
            for table in tables:
                escaped = pc.replace_substring(table["text"], "\n", "\\n")  # all else is letters and stops
                lines = pc.binary_join_element_wise(
                    '{"id": "', table["id"], '", "text": "', escaped, '"}\n', ""
                )
                file.writelines(lines.to_pylist())
        return
    earlier = pq.ParquetFile(path, pre_buffer=False).iter_batches(BATCH) if path.exists() else ()
    draft = path.with_name(".draft")
    with pq.ParquetWriter(draft, SCHEMA, compression="zstd") as writer:
        for rows in chain(earlier, tables):
            writer.write(rows)
    draft.replace(path)


def anonymous_bytes(pid):
    """Of a process and all its descendants."""
    total = 0
    with suppress(OSError):  # it has just ended
        if found := re.search(r"RssAnon:\s+(\d+) kB", Path(f"/proc/{pid}/status").read_text()):
            total += int(found[1]) * 1024
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            total += sum(map(anonymous_bytes, children.read_text().split()))
    return total


def measure(folder, *arguments):
    """The cost of one command."""
    start = time.perf_counter()
    peak = 0
    with tempfile.TemporaryFile("w+") as log:
        command = [sys.executable, "-m", "corpus.cli", *arguments]
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
        while True:
            ended, status, usage = os.wait4(process.pid, os.WNOHANG)
            if ended:
                break
            peak = max(peak, anonymous_bytes(process.pid))
            time.sleep(SAMPLING_SECONDS)
        if status:
            log.seek(0)
            sys.exit(f"{log.read()}\n`corpus {' '.join(arguments)}` ended with status {status}.")
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak / 1e9)


def real_sources(data):
    """Their part of a recipe, and how many rows they have."""
    recipe = ""
    rows = 0
    for file in sorted(data.resolve().glob("en/*/*.jsonl.gz")):
        recipe += f'[[sources]]\nname = "{file.name.split(".")[0]}"\npath = "{file}"\n'
        with gzip.open(file) as lines:
            rows += sum(1 for _ in lines)
    return recipe, rows


def run(words, count, options, real_recipe="", real_rows=0):
    """Each step's name and cost, as it ends."""
    with tempfile.TemporaryDirectory(dir=options.folder) as scratch:
        folder = Path(scratch)
        (folder / "texts").mkdir()
        (folder / "corpus.toml").write_text(RECIPE + real_recipe)
        first_file = folder / f"texts/first.{options.format}"
        append(first_file, batches(words, 0, count, options.paragraphs))
        yield "build", measure(folder, "build")
        if "reruns" not in options.skip:
            yield "rerun, unchanged", measure(folder, "build")
            more = (count + real_rows) // 100
            append(first_file.with_stem("added"), batches(words, count, more, options.paragraphs))
            yield "rerun, new file", measure(folder, "build")
            append(first_file, batches(words, count + more, more, options.paragraphs))
            yield "rerun, appended", measure(folder, "build")
        if "release" not in options.skip:
            yield "freeze", measure(folder, "freeze", "v1", "--accept-shortcuts")
            yield "verify", measure(folder, "verify", "v1")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--sizes", type=int, nargs="+", default=[100_000])
    parser.add_argument("--format", choices=["jsonl", "parquet"], default="jsonl")
    parser.add_argument("--paragraphs", action="store_true")
    parser.add_argument("--real", action="store_true")
    parser.add_argument("--folder", type=Path, default=Path(), help="where to work")
    parser.add_argument("--skip", nargs="+", choices=["warm-up", "reruns", "release"], default=[])
    options = parser.parse_args()
    words = running_words(options.data)
    real_recipe, real_rows = real_sources(options.data) if options.real else ("", 0)
    if "warm-up" not in options.skip:
        list(run(words, 8000, options))  # compiles the kernels
    print(f"{'texts':>10}  {'step':<18}{'wall s':>8}{'CPU s':>8}{'peak GB':>9}{'of build':>10}")
    for count in options.sizes:
        build = None
        for step, cost in run(words, count, options, real_recipe, real_rows):
            build = build or cost
            figures = (
                f"{cost.wall:>8.1f}{cost.cpu:>8.1f}{cost.gigabytes:>9.2f}{cost.wall / build.wall:>10.0%}"
            )
            print(f"{count + real_rows:>10,}  {step:<18}{figures}", flush=True)


if __name__ == "__main__":
    main()
