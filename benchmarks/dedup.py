"""From raw text to clusters: this project against datasketch, rensa and datatrove, on the same cores.

    python benchmarks/dedup.py DATA [--language th] [--same-shingles] [--times 8] [--datatrove PYTHON]

DATA holds <language>/human/*.jsonl.gz. The peers sketch in one process a core, by their batch calls, with 128
permutations and LSH at 0.8, and verify nothing. In English they shingle by five words, which is their usual
set-up and a sixth of the shingles that this project compares. --same-shingles gives them this project's 16
letters instead; Thai, having no spaces, always does.

The first table times warm calls on texts in memory. The second times new processes that start from the files.
With --datatrove, it includes datatrove's whole MinHash pipeline, run by the Python of the environment that
datatrove_minhash.py describes.

With --times, each file is made that many times as long, so that starting a process counts for less. The added texts
are the real ones with the words of each line shuffled: they keep their length and layout, and are no near duplicates.
"""

import argparse
import gzip
import json
import os
import random
import re
import resource
import subprocess
import sys
import tempfile
import time
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np

CORES = len(os.sched_getaffinity(0))
PERMUTATIONS = 128
THRESHOLD = 0.8
RENSA_BANDS = 8
NOT_A_LETTER = re.compile(r"[^\w\u0e01-\u0e4e]+")


def read_texts(files):
    texts = []
    for file in files:
        with gzip.open(file) as lines:
            texts += [json.loads(line)["text"] for line in lines]
    return texts


def enlarged(file, times, folder):
    """A file of the same name in `folder`, in which each row is followed by shuffled versions of it."""
    chance = random.Random(file.name)
    with gzip.open(file) as lines, gzip.open(folder / file.name, "wt", 1, encoding="utf-8") as out:
        for row in map(json.loads, lines):
            print(json.dumps(row, ensure_ascii=False), file=out)
            for number in range(1, times):
                text = "\n".join(shuffled(line, chance) for line in row["text"].split("\n"))
                version = row | {"id": f"{row['id']}-{number}", "text": text}
                print(json.dumps(version, ensure_ascii=False), file=out)
    return folder / file.name


def shuffled(line, chance):
    """The first word stays, since it may be a list's mark."""
    first, *others = line.split(" ")
    chance.shuffle(others)
    return " ".join([first, *others])


def five_words(text):
    words = text.lower().split()
    return list(map(" ".join, zip(*(words[start:] for start in range(5)), strict=False))) or [text]


def sixteen_letters(text):
    key = NOT_A_LETTER.sub("", text.lower())
    return [key[start : start + 16] for start in range(len(key) - 15)] or [text]


def on_all_cores(work, texts):
    with get_context("fork").Pool(CORES) as pool:
        parts = pool.map(
            work, [texts[start : start + 256] for start in range(0, len(texts), 256)], chunksize=1
        )
    return [sketch for part in parts for sketch in part]


def count_clusters(count, pairs):
    parents = list(range(count))

    def root(node):
        while parents[node] != node:
            parents[node] = parents[parents[node]]
            node = parents[node]
        return node

    for a, b in pairs:
        parents[root(a)] = root(b)
    return len(set(map(root, range(count))))


def datasketch_sketches(shingles, texts):
    from datasketch import LeanMinHash, MinHash

    sets = (map(str.encode, shingles(text)) for text in texts)
    return list(map(LeanMinHash, MinHash.generator(sets, num_perm=PERMUTATIONS)))


def with_datasketch(texts, shingles):
    from datasketch import MinHashLSH

    index = MinHashLSH(THRESHOLD, PERMUTATIONS)
    pairs = []
    for row, sketch in enumerate(on_all_cores(partial(datasketch_sketches, shingles), texts)):
        pairs += [(row, other) for other in index.query(sketch)]
        index.insert(row, sketch, check_duplication=False)
    return count_clusters(len(texts), pairs)


def rensa_sketches(shingles, texts):
    from rensa import RMinHash

    sketches = [RMinHash(PERMUTATIONS, 1) for _ in texts]
    for sketch, text in zip(sketches, texts, strict=True):
        sketch.update(shingles(text))  # faster here than from_token_sets, whose lists outgrow the cache
    return sketches


def with_rensa(texts, shingles):
    from rensa import RMinHashLSH

    sketches = on_all_cores(partial(rensa_sketches, shingles), texts)
    index = RMinHashLSH(THRESHOLD, PERMUTATIONS, RENSA_BANDS)
    index.insert_many(sketches)
    found = index.query_all(sketches)
    return count_clusters(len(texts), ((row, other) for row, others in enumerate(found) for other in others))


