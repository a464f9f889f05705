"""The order in which one model is given its work."""

from collections import defaultdict, deque
from enum import IntEnum

from corpus.plan.jobs import Job
from corpus.records import Request, Row


class Urgency(IntEnum):
    """Long chains start first, so that short jobs are left to fill the batch while those end."""

    PILOT = 0
    DRAFT = 1
    REWRITE = 2


class ModelQueue:
    """One model's work that no engine has been given yet.

    Requests of one urgency leave as they came, so a job's stay together and find their prefix cached.
    """

    def __init__(self) -> None:
        self._requests = defaultdict[Urgency, deque[Request]](deque)
        #: Rewrites and their parents. A started one holds many times its text, so each starts only when needed.
        self.unstarted = deque[tuple[Job, Row]]()

    @property
    def ready(self) -> int:
        return sum(map(len, self._requests.values()))

    def __len__(self) -> int:
        return self.ready + len(self.unstarted)

    def add(self, request: Request, urgency: Urgency) -> None:
        self._requests[urgency].append(request)

    def sort(self) -> None:
        """Put prompts that begin alike side by side."""
        for urgency, requests in self._requests.items():
            self._requests[urgency] = deque(
                sorted(requests, key=lambda one: (one.system or "", one.examples, one.prompt))
            )
        self.unstarted = deque(sorted(self.unstarted, key=lambda one: one[0].writer.step.name))

    def take(self, count: int) -> list[Request]:
        taken: list[Request] = []
        for _, requests in sorted(self._requests.items()):
            while requests and len(taken) < count:
                taken.append(requests.popleft())
        return taken
