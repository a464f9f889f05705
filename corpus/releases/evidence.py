"""The stored rows of a catalog or a release, in one shape for verifying, auditing and reporting."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from corpus.catalog import connect, reading
from corpus.catalog.connection import Notify, ignore
from corpus.columns import conform
from corpus.errors import InputError
from corpus.recipe import Recipe
from corpus.records import SPLITS, TEXTS
from corpus.releases.folder import Release

#: The tables that a release keeps under `ledger/`.
LEDGER = ("links", "inputs", "rejections", "requests", "frozen")


@dataclass(frozen=True)
class Evidence:
    rows: pa.Table
    ledger: dict[str, pa.Table]
    #: The recipe, the boilerplate list and the rest of what a manifest holds.
    facts: dict[str, Any]

    @property
    def recipe(self) -> Recipe:
        return Recipe.model_validate(self.facts["recipe"])


def from_catalog(folder: Path, *, raw: bool = True, notify: Notify = ignore) -> Evidence:
    with connect(folder, notify=notify) as connection:
        facts = reading.facts(connection) | {"models": reading.model_use(connection)}
        if not reading.is_complete(connection):
            raise InputError("The last build has not finished. Run `corpus build` to complete it.")
        return Evidence(reading.texts(connection, raw=raw), reading.ledger(connection), facts)


def from_release(release: Release, *, raw: bool = True) -> Evidence:
    """As the files have it, whether or not their hashes hold."""
    columns = [name for name in TEXTS.names if raw or name != "raw_text"]
    parts = [
        conform(pq.read_table(release.path / f"{split}.parquet", columns=columns), TEXTS) for split in SPLITS
    ]
    ledger = {name: pq.read_table(release.path / "ledger" / f"{name}.parquet") for name in LEDGER}
    return Evidence(pa.concat_tables(parts), ledger, release.manifest)
