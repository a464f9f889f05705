"""The history of freezes: keeping the catalog, the journal and the folders in `releases/` in step."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, Final

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus.catalog import CATALOG_FILE, connect, fetching, writing
from corpus.catalog.connection import Connection
from corpus.catalog.journal import Journal
from corpus.catalog.strikes import strikes_in
from corpus.columns import among, positions, with_columns
from corpus.errors import InputError
from corpus.long_columns import LONG_COLUMNS, filled_from, gather_rows
from corpus.progress import Progress
from corpus.recipe import Recipe, load_recipe
from corpus.recipe.loading import RECIPE_FILE
from corpus.records import digest
from corpus.releases.evidence import Evidence, from_release
from corpus.releases.folder import Release, releases_in
from corpus.schema import SPLITS
from corpus.scratch import ScratchSpace
from corpus.sources import current_origin_digest
from corpus.splits.similarity import Boilerplate
from corpus.thai import TEXT_RULES

#: The version of the rules that a build follows. A catalog of an earlier one has to be built before a freeze.
BUILD_FORMAT: Final = 2
#: The journal's note of each release's name and hash, and of those that the curator has given up.
_RELEASES_NOTE = "releases"
_FORGOTTEN_NOTE = "forgotten releases"
#: All that a journal of format 1 says of its freezes.
_FROZEN_NOTE = "frozen"
_UNNAMED = "unnamed"
#: How and where models run changes no row.
_NOT_BUILT_ON: Any = {
    "folder": True,
    "ray": True,
    "budget": True,
    "models": {
        "__all__": {
            "engine",
            "url",
            "api_key_env",
            "concurrency",
            "price",
            "requests_per_minute",
            "tokens_per_minute",
            "batch",
            "answers_as",
        }
    },
}


def has_frozen(journal: Journal) -> bool:
    return _RELEASES_NOTE in journal.notes or _FROZEN_NOTE in journal.notes


def record_release(release: Release, folder: Path, progress: Progress) -> None:
    """Note a release that was just frozen from this folder's catalog."""
    journal = Journal(folder)
    rows = pa.concat_tables(release.read_unchecked(split, ["id"]) for split in SPLITS)
    with connect(folder, write=True, progress=progress) as connection, writing.transaction(connection):
        # The build's whole list: a release holds only the passages that its own rows have.
        boilerplate = fetching.facts(connection)["boilerplate"]
        writing.record_release(connection, release.sha256, release.manifest, rows, boilerplate)
        _note_releases(journal, fetching.releases(connection))
        writing.copy_journal(connection, journal, 0, journal.size)


def adopt_releases(folder: Path, progress: Progress) -> None:
    """Record the releases that the catalog does not know: they were copied in, or it was lost."""
    releases = releases_in(folder)
    known: dict[str, str] = {}
    if releases and (folder / CATALOG_FILE).exists():
        with connect(folder, progress=progress) as connection:
            known = {entry["name"]: entry["sha256"] for entry in fetching.releases(connection)}
    # Those with text go first, since a release without it may find its rows among theirs.
    for release in sorted(releases, key=lambda release: not release.has_text):
        original = release.manifest.get("filled_from") or release.sha256
        if release.name not in known:
            progress.note(f"Recording release {release.name} in the catalog.")
            _adopt(release, original, folder, progress)
            known[release.name] = original
        elif known[release.name] not in (original, release.sha256):
            raise InputError(
                f"{release.path} is not the release {release.name} that this project froze. Move it out of "
                "releases/, and put the project's own back if you have it."
            )


def _adopt(release: Release, sha256: str, folder: Path, progress: Progress) -> None:
    for split in SPLITS:
        release.checked(f"{split}.parquet")
    evidence = from_release(release)
    with connect(folder, write=True, progress=progress) as connection, writing.transaction(connection):
        frozen = fetching.fetch(connection, "SELECT DISTINCT id, split FROM store.release_rows")
        rows = evidence.rows
        _refuse_other_history(release, rows, frozen)
        new = gather_rows(rows, np.flatnonzero(~among(rows["id"], frozen["id"])), evidence.scratch)
        new = _with_text(new, release, connection, evidence.scratch)
        writing.adopt_rows(connection, new, evidence.ledger["requests"])
        boilerplate = Boilerplate.from_json(
            release.manifest["boilerplate"], new if not release.has_text else rows
        )
        writing.record_release(connection, sha256, release.manifest, rows, boilerplate.to_json())


