"""The plan: a tree of jobs for each group. Every id is known before any model runs."""

from collections import Counter
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from corpus.generators.drafts import Drafter
from corpus.plan.crew import Crew
from corpus.records import HUMAN, RAW_AI, Row, digest
from corpus.rewriters import Rewriting

Worker = TypeVar("Worker", Drafter, Rewriting)


@dataclass(slots=True, eq=False)
class Job:
    #: Its place in the group: the source row, and the names of the steps that lead here. It seeds the job.
    key: str
    #: The ids of the rows that it makes. Unlike `key`, they change with the settings of those steps.
    ids: list[str]
    worker: Drafter | Rewriting
    #: The source row that it descends from, or that a draft is matched to.
    root: Row
    children: list["Job"] = field(default_factory=list)

    def walk(self) -> Iterator["Job"]:
        yield self
        for child in self.children:
            yield from child.walk()


class Planner:
    def __init__(self, crew: Crew, started: Container[str]) -> None:
        """`started` holds the keys of the jobs that have stored replies."""
        self._crew, self._started = crew, started
        self._turns = Counter[tuple[object, ...]]()

    def plan(self, rows: Sequence[Row]) -> list[Job]:
        """The jobs that start from these source rows."""
        recipe, drafted = self._crew.recipe, set()
        jobs: list[Job] = []
        for key, row in sorted((digest(recipe.seed, row["id"]), row) for row in rows):
            if row["provenance"] == HUMAN and row["group_id"] not in drafted:
                drafted.add(row["group_id"])
                jobs += self._drafts(key, row)
            jobs += self._rewrites(key, row["id"], row, row["provenance"], None)
        return jobs

    def _drafts(self, key: str, root: Row) -> Iterator[Job]:
        crew = self._crew
        for own, drafter in self._choose(
            crew.drafters, crew.recipe.plan.drafts_per_group, key, root, "draft"
        ):
            writer = crew.topic_writer(drafter, root)
            name = digest(own, crew.settings[drafter.step.name], writer.identity if writer else root["topic"])
            yield Job(own, [name], drafter, root, list(self._rewrites(own, name, root, RAW_AI, None)))

    def _rewrites(self, key: str, parent_id: str, root: Row, origin: str, after: str | None) -> Iterator[Job]:
        crew = self._crew
        able = [r for r in crew.rewriters if r.step.after == after and origin in r.step.applies_to]
        for own, rewriter in self._choose(able, crew.recipe.plan.rewrites_per_parent, key, root, origin):
            step = rewriter.step.name
            ids = [digest(own, parent_id, crew.settings[step], number) for number in range(rewriter.versions)]
            yield Job(own, ids, rewriter, root, list(self._rewrites(own, ids[-1], root, origin, step)))

    def _choose(
        self, workers: Sequence[Worker], count: int | None, key: str, root: Row, role: str
    ) -> list[tuple[str, Worker]]:
        """Those that have already started, then those that have had the fewest turns in this source and split."""
        able = [(digest(key, w.step.name), w) for w in workers if self._crew.may_work(w.step, root)]
        if count is None:
            return able
        where = (role, root["source"], root["split"])
        able.sort(key=lambda one: (one[0] not in self._started, self._turns[where, one[1].step.name], one[0]))
        self._turns.update((where, worker.step.name) for _, worker in able[:count])
        return able[:count]
