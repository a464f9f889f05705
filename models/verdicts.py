"""`corpus detect`: one of four answers for a text, and never a share of authorship."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Final

import webencodings

from corpus import thai
from corpus.errors import InputError
from corpus.eval.thresholds.policy import load_policy
from corpus.models.detectors.lookup import open_detector

ANSWERS: Final = {
    "flagged": "strong AI-like signal",
    "inconclusive": "inconclusive",
    "unflagged": "no signal",
    "unsupported": "outside the supported range",
}
CAUTION: Final = "A signal is no proof of who wrote a text, and its absence is none that a person did."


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
        text = thai.canonical(text)
        outputs = self.detector.predict([text])
        score = float(outputs.scores[0])
        verdict = self.policy.decide_text(text, score, self.detector.model_hash)
        marked = None
        if outputs.sentences is not None and verdict.decision != "unsupported":
            marks = zip(thai.sentences(text), outputs.sentences[0], strict=True)
            marked = [text[start:end] for (start, end), log_odds in marks if log_odds > 0]
        return Detection(
            answer=ANSWERS[verdict.decision],
            decision=verdict.decision,
            score=score if math.isfinite(score) else None,
            threshold=verdict.bucket.threshold if verdict.bucket else None,
            language=verdict.language,
            words=verdict.words,
            scope=verdict.scope,
            marked=marked,
        )


def decode_text(data: bytes, name: str, encoding: str = "utf-8") -> str:
    try:
        text: str = webencodings.decode(data, encoding, errors="strict")[0]
    except LookupError as error:
        raise InputError(f'There is no encoding "{encoding}". Older Thai files use windows-874.') from error
    except UnicodeDecodeError as error:
        raise InputError(
            f"{name} is not {encoding} text (byte {error.start}). Save it as plain text in UTF-8, "
            "or pass --encoding, such as windows-874 or windows-1252."
        ) from error
    if "\0" in text:
        raise InputError(f"{name} is not plain text. Save it as plain text in UTF-8.")
    return text
