"""Advancing every job as far as the journal's replies allow, and queueing what is missing by model."""

import time
from collections import defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum

from pydantic_core import to_json

from corpus.catalog.journal import Journal, Record
from corpus.errors import EngineError
from corpus.generators.engines import Engine
from corpus.generators.writers import AcceptedText, JobContext, Task
from corpus.plan.job_results import JobResults
from corpus.plan.jobs import Job
from corpus.plan.pilots import pilots_of
from corpus.plan.recipe_writers import RecipeWriters
from corpus.recipe import Generator
from corpus.records import Reply, Request, Row, digest

#: Rewrites start this many requests ahead, so that the last ones' retries still have company in the batch.
_READY = 2048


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
            self._requests[urgency] = deque(sorted(requests, key=lambda one: (one.examples, one.prompt)))
        self.unstarted = deque(sorted(self.unstarted, key=lambda one: one[0].writer.step.name))

    def take(self, count: int) -> list[Request]:
        taken: list[Request] = []
        for _, requests in sorted(self._requests.items()):
            while requests and len(taken) < count:
                taken.append(requests.popleft())
        return taken


@dataclass(slots=True)
class StartedJob:
    """A job whose writer has begun, and the requests that it waits for."""

    job: Job
    parent: Row
    context: JobContext
    task: Task[list[AcceptedText]]
    #: None until the task has yielded its first.
    requests: list[Request] | None = None
    unanswered: int = 0


@dataclass(slots=True)
class PendingRequest:
    request: Request
    waiting: list[StartedJob] = field(default_factory=list)


