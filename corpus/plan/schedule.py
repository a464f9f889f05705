"""Advancing every job as far as the journal's replies allow, and queueing what is missing by model."""

import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from pydantic_core import to_json

from corpus.catalog.journal import Journal, Record
from corpus.errors import EngineError
from corpus.generators.drafts import Drafter
from corpus.generators.engines import Engine
from corpus.generators.tasks import Desk, Task, Written
from corpus.plan.backlog import Backlog, Urgency
from corpus.plan.crew import Crew
from corpus.plan.harvest import Harvest
from corpus.plan.jobs import Job
from corpus.plan.lanes import lanes_of
from corpus.records import Reply, Request, Row, digest
from corpus.thai import canonical

#: Rewrites start this many requests ahead, so that the last ones' retries still have company in the batch.
_READY = 2048


@dataclass(slots=True)
class Running:
    job: Job
    parent: Row
    desk: Desk
    task: Task[list[Written]]
    requests: list[Request] = field(default_factory=list)
    missing: int = 0


class Schedule:
    def __init__(self, jobs: Sequence[Job], crew: Crew, journal: Journal, frozen: Mapping[str, Row]) -> None:
        self.harvest = Harvest(crew, frozen)
        self.jobs = [job for top in jobs for job in top.walk()]
        self.planned = sum(len(job.ids) for job in self.jobs)
        self._backlogs = defaultdict[str, Backlog](Backlog)
        self._crew, self._journal = crew, journal
        self._lanes = lanes_of(jobs, crew, journal)
        self._setups = {m.name: digest(m.engine, m.url, repr(m.options)) for m in crew.recipe.models}
        self._waiting: dict[str, tuple[Request, list[Running]]] = {}
        # Pilots start last, so that stored replies release a lane only when all its drafts are held.
        self._start((job, job.root) for job in sorted(jobs, key=self._is_pilot))
        for backlog in self._backlogs.values():
            backlog.sort()

    def _is_pilot(self, job: Job) -> bool:
        return job.key in self._lanes and job.key in self._lanes[job.key].pilots

    def _urgency(self, job: Job) -> Urgency:
        if isinstance(job.worker, Drafter):
            return Urgency.PILOT if self._is_pilot(job) else Urgency.DRAFT
        return Urgency.REWRITE

    def next_model(self) -> str | None:
        """A model with work, and if possible one that no other model with work can add to."""
        busy = {name for name in list(self._backlogs) if self._prepare(name, 1)}
        upstream = self._crew.upstream()
        return min(
            busy,
            key=lambda name: (len(upstream[name] & busy), -len(self._backlogs[name]), name),
            default=None,
        )

    def take(self, model: str, count: int) -> list[Request]:
        """Up to `count` of the model's requests, the most urgent first."""
        self._prepare(model, max(count, _READY))
        return self._backlogs[model].take(count)

    def _prepare(self, model: str, count: int) -> int:
        """Start jobs until `count` requests are ready, or none is left. Returns how many are ready."""
        backlog = self._backlogs[model]
        while backlog.ready < count and backlog.unstarted:
            self._run(*backlog.unstarted.popleft())
        return backlog.ready

    def store(self, replies: Sequence[Reply], engine: Engine, seconds: float) -> None:
        """Write replies to the journal. `seconds` is the engine's time since the last call."""
        if unknown := {reply.request_id for reply in replies} - self._waiting.keys():
            raise EngineError(
                f'The engine of model "{engine.model.name}" answered unknown requests: {unknown}'
            )
        self._journal.append(self._record(reply, engine, seconds / len(replies)) for reply in replies)

    def _record(self, reply: Reply, engine: Engine, seconds: float) -> Record:
        request, (first, *_) = self._waiting[reply.request_id]
        root = first.job.root
        return {
            "id": request.id,
            "job": first.job.key,
            "group_id": root["group_id"],
            # A holdout's move to test lasts only as long as the holdout does.
            "split": None if root["forced"] else root["split"],
            "model": self._crew.recipe.model(request.model).model,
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
        }

    def resume(self, replies: Sequence[Reply]) -> None:
        """Go on with the jobs that were waiting for these stored replies."""
        for reply in replies:
            for running in self._waiting.pop(reply.request_id)[1]:
                running.missing -= 1
                if not running.missing:
                    self._start(self._advance(running))

    def _start(self, ready: Iterable[tuple[Job, Row]]) -> None:
        for job, parent in ready:
            models = () if isinstance(job.worker, Drafter) else job.worker.step.model_names
            if job.key in self._lanes and self._lanes[job.key].holds(job):
                self._lanes[job.key].held.append(job)
            elif models and job.key not in self._journal.jobs and job.ids[-1] not in self.harvest.frozen:
                self._backlogs[models[0]].unstarted.append((job, parent))
            else:
                self._run(job, parent)

    def _run(self, job: Job, parent: Row) -> None:
        desk = Desk(job.key, self._crew.screens[job.root["source"]])
        if isinstance(job.worker, Drafter):
            lane, writer = self._lanes[job.key], self._crew.topic_writer(job.worker, parent)
            seen = lane.deliveries if self._is_pilot(job) else None
            task = job.worker.draft(desk, parent, lane.steering_of(job), writer, seen)
        else:
            readable = parent["perturbed"] and not job.worker.perturbs
            task = job.worker.rewrite(
                desk, parent | {"text": canonical(parent["text"])} if readable else parent
            )
        self._start(self._advance(Running(job, parent, desk, task)))

    def _advance(self, running: Running) -> list[tuple[Job, Row]]:
        """Run a job until it needs a model or ends. Returns the jobs that can start because it ended."""
        journal, task = self._journal, running.task
        try:
            while not running.missing:
                replies = [journal.replies[request.id] for request in running.requests]
                running.requests = task.send(replies) if task.gi_suspended else next(task)  # type: ignore[attr-defined]
                missing = [r for r in running.requests if not journal.reply(r.id, self._setups[r.model])]
                if missing and running.job.ids[-1] in self.harvest.frozen:
                    return self._finish(running, [])
                running.missing = len(missing)
                for request in missing:
                    if request.id not in self._waiting:
                        self._backlogs[request.model].add(request, self._urgency(running.job))
                    self._waiting.setdefault(request.id, (request, []))[1].append(running)
        except StopIteration as end:
            return self._finish(running, end.value)
        return self._released(running.job)

    def _released(self, job: Job) -> list[tuple[Job, Row]]:
        lane = self._lanes.get(job.key)
        return [(held, held.root) for held in lane.release(self._journal)] if lane else []

    def _finish(self, running: Running, written: list[Written]) -> list[tuple[Job, Row]]:
        job = running.job
        row = self.harvest.take(job, running.parent, written, running.desk.dropped)
        if self._is_pilot(job):
            self._lanes[job.key].deliveries.setdefault(job.key, None)
        children = [(child, row) for child in job.children] if row else []
        return children + self._released(job)

    def unfinished(self) -> list[Job]:
        harvest = self.harvest
        done = {*harvest.uses, *harvest.frozen, *(rejection["id"] for rejection in harvest.rejections)}
        return [job for job in self.jobs if job.ids[-1] not in done]
