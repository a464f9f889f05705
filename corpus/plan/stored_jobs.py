"""Finished jobs as the journal keeps them. They stand for the work itself, so no prompt is ever needed again."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from corpus.catalog.journal import Journal
from corpus.json_records import Record

_NOTE = "job "
_SET_ASIDE = "jobs set aside"


class StoredText(Record):
    text: str
    #: None where it equals the last reply, or without replies the text.
    raw_text: str | None
    requests: list[str]
    #: The columns of the row that only its writer knew.
    columns: dict[str, Any]
    generated_at: datetime


class StoredRejection(Record):
    reason: str
    detail: str | None
    #: None where it equals the last reply.
    raw_text: str | None
    requests: list[str]


class Conditions(Record):
    """What a job was done with. It holds no name of the recipe's own."""

    #: A hash of the step's method, prompts and sampling, and of its models' decisive options.
    settings: str
    #: For each model of the step, all that it was known as: its name on a hub or server, and its revisions.
    models: list[list[str]]
    #: For a draft, a hash of the original's topic and of the model that its source names to write topics.
    topic: str | None = None
    scope: str | None = None
    band: tuple[float, float] | None = None
    retries: int = 0
    #: A hash of where and how its models ran.
    setup: str = ""


class StoredJob(Record):
    key: str
    #: The identity of the source row that it descends from, and that or the id of its parent.
    root: str
    parent: str
    #: The names that its source, source row and step had. They only serve to tell what a change would replace.
    source: str
    source_id: str
    step: str
    conditions: Conditions
    #: A hash of the text rules and the source's trimming that its texts have been through.
    form: str
    #: Who made it, as `Writer.lineage` said, and by family column the model behind that family.
    lineage: dict[str, Any]
    family_models: dict[str, str]
    #: The ids of the rows that were planned. There are fewer `texts` if it failed, and the last rejection says why.
    ids: list[str]
    texts: list[StoredText]
    rejections: list[StoredRejection]
    #: Whether it was made from the rows of a catalog or a release, and so cannot be run again on its replies.
    recovered: bool = False

    @property
    def failed(self) -> bool:
        return len(self.texts) < len(self.ids)


class StoredJobs:
    """The journal's finished jobs, by their key and by their parent."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self.by_key: dict[str, StoredJob] = {}
        self._by_parent = defaultdict[str, dict[str, StoredJob]](dict)
        self._index(
            StoredJob.model_validate(note) for key, note in journal.notes.items() if key.startswith(_NOTE)
        )

    def of_parent(self, parent: str) -> list[StoredJob]:
        return list(self._by_parent.get(parent, {}).values())

    def add(self, jobs: list[StoredJob]) -> None:
        self._journal.note_all({_NOTE + job.key: job for job in jobs})
        self._index(jobs)

    @property
    def set_aside(self) -> set[str]:
        """The keys of the jobs that the last build had no use for."""
        return set(self._journal.notes.get(_SET_ASIDE, ()))

    def note_set_aside(self, keys: set[str]) -> None:
        if keys != self.set_aside:
            self._journal.note(_SET_ASIDE, sorted(keys))

    def _index(self, jobs: Iterable[StoredJob]) -> None:
        for job in jobs:
            self.by_key[job.key] = job
            self._by_parent[job.parent][job.key] = job
