"""A calibrated detector's answers for many documents, in plain words."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Final

import pyarrow as pa

from corpus.checking import wording
from corpus.eval.thresholds.policy import Policy
from corpus.models.verdicts import CalibratedDetector, Detection
from corpus.progress import SILENT, Progress
from corpus.sources import NamedText

UNREADABLE: Final = "unreadable"
#: Texts that are scored together: enough to fill a model's passes, and few enough for progress to show.
BATCH: Final = 32
_COLUMNS: Final = pa.schema(
    {
        "name": pa.string(),
        "answer": pa.string(),
        "decision": pa.string(),
        "reason": pa.string(),
        "language": pa.string(),
        "words": pa.int64(),
        "kind": pa.string(),
        "score": pa.float64(),
        "threshold": pa.float64(),
        "assistance": pa.float64(),
        "meaning": pa.string(),
        "coverage": pa.string(),
        "caution": pa.string(),
        "scope": pa.string(),
        "marked": pa.list_(pa.string()),
    }
)


@dataclass(frozen=True)
class Answer:
    """The fields of a `Detection` with a name and plain words; or the reason why a document was not read."""

    name: str
    answer: str
    #: flagged, assisted, inconclusive, unflagged, unsupported or unreadable.
    decision: str
    reason: str | None = None
    language: str | None = None
    words: int | None = None
    kind: str | None = None
    score: float | None = None
    threshold: float | None = None
    assistance: float | None = None
    #: What a reader may conclude, how often such an answer is wrong, and what it must not be used for.
    meaning: str | None = None
    coverage: str | None = None
    caution: str | None = None
    #: The claim of `coverage`, in statistical terms.
    scope: str | None = None
    marked: list[str] | None = None

    @classmethod
    def of(cls, name: str, detection: Detection, policy: Policy, tongue: str = "en") -> "Answer":
        return cls(
            name=name,
            meaning=wording.meaning(detection.decision, tongue),
            coverage=wording.coverage(policy, detection.language, detection.words, detection.kind, tongue),
            caution=wording.caution(tongue),
            **asdict(detection),
        )


def check_texts(
    detector: CalibratedDetector, documents: Iterable[NamedText], progress: Progress = SILENT
) -> list[Answer]:
    """An answer for each of `documents`, in order. `corpus.sources.read_texts` reads them from any files."""
    waiting = list(documents)
    progress.stage("Checking", len(waiting))
    answers: list[Answer] = []
    for start in range(0, len(waiting), BATCH):
        batch = waiting[start : start + BATCH]
        detections = detector.detect_all([one.text for one in batch if one.text is not None])
        answers += answers_of(batch, detections, detector.policy)
        progress.update(len(answers))
    return answers


def answers_of(
    documents: Iterable[NamedText], detections: Iterable[Detection], policy: Policy, tongue: str = "en"
) -> list[Answer]:
    """An answer for each document, given the detections of those that have a text."""
    remaining = iter(detections)
    answers = []
    for name, text, reason in documents:
        if text is None:
            answers.append(Answer(name, "could not be read", UNREADABLE, reason))
        else:
            answers.append(Answer.of(name, next(remaining), policy, tongue))
    return answers


def answers_table(answers: Sequence[Answer]) -> pa.Table:
    return pa.Table.from_pylist([asdict(answer) for answer in answers], _COLUMNS)
