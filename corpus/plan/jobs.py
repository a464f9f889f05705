"""The plan: a tree of jobs for each group. Every id is known before any model runs."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count

from corpus.generators.writers import Writer
from corpus.plan.conditions import satisfies
from corpus.plan.roster import WriterRoster
from corpus.plan.stored_jobs import Conditions, StoredJob, StoredJobs
from corpus.recipe import Step
from corpus.records import Row, digest
from corpus.schema import HUMAN, RAW_AI


@dataclass(slots=True, eq=False)
class Job:
    """One use of one writer on one parent: a draft, or a rewrite."""

    #: A hash of the parent's text and of all that the job is done with. It seeds the job, and holds no name.
    key: str
    #: The ids of the rows that it makes.
    ids: list[str]
    writer: Writer
    #: The source row that it descends from, or that a draft is matched to.
    root: Row
    #: The identity of that row, or the id of the generated row that the job rewrites.
    parent: str
    conditions: Conditions
    #: The same work, if an earlier build has done it.
    stored: StoredJob | None = None
    children: list["Job"] = field(default_factory=list)

    def walk(self) -> Iterator["Job"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def undone(self) -> Iterator["Job"]:
        """The jobs of this tree that have yet to run. None runs below one that has failed."""
        if self.stored is None:
            yield self
        if not (self.stored and self.stored.failed):
            for child in self.children:
                yield from child.undone()


class JobPlanner:
    """Decides which writers work on which source rows, and finds the work that is already done."""

    def __init__(self, writers: WriterRoster, stored: StoredJobs, started: Container[str]) -> None:
        """`started` holds the keys of the jobs that have stored replies."""
        self._writers = writers
        self._recipe = writers.recipe
        self._stored = stored
        self._started = started
        self._turns = Counter[tuple[object, ...]]()

    def choose_roots(self, rows: Sequence[Row]) -> list[Row]:
        """The source rows to work on, in their turn. Each needs only its `identity`, `source` and `group_id`."""
        return self._within_limits(sorted(rows, key=self._priority))

    def plan(self, rows: Sequence[Row]) -> list[Job]:
        """The jobs that start from these source rows, as `choose_roots` gave them."""
        jobs: list[Job] = []
        drafted_groups = set()
        for row in rows:
            if row["provenance"] == HUMAN and row["group_id"] not in drafted_groups:
                drafted_groups.add(row["group_id"])
                jobs += self._drafts(row)
            jobs += self._rewrites(row["identity"], row, row["provenance"], None)
        return jobs

    def _priority(self, row: Row) -> str:
        return digest(self._recipe.seed, row["identity"])

    def _within_limits(self, rows: list[Row]) -> list[Row]:
        """Of a source that sets `drafts`, the rows of that many groups: first those that have paid work."""
        limits = {source.name: source.drafts for source in self._recipe.sources}
        chosen = defaultdict[str, set[str]](set)
        for row in sorted(rows, key=lambda row: not self._stored.of_parent(row["identity"])):
            limit = limits[row["source"]]
            if limit is None or len(chosen[row["source"]]) < limit:
                chosen[row["source"]].add(row["group_id"])
        return [row for row in rows if row["group_id"] in chosen[row["source"]]]

    def _drafts(self, root: Row) -> list[Job]:
        jobs = self._jobs(self._writers.generators, root["identity"], root)
        jobs = self._choose(jobs, self._recipe.plan.drafts_per_group, "draft")
        for job in jobs:
            job.children = self._rewrites(job.ids[-1], root, RAW_AI, None)
        return jobs

    def _rewrites(self, parent: str, root: Row, origin: str, after: str | None) -> list[Job]:
        fitting = [
            writer
            for writer in self._writers.rewriters
            if writer.step.after == after and origin in writer.step.applies_to
        ]
        jobs = self._choose(self._jobs(fitting, parent, root), self._recipe.plan.rewrites_per_parent, origin)
        for job in jobs:
            job.children = self._rewrites(job.ids[-1], root, origin, job.writer.step.name)
        return jobs

    def _jobs(self, writers: Iterable[Writer], parent: str, root: Row) -> list[Job]:
        """A job for each writer that may work here, with the stored job that has done its work."""
        jobs = [
            Job("", [], writer, root, parent, self._writers.conditions.of(writer.step, root))
            for writer in writers
            if self._writers.may_work(writer.step, root)
        ]
        # Steps that differ only in name could take each other's work, so each first looks for its own.
        fits = [
            (not stored.texts, stored.step != job.writer.step.name, stored.key, number)
            for stored in self._stored.of_parent(parent)
            for number, job in enumerate(jobs)
            if satisfies(stored, job.conditions, job.writer.step) and not self._is_held_out(stored, root)
        ]
        taken = set()
        for *_, key, number in sorted(fits):
            job = jobs[number]
            if job.stored is None and key not in taken:
                job.stored = self._stored.by_key[key]
                job.key = key
                job.ids = job.stored.ids
                taken.add(key)
        for job in jobs:
            if job.stored is None:
                job.key = self._new_key(job, taken)
                job.ids = [digest(job.key, version) for version in range(job.writer.versions)]
                taken.add(job.key)
        return jobs

    def _is_held_out(self, stored: StoredJob, root: Row) -> bool:
        """Whether a stored draft has a style or a topic writer that today is for test alone."""
        if root["split"] == "test":
            return False
        styles = self._recipe.splits.hold_out.styles
        if any(text.columns.get("prompt_style") in styles for text in stored.texts):
            return True
        made_by = stored.lineage | self._writers.families_today(stored)
        return made_by.get("topic_writer_family") in self._writers.held_out

    def _new_key(self, job: Job, taken: Container[str]) -> str:
        """A failed job's key is used again, so that a new try goes on from its replies."""
        wanted = job.conditions
        subject = (
            self._recipe.seed,
            job.parent,
            wanted.settings,
            wanted.models,
            wanted.topic,
            wanted.scope,
            wanted.band,
        )
        for number in count():
            key = digest(subject, number)
            earlier = self._stored.by_key.get(key)
            if key not in taken and not (earlier and earlier.texts):
                break
        return key

    def _choose(self, jobs: list[Job], most: int | None, role: str) -> list[Job]:
        """Those that have already started, then those whose step has had the fewest turns for its weight."""
        if most is None:
            return jobs

        def turn(job: Job) -> tuple[object, ...]:
            return role, job.root["source"], job.root["split"], job.writer.step.name

        def priority(job: Job) -> tuple[bool, bool, float, str]:
            load = (self._turns[turn(job)] + 0.5) / self._weight(job.writer.step)
            return job.stored is None, job.key not in self._started, load, job.key

        chosen = sorted(jobs, key=priority)[:most]
        self._turns.update(map(turn, chosen))
        return chosen

    def _weight(self, step: Step) -> float:
        return self._recipe.model(step.model_names[0]).weight if step.model_names else 1