def with_corpus(texts):
    import pyarrow as pa

    from corpus.recipe.document import Similarity
    from corpus.splits.similarity import find_pairs

    pairs = find_pairs(pa.chunked_array([texts], pa.large_string()), Similarity(), learn=True).pairs
    return count_clusters(len(texts), zip(pairs["a"].to_pylist(), pairs["b"].to_pylist(), strict=True))


def cpu_seconds():
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))


def compare(title, arms, repeats):
    """Run the arms in turn, and print each one's median. The first is this project."""
    runs = {name: [] for name in arms}
    for _ in range(repeats):
        for name, arm in arms.items():
            wall = time.perf_counter()
            cpu = cpu_seconds()
            clusters = arm()
            runs[name].append((time.perf_counter() - wall, cpu_seconds() - cpu, clusters or 0))
    medians = {name: np.median(figures, axis=0) for name, figures in runs.items()}
    ours = next(iter(medians.values()))
    print(f"\n{title:<28}{'wall s':>8}{'CPU s':>8}{'wall ratio':>12}{'CPU ratio':>11}{'clusters':>10}")
    for name, (wall, cpu, clusters) in medians.items():
        ratios = f"{wall / ours[0]:>11.1f}x{cpu / ours[1]:>10.1f}x"
        print(
            f"{name:<28}{wall:>8.2f}{cpu:>8.2f}{ratios}{f'{clusters:,.0f}' if clusters else '':>10}",
            flush=True,
        )


def build(files):
    with tempfile.TemporaryDirectory() as folder:
        sources = (f'[[sources]]\nname = "{file.name.split(".")[0]}"\npath = "{file}"\n' for file in files)
        Path(folder, "corpus.toml").write_text("\n".join(sources))
        run(sys.executable, "-m", "corpus.cli", "build", cwd=folder)


def with_datatrove(python, files, language):
    script = Path(__file__).with_name("datatrove_minhash.py")
    with tempfile.TemporaryDirectory() as folder:
        # Its tokenizers for these two languages need no downloads, and a download must never be timed.
        offline = {"HF_HUB_OFFLINE": "1", "PYTHAINLP_OFFLINE": "1", "PYTHAINLP_READ_ONLY": "1"}
        run(python, script, files[0].parent, folder, "--language", language, env=os.environ | offline)


def run(*command, cwd=None, env=None):
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--language", choices=["en", "th"], default="en")
    parser.add_argument("--same-shingles", action="store_true")
    parser.add_argument("--times", type=int, default=1)
    parser.add_argument("--datatrove", metavar="PYTHON", help="the Python of an environment with datatrove")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", choices=["calls", "processes"], help="print one of the two tables")
    parser.add_argument("--datasketch-once", type=Path, nargs="+", help=argparse.SUPPRESS)
    options = parser.parse_args()
    shingles = sixteen_letters if options.same_shingles or options.language == "th" else five_words
    if options.datasketch_once:
        with_datasketch(read_texts(options.datasketch_once), shingles)
        return
    files = sorted(options.data.resolve().glob(f"{options.language}/human/*.jsonl.gz"))
    with tempfile.TemporaryDirectory() as folder:
        if options.times > 1:
            files = [enlarged(file, options.times, Path(folder)) for file in files]
        report(files, shingles, options)


def report(files, shingles, options):
    texts = read_texts(files)
    print(f"{len(texts):,} texts, {sum(map(len, texts)):,} characters, {CORES} cores")
    print(f"The peers shingle by {shingles.__name__.replace('_', ' ')}.")
    if options.only != "processes":
        arms = {
            "corpus": with_corpus,
            "rensa": partial(with_rensa, shingles=shingles),
            "datasketch": partial(with_datasketch, shingles=shingles),
        }
        if shingles is five_words:
            arms["rensa, 16 letters"] = partial(with_rensa, shingles=sixteen_letters)
        with_corpus(texts)  # all of them, since some kernels compile only when a crowd needs them
        for arm in arms.values():
            arm(texts[:1000])
        compare(
            "text to clusters", {name: partial(arm, texts) for name, arm in arms.items()}, options.repeats
        )
    if options.only != "calls":
        build(files)
        arms = {
            "corpus build, all stages": partial(build, files),
            "datasketch, clusters only": partial(run, sys.executable, *sys.argv, "--datasketch-once", *files),
        }
        if options.datatrove:
            arms["datatrove, all stages"] = partial(
                with_datatrove, options.datatrove, files, options.language
            )
        compare("new process", arms, options.repeats)


if __name__ == "__main__":
    main()
