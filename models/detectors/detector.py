"""What every detector offers: its class names, its outputs, and how an encoder's windows add up to a score."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Final, Protocol

import numpy as np

from corpus import thai
from corpus.columns import Floats
from corpus.errors import InputError
from corpus.models.detectors.windows import Window, Windower

BINARY: Final = ("human", "ai")
TERNARY: Final = ("human", "ai_edited_human", "ai")
_AI: Final = {"ai", "machine", "fake", "generated", "chatgpt", "gpt", "llm", "synthetic"}
_HUMAN: Final = {"human", "real"}


def class_names(policy: str) -> tuple[str, ...]:
    return TERNARY if policy == "ternary" else BINARY


def ai_index(model: str, id2label: Mapping[int, str], ai_label: str | None = None) -> int:
    """The output that means AI. Published detectors use both orders, so `LABEL_1` is never guessed at."""
    names = [str(id2label[index]) for index in range(len(id2label))]
    if ai_label is not None:
        found = [index for index, name in enumerate(names) if ai_label in (name, str(index))]
    else:
        meanings = [_meaning(name) for name in names]
        found = [index for index, meaning in enumerate(meanings) if meaning == "ai"]
        if not found and len(names) == 2 and meanings.count("human") == 1:
            found = [1 - meanings.index("human")]
    if len(found) != 1:
        raise InputError(
            f"Cannot tell which label of {model} means AI (it has {', '.join(names)}). "
            "Look it up in the model's card, and pass it as --ai-label."
        )
    return found[0]


def _meaning(name: str) -> str | None:
    words = set(re.findall("[a-z]+", name.lower()))
    if words & {"not", "non", "no"}:
        return "human" if words & _AI else None
    if words & _HUMAN:
        return None if words & (_AI - {"generated"}) else "human"
    return "ai" if words & _AI else None


@dataclass(frozen=True)
class Outputs:
    #: One for each text; higher is AI, and NaN means that there was nothing to read.
    scores: Floats
    #: A column for each of the detector's labels, unless its score is no log-odds.
    logits: Floats | None = None
    #: For each text, the log-odds of each sentence. Only a detector trained on sentences has them.
    sentences: list[Floats] | None = None
    #: A score for any help from a machine. Only a detector that was trained on edited humans has it.
    assistance: Floats | None = None
    #: The kind of text that each is taken for, by a detector that tells kinds apart.
    kinds: list[str] | None = None

    @classmethod
    def of_logits(cls, logits: Floats) -> "Outputs":
        """The score is the log-odds of the last label: unlike a probability, it does not tie near 1."""
        with np.errstate(invalid="ignore"):
            scores = logits[:, -1] - np.logaddexp.reduce(logits[:, :-1], axis=1)
            if logits.shape[1] < len(TERNARY):
                return cls(scores, logits)
            return cls(scores, logits, assistance=np.logaddexp.reduce(logits[:, 1:], axis=1) - logits[:, 0])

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
