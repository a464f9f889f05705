"""Holding a generator's drafts back until its pilot has shown how to steer their length."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from corpus.catalog.journal import Journal
from corpus.generators.drafts import Drafter
from corpus.generators.steering import PILOT_SIZE, PRIOR, Delivery, Steering, steer
from corpus.plan.crew import Crew
from corpus.plan.jobs import Job
from corpus.records import digest


@dataclass
class Lane:
    """The drafts of one generator in one language."""

    note: str
    pilots: set[str]
    steering: Steering | None
    running: int
    deliveries: list[Delivery] = field(default_factory=list)
    held: list[Job] = field(default_factory=list)

    def steering_of(self, job: Job) -> Steering | None:
        return PRIOR if job.key in self.pilots else self.steering

    def finish(self, job: Job, journal: Journal) -> list[Job]:
        """Count a finished job. Returns the held ones once the last pilot is in."""
        self.running -= job.key in self.pilots
        if self.running or self.steering or not self.held:
            return []
        self.steering = steer(self.deliveries)
        journal.note(self.note, {"pilots": sorted(self.pilots), **self.steering._asdict()})
        return self.held


def lanes_of(jobs: Sequence[Job], crew: Crew, journal: Journal) -> dict[str, Lane]:
    """The lane of each draft, by the job's key."""
    members = defaultdict(list)
    for job in jobs:
        if isinstance(job.worker, Drafter):
            members[crew.settings[job.worker.step.name], job.root["language"]].append(job.key)
    lanes = {}
    for name, keys in members.items():
        note = f"steering {digest(name)}"
        if stored := journal.notes.get(note):
            lane = Lane(note, set(stored["pilots"]), Steering(stored["ask"], stored["tokens_per_byte"]), 0)
        else:
            pilots = set(sorted(keys, key=lambda key: (key not in journal.jobs, key))[:PILOT_SIZE])
            lane = Lane(note, pilots, None, len(pilots))
        lanes |= dict.fromkeys(keys, lane)
    return lanes
