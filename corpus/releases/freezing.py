"""Turning the catalog into a release."""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import pyarrow as pa

from corpus.audit import audit_rows
from corpus.audit.balance import contacts_remark, late_humans_remark
from corpus.audit.findings import Audit
from corpus.audit.shortcuts import probe_remark, without_wording
from corpus.catalog import connect, fetching, writing
from corpus.catalog.connection import exclusive
from corpus.columns import among, as_list, mask
from corpus.errors import CheckError, InputError
from corpus.progress import SILENT, Progress
from corpus.releases import sealing
from corpus.releases.coverage import with_claims
from corpus.releases.evidence import Evidence, from_catalog, select
from corpus.releases.folder import (
    FORMAT_VERSION,
    RELEASES,
    FreezeOptions,
    Release,
    ReleaseManifest,
    open_release,
)
from corpus.releases.private_names import project_secret
from corpus.releases.public_facts import private_names
from corpus.releases.public_rows import publish
from corpus.releases.registry import adopt_releases, check_current, record_release
from corpus.releases.verification import verify
from corpus.releases.withholding import SEALED, withhold
from corpus.schema import SPLITS
from corpus.splits.similarity import Boilerplate

LICENSE_TERMS = ("non-commercial", "unknown")
_NAME = re.compile(r"\w[\w.-]{0,99}")
_PACKAGES = ("provenance-corpus", "duckdb", "pyarrow", "pythainlp", "torch", "transformers", "vllm")


def freeze(
    name: str,
    folder: str | Path = ".",
    *,
    accept_shortcuts: bool = False,
    complete_groups: bool = False,
    exclude_licenses: str | Collection[str] = (),
    without_text: bool = False,
    progress: Progress = SILENT,
) -> Release:
    """Write `releases/<name>`, once the written files have passed `verify` and the shortcut probe."""
    folder = Path(folder)
    exclude_licenses = as_list(exclude_licenses)
    if not _NAME.fullmatch(name):
        raise InputError(
            f'"{name}" cannot name a release. Use letters, digits, dots and dashes, as in "v1.2".'
        )
    if unknown := set(exclude_licenses) - set(LICENSE_TERMS):
        raise InputError(f'"{min(unknown)}" is no kind of licence. Use {" or ".join(LICENSE_TERMS)}.')
    options: FreezeOptions = {
        "accept_shortcuts": accept_shortcuts,
        "complete_groups": complete_groups,
        "exclude_licenses": sorted(exclude_licenses),
        "text_withheld": without_text,
    }
    with exclusive(folder):
        adopt_releases(folder, progress)
        with sealing.staged(folder / RELEASES / name) as draft:
            written = _write(draft, name, folder, options, progress)
            # The check reads the files back, and would otherwise hold every key a second time.
            pa.default_memory_pool().release_unused()
            if violations := verify(written).violations:
                raise CheckError(
                    "\n".join(["Nothing was frozen: the rows fail `corpus verify`.", *map(str, violations)])
                )
        release = open_release(folder / RELEASES / name)
        record_release(release, folder, progress)
    return release


def _write(draft: Path, name: str, folder: Path, options: FreezeOptions, progress: Progress) -> Release:
    with connect(folder, progress=progress) as connection:
        earlier = [{key: entry[key] for key in ("name", "sha256")} for entry in fetching.releases(connection)]
        secret = project_secret(folder, connection)
    if name in (entry["name"] for entry in earlier):
        raise InputError(f"The catalog already has a release named {name}. Choose another name.")
    evidence = from_catalog(folder, progress=progress)
    check_current(evidence, folder)
    had = evidence.rows["split"].unique().to_pylist()
    evidence = select(
        evidence, complete_groups=options["complete_groups"], barred_terms=options["exclude_licenses"]
    )
    rows = evidence.rows
    with connect(folder, progress=progress) as connection:
        spans = fetching.spans(connection, rows["id"], evidence.scratch)
    if emptied := [split for split in SPLITS if split in had and not among(rows["split"], [split]).any()]:
        progress.note(
            f"The options leave no row in {', '.join(emptied)}. `corpus audit` shows the licences and the groups."
        )
    public = publish(evidence, private_names(evidence.facts, folder, secret))
    audit = _audited(public, options, progress)
    boilerplate = Boilerplate.from_json(evidence.facts["boilerplate"])
    hidden = None
    if options["text_withheld"]:
        withheld = withhold(public.rows, public.scratch)
        hidden = mask(withheld.rows["text"].is_null())
        sealing.write_table(draft, SEALED, withheld.sealed)
        audit["shortcuts"] = without_wording(audit["shortcuts"])
        public = replace(public, rows=withheld.rows)
    sealing.write_rows(draft, public.rows, public.facts)
    sealing.write_table(draft, "spans.parquet", spans)
    for key, table in public.ledger.items():
        sealing.write_table(draft, f"ledger/{key}.parquet", table)
    manifest: ReleaseManifest = {
        "format_version": FORMAT_VERSION,
        "name": name,
        "created_at": writing.now().isoformat(),
        "counts": {split: int(among(rows["split"], [split]).sum()) for split in SPLITS},
        **options,
        "earlier_releases": earlier,
        "packages": _versions(),
        **public.facts,
        "boilerplate": boilerplate.to_release(rows, evidence.recipe.similarity.shingle, hidden),
        "audit": audit,
        "writers": [],
        "held_out": [],
        "files": {},
    }
    return sealing.seal(draft, with_claims(manifest, public))


def _audited(evidence: Evidence, options: FreezeOptions, progress: Progress) -> Audit:
    """The audit, unless the probe refuses the rows. What a curator should know before publishing is noted."""
    audit = audit_rows(evidence.rows, evidence.ledger["rejections"], evidence.recipe)
    shortcuts = audit["shortcuts"]
    if not shortcuts["passed"] and not options["accept_shortcuts"]:
        pointer = " `corpus audit` gives the figures by source." if shortcuts["by_source"] else ""
        raise CheckError(
            f"Nothing was frozen. {probe_remark(shortcuts)}{pointer} "
            "Mend the sources with strip, where or topic_writer, or pass --accept-shortcuts. "
            "A text that strip changes is drafted and edited anew."
        )
    if remark := late_humans_remark(audit["dates"], audit["human_cutoff"]):
        progress.note(remark)
    if not options["text_withheld"] and (remark := contacts_remark(audit["contacts"])):
        progress.note(remark)
    return audit


def _versions() -> dict[str, str]:
    found = {}
    for package in _PACKAGES:
        with suppress(PackageNotFoundError):
            found[package] = version(package)
    return found
