"""Recall on a genre that training never saw, for the default detector and for TF-IDF.

python benchmarks/detectors/left_out_genres.py FOLDER

FOLDER is that of study.py. A genre is judged on its test rows, its calibration humans, and its rows of train whose
states were read, none of which that fit sees. The threshold flags 1% of those humans.
"""

import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
from read_texts import ReadTexts, probe_scores
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer
from sklearn.linear_model import LogisticRegression
from tables import line

import corpus
from corpus import models, thai
from corpus.columns import among, codes, pick
from corpus.labels import total_edit_ratios
from corpus.models.detectors.tfidf import terms
from corpus.models.training.balance import reading_order
from corpus.models.training.probe_base import choose_base
from corpus.schema import AI_EDITED_HUMAN, AI_ORIGIN, HUMAN, RAW_AI
from corpus.statistics import percentile_interval

GENRES = ("academic_abstract", "creative", "news", "review", "student_essay")
DRAWS = 1000


def recall_draws(scores: np.ndarray, rows: pa.Table, seed: int) -> np.ndarray:
    """Recall at 1% for each column of scores: on the rows as they are, and then with clusters redrawn."""
    random = np.random.default_rng(seed)
    clusters = codes(rows["cluster_id"])
    human = among(rows["provenance"], [HUMAN])
    count = clusters.max() + 1
    found = []
    for draw in range(DRAWS + 1):
        times = (
            np.bincount(random.integers(count, size=count), minlength=count) if draw else np.ones(count, int)
        )
        places = np.repeat(np.arange(len(rows)), times[clusters])
        thresholds = np.quantile(scores[places[human[places]]], 0.99, axis=0)
        found.append((scores[places[~human[places]]] > thresholds).mean(axis=0))
    return np.array(found)


def shown(draws: np.ndarray) -> str:
    low, high = percentile_interval(draws[1:] * 100)
    return f"{draws[0] * 100:.0f} ({low:.0f} to {high:.0f})"


def main(folder: Path) -> None:
    release = corpus.open_release("v1", folder)
    config = models.load_config(Path(__file__).with_name("english.train.toml"))
    rows = release.read("train")
    light = among(rows["provenance"], [AI_EDITED_HUMAN]) & (total_edit_ratios(rows) <= config.max_edit_ratio)
    rows = pick(rows, reading_order(rows, light, np.ones(len(rows)), config.seed))
    humans = release.read("calibration")
    others = pa.concat_tables([humans.filter(among(humans["provenance"], [HUMAN])), release.read("test")])
    others = pa.concat_tables([others, rows[: config.probe.rows]])
    others = others.filter(among(others["provenance"], [HUMAN, RAW_AI]) & among(others["domain"], GENRES))
    base = choose_base(config, rows)
    train = ReadTexts.of(base, rows, config.probe.rows)
    judged = ReadTexts.of(base, others)
    vectorizer = HashingVectorizer(analyzer=terms, alternate_sign=False, norm=None, dtype=np.float32)
    counts = [vectorizer.transform(thai.canonical_array(one["text"]).to_pylist()) for one in (rows, others)]
    is_ai = among(rows["provenance"], AI_ORIGIN)
    line("genre", "humans", "drafts", "TF-IDF", "default", "gain")
    results = []
    for seed, genre in enumerate(GENRES):
        kept = ~among(rows["domain"], [genre])
        held = among(others["domain"], [genre])
        (probe,) = probe_scores(train.only(kept), judged.only(held))
        kept &= ~among(rows["provenance"], [AI_EDITED_HUMAN])
        weighting = TfidfTransformer(sublinear_tf=True).fit(counts[0][kept])
        model = LogisticRegression(
            C=10, solver="liblinear", dual=True, class_weight="balanced", random_state=0
        )
        model.fit(weighting.transform(counts[0][kept]), is_ai[kept])
        baseline = model.decision_function(weighting.transform(counts[1][held]))
        draws = recall_draws(np.column_stack([baseline, probe]), others.filter(held), seed)
        results.append(np.column_stack([draws, draws[:, 1] - draws[:, 0]]))
        people = int(among(others["provenance"], [HUMAN])[held].sum())
        line(genre, people, held.sum() - people, *map(shown, results[-1].T))
    line("mean", "", "", *map(shown, np.mean(results, axis=0).T))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
