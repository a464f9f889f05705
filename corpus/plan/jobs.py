"""The plan: a tree of jobs for each group. Every id is known before any model runs."""

from collections import Counter
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from corpus.generators.writers import Writer
from corpus.plan.recipe_writers import RecipeWriters
from corpus.records import Row, digest
from corpus.schema import HUMAN, RAW_AI

W = TypeVar("W", bound=Writer)


@dataclass(slots=True, eq=False)
class Job:
    """One use of one writer on one parent: a draft, or a rewrite."""

    #: Its place in the group: the source row, and the names of the steps that lead here. It seeds the job.
    key: str
    #: The ids of the rows that it makes. Unlike `key`, they change with the settings of those steps.
    ids: list[str]
    writer: Writer
    #: The source row that it descends from, or that a draft is matched to.
    root: Row
    children: list["Job"] = field(default_factory=list)

    def walk(self) -> Iterator["Job"]:
        yield self
        for child in self.children:
            yield from child.walk()


class Planner:
    """Decides which writers work on which source rows."""

    def __init__(self, writers: RecipeWriters, started: Container[str]) -> None:
        """`started` holds the keys of the jobs that have stored replies."""
        self._writers = writers
        self._recipe = writers.recipe
        self._started = started
        self._turns = Counter[tuple[object, ...]]()

    def plan(self, rows: Sequence[Row]) -> list[Job]:
        """The jobs that start from these source rows."""
        jobs: list[Job] = []
        drafted_groups = set()
        for key, row in sorted((digest(self._recipe.seed, row["id"]), row) for row in rows):
            if row["provenance"] == HUMAN and row["group_id"] not in drafted_groups:
                drafted_groups.add(row["group_id"])
                jobs += self._drafts(key, row)
            jobs += self._rewrites(key, row["id"], row, row["provenance"], None)
        return jobs

    def _drafts(self, parent_key: str, root: Row) -> Iterator[Job]:
        count = self._recipe.plan.drafts_per_group
        for key, writer in self._choose(self._writers.generators, count, parent_key, root, "draft"):
            topic_writer = writer.topic_writer(root)
            topic = topic_writer.identity if topic_writer else root["topic"]
            draft_id = digest(key, self._writers.settings[writer.step.name], topic)
            children = self._rewrites(key, draft_id, root, RAW_AI, None)
            yield Job(key, [draft_id], writer, root, list(children))

    def _rewrites(
        self, parent_key: str, parent_id: str, root: Row, origin: str, after: str | None
    ) -> Iterator[Job]:
        fitting = [
            writer
            for writer in self._writers.rewriters
            if writer.step.after == after and origin in writer.step.applies_to
        ]
        count = self._recipe.plan.rewrites_per_parent
        for key, writer in self._choose(fitting, count, parent_key, root, origin):
            settings = self._writers.settings[writer.step.name]
            ids = [digest(key, parent_id, settings, number) for number in range(writer.versions)]
            children = self._rewrites(key, ids[-1], root, origin, writer.step.name)
            yield Job(key, ids, writer, root, list(children))

    def _choose(
        self, writers: Sequence[W], count: int | None, parent_key: str, root: Row, role: str
    ) -> list[tuple[str, W]]:
        """Those that have already started, then those that have had the fewest turns in this source and split."""
        able = {
            digest(parent_key, writer.step.name): writer
            for writer in writers
            if self._writers.may_work(writer.step, root)
        }
        if count is None:
            return list(able.items())
        where = (role, root["source"], root["split"])

        def priority(key: str) -> tuple[bool, int, str]:
            return key not in self._started, self._turns[where, able[key].step.name], key

        chosen = sorted(able, key=priority)[:count]
        self._turns.update((where, able[key].step.name) for key in chosen)
        return [(key, able[key]) for key in chosen]