class Scheduler:
    """Runs jobs on stored replies, and hands out the requests that have none."""

    def __init__(
        self, jobs: Sequence[Job], writers: RecipeWriters, journal: Journal, frozen: Mapping[str, Row]
    ) -> None:
        self.results = JobResults(writers.recipe.text.min_words, frozen)
        self.jobs = [job for top in jobs for job in top.walk()]
        self.planned = sum(job.writer.versions for job in self.jobs)
        self._writers = writers
        self._journal = journal
        self._queues = defaultdict[str, ModelQueue](ModelQueue)
        self._pending: dict[str, PendingRequest] = {}
        self._pilots = pilots_of(self.jobs, writers, journal)
        self._setups = {
            model.name: digest(model.engine, model.url, repr(model.options))
            for model in writers.recipe.models
        }
        # A pilot's own jobs start last, so that stored replies release the others only when all are held.
        self._start((job, job.root) for job in sorted(jobs, key=self._is_in_pilot))
        for queue in self._queues.values():
            queue.sort()

    def next_model(self) -> str | None:
        """A model with work, and if possible one that no other model with work can add to."""
        busy = {name for name in list(self._queues) if self._prepare(name, 1)}
        upstream = self._writers.upstream()

        def priority(name: str) -> tuple[int, int, str]:
            return len(upstream[name] & busy), -len(self._queues[name]), name

        return min(busy, key=priority, default=None)

    def take(self, model: str, count: int) -> list[Request]:
        """Up to `count` of the model's requests, the most urgent first."""
        self._prepare(model, max(count, _READY))
        return self._queues[model].take(count)

    def store(self, replies: Sequence[Reply], engine: Engine, seconds: float) -> None:
        """Write replies to the journal. `seconds` is the engine's time since the last call."""
        if unknown := {reply.request_id for reply in replies} - self._pending.keys():
            raise EngineError(
                f'The engine of model "{engine.model.name}" answered unknown requests: {unknown}'
            )
        self._journal.append(self._record(reply, engine, seconds / len(replies)) for reply in replies)

    def resume(self, replies: Sequence[Reply]) -> None:
        """Go on with the jobs that were waiting for these stored replies."""
        for reply in replies:
            for started in self._pending.pop(reply.request_id).waiting:
                started.unanswered -= 1
                if not started.unanswered:
                    self._start(self._advance(started))

    def unfinished(self) -> list[Job]:
        results = self.results
        done = {*results.uses, *results.frozen, *(rejection["id"] for rejection in results.rejections)}
        return [job for job in self.jobs if job.ids[-1] not in done]

    def sample_requests(self, count: int = 2) -> dict[str, list[Request]]:
        """A few unanswered requests of each step that can begin."""
        for model in list(self._queues):
            self._prepare(model, _READY)
        by_step = defaultdict(list)
        for _, pending in sorted(self._pending.items()):
            by_step[pending.waiting[0].job.writer.step.name].append(pending.request)
        return {step: requests[:count] for step, requests in sorted(by_step.items())}

    def _is_in_pilot(self, job: Job) -> bool:
        return job.key in self._pilots and job.key in self._pilots[job.key].members

    def _urgency(self, job: Job) -> Urgency:
        if self._is_in_pilot(job):
            return Urgency.PILOT
        return Urgency.DRAFT if isinstance(job.writer.step, Generator) else Urgency.REWRITE

    def _prepare(self, model: str, count: int) -> int:
        """Start jobs until `count` requests are ready, or none is left. Returns how many are ready."""
        queue = self._queues[model]
        while queue.ready < count and queue.unstarted:
            self._run(*queue.unstarted.popleft())
        return queue.ready

    def _start(self, ready: Iterable[tuple[Job, Row]]) -> None:
        for job, parent in ready:
            pilot = self._pilots.get(job.key)
            if pilot and pilot.holds(job):
                pilot.held.append((job, parent))
            elif self._can_wait(job):
                self._queues[job.writer.step.model_names[0]].unstarted.append((job, parent))
            else:
                self._run(job, parent)

    def _can_wait(self, job: Job) -> bool:
        """A rewrite that nothing stored can advance waits until its model has room."""
        is_new = job.key not in self._journal.jobs and job.ids[-1] not in self.results.frozen
        return is_new and self._urgency(job) == Urgency.REWRITE and bool(job.writer.step.model_names)

    def _run(self, job: Job, parent: Row) -> None:
        context = JobContext(job.key, self._writers.gates[job.root["source"]])
        if pilot := self._pilots.get(job.key):
            context.lesson = pilot.lesson_for(job)
        started = StartedJob(job, parent, context, job.writer.write(context, parent))
        self._start(self._advance(started))

    def _advance(self, started: StartedJob) -> list[tuple[Job, Row]]:
        """Run a job until it needs a model or ends. Returns the jobs that can start because of it."""
        while not started.unanswered:
            try:
                if started.requests is None:
                    started.requests = next(started.task)
                else:
                    replies = [self._journal.replies[request.id] for request in started.requests]
                    started.requests = started.task.send(replies)
            except StopIteration as end:
                return self._finish(started, end.value)
            missing = [request for request in started.requests if not self._is_answered(request)]
            if missing and started.job.ids[-1] in self.results.frozen:
                return self._finish(started, [])
            self._wait_for(missing, started)
        if started.context.pilot_sample is None:
            return []
        return self._report_to_pilot(started)

    def _is_answered(self, request: Request) -> bool:
        return self._journal.reply(request.id, self._setups[request.model]) is not None

    def _wait_for(self, requests: list[Request], started: StartedJob) -> None:
        started.unanswered = len(requests)
        for request in requests:
            if request.id not in self._pending:
                self._pending[request.id] = PendingRequest(request)
                self._queues[request.model].add(request, self._urgency(started.job))
            self._pending[request.id].waiting.append(started)

    def _finish(self, started: StartedJob, accepted: list[AcceptedText]) -> list[tuple[Job, Row]]:
        row = self.results.add(started.job, started.parent, accepted, started.context.rejected)
        children = [(child, row) for child in started.job.children] if row else []
        return children + self._report_to_pilot(started)

    def _report_to_pilot(self, started: StartedJob) -> list[tuple[Job, Row]]:
        if not self._is_in_pilot(started.job):
            return []
        pilot = self._pilots[started.job.key]
        pilot.samples[started.job.key] = started.context.pilot_sample
        return pilot.release(self._journal)

    def _record(self, reply: Reply, engine: Engine, seconds: float) -> Record:
        pending = self._pending[reply.request_id]
        request = pending.request
        job = pending.waiting[0].job
        return {
            "id": request.id,
            "job": job.key,
            "group_id": job.root["group_id"],
            # A holdout's move to test lasts only as long as the holdout does.
            "split": None if job.root["forced"] else job.root["split"],
            "model": self._writers.recipe.model(request.model).model,
            "revision": reply.revision or engine.revision,
            "engine": engine.name,
            "setup": self._setups[request.model],
            "prompt": request.prompt,
            "examples": request.examples,
            "sampling": to_json({**request.sampling, "max_tokens": request.max_tokens}).decode(),
            "seed": request.seed,
            "reply": reply.text,
            "finish_reason": reply.finish_reason,
            "prompt_tokens": reply.prompt_tokens,
            "completion_tokens": reply.completion_tokens,
            "created_at": time.time(),
            "seconds": seconds,
            "system": request.system,
            "sent": reply.sent,
            "reasoning_tokens": reply.reasoning_tokens,
            "dollars": reply.dollars,
        }
