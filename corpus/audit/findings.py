"""What an audit finds. These are plain dictionaries at run time, and are its JSON as they stand."""

from typing import Any, Literal, NotRequired, TypedDict

#: The rows of one of the queries in `corpus.catalog.counts`.
Table = list[dict[str, Any]]


class TellingFeature(TypedDict):
    feature: str
    auroc: float
    higher_in: str
    #: A few words of a text that has it. None for length, and in a release without text.
    example: str | None


class ProbeResult(TypedDict):
    """How well surface alone tells two classes apart, with a 95% interval."""

    classes: list[str]
    auroc: float
    low: float
    high: float
    texts: int
    clusters: int
    features: list[TellingFeature]
    source: NotRequired[str]


class Unmatched(TypedDict):
    """The humans of train that have no draft, and the probe with them."""

    humans: int
    of: int
    probe: ProbeResult | None


class Shortcuts(TypedDict):
    column: str
    limit: float
    passed: bool
    #: Human against raw AI, which decides `passed`; None where there are too few texts.
    probe: ProbeResult | None
    #: The rows that `probe` read: the matched groups, or all of train where too few are matched.
    basis: Literal["matched", "train"]
    by_class_pair: list[ProbeResult]
    by_source: list[ProbeResult]
    unmatched: Unmatched | None
    marks: Table
    openings: Table


class Audit(TypedDict):
    balance: dict[str, Table]
    groups: dict[str, int]
    rejections: Table
    uneven_strata: Table
    calibration: Table
    human_cutoff: str
    dates: Table
    licenses: Table
    #: By source and class, the e-mail addresses and telephone numbers in `text`.
    contacts: Table
    #: One sentence for each genre that lacks humans or AI rows in train.
    class_gaps: list[str]
    shortcuts: Shortcuts
    #: The fields of each `Violation` that `verify` found.
    violations: Table
    #: The fields of each `Unchecked` of `verify`.
    unchecked: Table
