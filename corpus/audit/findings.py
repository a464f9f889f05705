"""What an audit finds. These are plain dictionaries at run time, and are its JSON as they stand."""

from typing import Any, NotRequired, TypedDict

#: The rows of one of the queries in `corpus.catalog.counts`.
Table = list[dict[str, Any]]


class TellingFeature(TypedDict):
    feature: str
    auroc: float
    higher_in: str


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
    #: Human against raw AI; None where there are too few.
    probe: ProbeResult | None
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
    shortcuts: Shortcuts
    #: The fields of each `Violation` that `verify` found.
    violations: Table
