"""One probe for Thai and English against one for each language, on the same base and in grouped folds.

python benchmarks/detectors/two_languages.py DATA FOLDER

Each fold's thresholds guarantee 1% on the calibration humans of its language, in one bucket.
"""

import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
from read_texts import ReadTexts, probe_scores
from study import frozen
from tables import line, share

from corpus import models
from corpus.columns import among, codes
from corpus.eval.joining import Scored
from corpus.eval.metrics.rates import rates
from corpus.eval.thresholds.buckets import DEFAULT_AIM
from corpus.eval.thresholds.calibration import describe_policy, fit_policy
from corpus.eval.thresholds.policy import FLAGGED
from corpus.models.training.probe_base import THAI_BASE, choose_base
from corpus.schema import RAW_AI, THAI_LANGUAGES

FOLDS = 4
LANGUAGES = {"Thai": THAI_LANGUAGES, "English": ("en",)}


def flags(train: ReadTexts, humans: ReadTexts, learned: np.ndarray) -> np.ndarray:
    """Whether each row of train is flagged by a probe that learned from these rows of the other folds."""
    folds = codes(train.rows["cluster_id"]) % FOLDS
    flagged = np.zeros(len(folds), bool)
    for fold in range(FOLDS):
        held = train.only(folds == fold)
        scores, calibration = probe_scores(train.only(learned & (folds != fold)), held, humans)
        about = describe_policy(DEFAULT_AIM, None, "folds", "")
        policy = fit_policy(Scored(humans.rows, pa.table({"score": calibration})), DEFAULT_AIM, about)
        flagged[folds == fold] = policy.decide_predictions(pa.table({"score": scores}), held.rows) == FLAGGED
    print("Buckets:", *(f"{bucket.name} ({bucket.humans} humans);" for bucket in policy.buckets), flush=True)
    return flagged


def main(data: Path, folder: Path) -> None:
    release = frozen("thai-english", data, folder)
    rows = release.read("train")
    base = choose_base(models.load_config(preset="frozen", base=THAI_BASE), rows)
    train = ReadTexts.of(base, rows)
    humans = ReadTexts.of(base, release.read("calibration"))
    shared = flags(train, humans, np.ones(len(rows), bool))
    is_ai = among(rows["provenance"], [RAW_AI])
    clusters = codes(rows["cluster_id"])
    line("texts", "rows", "shared", "one for each")
    for name, languages in LANGUAGES.items():
        spoken = among(rows["language"], languages)
        own = flags(train, humans, spoken)
        for label, chosen in (("drafts", spoken & is_ai), ("humans", spoken & ~is_ai)):
            found = (share(rates(flagged[chosen], clusters[chosen])[0]) for flagged in (shared, own))
            line(f"{name} {label}", chosen.sum(), *found)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
