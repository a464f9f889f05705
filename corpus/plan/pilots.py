"""Holding a writer's jobs back until its first few have shown how its model behaves."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from corpus.catalog.journal import Journal
from corpus.generators.writers import PilotFindings, Writer
from corpus.plan.jobs import Job
from corpus.records import Row, digest


@dataclass
class PilotRun:
    """The first jobs of one writer in one language, and the jobs that wait for their findings."""

    #: The journal's name for the findings. Once stored they stand, so no later change alters a stored request.
    note: str
    writer: Writer
    #: The keys of the pilot's own jobs.
    members: set[str]
    findings: PilotFindings | None
    #: What each member's first reply showed; None for one that ended without any.
    samples: dict[str, Any] = field(default_factory=dict)
    held: list[tuple[Job, Row]] = field(default_factory=list)

    def holds(self, job: Job) -> bool:
        return self.findings is None and job.key not in self.members

    def findings_for(self, job: Job) -> PilotFindings | None:
        return None if job.key in self.members else self.findings

    def conclude(self, journal: Journal) -> bool:
        """Draw the findings, if jobs wait for them and every member has reported. Retries hold nothing up."""
        if self.findings is not None or not self.held or len(self.samples) < len(self.members):
            return False
        samples = [sample for _, sample in sorted(self.samples.items()) if sample is not None]
        self.findings = self.writer.learn(samples)
        journal.note(self.note, {"members": sorted(self.members), "lesson": self.findings})
        return True


def pilots_of(jobs: Sequence[Job], journal: Journal) -> dict[str, PilotRun]:
    """The pilot of each job that has one, by the job's key. A writer with nothing left to do has none."""
    by_subject = defaultdict(list)
    for job in jobs:
        if job.writer.needs_pilot and not (job.stored and job.stored.recovered):
            wanted = job.conditions
            weights = tuple(names[0] for names in wanted.models)
            by_subject[wanted.settings, weights, wanted.scope, wanted.band, job.root["language"]].append(job)

    def priority(job: Job) -> tuple[bool, str]:
        return job.stored is None and job.key not in journal.jobs, job.key

    pilots: dict[str, PilotRun] = {}
    for subject, alike in by_subject.items():
        if all(job.stored for job in alike):
            continue
        note = f"pilot {digest(subject)}"
        if stored := journal.notes.get(note):
            pilot = PilotRun(note, alike[0].writer, set(stored["members"]), stored["lesson"])
        else:
            size = alike[0].writer.pilot_size(len(alike))
            members = {job.key for job in sorted(alike, key=priority)[:size]}
            pilot = PilotRun(note, alike[0].writer, members, None)
        pilots |= {job.key: pilot for job in alike}
    return pilots
