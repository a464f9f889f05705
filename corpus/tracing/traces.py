"""What tracing finds. Offsets are in code points of the canonical form, which has no markup or layout."""

from dataclasses import dataclass
from typing import Final, Literal

MatchKind = Literal["copied", "reworded", "common"]
TRACE_CAUTION: Final = (
    "A match shows that two texts share wording or meaning. It does not show who took from whom, and it is no "
    "proof of misconduct: the passage may be quoted and credited. Read the passages before you act."
)


@dataclass(frozen=True)
class Match:
    """A passage of the document, beside the passage of a source that it matches."""

    #: `common` is a short passage that both texts may have from a third, such as the essay question. It counts in
    #: no share.
    kind: MatchKind
    source: str
    start: int
    end: int
    text: str
    source_start: int
    source_end: int
    source_text: str
    #: Other sources that hold the same wording.
    also_in: tuple[str, ...] = ()


@dataclass(frozen=True)
class SourceShare:
    """The parts of the document's characters that match one source. Each character counts for one source."""

    name: str
    share: float
    copied: float
    reworded: float


@dataclass(frozen=True)
class Trace:
    name: str
    #: The part of the document that matches any source. None if it could not be read.
    share: float | None
    #: The largest first.
    sources: tuple[SourceShare, ...] = ()
    #: In the document's order.
    matches: tuple[Match, ...] = ()
    #: Why the document could not be read.
    reason: str | None = None
