"""RAID's protocol against raid-bench, and a full evaluation, on synthetic rows laid out like RAID's.

python -m venv raid-env && raid-env/bin/pip install raid-bench
python benchmarks/evaluation.py --raid-python raid-env/bin/python [--rows 672000]

raid-bench takes minutes on 672,000 rows, so by default it is compared on a twentieth of them.
Its time falls less than the rows do, so quote the ratio from the full size.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from itertools import product
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv as csv
import pyarrow.parquet as pq

from corpus.cli.output import print_table
from corpus.columns import conform, with_columns
from corpus.eval import calibrate
from corpus.eval.predictions import write_predictions
from corpus.eval.raid import DIMENSIONS, raid_protocol
from corpus.files import file_sha256
from corpus.records import SPANS
from corpus.releases.folder import ROWS
from corpus.schema import LABELS, PROVENANCES

FULL = 672_000
ATTACKS = np.array(
    [
        *("none", "paraphrase", "homoglyph", "zero_width_space", "alternative_spelling", "number"),
        *("article_deletion", "insert_paragraphs", "synonym", "misspelling", "whitespace", "upper_lower"),
    ]
)
#: A human and 34 generations: six models with a repetition penalty, and five without.
WRITERS = np.array(
    [
        ("human", "", ""),
        *product([f"open{n}" for n in range(6)], ("greedy", "sampling"), ("no", "yes")),
        *product([f"closed{n}" for n in range(5)], ("greedy", "sampling"), ("no",)),
    ]
)
PEER = """
import json, sys, time
import pandas
from raid import run_evaluation
rows, predictions = pandas.read_csv(sys.argv[1], dtype=str), json.load(open(sys.argv[2]))
start = time.perf_counter()
result = run_evaluation(predictions, rows, target_fpr=[0.05, 0.01])
json.dump(result | {"seconds": time.perf_counter() - start}, sys.stdout)
"""


def raid_rows(size):
    """Each original has a row for every writer under every attack."""
    number = np.arange(size)
    original, attack, writer = np.unravel_index(number, (size, len(ATTACKS), len(WRITERS)))
    random = np.random.default_rng(0)
    logits = random.normal(size=size) + (writer > 0) * (4 - attack / 6 - writer / 30) + original % 8 / 5 - 3
    columns = dict(zip(DIMENSIONS[2:], WRITERS[writer].T, strict=True))
    columns |= {"id": number.astype(str), "original": original.astype(str), "attack": ATTACKS[attack]}
    columns |= {
        "domain": np.char.add("domain", (original % 8).astype(str)),
        "score": 1 / (1 + np.exp(-logits)),
    }
    return pa.table(columns)


def against_raid_bench(python, size, folder):
    rows = raid_rows(size)
    csv.write_csv(rows.select(["id", *DIMENSIONS]), folder / "raid.csv")
    write_predictions(rows.select(["id", "score"]), folder / "predictions.json")
    files = [folder / "raid.csv", folder / "predictions.json"]
    peer, peer_command = timed([python, "-c", PEER, *files])
    ours, our_command = timed([sys.executable, "-m", "corpus.cli", "raid", *files, "--json"])
    start = time.perf_counter()
    raid_protocol(rows, np.asarray(rows["score"]))
    seconds = time.perf_counter() - start
    print_table(
        ("timed", "raid-bench, s", "corpus, s", "ratio"),
        [
            ("the protocol", peer["seconds"], seconds, peer["seconds"] / seconds),
            ("the command, from files", peer_command, our_command, peer_command / our_command),
        ],
        f"RAID's protocol on {size:,} rows",
    )
    report_agreement(ours, peer)


def report_agreement(ours, peer):
    theirs = {tuple(one[name] for name in DIMENSIONS): one for one in peer["scores"]}
    pairs = [(one, theirs[tuple(one[name] for name in DIMENSIONS)]) for one in ours["scores"]]
    gap = max(abs(a["auroc"] - b["auroc"]) for a, b in pairs)
    print(f"{len(pairs):,} slices here and {len(theirs):,} there. AUROC differs by {gap:.1g} at most.")
    for target, failed in ours["unconverged"].items():
        skipped = [*failed, "all"] if failed else []
        same = [
            a["accuracy"][target] == b["accuracy"][target] for a, b in pairs if a["domain"] not in skipped
        ]
        print(
            f"At {target}: {sum(same):,} of {len(same):,} counts equal; unconverged domains: {len(failed)}."
        )


def write_release(rows, clusters, folder):
    human, attack = np.asarray(rows["model"]) == "human", np.asarray(rows["attack"])
    kind = np.select([human & (attack == "paraphrase"), human, attack == "none"], [1, 0, 2], 3)
    random = np.random.default_rng(1)
    test = with_columns(
        rows,
        cluster_id=rows[clusters],
        provenance=np.array(PROVENANCES)[kind],
        perturbed=~np.isin(attack, ATTACKS[:2]),
        method=attack,
        rewriter_family=pa.array(attack, mask=attack == "none"),
        generator_family=pa.array(np.asarray(rows["model"]), mask=human),
        edit_ratio=random.random(len(rows)),
        language=random.choice(["en", "th"], len(rows)),
        words=random.integers(40, 900, len(rows)),
        source=rows["domain"],
        track="seen",
        **{name: np.array(labels)[kind] for name, labels in LABELS.items()},
    )
    humans = test.filter(kind == 0)
    ids = [f"c{number}" for number in range(len(humans))]
    humans = with_columns(humans, id=ids, cluster_id=ids, perturbed=False)
    folder.mkdir()
    for split, table in {"train": test[:0], "dev": test[:0], "calibration": humans, "test": test}.items():
        pq.write_table(conform(table, ROWS), folder / f"{split}.parquet")
    pq.write_table(SPANS.empty_table(), folder / "spans.parquet")
    files = {file.name: file_sha256(file) for file in folder.iterdir()}
    (folder / "manifest.json").write_text(
        json.dumps({"format_version": 1, "name": folder.name, "files": files})
    )
    write_predictions(
        pa.concat_tables([test, humans]).select(["id", "score"]), folder.with_suffix(".parquet")
    )
    calibrate(folder, folder.with_suffix(".parquet")).save(folder.with_suffix(".json"))


def full_evaluations(folder):
    rows, table = raid_rows(FULL), []
    for clusters in ("original", "id"):
        release = folder / clusters
        write_release(rows, clusters, release)
        command = [sys.executable, "-m", "corpus.cli", "evaluate", release, release.with_suffix(".parquet")]
        command += ["--policy", release.with_suffix(".json"), "--report", folder / "report.html", "--json"]
        result, seconds = timed(
            [*command, "--resample-calibration", "--decisions", folder / "decisions.jsonl"]
        )
        table.append((result["overall"]["clusters"], len(result["slices"]), result["draws"], seconds))
    print_table(("clusters", "groups", "draws", "seconds"), table, f"corpus evaluate on {FULL:,} rows")


def timed(command):
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, check=False)
    if not done.stdout:
        sys.exit(done.stderr.decode())
    return json.loads(done.stdout), time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "--raid-python", help="a Python that has raid-bench; without it, only `evaluate` is timed"
    )
    parser.add_argument(
        "--rows", type=int, default=FULL // 20, help="rows for the comparison with raid-bench"
    )
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        full_evaluations(Path(folder))
        if arguments.raid_python:
            against_raid_bench(arguments.raid_python, arguments.rows, Path(folder))


if __name__ == "__main__":
    main()
