"""A logistic stack of detectors, with features for their disagreement, fitted on `dev`."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Final

import numpy as np

from corpus.columns import Floats, Integers
from corpus.errors import CheckError, InputError
from corpus.files import as_paths, check_new_folder, new_folder
from corpus.json_records import Record, read_record, write_record
from corpus.models.detectors.detector import BINARY, Detector, Outputs
from corpus.models.detectors.lookup import open_detector
from corpus.models.detectors.manifest import Manifest, seal
from corpus.models.scoring import predict_all
from corpus.models.training.config import Config
from corpus.progress import SILENT, Progress
from corpus.releases import Release, open_release

STACK: Final = "stack.json"


class Member(Record):
    #: A path from the stack's folder if `local`, else a name.
    model: str
    local: bool
    ai_label: str | None
    model_hash: str


class Blend(Record):
    """From a column of scores for each member to one log-odds. A row with a NaN gives NaN."""

    means: tuple[float, ...]
    spreads: tuple[float, ...]
    #: For each member's standard score, and then for the distance between each pair of them.
    weights: tuple[float, ...] = ()
    intercept: float = 0.0

    def features(self, scores: Floats) -> Floats:
        standard = ((scores - self.means) / self.spreads).T
        return np.column_stack([*standard, *(abs(one - other) for one, other in combinations(standard, 2))])

    def apply(self, scores: Floats) -> Floats:
        return self.features(scores) @ self.weights + self.intercept


class Stack(Record):
    format_version: int = 1
    members: tuple[Member, ...]
    blend: Blend


def fit_blend(scores: Floats, labels: Integers) -> Blend:
    from sklearn.linear_model import LogisticRegression

    read = np.isfinite(scores).all(axis=1)
    scores = scores[read]
    labels = labels[read]
    if constant := [str(place + 1) for place in np.flatnonzero(np.ptp(scores, axis=0) == 0)]:
        raise InputError(
            f"Member {', '.join(constant)} gives every dev text one score. Leave it out of the stack."
        )
    scale = Blend(means=tuple(scores.mean(axis=0)), spreads=tuple(scores.std(axis=0)))
    fit = LogisticRegression(class_weight="balanced").fit(scale.features(scores), labels)
    return scale.model_copy(
        update={"weights": tuple(fit.coef_[0].tolist()), "intercept": float(fit.intercept_[0])}
    )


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
        return Outputs.of_log_odds(self.stack.blend.apply(scores))


def fit_stack(
    release: str | Path | Release,
    models: Sequence[str | Path],
    out: str | Path,
    ai_label: str | None = None,
    progress: Progress = SILENT,
) -> Manifest:
    """Fit on the `origin` labels of `dev`. The stack names its members and their hashes, and copies none."""
    from corpus.models.training.examples import read_rows
    from corpus.models.training.trainer import describe, fingerprints_of

    release = open_release(release)
    models = as_paths(models)
    out = Path(out)
    check_new_folder(out)
    if len(set(map(str, models))) < max(len(models), 2):
        raise InputError("A stack needs two or more different detectors. Name each once.")
    dev = read_rows(release, "dev", Config(base="stack"))
    detectors = [open_detector(model, ai_label) for model in models]
    scores = np.column_stack([predict_all(each, dev.table["text"], progress)["score"] for each in detectors])
    members = tuple(_member(*pair, out, ai_label) for pair in zip(models, detectors, strict=True))
    record = describe(release) | {"dev_rows": dev.counts}
    with new_folder(out) as folder:
        write_record(folder / STACK, Stack(members=members, blend=fit_blend(scores, dev.labels)))
        return seal(
            folder,
            Manifest(kind="stack", labels=BINARY, training=record),
            fingerprints_of(release, dev, models),
        )


def _member(model: str | Path, detector: Detector, out: Path, ai_label: str | None) -> Member:
    local = Path(model).is_dir()
    name = Path(os.path.relpath(Path(model).resolve(), out.resolve())).as_posix() if local else str(model)
    return Member(model=name, local=local, ai_label=ai_label, model_hash=detector.model_hash)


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
