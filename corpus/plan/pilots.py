"""Holding a writer's jobs back until its first few have shown how its model behaves."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from corpus.catalog.journal import Journal
from corpus.generators.writers import Lesson
from corpus.plan.jobs import Job
from corpus.plan.recipe_writers import RecipeWriters
from corpus.records import Row, digest

PILOT_SIZE = 16


@dataclass
class Pilot:
    """The first jobs of one writer in one language, and the jobs that wait for their lesson."""

    #: The journal's name for the lesson. Once stored it stands, so no later change alters a stored request.
    note: str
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

    def release(self, journal: Journal) -> list[tuple[Job, Row]]:
        """The held jobs and their parents, once every member has reported. Retries hold nothing up."""
        if self.lesson is not None or not self.held or len(self.samples) < len(self.members):
            return []
        writer = self.held[0][0].writer
        self.lesson = writer.learn([sample for sample in self.samples.values() if sample])
        journal.note(self.note, {"pilots": sorted(self.members), **self.lesson})
        return self.held


def pilots_of(jobs: Sequence[Job], writers: RecipeWriters, journal: Journal) -> dict[str, Pilot]:
    """The pilot of each job that has one, by the job's key."""
    keys_by_note = defaultdict(list)
    for job in jobs:
        if job.writer.needs_pilot:
            subject = (writers.settings[job.writer.step.name], job.root["language"])
            keys_by_note[f"steering {digest(subject)}"].append(job.key)
    pilots: dict[str, Pilot] = {}
    for note, keys in keys_by_note.items():
        if note in journal.notes:
            lesson = dict(journal.notes[note])
            pilot = Pilot(note, set(lesson.pop("pilots")), lesson)
        else:
            started_first = sorted(keys, key=lambda key: (key not in journal.jobs, key))
            pilot = Pilot(note, set(started_first[:PILOT_SIZE]), None)
        pilots |= dict.fromkeys(keys, pilot)
    return pilots
