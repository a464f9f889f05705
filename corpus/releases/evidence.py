"""The stored rows of a catalog or a release, in one shape for freezing, verifying, auditing and reporting."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from corpus.catalog import connect, counts, fetching
from corpus.columns import among, conform, mask, take, with_columns
from corpus.errors import InputError
from corpus.gates.filtered_rows import FilteredRows
from corpus.long_columns import gather_rows, without_long
from corpus.progress import SILENT, Progress
from corpus.recipe import Recipe
from corpus.records import TEXTS, is_generated
from corpus.releases.folder import BuildFacts, Release
from corpus.schema import SPLITS
from corpus.scratch import ScratchSpace
from corpus.sources import license_terms
from corpus.splits.holdouts import tracks

#: The tables that a release keeps under `ledger/`.
LEDGER = ("links", "inputs", "rejections", "requests", "frozen")


@dataclass(frozen=True)
class Evidence:
    rows: pa.Table
    ledger: dict[str, pa.Table]
    #: The recipe, the boilerplate list and the rest of what a manifest holds.
    facts: BuildFacts
    #: Where `rows` lie, and where texts that are made from them go.
    scratch: ScratchSpace

    @property
    def recipe(self) -> Recipe:
        return Recipe.model_validate(self.facts["recipe"])


def from_catalog(folder: str | Path, *, raw: bool = True, progress: Progress = SILENT) -> Evidence:
    with connect(folder, progress=progress) as connection:
        facts = cast(BuildFacts, fetching.facts(connection) | {"models": fetching.model_use(connection)})
        if not fetching.is_complete(connection):
            raise InputError("The last build has not finished. Run `corpus build` to complete it.")
        scratch = ScratchSpace(folder)
        return Evidence(
            fetching.texts(connection, scratch, raw=raw), fetching.ledger(connection), facts, scratch
        )


def from_release(release: Release, *, raw: bool = True) -> Evidence:
    """As the files have it, whether or not their hashes hold."""
    columns = [name for name in TEXTS.names if raw or name != "raw_text"]
    scratch = ScratchSpace(release.path.resolve().parent)  # nothing is ever written inside a release
    parts = [conform(release.read_unchecked(split, columns, scratch), TEXTS) for split in SPLITS]
    ledger = {name: pq.read_table(release.path / "ledger" / f"{name}.parquet") for name in LEDGER}
    return Evidence(pa.concat_tables(parts), ledger, release.manifest, scratch)


def select(evidence: Evidence, *, complete_groups: bool, barred_terms: Collection[str]) -> Evidence:
    sieve = FilteredRows(without_long(evidence.rows), evidence.scratch)
    licenses = evidence.rows["license"]
    barred = [name for name in licenses.unique().to_pylist() if license_terms(name) in barred_terms]
    sieve.reject(among(licenses, barred) | (mask(licenses.is_null()) & (None in barred)), "license")
    if complete_groups:
        light = take(sieve.rows, np.flatnonzero(sieve.keep))
        with counts.counting(texts=light, rejections=evidence.ledger["rejections"]) as count:
            incomplete = [entry["group_id"] for entry in count("incomplete")]
        sieve.reject(
            among(sieve.rows["group_id"], incomplete) & ~mask(sieve.rows["benchmark"]), "incomplete_group"
        )
    if not sieve.keep.any():
        raise InputError("No row is left to freeze. `corpus audit` shows the rejections and the licences.")
    if sieve.keep.all():
        return evidence
    rows = with_columns(evidence.rows, track=tracks(sieve.rows, sieve.keep))
    rows = gather_rows(rows, np.flatnonzero(sieve.keep), evidence.scratch)
    return replace(evidence, rows=rows, ledger=_ledger(evidence.ledger, sieve))


def _ledger(ledger: dict[str, pa.Table], sieve: FilteredRows) -> dict[str, pa.Table]:
    generated = sieve.rows["id"].filter(is_generated(sieve.rows))
    requests: dict[str, list[str]] = {name: [] for name in generated.to_pylist()}
    for request in ledger["requests"].drop_null().to_pylist():
        requests.get(request["text_id"], []).append(request["id"])
    left = pa.concat_tables(sieve.rejections)
    left = with_columns(left, request_ids=[requests.get(name) for name in left["id"].to_pylist()])
    return ledger | {
        "rejections": pa.concat_tables([ledger["rejections"], conform(left, ledger["rejections"].schema)]),
        "links": ledger["links"].filter(~among(ledger["links"]["text_id"], left["id"])),
    }
