"""Telling that a build would change nothing, so that its rerun only has to hash the sources."""

from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from corpus.build.summary import Summary
from corpus.caching import BuildCache
from corpus.catalog import CATALOG_FILE
from corpus.catalog.journal import JOURNAL_FILE
from corpus.catalog.writing import Snapshot
from corpus.errors import InputError
from corpus.files import file_sha256
from corpus.progress import Progress
from corpus.recipe import Recipe
from corpus.records import digest
from corpus.releases.folder import releases_in
from corpus.releases.registry import changed_source
from corpus.sources.files import find_files

_NAME = "last build"
#: DuckDB's headers, which change with every write that it completes.
_HEADER_BYTES = 3 * 4096


class LastBuild:
    """What the last build said, and the state in which it left the project.

    Only a build without models is remembered: what a model would do depends on more than the project's files.
    """

    def __init__(self, recipe: Recipe, cache: BuildCache, progress: Progress) -> None:
        self._recipe = recipe
        self._cache = cache
        self._uses_models = bool(recipe.generators or recipe.rewriters or recipe.similarity.paraphrase_model)
        # Before anything is read, so that a file that changes during the build counts as changed.
        self._files = [] if self._uses_models else _source_files(recipe)
        #: Passes all on to `progress`, and keeps the notes for the rerun to repeat.
        self.progress = _NoteTaker(progress)

    def repeat(self) -> Summary | None:
        """The last build's summary, once its notes have been given again. None if anything has changed since."""
        last = self._cache.recall(_NAME)
        if last is None or self._uses_models or last["state"] != self._state():
            return None
        if changed_source(self._recipe, last["facts"]):
            return None
        for message in last["notes"]:
            self.progress.note(message)
        return Summary(**last["summary"])

    def remember(self, snapshot: Snapshot, summary: Summary) -> None:
        """Call it once the catalog is written and closed."""
        digests = {
            kind: {name: {"digest": origin.get("digest")} for name, origin in snapshot.facts[kind].items()}
            for kind in ("sources", "excluded")
        }
        # A reader of the user's own has no digest, and could give anything next time.
        is_known = all(origin["digest"] for origins in digests.values() for origin in origins.values())
        if is_known and not self._uses_models:
            last = {
                "state": self._state(),
                "facts": digests,
                "notes": self.progress.notes,
                "summary": asdict(summary),
            }
            self._cache.keep(snapshot.tables["texts"]["text"].nbytes, _NAME, last)

    def _state(self) -> str:
        folder = self._recipe.folder
        journal = folder / JOURNAL_FILE
        return digest(
            self._recipe.model_dump(mode="json"),
            self._files,
            file_sha256(journal) if journal.exists() else None,
            [_stamp(file) for file in sorted(folder.glob(f"{CATALOG_FILE}*"))],
            _catalog_header(folder),
            [release.sha256 for release in releases_in(folder)],
        )


class _NoteTaker(Progress):
    def __init__(self, progress: Progress) -> None:
        self.notes: list[str] = []
        self._progress = progress

    def note(self, message: str) -> None:
        self.notes.append(message)
        self._progress.note(message)

    def stage(self, name: str, total: int | None = None) -> None:
        self._progress.stage(name, total)

    def update(self, done: int, tokens: int = 0) -> None:
        self._progress.update(done, tokens)


def _source_files(recipe: Recipe) -> list[tuple[str, int, int]]:
    stamps: list[tuple[str, int, int]] = []
    for source in (*recipe.sources, *recipe.excluded_sources):
        with suppress(InputError, OSError):  # reading the source will say what is wrong
            stamps += map(_stamp, find_files(source.path, recipe.folder) if source.path else [])
    return stamps


def _stamp(file: Path) -> tuple[str, int, int]:
    status = file.stat()
    return file.name, status.st_size, status.st_mtime_ns


def _catalog_header(folder: Path) -> str | None:
    with suppress(OSError), (folder / CATALOG_FILE).open("rb") as file:
        return file.read(_HEADER_BYTES).hex()
    return None
