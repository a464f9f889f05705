"""One model's work that no engine has been given yet, in the order that keeps an engine full."""

from collections import defaultdict, deque
from enum import IntEnum

from corpus.plan.jobs import Job
from corpus.records import Request, Row


class Urgency(IntEnum):
    """Long chains start first, so that short jobs are left to fill the batch while those end."""

    PILOT = 0
    DRAFT = 1
    REWRITE = 2


class Backlog:
    """Requests of one urgency leave as they came, so a job's stay together and find their prefix cached."""

    def __init__(self) -> None:
        self._queues = defaultdict[Urgency, deque[Request]](deque)
        #: Rewrites and their parents. A started one holds many times its text, so each starts only when needed.
        self.unstarted = deque[tuple[Job, Row]]()

    @property
    def ready(self) -> int:
        return sum(map(len, self._queues.values()))

    def __len__(self) -> int:
        return self.ready + len(self.unstarted)

    def add(self, request: Request, urgency: Urgency) -> None:
        self._queues[urgency].append(request)

    def sort(self) -> None:
        """Put prompts that begin alike side by side."""
        for urgency, queue in self._queues.items():
            self._queues[urgency] = deque(sorted(queue, key=lambda one: (one.examples, one.prompt)))
        self.unstarted = deque(sorted(self.unstarted, key=lambda one: one[0].worker.step.name))

    def take(self, count: int) -> list[Request]:
        taken: list[Request] = []
        for _, queue in sorted(self._queues.items()):
            taken += [queue.popleft() for _ in range(min(len(queue), count - len(taken)))]
        return taken
