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
    #: What each pilot's first reply held; None for one that ended without any.
    deliveries: dict[str, Delivery | None] = field(default_factory=dict)
    held: list[Job] = field(default_factory=list)

    def holds(self, job: Job) -> bool:
        return not self.steering and job.key not in self.pilots

    def steering_of(self, job: Job) -> Steering:
        return self.steering if self.steering and job.key not in self.pilots else PRIOR

    def release(self, journal: Journal) -> list[Job]:
        """The held jobs, once every pilot has had its first reply. Their retries hold nothing up."""
        if self.steering or not self.held or len(self.deliveries) < len(self.pilots):
            return []
        self.steering = steer([delivery for delivery in self.deliveries.values() if delivery])
        journal.note(self.note, {"pilots": sorted(self.pilots), **self.steering._asdict()})
        return self.held


def lanes_of(jobs: Sequence[Job], crew: Crew, journal: Journal) -> dict[str, Lane]:
    """The lane of each draft, by the job's key."""
    members = defaultdict(list)
    for job in jobs:
        if isinstance(job.worker, Drafter):
            members[crew.settings[job.worker.step.name], job.root["language"]].append(job.key)
    lanes: dict[str, Lane] = {}
    for name, keys in members.items():
        note = f"steering {digest(name)}"
        if stored := journal.notes.get(note):
            lane = Lane(note, set(stored["pilots"]), Steering(stored["ask"], stored["tokens_per_byte"]))
        else:
            pilots = set(sorted(keys, key=lambda key: (key not in journal.jobs, key))[:PILOT_SIZE])
            lane = Lane(note, pilots, None)
        lanes |= dict.fromkeys(keys, lane)
    return lanes
