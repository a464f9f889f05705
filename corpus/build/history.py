"""What earlier builds and freezes leave for this build to respect."""

import json
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa

from corpus.catalog import CATALOG_FILE, connect, fetching
from corpus.catalog.connection import CatalogBusyError
from corpus.catalog.journal import Journal
from corpus.progress import Progress
from corpus.records import TEXTS
from corpus.releases.folder import releases_in
from corpus.releases.registry import FROZEN_NOTE, adopt_releases
from corpus.splits.similarity import Boilerplate


@dataclass(frozen=True)
class History:
    frozen: pa.Table = field(default_factory=TEXTS.empty_table)
    boilerplate: Boilerplate = field(default_factory=Boilerplate)
    #: The frozen row that each request went into.
    uses: dict[str, str] = field(default_factory=dict)


def read_history(folder: Path, journal: Journal, progress: Progress, *, dry_run: bool) -> History:
    if not dry_run:
        adopt_releases(folder, progress)
    if not (folder / CATALOG_FILE).exists():
        return History()
    # Before the first freeze the journal holds all that matters, so an open notebook need not hold up the start.
    needed = FROZEN_NOTE in journal.notes or releases_in(folder) or not journal.size
    try:
        with connect(folder, patience=float("inf") if needed else 1, progress=progress) as connection:
            fetching.restore_journal(connection, journal)
            releases = fetching.releases(connection)
            if not releases:
                return History()
            boilerplate = Boilerplate.from_json(json.loads(releases[-1]["boilerplate"]))
            return History(fetching.frozen_texts(connection), boilerplate, fetching.frozen_uses(connection))
    except CatalogBusyError:
        if needed:
            raise
        return History()
