"""Any detector, with its texts shared among the workers of a Ray cluster."""

from collections.abc import Sequence
from functools import partial
from itertools import chain
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np

from corpus.models.detectors.detector import Detector, Outputs
from corpus.models.detectors.lookup import open_detector
from corpus.models.ray_workers import RayWorkers
from corpus.recipe import Ray


class RayDetector:
    """Each worker opens `model` itself, so a folder has to be at the same path on every machine."""

    model_hash: str
    runtime: str
    labels: tuple[str, ...]

    def __init__(self, model: str | Path, settings: Ray, ai_label: str | None = None) -> None:
        place = Path(model).resolve() if Path(model).exists() else model
        self.workers = RayWorkers(settings, partial(open_detector, place, ai_label))
        self.model_hash, self.runtime, self.labels = self.workers.ask(
            attrgetter("model_hash", "runtime", "labels")
        )

    def predict(self, texts: Sequence[str]) -> Outputs:
        parts = [vars(outputs) for outputs in self.workers.share(_predict, texts)]
        return Outputs(**{name: _joined([part[name] for part in parts]) for name in parts[0]})


def _predict(detector: Detector, texts: Sequence[str]) -> Outputs:
    return detector.predict(texts)


def _joined(parts: list[Any]) -> Any:
    if parts[0] is None:
        return None
    if isinstance(parts[0], list):
        return list(chain.from_iterable(parts))
    return np.concatenate(parts)
