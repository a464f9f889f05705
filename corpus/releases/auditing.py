"""The audit of a catalog or a release, with its leaks."""

from dataclasses import asdict
from pathlib import Path

from corpus.audit import audit_rows
from corpus.audit.findings import Audit
from corpus.errors import InputError
from corpus.releases.evidence import Evidence, from_catalog, from_release
from corpus.releases.folder import Release, open_release
from corpus.releases.verification import check


def audit(
    release: str | Path | Release | None = None, folder: str | Path = ".", *, raw: bool = False
) -> Audit:
    """Audit a release, or with none the catalog of `folder`. With `raw` the probe reads `raw_text`."""
    return audit_evidence(gather(release, folder), raw=raw)


def gather(release: str | Path | Release | None, folder: str | Path) -> Evidence:
    if release is None:
        return from_catalog(Path(folder))
    release = open_release(release, Path(folder))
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
    found["violations"] = [asdict(violation) for violation in check(evidence, []).violations]
    return found
