"""Build and freeze growing numbers of texts, and report time and peak memory.

    python benchmarks/scale.py DATA [--sizes 100000 1000000]

The texts are synthetic, and all distinct: 1,500 characters of words drawn at random from the running text of
DATA/en/human/*.jsonl.gz. Each command runs in a new process. A million texts need about 8 GB of disk.
"""

import argparse
import gzip
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

CHARACTERS, WORDS_DRAWN, BATCH = 1500, 340, 10_000


def running_words(data):
    words = []
    for file in sorted(data.glob("en/human/*.jsonl.gz")):
        with gzip.open(file) as lines:
            words += [
                word for line in lines for word in json.loads(line)["text"].split()[:60] if word.isalpha()
            ]
    return pa.array(words)


def write_texts(data, count, path):
    words, rng = running_words(data), np.random.default_rng(count)
    with pq.ParquetWriter(path, pa.schema({"id": pa.string(), "text": pa.string()})) as writer:
        for start in range(0, count, BATCH):
            ids = np.arange(start, min(start + BATCH, count))
            drawn = words.take(rng.integers(len(words), size=len(ids) * WORDS_DRAWN))
            texts = pc.binary_join(
                pa.ListArray.from_arrays(np.arange(len(ids) + 1) * WORDS_DRAWN, drawn), " "
            )
            texts = pc.binary_join_element_wise(pc.utf8_slice_codeunits(texts, 0, CHARACTERS - 1), ".", "")
            writer.write_table(pa.table({"id": ids.astype(str), "text": texts}))


def measure(folder, *arguments):
    """Wall seconds, CPU seconds and peak resident gigabytes of one command."""
    start = time.perf_counter()
    with tempfile.TemporaryFile("w+") as log:
        command = [sys.executable, "-m", "corpus.cli", *arguments]
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            log.seek(0)
            sys.exit(log.read())
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e9


def run(data, count):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_texts(data, count, folder / "texts.parquet")
        (folder / "corpus.toml").write_text('[[sources]]\nname = "synthetic"\npath = "texts.parquet"\n')
        return measure(folder, "build"), measure(folder, "freeze", "v1")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000])
    options = parser.parse_args()
    run(options.data, 1000)  # compiles the kernels
    print("     texts  build s  freeze s   CPU s  build GB  freeze GB  time ratio")
    first = None
    for count in options.sizes:
        (build, build_cpu, build_peak), (freeze, freeze_cpu, freeze_peak) = run(options.data, count)
        first = first or build + freeze
        times = f"{build:>9.1f}{freeze:>10.1f}{build_cpu + freeze_cpu:>8.1f}"
        print(
            f"{count:>10,}{times}{build_peak:>10.2f}{freeze_peak:>11.2f}{(build + freeze) / first:>11.1f}x",
            flush=True,
        )


if __name__ == "__main__":
    main()