def _refuse_other_history(release: Release, rows: pa.Table, frozen: pa.Table) -> None:
    places = positions(rows["id"], frozen["id"])
    shared = np.flatnonzero(places >= 0)
    differs = pc.not_equal(rows["split"].take(shared), frozen["split"].take(places[shared]).cast(pa.string()))
    if moved := pc.sum(differs).as_py():
        raise InputError(
            f"{release.path} has {moved:,} rows in other splits than this project's own releases, so no later "
            "release could keep faith with both. Move it out of releases/."
        )


def _with_text(rows: pa.Table, release: Release, connection: Connection, scratch: ScratchSpace) -> pa.Table:
    """A release without text takes it from the catalog's rows."""
    if not rows["text"].null_count:
        return rows
    stored = fetching.texts(connection, scratch, "true")
    places = positions(rows["text_sha256"], stored["text_sha256"])
    rows = with_columns(
        rows, **{name: filled_from(rows[name], stored[name], places, scratch) for name in LONG_COLUMNS}
    )
    if rows["text"].null_count:
        raise InputError(
            f"{release.path} has no text, and the catalog does not have its rows. "
            "Move it out of releases/, and put there what `corpus fill` makes of it."
        )
    return rows


def check_none_missing(
    folder: Path, recorded: Sequence[Mapping[str, Any]], journal: Journal, forget: Collection[str]
) -> None:
    """Stop if a freeze is known of, and neither the catalog nor `releases/` has its rows."""
    in_folder = releases_in(folder)
    present = {entry["name"] for entry in recorded} | {release.name for release in in_folder}
    expected = set(journal.notes.get(_RELEASES_NOTE, ()))
    expected.update(entry["name"] for release in in_folder for entry in release.manifest["earlier_releases"])
    if _FROZEN_NOTE in journal.notes and not expected and not present:
        expected.add(_UNNAMED)
    forgotten = set(journal.notes.get(_FORGOTTEN_NOTE, ()))
    missing = expected - present - forgotten
    if unknown := set(forget) - missing - forgotten:
        raise InputError(f"Release {min(unknown)} is not missing, so there is nothing to forget.")
    if names := sorted(missing - set(forget)):
        raise InputError(
            f"This project has frozen {', '.join(names)}, and neither {CATALOG_FILE} nor releases/ has those rows "
            "now. Without them, a frozen test text could reach train. Copy the release into releases/, or put "
            f"{CATALOG_FILE} back. If both are gone for good, build with --forget-release {names[0]}."
        )
    if missing:
        journal.note(_FORGOTTEN_NOTE, sorted(forgotten | missing))
    _note_releases(journal, recorded)


def _note_releases(journal: Journal, recorded: Sequence[Mapping[str, Any]]) -> None:
    known = journal.notes.get(_RELEASES_NOTE, {})
    today = known | {entry["name"]: entry["sha256"] for entry in recorded}
    if today != known:
        journal.note(_RELEASES_NOTE, today)


def strikes_digest(journal: Journal) -> str:
    return digest(strikes_in(journal))


def check_current(evidence: Evidence, folder: Path) -> None:
    """Refuse to freeze a build that is older than its recipe, its sources, its strikes or this program's rules."""
    facts: Mapping[str, Any] = evidence.facts
    journal = Journal(folder, read_only=True)
    with connect(folder) as connection:
        check_none_missing(folder, fetching.releases(connection), journal, ())
    if (facts.get("build_format"), facts["text_rules"]) != (BUILD_FORMAT, TEXT_RULES):
        raise _outdated("provenance-corpus")
    if journal.size and facts["strikes"] != strikes_digest(journal):
        raise _outdated("The list of struck rows")
    recipe = evidence.recipe.model_copy(update={"folder": folder})
    if (folder / RECIPE_FILE).exists():
        today = load_recipe(folder).model_dump(mode="json", exclude=_NOT_BUILT_ON)
        if today != recipe.model_dump(mode="json", exclude=_NOT_BUILT_ON):
            raise _outdated(RECIPE_FILE)
    if name := changed_source(recipe, facts):
        raise _outdated(f'The data of "{name}"')


def changed_source(recipe: Recipe, facts: Mapping[str, Any]) -> str | None:
    """The name of a source or an exclusion whose data are known to differ from what a build's `facts` record."""
    for sources, read in ((recipe.sources, facts["sources"]), (recipe.excluded_sources, facts["excluded"])):
        for source in sources:
            if current_origin_digest(source, recipe) not in (None, read[source.name].get("digest")):
                return source.name
    return None


def _outdated(what: str) -> InputError:
    return InputError(f"{what} has changed since the last build. Run `corpus build` first.")
