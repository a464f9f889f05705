"""What the stored rows give no means to check, so that neither `verify` nor a card claims it."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Literal

import numpy as np
import pyarrow as pa

from corpus.catalog import counts
from corpus.columns import Mask, among, mask
from corpus.long_columns import without_long
from corpus.records import is_generated
from corpus.releases.evidence import Evidence
from corpus.releases.folder import ReleaseManifest
from corpus.schema import HUMAN, UNKNOWN
from corpus.splits.holdouts import MODEL_ROLES

Status = Literal["ok", "partly checked", "not checked", "FAILED"]
INVARIANTS = {
    1: "Nothing linked is in two splits",
    2: "Held-out families are in test only",
    3: "Lineage is complete and checksums hold",
    4: "Every source row and request is accounted for",
    5: "Frozen rows are unchanged",
}
_MACHINE_ROLES = (*MODEL_ROLES, "rewriter_family")
_COLUMNS_OF_HOLDOUT = {
    "sources": ("source_family",),
    "generators": _MACHINE_ROLES,
    "rewriters": _MACHINE_ROLES,
    "styles": ("prompt_style",),
}
_NAMED_SOURCES = 5


@dataclass(frozen=True)
class Unchecked:
    invariant: int
    #: A whole sentence.
    reason: str
    #: Whether nothing at all of the invariant could be checked.
    wholly: bool = False


def unchecked(evidence: Evidence) -> list[Unchecked]:
    found = [*_without_text(evidence), *_without_authors(evidence.rows), *_holdouts(evidence)]
    families = (
        evidence.rows.select(["source", "source_family"]).group_by(["source", "source_family"]).aggregate([])
    )
    if "build_format" not in evidence.facts and len(families["source_family"].unique()) < len(families):
        found.append(Unchecked(1, "The version that built these rows compared authors only within a source."))
    if not len(evidence.ledger["frozen"]):
        found.append(Unchecked(5, "There is no earlier release to compare with.", wholly=True))
    return sorted(found, key=lambda entry: entry.invariant)


def status(invariant: int, gaps: Sequence[Unchecked]) -> Status:
    """The verdict on an invariant that no check found broken."""
    own = [gap for gap in gaps if gap.invariant == invariant]
    if any(gap.wholly for gap in own):
        return "not checked"
    return "partly checked" if own else "ok"


def with_claims(manifest: ReleaseManifest, evidence: Evidence) -> ReleaseManifest:
    """`manifest` with what its card may say: who wrote the rows, what is held out, and what went unchecked."""
    evidence = replace(evidence, facts=manifest)
    with counts.counting(texts=without_long(evidence.rows)) as count:
        writers = count("writers")
    audit = manifest["audit"].copy()
    audit["unchecked"] = list(map(asdict, unchecked(evidence)))
    return manifest | {"audit": audit, "writers": writers, "held_out": held_out_rows(evidence)}


def withheld_texts(evidence: Evidence) -> int:
    return int(evidence.rows["text"].null_count) if evidence.facts.get("text_withheld") else 0


def held_out_rows(evidence: Evidence) -> list[dict[str, str | int]]:
    """Each family that the recipe holds out, and how many rows name it."""
    rows = evidence.rows
    found: list[dict[str, str | int]] = []
    for kind, columns in _COLUMNS_OF_HOLDOUT.items():
        for family in getattr(evidence.recipe.splits.hold_out, kind):
            found.append({"kind": kind, "family": family, "texts": int(_naming(rows, columns, family).sum())})
    return found


def _naming(rows: pa.Table, columns: tuple[str, ...], family: str) -> Mask:
    return np.asarray(np.any([among(rows[column], [family]) for column in columns], axis=0))


def _without_text(evidence: Evidence) -> Iterator[Unchecked]:
    if withheld := withheld_texts(evidence):
        cause = f"The text of {withheld:,} rows is withheld"
        yield Unchecked(1, f"{cause}, so they were not searched for near duplicates and excerpts.")
        yield Unchecked(3, f"{cause}, so their checksums were not compared.")


def _without_authors(rows: pa.Table) -> Iterator[Unchecked]:
    by_people = among(rows["provenance"], [HUMAN]) & ~is_generated(rows)
    nameless = by_people & mask(rows["author"].is_null())
    if nameless.any():
        sources = sorted(rows["source"].filter(nameless).drop_null().unique().to_pylist())
        named = ", ".join(sources[:_NAMED_SOURCES]) + (" and others" if sources[_NAMED_SOURCES:] else "")
        yield Unchecked(
            1,
            f"{nameless.sum():,} of {by_people.sum():,} human texts name no author (in {named}), "
            "so their writers may be in two splits.",
        )


def _holdouts(evidence: Evidence) -> Iterator[Unchecked]:
    rows = evidence.rows
    held = held_out_rows(evidence)
    if not held:
        yield Unchecked(2, "The recipe holds no family out.", wholly=True)
    absent = [str(entry["family"]) for entry in held if not entry["texts"]]
    if absent:
        yield Unchecked(2, f"No row is of the held-out {', '.join(absent)}.", wholly=len(absent) == len(held))
    unknown = _naming(rows, _MACHINE_ROLES, UNKNOWN) & ~among(rows["split"], ["test"])
    if evidence.recipe.splits.hold_out.machines and unknown.any():
        yield Unchecked(
            2,
            f"{unknown.sum():,} rows outside test are by an unknown model or rewriter, "
            "which may be a held-out one.",
        )
