"""`corpus detect`: one of five answers for a text, and never a share of authorship."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Final

from corpus import thai
from corpus.errors import InputError
from corpus.eval.thresholds.policy import load_policy
from corpus.models.detectors.detector import Outputs
from corpus.models.detectors.lookup import open_detector

ANSWERS: Final = {
    "flagged": "strong AI-like signal",
    "assisted": "signs of AI assistance",
    "inconclusive": "inconclusive",
    "unflagged": "no signal",
    "unsupported": "outside the supported range",
}


@dataclass(frozen=True)
class Detection:
    answer: str
    decision: str
    #: On the detector's own scale; comparable with `threshold` and with nothing else.
    score: float | None
    threshold: float | None
    language: str
    words: int
    scope: str
    #: The sentences that read as changed by a machine. None unless the detector was trained on sentences.
    marked: list[str] | None
    #: The kind of text that the detector takes it for, and its score for any help from a machine.
    kind: str | None = None
    assistance: float | None = None


class CalibratedDetector:
    """A detector and its policy: the one attached to its folder, unless `policy` names a file."""

    def __init__(
        self, model: str | Path, policy: str | Path | None = None, ai_label: str | None = None
    ) -> None:
        if policy is None and not Path(model).is_dir():
            raise InputError(
                f"{model} is no folder. Name a calibrated export, or pass --policy with its policy."
            )
        self.policy = load_policy(policy or model)
        self.detector = open_detector(model, ai_label)
        self.policy.check(self.detector.model_hash)

    def detect(self, text: str) -> Detection:
        """The answer for one text, in any form."""
        return self.detect_all([text])[0]

    def detect_all(self, texts: Sequence[str]) -> list[Detection]:
        """The answers for several texts, which are scored together."""
        forms = [thai.canonical(text) for text in texts]
        if not forms:
            return []
        outputs = self.detector.predict(forms)
        return [self._detection(form, outputs, row) for row, form in enumerate(forms)]

    def _detection(self, text: str, outputs: Outputs, row: int) -> Detection:
        score = float(outputs.scores[row])
        kind = outputs.kinds[row] if outputs.kinds and math.isfinite(score) else None
        assistance = math.nan if outputs.assistance is None else float(outputs.assistance[row])
        verdict = self.policy.decide_text(text, score, self.detector.model_hash, None, kind, assistance)
        marked = None
        if outputs.sentences is not None and verdict.decision != "unsupported":
            marks = zip(thai.sentences(text), outputs.sentences[row], strict=True)
            marked = [text[start:end] for (start, end), log_odds in marks if log_odds > 0]
        return Detection(
            answer=ANSWERS[verdict.decision],
            decision=verdict.decision,
            score=score if math.isfinite(score) else None,
            threshold=verdict.threshold,
            language=verdict.language,
            words=verdict.words,
            scope=verdict.scope,
            marked=marked,
            kind=kind,
            assistance=assistance if math.isfinite(assistance) else None,
        )
