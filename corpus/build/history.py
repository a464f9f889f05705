"""What earlier builds and freezes leave for this build to respect."""

import json
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import reduce
from operator import or_
from typing import Any

import pyarrow as pa
from pydantic import ValidationError

from corpus.catalog import CATALOG_FILE, connect, fetching
from corpus.catalog.connection import CatalogBusyError, Connection
from corpus.catalog.journal import Journal
from corpus.columns import with_columns
from corpus.plan.originals import Originals
from corpus.plan.recovery import RECOVERED_NOTE, Recovery
from corpus.plan.stored_jobs import StoredJobs
from corpus.progress import Progress
from corpus.recipe import Recipe
from corpus.records import ID_STEM, TEXTS, is_generated
from corpus.releases.folder import releases_in
from corpus.releases.registry import adopt_releases, check_none_missing, has_frozen
from corpus.scratch import ScratchSpace
from corpus.splits.similarity import Boilerplate


@dataclass(frozen=True)
class History:
    originals: Originals
    stored_jobs: StoredJobs
    #: Every row that a release has had.
    frozen: pa.Table = field(default_factory=TEXTS.empty_table)
    boilerplate: Boilerplate = field(default_factory=Boilerplate)


def read_history(
    recipe: Recipe,
    journal: Journal,
    scratch: ScratchSpace,
    progress: Progress,
    *,
    dry_run: bool,
    forget: Collection[str],
) -> History:
    """Bring the journal, the catalog and `releases/` into step, and read what they hold."""
    folder = recipe.folder
    if not dry_run:
        adopt_releases(folder, progress)
    if (folder / CATALOG_FILE).exists():
        # Before the first freeze the journal holds all that matters, so an open notebook need not hold up the start.
        needed = has_frozen(journal) or releases_in(folder) or not journal.size or journal.version == 1
        try:
            with connect(folder, patience=float("inf") if needed else 1, progress=progress) as connection:
                return _read(connection, recipe, journal, scratch, forget)
        except CatalogBusyError:
            if needed:
                raise
    check_none_missing(folder, [], journal, forget)
    return History(Originals(journal), StoredJobs(journal))


def _read(
    connection: Connection, recipe: Recipe, journal: Journal, scratch: ScratchSpace, forget: Collection[str]
) -> History:
    fetching.restore_journal(connection, journal)
    releases = fetching.releases(connection)
    check_none_missing(recipe.folder, releases, journal, forget)
    lists = [Boilerplate.from_json(json.loads(release["boilerplate"])) for release in releases]
    history = History(
        originals=Originals(journal),
        stored_jobs=StoredJobs(journal),
        frozen=fetching.frozen_texts(connection, scratch) if releases else TEXTS.empty_table(),
        boilerplate=reduce(or_, lists, Boilerplate()),
    )
    _recover_jobs(connection, history, recipe, journal, scratch)
    return history


def _recover_jobs(
    connection: Connection, history: History, recipe: Recipe, journal: Journal, scratch: ScratchSpace
) -> None:
    """Give the journal the generated rows that only a catalog of format 1, or an adopted release, has."""
    facts = fetching.stored_facts(connection)
    had_steps = bool(facts) and any(facts["recipe"][steps] for steps in ("generators", "rewriters"))
    is_format_1 = had_steps and "build_format" not in facts and RECOVERED_NOTE not in journal.notes
    rejections = []
    if is_format_1:
        built_under = facts["recipe"]
        retired = fetching.texts(connection, scratch, "retired")
        rows = pa.concat_tables(
            [
                with_columns(fetching.texts(connection, scratch), retired=False),
                with_columns(retired, retired=True),
            ]
        )
        rejections = fetching.generated_rejections(connection)
    else:
        releases = releases_in(recipe.folder) if len(history.frozen) else []
        built_under = releases[-1].manifest["recipe"] if releases else {}
        rows = with_columns(history.frozen, retired=False)

    known = {row_id[:ID_STEM] for job in history.stored_jobs.by_key.values() for row_id in job.ids}
    generated = rows["id"].filter(is_generated(rows)).to_pylist()
    unknown = {row_id for row_id in generated if row_id[:ID_STEM] not in known}
    if not unknown and not is_format_1:
        return
    all_rows = rows.to_pylist()
    recovery = Recovery(all_rows, _recipe_or(built_under, recipe), fetching.uses(connection), journal)
    recovery.register_originals(history.originals)
    history.stored_jobs.add(recovery.jobs([row for row in all_rows if row["id"] in unknown], rejections))
    if is_format_1:
        journal.note(RECOVERED_NOTE, True)


def _recipe_or(stored: dict[str, Any], today: Recipe) -> Recipe:
    """A release's recipe has lost its local paths, and may be no valid recipe without them."""
    try:
        return Recipe.model_validate(stored | {"folder": today.folder})
    except ValidationError:
        return today
