"""Does the guarantee hold? Simulated calibrations whose true false-positive rates are known exactly.

python benchmarks/calibration.py [--runs 1000]
python benchmarks/calibration.py --data FOLDER    # instead: real Thai text and a TF-IDF scorer
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
from scipy.special import ndtr, ndtri
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from corpus.cli.output import print_table
from corpus.eval import calibrate, evaluate
from corpus.eval.display.result_tables import overall_table, policy_table, sources_table
from corpus.eval.joining import Scored
from corpus.eval.thresholds.buckets import Aim, fit_buckets, percentile_bucket
from corpus.releases import open_release
from corpus.statistics import wilson

FPR, DELTA = 0.01, 0.05
#: How far AI scores lie above the humans of their language, in standard deviations.
SEPARATION = 3.7
SCENARIOS = {
    "independent": {},
    "ties": {"grid": 0.25},
    "correlated clusters": {"correlation": 0.7},
    "Thai shifted": {"shift": 1.0},
    "all three": {"grid": 0.25, "correlation": 0.7, "shift": 1.0},
}


def share_above(threshold, mean, grid):
    """The true share of normal scores, rounded to the grid, that are strictly above a threshold."""
    return ndtr(mean - threshold - grid / 2)


def simulate(runs, clusters, grid=0.0, correlation=0.0, shift=0.0):
    """For each language and method, the true false-positive rate and recall of each run."""
    random = np.random.default_rng(0)
    languages = np.repeat([*clusters], [*clusters.values()])
    sizes = random.geometric(0.4, len(languages)) if correlation else np.ones(len(languages), int)
    cluster = np.repeat(np.arange(len(languages)), sizes)
    rows = {"id": np.arange(len(cluster)).astype(str), "cluster_id": cluster.astype(str)}
    humans = pa.table(rows | {"language": languages[cluster], "words": np.full(len(cluster), 150)})
    thresholds = {(language, method): [] for language in clusters for method in ("guaranteed", "percentile")}
    for run in range(runs):
        shared, own = random.normal(size=len(languages))[cluster], random.normal(size=len(cluster))
        scores = (
            correlation**0.5 * shared + (1 - correlation) ** 0.5 * own + shift * (languages == "th")[cluster]
        )
        scores = np.round(scores / grid) * grid if grid else scores
        for bucket in fit_buckets(Scored(humans, pa.table({"score": scores})), Aim(FPR, DELTA, seed=run))[0]:
            thresholds[bucket.languages[0], "guaranteed"].append(bucket.threshold)
            thresholds[bucket.languages[0], "percentile"].append(
                percentile_bucket(scores, Aim(FPR)).threshold
            )
    return {
        key: [share_above(np.array(found), shift * (key[0] == "th") + gap, grid) for gap in (0, SEPARATION)]
        for key, found in thresholds.items()
    }


def exceeded(rates):
    count = int((rates > FPR).sum())
    low, high = wilson(count, len(rates))
    return f"{count / len(rates):.1%} ({low:.1%} to {high:.1%})"


def thai_release(data, folder):
    recipe = "[splits]\ntrain = 0.25\ndev = 0.05\ncalibration = 0.4\ntest = 0.3\n"
    for path in sorted(data.resolve().glob("th/*/*.jsonl*")):
        recipe += f'[[sources]]\nname = "{path.name.split(".")[0]}"\npath = {json.dumps(str(path))}\n'
    (folder / "corpus.toml").write_text(recipe)
    for command in (["build"], ["freeze", "thai", "--accept-shortcuts"]):
        subprocess.run(
            [sys.executable, "-m", "corpus.cli", *command], cwd=folder, check=True, stdout=sys.stderr
        )
    return open_release("thai", folder)


def real_thai(release):
    train = release.read("train", ["text", "origin"]).drop_null()  # heavy edits have no label
    scorer = make_pipeline(
        TfidfVectorizer(analyzer="char", ngram_range=(2, 3), min_df=3, sublinear_tf=True),
        LogisticRegression(C=10, class_weight="balanced"),
    ).fit(train["text"].to_pylist(), train["origin"].to_pylist())
    rows = pa.concat_tables(release.read(split, ["id", "text"]) for split in ("calibration", "test"))
    predictions = pa.table({"id": rows["id"], "score": scorer.decision_function(rows["text"].to_pylist())})
    policy = calibrate(release, predictions)
    result = evaluate(release, predictions, policy)
    for table in (policy_table(policy), overall_table(result), sources_table(result)):
        print_table(table.columns, table.rows, table.title)
        print(table.caption)


def simulations(runs):
    rows = []
    for name, settings in SCENARIOS.items():
        found = simulate(runs, {"en": 1000, "th": 500}, **settings)
        for language in ("en", "th"):
            rates = [found[language, method][0] for method in ("guaranteed", "percentile")]
            rows.append((name, language, *map(exceeded, rates), *(f"{rate.mean():.2%}" for rate in rates)))
    columns = (
        "scenario",
        "bucket",
        "guaranteed",
        "global percentile",
        "mean FPR",
        "mean FPR of the percentile",
    )
    print_table(
        columns, rows, f"Share of {runs:,} calibrations whose true FPR is over {FPR:.0%} (delta {DELTA:.0%})"
    )
    best = ndtr(SEPARATION - ndtri(1 - FPR))
    rows = []
    for size in (299, 1000, 3000, 10_000, 30_000):
        count = min(runs, 1_000_000 // size)
        recall = simulate(count, {"en": size})["en", "guaranteed"][1].mean()
        rows.append((size, count, f"{recall:.1%}", f"{recall / best:.3f}"))
    print_table(
        ("humans", "runs", "mean recall", "ratio"), rows, f"Recall against the true quantile's {best:.1%}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--data", type=Path, help="a folder with th/human/ and th/matched/")
    arguments = parser.parse_args()
    if arguments.data:
        with tempfile.TemporaryDirectory() as folder:
            real_thai(thai_release(arguments.data, Path(folder)))
    else:
        simulations(arguments.runs)


if __name__ == "__main__":
    main()
