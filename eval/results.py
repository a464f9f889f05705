"""What an evaluation finds. These records are its JSON."""

from dataclasses import dataclass

from pydantic import Field

from corpus.eval.looks import Looks
from corpus.eval.thresholds.policy import Policy
from corpus.json_records import Record

WILSON = "95% Wilson, adjusted for clusters"
WILSON_BY_CLUSTER = "95% Wilson, one unit a cluster"
BOOTSTRAP = "95% cluster bootstrap"
WITH_CALIBRATION = "widened to a cluster bootstrap of test and calibration"


class Estimate(Record):
    value: float
    low: float | None = None
    high: float | None = None
    #: The name of the interval's method.
    interval: str | None = None


class Rate(Estimate):
    low: float
    high: float
    hits: int
    rows: int
    clusters: int


class Slice(Record):
    """The figures of one group of rows. Each is None where the group lacks the rows for it."""

    dimension: str
    name: str
    rows: int
    clusters: int
    invalid: int
    unsupported: int
    inconclusive: int
    recall: Rate | None
    fpr: Rate | None
    fpr_by_cluster: Rate | None
    #: Flags on `ai_edited_human`.
    edited_flagged: Rate | None
    auroc: Estimate | None
    macro_f1: Estimate | None
    ternary_macro_f1: Estimate | None
    precision: Estimate | None = None
    #: True if `fpr` is of humans outside the group, which has none of its own.
    shares_humans: bool
    undone_by_canonical_form: bool


class Worst(Record):
    dimension: str
    metric: str
    name: str
    rate: Rate


@dataclass(frozen=True)
class Targets:
    max_fpr: float = 0.01
    min_raw_recall: float = 0.92
    min_rewriter_recall: float = 0.80


class Target(Record):
    name: str
    at_most: bool
    limit: float
    rate: Rate | None
    #: None if the split has no rows to measure it on.
    passed: bool | None


class Roc(Record):
    """Diagnostic: each threshold is chosen on the evaluated humans themselves."""

    language: str
    diagnostic: bool = True
    humans: int
    fpr: list[float]
    recall: list[float]


class Distribution(Record):
    language: str
    axis: str
    edges: list[float]
    counts: dict[str, list[int]]
    thresholds: list[float]


class SentenceSlice(Record):
    name: str
    texts: int
    sentences: int
    recall: Rate | None
    fpr: Rate | None
    macro_f1: float | None
    auroc: float | None
    #: The mean over texts with both labels. A detector that only scores whole texts gets 0.5.
    auroc_within_text: float | None


class Sentences(Record):
    threshold: float
    #: Texts with no sentence scores, or that cannot be traced to a human original.
    left_out: int
    slices: list[SentenceSlice]


class Mistake(Record):
    """A flagged human or a missed AI text."""

    id: str
    provenance: str
    source: str | None
    generator: str | None
    score: float
    threshold: float
    #: Its beginning; None in a release without text.
    text: str | None


class Evaluation(Record):
    format_version: int = 1
    release: str
    release_sha256: str
    split: str
    predictions: str
    labels: str
    policy: Policy
    scope: str
    transfer: bool
    looks: Looks | None
    base_rate: float
    draws: int
    seed: int
    notes: list[str]
    passed: bool
    #: Programs read these from the JSON as `gates`.
    targets: list[Target] = Field(serialization_alias="gates")
    overall: Slice
    slices: list[Slice]
    worst: list[Worst]
    roc: list[Roc]
    distributions: list[Distribution]
    sentences: Sentences | None
    #: Rows that are in no figure, since the detector was trained on them or on their group.
    seen_in_training: list[str]
    #: Among drafts that have rewrites, the share whose every rewrite is flagged.
    recall_on_best_rewrite: Rate | None
    lightly_edited_flagged: Rate | None
    #: For each class, the share that is called AI-assisted. Empty unless the policy has that answer.
    assisted: dict[str, Rate]
    false_positives: list[Mistake]
    misses: list[Mistake]
    #: What data to add.
    advice: list[str]

    def by(self, dimension: str) -> dict[str, Slice]:
        return {one.name: one for one in self.slices if one.dimension == dimension}
