"""Proving the invariants from the stored rows, never from a stored verdict."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus.catalog import connect, fetching
from corpus.catalog.invariants import failed_checks
from corpus.columns import among, mask, positions
from corpus.gates.sieve import descend
from corpus.labels import class_labels, label_columns
from corpus.releases.evidence import Evidence, from_catalog, from_release
from corpus.releases.folder import Release, open_release
from corpus.schema import LABELS, SPLITS
from corpus.splits.holdouts import of_held_out_machine, of_held_out_source
from corpus.splits.leaks import leaks
from corpus.splits.similarity import Boilerplate

INVARIANTS = {
    1: "Nothing linked is in two splits",
    2: "Held-out families are in test only",
    3: "Lineage is complete and checksums hold",
    4: "Every source row and request is accounted for",
    5: "Frozen rows are unchanged",
}


@dataclass(frozen=True)
class Violation:
    invariant: int
    problem: str
    #: The rows, requests or files at fault.
    ids: list[str]

    def __str__(self) -> str:
        more = f" and {len(self.ids) - 10:,} more" if len(self.ids) > 10 else ""
        return f"Invariant {self.invariant}: {self.problem}: {', '.join(self.ids[:10])}{more}"


@dataclass(frozen=True)
class Verification:
    texts: int
    #: Rows whose text the release withholds, so that only their links and lineage were checked.
    withheld: int
    violations: list[Violation]

    @property
    def ok(self) -> bool:
        return not self.violations


def verify(release: str | Path | Release | None = None, folder: str | Path = ".") -> Verification:
    """Check a release, or with none the catalog of `folder`."""
    if release is None:
        evidence = from_catalog(Path(folder), raw=False)
        with connect(folder) as connection:
            lost = fetching.lost_frozen_ids(connection)
        return check(evidence, [Violation(5, "a frozen row is gone from the catalog", lost)] if lost else [])
    release = open_release(release, Path(folder))
    changed = [file for file in release.manifest["files"] if not release.is_intact(file)]
    found = (
        [Violation(3, "a file is missing or differs from its hash in the manifest", changed)]
        if changed
        else []
    )
    try:
        return check(from_release(release, raw=False), found + list(_misfiled(release)))
    except (OSError, pa.ArrowException) as error:
        return Verification(
            0, 0, [*found, Violation(3, "a file cannot be read", [str(error).splitlines()[0]])]
        )


def check(evidence: Evidence, found: list[Violation]) -> Verification:
    rows = evidence.rows
    withheld = rows["text"].null_count if evidence.facts.get("text_withheld") else 0
    bodies = rows.filter(rows["text"].is_valid()) if withheld else rows
    found = [*found, *_leaks(evidence), *_exposed(evidence), *_uncounted(evidence)]
    found += [Violation(*failure) for failure in failed_checks(rows, bodies, evidence.ledger)]
    return Verification(len(rows), withheld, sorted(found, key=lambda violation: violation.invariant))


def _leaks(evidence: Evidence) -> Iterator[Violation]:
    rows = evidence.rows
    known = Boilerplate.from_json(evidence.facts["boilerplate"])
    for kind, edges in leaks(rows, evidence.ledger["links"], evidence.recipe.similarity, known):
        if edges.size:
            ids = dict.fromkeys(rows["id"].take(edges.T.ravel()).to_pylist())
            yield Violation(1, f"one {kind} is in two splits", list(map(str, ids)))


def _exposed(evidence: Evidence) -> Iterator[Violation]:
    rows = evidence.rows
    hold_out = evidence.recipe.splits.hold_out
    parents = positions(rows["parent_id"], rows["id"])
    held = descend(of_held_out_source(rows, hold_out), parents) | of_held_out_machine(rows, parents, hold_out)
    if ids := rows["id"].filter(held & ~among(rows["split"], ["test"])).to_pylist():
        yield Violation(2, "a held-out family is outside test", ids)


def _uncounted(evidence: Evidence) -> Iterator[Violation]:
    listed = {
        entry["values"]: entry["counts"]
        for entry in evidence.ledger["inputs"]["source"].value_counts().to_pylist()
    }
    if names := [
        name
        for name, origin in evidence.facts["sources"].items()
        if origin["rows_read"] != listed.get(name, 0)
    ]:
        yield Violation(4, "a source has not as many rows on record as were read", names)


def _misfiled(release: Release) -> Iterator[Violation]:
    for split in SPLITS:
        rows = release.read_unchecked(split, ["id", "split", "provenance", "total_edit_ratio", *LABELS])
        if ids := rows["id"].filter(~among(rows["split"], [split])).to_pylist():
            yield Violation(1, f"a row of another split is in {split}.parquet", ids)
        by_class_alone = release.manifest["format_version"] == 1
        expected = class_labels(rows["provenance"]) if by_class_alone else label_columns(rows)
        differs = [
            mask(pc.not_equal(pc.fill_null(rows[name], -1), pc.fill_null(values, -1)))
            for name, values in expected.items()
        ]
        if ids := rows["id"].filter(np.any(differs, axis=0)).to_pylist():
            yield Violation(3, "a label does not follow from the provenance", ids)
