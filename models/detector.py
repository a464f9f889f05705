"""What every detector offers, and how an encoder's windows add up to a text's score."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from corpus import thai
from corpus.columns import Floats
from corpus.models.windows import Window, Windower

#: Told what is being done, how much of it is done, and how much there is.
Progress = Callable[[str, int, int], None]


def silent(what: str, done: int, total: int) -> None:
    """The Progress of a caller who wants none."""


@dataclass(frozen=True)
class Outputs:
    #: One for each text; higher is AI, and NaN means that there was nothing to read.
    scores: Floats
    #: A column for each of the detector's labels, unless its score is no log-odds.
    logits: Floats | None = None
    #: For each text, the log-odds of each sentence. Only a detector trained on sentences has them.
    sentences: list[Floats] | None = None

    @classmethod
    def of_logits(cls, logits: Floats) -> "Outputs":
        """The score is the log-odds of the last label: unlike a probability, it does not tie near 1."""
        with np.errstate(invalid="ignore"):
            return cls(logits[:, -1] - np.logaddexp.reduce(logits[:, :-1], axis=1), logits)

    @classmethod
    def of_log_odds(cls, scores: Floats, sentences: list[Floats] | None = None) -> "Outputs":
        return cls(scores, np.stack([scores * 0, scores], axis=1), sentences)


class Detector(Protocol):
    @property
    def model_hash(self) -> str: ...

    @property
    def runtime(self) -> str: ...

    @property
    def labels(self) -> tuple[str, ...]: ...

    def predict(self, texts: Sequence[str]) -> Outputs:
        """Score texts that are in canonical form. `corpus.models.scoring.predict` takes any text."""
        ...


@dataclass(frozen=True)
class EncoderDetector:
    model_hash: str
    runtime: str
    labels: tuple[str, ...]
    windower: Windower
    #: Each window's logits: one for each label, or for each of its sentences.
    run: Callable[[Sequence[Window]], Sequence[np.ndarray[Any, Any]]]

    def predict(self, texts: Sequence[str]) -> Outputs:
        cut = self.windower.windows(texts)
        results = iter(self.run([window for windows in cut for window in windows]))
        found = [[next(results) for _ in windows] for windows in cut]
        if self.windower.by_sentence:
            both = [_by_sentence(*parts) for parts in zip(texts, cut, found, strict=True)]
            return Outputs.of_log_odds(np.array([score for score, _ in both]), [marks for _, marks in both])
        logits = np.full((len(texts), len(self.labels)), np.nan)
        for row, windows in enumerate(cut):
            if windows:
                logits[row] = np.average(found[row], axis=0, weights=[window.weight for window in windows])
        return Outputs.of_logits(logits)


def _by_sentence(text: str, windows: list[Window], found: list[Any]) -> tuple[float, Floats]:
    """The text's score and each sentence's. A sentence with no token of its own gets the text's."""
    count = len(thai.sentences(text))
    if not windows or not count:
        return np.nan, np.full(count, np.nan)
    numbers, starts, ends = np.array([piece for window in windows for piece in window.pieces]).T
    logits = np.concatenate([row[: len(window.pieces)] for window, row in zip(windows, found, strict=True)])
    tokens = np.bincount(numbers, ends - starts, count)
    totals = np.bincount(numbers, logits * (ends - starts), count)
    score = float(totals.sum() / tokens.sum())
    return score, np.where(tokens > 0, totals / np.maximum(tokens, 1), score)
