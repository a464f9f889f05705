"""The audit of a catalog or a release, with its leaks."""

from copy import deepcopy
from dataclasses import asdict
from pathlib import Path

from corpus.audit import audit_rows
from corpus.audit.balance import class_gaps
from corpus.audit.findings import Audit
from corpus.catalog import counts
from corpus.errors import InputError
from corpus.releases.evidence import Evidence, from_catalog, from_release
from corpus.releases.folder import Release, chosen_release
from corpus.releases.verification import check


def audit(
    release: str | Path | Release | None = None, folder: str | Path = ".", *, raw: bool = False
) -> Audit:
    """Audit a release, or with none the catalog of `folder`. With `raw` the probe reads `raw_text`."""
    return audit_evidence(gather(release, folder), raw=raw)


def gather(release: str | Path | Release | None, folder: str | Path) -> Evidence:
    release = chosen_release(release, Path(folder))
    if release is None:
        return from_catalog(Path(folder))
    if not release.has_text:
        raise InputError(
            f"Release {release.name} has no text. Its audit is in its manifest; or run `corpus fill`."
        )
    for file in release.manifest["files"]:
        release.checked(file)
    return from_release(release)


def audit_evidence(evidence: Evidence, *, raw: bool = False) -> Audit:
    found = audit_rows(
        evidence.rows, evidence.ledger["rejections"], evidence.recipe, "raw_text" if raw else "text"
    )
    return _verified(found, evidence)


def stored_audit(release: Release, evidence: Evidence) -> Audit:
    """The audit that `freeze` made while it had the text, with the invariants checked again."""
    found = deepcopy(release.manifest["audit"])
    # A release of format 1 may lack any of these.
    with counts.counting(texts=evidence.rows, rejections=evidence.ledger["rejections"]) as count:
        found["groups"] = count("groups")[0]
    found["shortcuts"].setdefault("unmatched", None)
    found.setdefault("contacts", [])
    found.setdefault("class_gaps", class_gaps(evidence.rows))
    return _verified(found, evidence)


def _verified(found: Audit, evidence: Evidence) -> Audit:
    verification = check(evidence, [])
    found["violations"] = list(map(asdict, verification.violations))
    found["unchecked"] = list(map(asdict, verification.unchecked))
    return found
