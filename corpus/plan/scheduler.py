"""Advancing every job as far as the journal's replies allow, and queueing what is missing by model."""

import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from pydantic_core import to_json

from corpus.catalog.journal import Journal, Record
from corpus.errors import EngineError
from corpus.generators.engines import Engine
from corpus.generators.writers import JobContext
from corpus.plan.conditions import setup_of
from corpus.plan.job_results import JobResults
from corpus.plan.jobs import Job
from corpus.plan.model_queue import ModelQueue, Urgency
from corpus.plan.pilots import PilotRun, pilots_of
from corpus.plan.roster import WriterRoster
from corpus.plan.started_jobs import StartedJob
from corpus.plan.stored_jobs import StoredJob, StoredJobs
from corpus.progress import Progress
from corpus.recipe import Generator
from corpus.records import Reply, Request, Row

#: Rewrites start this many requests ahead, so that the last ones' retries still have company in the batch.
_READY = 2048


@dataclass(slots=True)
class PendingRequest:
    request: Request
    waiting: list[StartedJob] = field(default_factory=list)


class RequestScheduler:
    """Runs jobs on stored replies, and hands out the requests that have none."""

    def __init__(
        self,
        jobs: Sequence[Job],
        writers: WriterRoster,
        stored: StoredJobs,
        journal: Journal,
        progress: Progress,
    ) -> None:
        self.results = JobResults(writers, journal)
        self.jobs = [job for top in jobs for job in top.walk()]
        self.planned = sum(len(job.ids) for job in self.jobs)
        self._writers = writers
        self._stored = stored
        self._journal = journal
        self._progress = progress
        self._queues = defaultdict[str, ModelQueue](ModelQueue)
        self._pending: dict[str, PendingRequest] = {}
        #: Jobs that have ended since the journal was last told. It is told of many at a time.
        self._ended: list[StoredJob] = []
        self._pilots = pilots_of(self.jobs, journal)
        self._setups = {model.name: setup_of(model) for model in writers.recipe.models}
        self._start((job, job.root) for job in jobs)
        for queue in self._queues.values():
            queue.sort()
        self._store_ended()

    def next_model(self) -> str | None:
        """A model with work, and if possible one that no other model with work can add to."""
        # Starting one model's jobs can end some at once, and so give another model work.
        while idle := [name for name, queue in self._queues.items() if queue.unstarted and not queue.ready]:
            self._prepare(idle[0], 1)
        busy = {name for name, queue in self._queues.items() if queue.ready}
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
        self._store_ended()

    def unfinished(self) -> list[Job]:
        results = self.results
        done = {*results.uses, *(rejection["id"] for rejection in results.rejections)}
        return [job for job in self.jobs if job.ids[-1] not in done]

    def sample_requests(self, count: int = 2) -> dict[str, list[Request]]:
        """A few unanswered requests of each step that can begin."""
        for model in list(self._queues):
            self._prepare(model, _READY)
        by_step = defaultdict[str, list[Request]](list)
        for _, pending in sorted(self._pending.items()):
            started = pending.waiting[0]
            job = started.job
            requests = by_step[job.writer.step.name]
            if len(requests) < count:
                requests.append(pending.request)
                # A draft that waits for its brief has no request of its own yet.
                if preview := job.writer.preview(JobContext(job.key, started.context.gates), started.parent):
                    requests.append(preview)
        return dict(sorted(by_step.items()))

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
        self._store_ended()
        return queue.ready

    def _store_ended(self) -> None:
        self._stored.add(self._ended)
        self._ended = []

    def _start(self, ready: Iterable[tuple[Job, Row]]) -> None:
        for job, parent in ready:
            pilot = self._pilots.get(job.key)
            if job.stored:
                self._start(self._reuse(job, job.stored, parent))
            elif pilot and pilot.holds(job):
                pilot.held.append((job, parent))
                self._start(self._released_by(pilot))
            elif self._can_wait(job):
                self._queues[job.writer.step.model_names[0]].unstarted.append((job, parent))
            else:
                self._run(job, parent)

    def _can_wait(self, job: Job) -> bool:
        """A rewrite that nothing stored can advance waits until its model has room."""
        is_new = job.key not in self._journal.jobs
        return is_new and self._urgency(job) == Urgency.REWRITE and bool(job.writer.step.model_names)

    def _begin(self, job: Job, parent: Row) -> StartedJob:
        context = JobContext(job.key, self._writers.gates[job.root["source"]])
        if pilot := self._pilots.get(job.key):
            context.findings = pilot.findings_for(job)
        return StartedJob(job, parent, context, job.writer.write(context, parent))

    def _run(self, job: Job, parent: Row) -> None:
        self._start(self._advance(self._begin(job, parent)))

    def _reuse(self, job: Job, stored: StoredJob, parent: Row) -> list[tuple[Job, Row]]:
        """Take a job's rows from the journal. A pilot's own job is run on its replies too, for its sample."""
        sample = None
        if self._is_in_pilot(job) and self._pilots[job.key].findings is None:
            started = self._begin(job, parent)
            with suppress(StopIteration):
                while all(map(self._is_answered, started.advance(self._journal.replies))):
                    pass
            sample = started.context.pilot_sample
        return self._finish(job, stored, parent, sample)

    def _advance(self, started: StartedJob) -> list[tuple[Job, Row]]:
        """Run a job until it needs a model or ends. Returns the jobs that can start because of it."""
        while not started.unanswered:
            try:
                requests = started.advance(self._journal.replies)
            except StopIteration as end:
                stored = started.to_stored(end.value, self._writers)
                self._ended.append(stored)
                return self._finish(started.job, stored, started.parent, started.context.pilot_sample)
            self._wait_for([request for request in requests if not self._is_answered(request)], started)
        if started.context.pilot_sample is None:
            return []
        return self._report_to_pilot(started.job, started.context.pilot_sample)

    def _is_answered(self, request: Request) -> bool:
        return self._journal.reply(request.id, self._setups[request.model]) is not None

    def _wait_for(self, requests: list[Request], started: StartedJob) -> None:
        started.unanswered = len(requests)
        for request in requests:
            if request.id not in self._pending:
                self._pending[request.id] = PendingRequest(request)
                self._queues[request.model].add(request, self._urgency(started.job))
            self._pending[request.id].waiting.append(started)

    def _finish(self, job: Job, stored: StoredJob, parent: Row, sample: Any) -> list[tuple[Job, Row]]:
        row = self.results.add(job, stored, parent)
        ready = self._report_to_pilot(job, sample)
        for child in job.children:
            if row:
                ready.append((child, row))
            else:
                ready += [released for lost in child.walk() for released in self._report_to_pilot(lost, None)]
        return ready

    def _report_to_pilot(self, job: Job, sample: Any) -> list[tuple[Job, Row]]:
        """Returns the jobs that were waiting for this last sample."""
        if not self._is_in_pilot(job):
            return []
        pilot = self._pilots[job.key]
        pilot.samples.setdefault(job.key, sample)
        return self._released_by(pilot)

    def _released_by(self, pilot: PilotRun) -> list[tuple[Job, Row]]:
        if not pilot.conclude(self._journal):
            return []
        if pilot.findings and "says" in pilot.findings:
            self._progress.note(f"{pilot.findings['says']} (Language: {pilot.held[0][0].root['language']}.)")
        return list(pilot.held)

    def _record(self, reply: Reply, engine: Engine, seconds: float) -> Record:
        pending = self._pending[reply.request_id]
        request = pending.request
        job = pending.waiting[0].job
        return {
            "id": request.id,
            "job": job.key,
            "group_id": job.root["group_id"],
            "split": job.root["split"],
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
