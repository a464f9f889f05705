"""Proving the invariants from the stored rows, never from a stored verdict."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus.catalog import connect, fetching
from corpus.catalog.invariants import failed_checks
from corpus.columns import among, mask, positions
from corpus.gates.filtered_rows import descend
from corpus.labels import class_labels, label_columns
from corpus.long_columns import gather_rows
from corpus.releases.coverage import INVARIANTS, Status, Unchecked, status, unchecked, withheld_texts
from corpus.releases.evidence import Evidence, from_catalog, from_release
from corpus.releases.folder import Release, chosen_release
from corpus.schema import LABELS, SPLITS
from corpus.splits.holdouts import of_held_out_machine, of_held_out_source
from corpus.splits.leaks import leaks
from corpus.splits.similarity import Boilerplate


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
    #: What the rows give no means to check.
    unchecked: list[Unchecked] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        """Whether no check failed. `statuses` says which could be made."""
        return not self.violations

    @property
    def statuses(self) -> dict[int, Status]:
        """The verdict on each invariant. It is "ok" only where all of it was checked."""
        failed = {violation.invariant for violation in self.violations}
        return {
            invariant: "FAILED" if invariant in failed else status(invariant, self.unchecked)
            for invariant in INVARIANTS
        }


def verify(release: str | Path | Release | None = None, folder: str | Path = ".") -> Verification:
    """Check a release, or with none the catalog of `folder`."""
    release = chosen_release(release, Path(folder))
    if release is None:
        evidence = from_catalog(Path(folder), raw=False)
        with connect(folder) as connection:
            lost = fetching.lost_frozen_ids(connection)
        return check(evidence, [Violation(5, "a frozen row is gone from the catalog", lost)] if lost else [])
    changed = [file for file in release.manifest["files"] if not release.is_intact(file)]
    found = (
        [Violation(3, "a file is missing or differs from its hash in the manifest", changed)]
        if changed
        else []
    )
    try:
        return check(from_release(release, raw=False), found + list(_misfiled(release)))
    except (OSError, pa.ArrowException) as error:
        found.append(Violation(3, "a file cannot be read", [str(error).splitlines()[0]]))
        skipped = [
            Unchecked(invariant, "The rows could not be read.", wholly=True) for invariant in INVARIANTS
        ]
        return Verification(0, 0, found, skipped)


def check(evidence: Evidence, found: list[Violation]) -> Verification:
    rows = evidence.rows
    withheld = withheld_texts(evidence)
    bodies = rows.select(["id", "text", "text_sha256"])
    if withheld:
        bodies = gather_rows(bodies, np.flatnonzero(mask(rows["text"].is_valid())), evidence.scratch)
    found = [*found, *_leaks(evidence), *_exposed(evidence), *_uncounted(evidence)]
    found += [Violation(*failure) for failure in failed_checks(rows, bodies, evidence.ledger)]
    found.sort(key=lambda violation: violation.invariant)
    return Verification(len(rows), withheld, found, unchecked(evidence))


def _leaks(evidence: Evidence) -> Iterator[Violation]:
    rows = evidence.rows
    known = Boilerplate.from_json(evidence.facts["boilerplate"], rows)
    # The builds of format 1 kept an author together only within one source.
    author_scope = "source_family" if "build_format" in evidence.facts else "source"
    settings = evidence.recipe.similarity
    for kind, edges in leaks(rows, evidence.ledger["links"], settings, known, evidence.scratch, author_scope):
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
