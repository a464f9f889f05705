"""Reading sources, against `datasets.load_dataset` on the same files.

    python benchmarks/sources.py [FOLDER_OF_JSONL] [--rows 200000]

Each reading runs in a process of its own, timed after its imports. The peer only parses: it makes no ids,
and checks no rows. The last column adds a batched `map` that hashes each text into an id.
"""

import argparse
import csv
import json
import random
import resource
import subprocess
import sys
import time
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory


def write_rows(path, count):
    chance = random.Random(0)
    words = ["".join(chance.choices("etaoinshrdlu", k=chance.randint(2, 9))) for _ in range(5000)]
    prose = " ".join(chance.choices(words + ["said,", '"so"', "end.\n"] * 100, k=200_000))
    starts = (chance.randrange(len(prose) - 1500) for _ in range(count))
    rows = (
        {
            "id": f"r{n}",
            "text": prose[at : at + 1500],
            "author": f"a{n // 5}",
            "date": f"{1990 + n % 30}-03-15",
        }
        for n, at in enumerate(starts)
    )
    with path.open("w", newline="") as file:
        if path.suffix == ".csv":
            table = csv.DictWriter(file, ["id", "text", "author", "date"])
            table.writeheader()
            table.writerows(rows)
        else:
            file.writelines(json.dumps(row) + "\n" for row in rows)


def ours(path):
    from corpus.recipe import Recipe, Source
    from corpus.sources import read_source

    source = Source(name="bench", path=str(path))
    return lambda: len(read_source(source, Recipe(sources=(source,))).rows)


def peer(path, ids=False):
    import datasets
    from xxhash import xxh3_128_hexdigest

    datasets.disable_progress_bars()

    def load(file, cache):
        rows = datasets.load_dataset(
            "csv" if file.suffix == ".csv" else "json", data_files=str(file), cache_dir=cache
        )["train"]
        return rows.map(name, input_columns="text", batched=True) if ids else rows

    def name(texts):
        return {"hash": [xxh3_128_hexdigest(text.encode()) for text in texts]}

    def read():
        with TemporaryDirectory() as cache:
            # A file at a time: the types that it infers differ between files.
            return sum(
                len(load(file, cache)) for file in (sorted(path.iterdir()) if path.is_dir() else [path])
            )

    return read


READERS = {"ours": ours, "peer": peer, "peer-ids": lambda path: peer(path, ids=True)}


def measure(reader, path):
    import_module("pandas")  # pyarrow loads it on first use
    read = READERS[reader](path)
    start = time.perf_counter()
    rows = read()
    print(json.dumps([rows, time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss]))


def compare(name, path):
    command = ["env", "HF_HUB_OFFLINE=1", sys.executable, __file__, str(path), "--only"]
    (rows, ours, peak), *peers = (json.loads(subprocess.check_output([*command, name])) for name in READERS)
    ratios = "".join(f"{seconds:>9.2f} ({seconds / ours:4.1f}x)" for _, seconds, _ in peers)
    print(f"{name:<12}{rows:>10,}{ours:>10.2f}{peak / 2**20:>10.2f}{ratios}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--rows", type=int, default=200_000)
    parser.add_argument("--only", choices=READERS)
    given = parser.parse_args()
    if given.only:
        return measure(given.only, given.folder)
    print(f"{'input':<12}{'rows':>10}{'seconds':>10}{'peak GiB':>10}{'datasets':>17}{'with ids':>17}")
    if given.folder:
        compare("real text", given.folder)
    for extension in ("jsonl", "csv"):
        with TemporaryDirectory() as folder:
            path = Path(folder, f"rows.{extension}")
            write_rows(path, given.rows)
            compare(extension, path)


if __name__ == "__main__":
    main()
