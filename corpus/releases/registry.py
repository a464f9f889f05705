"""Keeping the catalog's record of releases in step with the folders in `releases/`."""

from pathlib import Path

from corpus.catalog import CATALOG_FILE, connect, reading, writing
from corpus.catalog.connection import Notify
from corpus.errors import InputError
from corpus.records import SPLITS
from corpus.releases.evidence import from_release
from corpus.releases.folder import Release, releases_in

#: The journal's note that the catalog holds frozen rows.
FROZEN_NOTE = "frozen"


def adopt_releases(folder: Path, notify: Notify) -> None:
    """Record the releases that the catalog does not know: it was deleted, or a freeze was killed at its end."""
    releases = releases_in(folder)
    known: set[str] = set()
    if releases and (folder / CATALOG_FILE).exists():
        with connect(folder, notify=notify) as connection:
            known = {entry["name"] for entry in reading.releases(connection)}
    for release in releases:
        if release.name not in known:
            notify(f"Recording release {release.name} in the catalog.")
            _adopt(release, folder, notify)
            known.add(release.name)


def _adopt(release: Release, folder: Path, notify: Notify) -> None:
    for split in SPLITS:
        release.checked(f"{split}.parquet")
    evidence = from_release(release)
    with connect(folder, write=True, notify=notify) as connection, writing.transaction(connection):
        if writing.adopt_rows(connection, evidence.rows, evidence.ledger["requests"]).null_count:
            raise InputError(
                f"{release.path} has no text, and the catalog does not have its rows. "
                "Move it out of releases/, and put there what `corpus fill` makes of it."
            )
        writing.record_release(connection, release.sha256, release.manifest, evidence.rows)
