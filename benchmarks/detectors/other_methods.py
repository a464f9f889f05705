"""A figure on real text for each way of training or scoring that is not the default.

python benchmarks/detectors/other_methods.py FOLDER [NAME ...]

FOLDER is that of study.py. Each run is a minute or so on one core, so these show that a method learns, and not
what it can reach. Figures are AUROC on a balanced sample of test. Nothing is chosen by them.
"""

import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
from study import SETTINGS
from tables import line

import corpus
from corpus import models
from corpus.columns import among, codes, pick
from corpus.schema import AI_EDITED_HUMAN, AI_ORIGIN, HUMAN
from corpus.statistics import auroc, auroc_interval

ROWS = 200
#: The zero-shot methods read only so much of each text.
ZERO_SHOT_WORDS = 100
SHORT = {"max_tokens": 64, "evaluations": 1, "dev_limit": 8, "head_learning_rate": 1e-3}
STUDENT = SHORT | {
    "base": "sentence-transformers/all-MiniLM-L6-v2",
    "keep_layers": 2,
    "head": "mean",
    "max_steps": 120,
    "learning_rate": 3e-4,
}
ZERO_SHOT = {
    "log-rank": "log-rank:distilbert/distilgpt2",
    "gltr": "gltr:distilbert/distilgpt2",
    "fast-detectgpt": "fast-detectgpt:distilbert/distilgpt2",
    "binoculars": "binoculars:HuggingFaceTB/SmolLM2-135M-Instruct,HuggingFaceTB/SmolLM2-360M-Instruct",
}


def configs(folder: Path) -> dict[str, models.Config]:
    teacher = str(folder / "tfidf")
    ettin = {"base": "answerdotai/ModernBERT-base", "keep_layers": 4, "batch_size": 16, "max_steps": 40}
    sentences = STUDENT | {"head": "sentence", "max_tokens": 256, "max_steps": 100, "dev_limit": 200}
    return {
        "small-untaught": models.load_config(SETTINGS, "small"),
        "student": models.load_config(**STUDENT),
        "student-taught": models.load_config(**STUDENT, teacher=teacher),
        "student-ranking": models.load_config(**STUDENT, losses={"ranking": 0.3}),
        "student-consistency": models.load_config(**STUDENT, losses={"consistency": 0.3}),
        "modernbert": models.load_config(preset="ettin-150m", teacher=teacher, **SHORT | ettin),
        "sentences": models.load_config(preset="sentences", tune="all", **sentences),
    }


def show(name: str, model: str | Path, sample: pa.Table, words: int | None = None) -> None:
    texts = [" ".join(text.split(" ")[:words]) for text in sample["text"].to_pylist()]
    scores = models.predict(models.open_detector(model), texts)["score"].to_numpy()
    is_ai = among(sample["provenance"], AI_ORIGIN)
    low, high = auroc_interval(scores, is_ai, codes(sample["cluster_id"]))
    line(name, f"{auroc(scores, is_ai):.3f} ({low:.3f} to {high:.3f})")


def show_sentences(model: Path, release: corpus.releases.Release) -> None:
    """On calibration's edited humans, which nothing was fitted on: dev has too few."""
    from corpus.eval.metrics.sentences import label_sentences

    rows = release.read("calibration")
    labels = label_sentences(rows, release.spans(rows["id"]))["labels"].to_pylist()
    places = [
        place for place in np.flatnonzero(among(rows["provenance"], [AI_EDITED_HUMAN])) if labels[place]
    ]
    parents = np.flatnonzero(among(rows["id"], pick(rows, np.array(places))["parent_id"]))
    places = [*places, *parents]
    marks = models.predict(models.open_detector(model), pick(rows, np.array(places))["text"].to_pylist())
    scores = np.concatenate(marks["sentence_scores"].to_pylist())
    truth = np.concatenate([labels[place] for place in places]) == 1
    clusters = np.repeat(codes(rows["cluster_id"])[places], [len(labels[place]) for place in places])
    low, high = auroc_interval(scores, truth, clusters)
    line(
        f"sentences ({len(truth):,} of {len(places)} texts)",
        f"{auroc(scores, truth):.3f} ({low:.3f} to {high:.3f})",
    )


def main(folder: Path, names: list[str]) -> None:
    release = corpus.open_release("v1", folder)
    rows = release.read("test")
    random = np.random.default_rng(0)
    classes = (np.flatnonzero(among(rows["provenance"], kinds)) for kinds in ([HUMAN], AI_ORIGIN))
    sample = pick(
        rows, np.concatenate([random.choice(places, ROWS // 2, replace=False) for places in classes])
    )
    trained = configs(folder)
    for name in names or ["tfidf", "small", *trained, *ZERO_SHOT]:
        if name in trained and not (folder / name).exists():
            models.train(release, trained[name], folder / name)
        if name in ZERO_SHOT:
            show(name, ZERO_SHOT[name], sample, ZERO_SHOT_WORDS)
        elif name == "sentences":
            show_sentences(folder / name, release)
        else:
            show(name, folder / name, sample)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
