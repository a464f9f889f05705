"""Reading sources, against `datasets.load_dataset` on the same files.

    python benchmarks/sources.py [FOLDER_OF_JSONL] [--rows 200000] [--formats csv jsonl parquet] [--alone]

Each reading runs in a process of its own, timed after its imports, and the median of the repeats is shown.
The peer only parses and stores: it makes no ids, and checks no rows. "with ids" adds a batched `map` that
hashes each text into an id. A ratio above 1 means that this project is faster. Memory is the peak of
anonymous memory, which leaves out mapped files, and is known on Linux only.

The rows are 1,500 characters each, cut from the folder's texts, or from made-up ASCII words without a folder.
"""

import argparse
import csv
import json
import os
import random
import re
import subprocess
import sys
import time
from importlib import import_module
from itertools import islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from xopen import xopen

CHARACTERS = 1500
BUILDERS = {".csv": "csv", ".parquet": "parquet"}


def made_up_prose(chance):
    words = ["".join(chance.choices("etaoinshrdlu", k=chance.randint(2, 9))) for _ in range(5000)]
    return " ".join(chance.choices(words + ["said,", '"so"', "end.\n"] * 100, k=200_000))


def real_prose(folder):
    texts = []
    for file in sorted(folder.iterdir()):
        with xopen(file, "rb") as lines:
            texts += [json.loads(line)["text"] for line in lines]
    return "\n".join(texts)


def make_rows(count, folder):
    chance = random.Random(0)
    prose = real_prose(folder) if folder else made_up_prose(chance)
    for number in range(count):
        start = chance.randrange(len(prose) - CHARACTERS)
        yield {
            "id": f"r{number}",
            "text": prose[start : start + CHARACTERS],
            "author": f"a{number // 5}",
            "date": f"{1990 + number % 30}-03-15",
        }


def write_rows(path, rows):
    names = ["id", "text", "author", "date"]
    if path.suffix == ".parquet":
        import pyarrow as pa
        import pyarrow.parquet as pq

        with pq.ParquetWriter(path, pa.schema(dict.fromkeys(names, pa.string()))) as writer:
            while batch := list(islice(rows, 50_000)):
                writer.write_table(pa.Table.from_pylist(batch))
        return
    with path.open("w", newline="", encoding="utf-8") as file:
        if path.suffix == ".csv":
            table = csv.DictWriter(file, names)
            table.writeheader()
            table.writerows(rows)
        else:
            file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def ours(path):
    from corpus.recipe import Recipe, Source
    from corpus.sources import read_source

    source = Source(name="bench", path=str(path))

    def read():
        with TemporaryDirectory() as folder:
            return read_source(source, Recipe(sources=(source,), folder=Path(folder))).read

    return read


def peer(path, ids=False):
    import datasets
    from xxhash import xxh3_128_hexdigest

    datasets.disable_progress_bars()

    def load(file, cache):
        builder = BUILDERS.get(file.suffix, "json")
        rows = datasets.load_dataset(builder, data_files=str(file), cache_dir=cache)["train"]
        return rows.map(name, input_columns="text", batched=True) if ids else rows

    def name(texts):
        return {"hash": [xxh3_128_hexdigest(text.encode()) for text in texts]}

    def read():
        # A file at a time: the types that it infers differ between files.
        files = sorted(path.iterdir()) if path.is_dir() else [path]
        with TemporaryDirectory() as cache:
            return sum(len(load(file, cache)) for file in files)

    return read


READERS = {"corpus": ours, "datasets": peer, "datasets, with ids": lambda path: peer(path, ids=True)}


def time_reading(reader, path):
    import_module("pandas")  # pyarrow loads it on first use
    read = READERS[reader](path)
    wall = time.perf_counter()
    cpu = time.process_time()
    rows = read()
    print(json.dumps([rows, time.perf_counter() - wall, time.process_time() - cpu]))


def anonymous_gigabytes(process):
    status = Path(f"/proc/{process.pid}/status")
    found = re.search(r"RssAnon:\s*(\d+)", status.read_text()) if status.exists() else None
    return int(found[1]) * 1024 / 1e9 if found else 0.0


def run_reader(reader, path):
    """Rows, wall seconds, CPU seconds and peak gigabytes of one reading in a new process."""
    command = [sys.executable, __file__, str(path), "--only", reader]
    peak = 0.0
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, env=os.environ | {"HF_HUB_OFFLINE": "1"}
    ) as process:
        while process.poll() is None:
            peak = max(peak, anonymous_gigabytes(process))
            time.sleep(0.02)
        if process.returncode:
            sys.exit(f"{reader} failed on {path}.")
        return [*json.loads(process.stdout.read()), peak]


def compare(title, path, readers, repeats):
    runs = {reader: [] for reader in readers}
    for _ in range(repeats):
        for reader in readers:
            runs[reader].append(run_reader(reader, path))
    medians = {reader: list(map(median, zip(*figures, strict=True))) for reader, figures in runs.items()}
    _, our_wall, our_cpu, _ = medians["corpus"]
    print(f"\n{title:<22}{'rows':>11}{'wall s':>8}{'CPU s':>8}{'wall ratio':>12}{'CPU ratio':>11}{'GB':>7}")
    for reader, (rows, wall, cpu, peak) in medians.items():
        ratios = f"{wall / our_wall:>11.2f}x{cpu / our_cpu:>10.2f}x"
        print(f"{reader:<22}{rows:>11,.0f}{wall:>8.2f}{cpu:>8.2f}{ratios}{peak:>7.2f}", flush=True)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--rows", type=int, default=200_000)
    parser.add_argument("--formats", nargs="+", default=["jsonl", "csv", "parquet"])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--alone", action="store_true", help="leave out the peer")
    parser.add_argument("--only", choices=READERS, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.only:
        time_reading(given.only, given.folder.resolve())
        return
    readers = ["corpus"] if given.alone else list(READERS)
    if given.folder:
        compare("the folder's files", given.folder, readers, given.repeats)
    for extension in given.formats:
        with TemporaryDirectory() as folder:
            path = Path(folder, f"rows.{extension}")
            write_rows(path, make_rows(given.rows, given.folder))
            compare(f"{extension}, {path.stat().st_size / 1e6:,.0f} MB", path, readers, given.repeats)


if __name__ == "__main__":
    main()
