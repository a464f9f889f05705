"""Holding a writer's jobs back until its first few have shown how its model behaves."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from corpus.catalog.journal import Journal
from corpus.generators.writers import Lesson, Writer
from corpus.plan.jobs import Job
from corpus.records import Row, digest


@dataclass
class Pilot:
    """The first jobs of one writer in one language, and the jobs that wait for their lesson."""

    #: The journal's name for the lesson. Once stored it stands, so no later change alters a stored request.
    note: str
    writer: Writer
    #: The keys of the pilot's own jobs.
    members: set[str]
    lesson: Lesson | None
    #: What each member's first reply showed; None for one that ended without any.
    samples: dict[str, Any] = field(default_factory=dict)
    held: list[tuple[Job, Row]] = field(default_factory=list)

    def holds(self, job: Job) -> bool:
        return self.lesson is None and job.key not in self.members

    def lesson_for(self, job: Job) -> Lesson | None:
        return None if job.key in self.members else self.lesson

    def conclude(self, journal: Journal) -> bool:
        """Learn the lesson, if jobs wait for it and every member has reported. Retries hold nothing up."""
        if self.lesson is not None or not self.held or len(self.samples) < len(self.members):
            return False
        samples = [sample for _, sample in sorted(self.samples.items()) if sample is not None]
        self.lesson = self.writer.learn(samples)
        journal.note(self.note, {"members": sorted(self.members), "lesson": self.lesson})
        return True


def pilots_of(jobs: Sequence[Job], journal: Journal) -> dict[str, Pilot]:
    """The pilot of each job that has one, by the job's key. A writer with nothing left to do has none."""
    by_subject = defaultdict(list)
    for job in jobs:
        if job.writer.needs_pilot and not (job.stored and job.stored.recovered):
            wanted = job.conditions
            weights = tuple(names[0] for names in wanted.models)
            by_subject[wanted.settings, weights, wanted.scope, wanted.band, job.root["language"]].append(job)

    def priority(job: Job) -> tuple[bool, str]:
        return job.stored is None and job.key not in journal.jobs, job.key

    pilots: dict[str, Pilot] = {}
    for subject, alike in by_subject.items():
        if all(job.stored for job in alike):
            continue
        note = f"pilot {digest(subject)}"
        if stored := journal.notes.get(note):
            pilot = Pilot(note, alike[0].writer, set(stored["members"]), stored["lesson"])
        else:
            size = alike[0].writer.pilot_size(len(alike))
            members = {job.key for job in sorted(alike, key=priority)[:size]}
            pilot = Pilot(note, alike[0].writer, members, None)
        pilots |= {job.key: pilot for job in alike}
    return pilots
