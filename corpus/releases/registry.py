"""Keeping the catalog's record of releases in step with the folders in `releases/`."""

from pathlib import Path

import pyarrow as pa

from corpus.catalog import CATALOG_FILE, connect, fetching, writing
from corpus.catalog.journal import Journal
from corpus.errors import InputError
from corpus.progress import Progress
from corpus.recipe import load_recipe
from corpus.recipe.loading import RECIPE_FILE
from corpus.records import TEXTS
from corpus.releases.evidence import Evidence, from_release
from corpus.releases.folder import Release, releases_in
from corpus.schema import SPLITS

#: The journal's note that the catalog holds frozen rows.
FROZEN_NOTE = "frozen"


def adopt_releases(folder: Path, progress: Progress) -> None:
    """Record the releases that the catalog does not know: it was deleted, or a freeze was killed at its end."""
    releases = releases_in(folder)
    known: set[str] = set()
    if releases and (folder / CATALOG_FILE).exists():
        with connect(folder, progress=progress) as connection:
            known = {entry["name"] for entry in fetching.releases(connection)}
    for release in releases:
        if release.name not in known:
            progress.note(f"Recording release {release.name} in the catalog.")
            _adopt(release, folder, progress)
            known.add(release.name)


def _adopt(release: Release, folder: Path, progress: Progress) -> None:
    for split in SPLITS:
        release.checked(f"{split}.parquet")
    evidence = from_release(release)
    with connect(folder, write=True, progress=progress) as connection, writing.transaction(connection):
        if writing.adopt_rows(connection, evidence.rows, evidence.ledger["requests"]).null_count:
            raise InputError(
                f"{release.path} has no text, and the catalog does not have its rows. "
                "Move it out of releases/, and put there what `corpus fill` makes of it."
            )
        writing.record_release(connection, release.sha256, release.manifest, evidence.rows)


def record_release(release: Release, folder: Path, progress: Progress) -> None:
    """Note a release that was just frozen from this folder's catalog."""
    Journal(folder).note(FROZEN_NOTE, True)
    columns = [name for name in TEXTS.names if name not in ("text", "raw_text")]
    rows = pa.concat_tables(release.read_unchecked(split, columns) for split in SPLITS)
    with connect(folder, write=True, progress=progress) as connection, writing.transaction(connection):
        writing.record_release(connection, release.sha256, release.manifest, rows)


def check_current(evidence: Evidence, folder: Path) -> None:
    if (folder / RECIPE_FILE).exists():
        now = load_recipe(folder)
        built = evidence.recipe
        # How and where models run changes no row.
        same = {
            "folder": True,
            "ray": True,
            "models": {"__all__": {"engine", "url", "api_key_env", "concurrency"}},
        }
        if now.model_dump(mode="json", exclude=same) != built.model_dump(mode="json", exclude=same):  # type: ignore[arg-type]
            raise InputError(f"{RECIPE_FILE} has changed since the last build. Run `corpus build` first.")
