"""A logistic stack of detectors, with features for their disagreement, fitted on `dev`."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Final

import numpy as np

from corpus.errors import CheckError, InputError
from corpus.eval.files import Record, read_record, write_record
from corpus.models.config import Config
from corpus.models.detector import Detector, Outputs, Progress, silent
from corpus.models.labels import BINARY
from corpus.models.loading import open_detector
from corpus.models.manifest import Manifest, check_free, new_folder, seal
from corpus.models.scoring import predict_all
from corpus.releases import Release, open_release
from corpus.statistics import Floats

STACK: Final = "stack.json"


class Member(Record):
    #: A path from the stack's folder if `local`, else a name.
    model: str
    local: bool
    ai_label: str | None
    model_hash: str
    mean: float
    spread: float


class Stack(Record):
    format_version: int = 1
    members: tuple[Member, ...]
    #: For each member's standard score, and then for the distance between each pair of them.
    weights: tuple[float, ...]
    intercept: float


def features(scores: Floats, members: Sequence[Member]) -> Floats:
    standard = ((scores - [m.mean for m in members]) / [m.spread for m in members]).T
    return np.column_stack([*standard, *(abs(first - second) for first, second in combinations(standard, 2))])


@dataclass(frozen=True)
class StackDetector:
    model_hash: str
    stack: Stack
    detectors: Sequence[Detector]
    labels: tuple[str, ...] = BINARY

    @property
    def runtime(self) -> str:
        return " + ".join(detector.runtime for detector in self.detectors)

    def predict(self, texts: Sequence[str]) -> Outputs:
        scores = np.column_stack([detector.predict(texts).scores for detector in self.detectors])
        return Outputs.of_log_odds(
            features(scores, self.stack.members) @ self.stack.weights + self.stack.intercept
        )


def fit_stack(
    release: str | Path | Release,
    models: Sequence[str | Path],
    out: str | Path,
    ai_label: str | None = None,
    progress: Progress = silent,
) -> Manifest:
    """Fit on the `origin` labels of `dev`. The stack names its members and their hashes, and copies none."""
    from sklearn.linear_model import LogisticRegression

    from corpus.models.rows import read_rows
    from corpus.models.training import describe

    release, out = open_release(release), Path(out)
    check_free(out)
    if len(set(map(str, models))) < max(len(models), 2):
        raise InputError("A stack needs two or more different detectors. Name each once.")
    dev = read_rows(release, "dev", Config(base="stack"))
    detectors = [open_detector(model, ai_label) for model in models]
    scores = np.column_stack([predict_all(each, dev.table["text"], progress)["score"] for each in detectors])
    read = np.isfinite(scores).all(axis=1)
    members = [
        _member(*parts, out, ai_label) for parts in zip(models, detectors, scores[read].T, strict=True)
    ]
    fit = LogisticRegression(class_weight="balanced").fit(features(scores[read], members), dev.labels[read])
    with new_folder(out) as folder:
        write_record(
            folder / STACK,
            Stack(members=tuple(members), weights=tuple(fit.coef_[0]), intercept=fit.intercept_[0]),
        )
        return seal(
            folder,
            Manifest(kind="stack", labels=BINARY, training=describe(release) | {"dev_rows": dev.counts}),
        )


def _member(model: str | Path, detector: Detector, scores: Floats, out: Path, ai_label: str | None) -> Member:
    if not scores.std() > 0:
        raise InputError(f"{model} gives every dev text the same score. Leave it out of the stack.")
    local = Path(model).is_dir()
    name = Path(os.path.relpath(Path(model).resolve(), out.resolve())).as_posix() if local else str(model)
    return Member(
        model=name,
        local=local,
        ai_label=ai_label,
        model_hash=detector.model_hash,
        mean=scores.mean(),
        spread=scores.std(),
    )


def open_stack(folder: Path, manifest: Manifest) -> StackDetector:
    stack = read_record(folder / STACK, Stack, "a stack", "`corpus stack` writes one.")
    detectors = []
    for member in stack.members:
        model = (folder / member.model).resolve() if member.local else member.model
        if member.local and not Path(model).is_dir():
            raise InputError(f"The stack {folder} needs its member at {model}. Copy the two together.")
        detectors.append(open_detector(model, member.ai_label))
        if detectors[-1].model_hash != member.model_hash:
            raise CheckError(f"{model} has changed since the stack was fitted. Run `corpus stack` again.")
    return StackDetector(manifest.model_hash, stack, detectors)
