"""Advancing every job as far as the journal's replies allow, and queueing what is missing by model."""

import time
from collections import defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from pydantic_core import to_json

from corpus.catalog.journal import Journal, Record
from corpus.errors import EngineError
from corpus.generators.drafts import Drafter
from corpus.generators.engines import Engine
from corpus.generators.tasks import Desk, Task, Written
from corpus.plan.crew import Crew
from corpus.plan.harvest import Harvest
from corpus.plan.jobs import Job
from corpus.plan.lanes import lanes_of
from corpus.records import Reply, Request, Row, digest
from corpus.thai import canonical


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
        #: By model, the requests that no engine has been given yet.
        self.queues = defaultdict[str, deque[Request]](deque)
        self._crew, self._journal = crew, journal
        self._lanes = lanes_of(jobs, crew, journal)
        self._setups = {m.name: digest(m.engine, m.url, repr(m.options)) for m in crew.recipe.models}
        self._waiting: dict[str, tuple[Request, list[Running]]] = {}
        # Drafts go first, as rewrites wait on them. One step's requests stay together, for the prefix cache.
        order = sorted(jobs, key=lambda job: (not isinstance(job.worker, Drafter), job.worker.step.name))
        self._start((job, job.root) for job in sorted(order, key=self._is_pilot))
        for name, queue in self.queues.items():
            self.queues[name] = deque(sorted(queue, key=self._priority))

    def _is_pilot(self, job: Job) -> bool:
        return job.key in self._lanes and job.key in self._lanes[job.key].pilots

    def _priority(self, request: Request) -> tuple[bool, bool, str, str]:
        job = self._waiting[request.id][1][0].job
        return (
            not self._is_pilot(job),
            not isinstance(job.worker, Drafter),
            job.worker.step.name,
            request.prompt,
        )

    def next_model(self) -> str | None:
        """A model with work, and if possible one that no other model with work can add to."""
        busy, upstream = {name for name, queue in self.queues.items() if queue}, self._crew.upstream()
        return min(
            busy, key=lambda name: (len(upstream[name] & busy), -len(self.queues[name]), name), default=None
        )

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
            desk = Desk(job.key, self._crew.screens[job.root["source"]])
            if not isinstance(job.worker, Drafter):
                readable = parent["perturbed"] and not job.worker.perturbs
                task = job.worker.rewrite(
                    desk, parent | {"text": canonical(parent["text"])} if readable else parent
                )
            elif steering := (lane := self._lanes[job.key]).steering_of(job):
                seen = lane.deliveries if self._is_pilot(job) else None
                task = job.worker.draft(
                    desk, parent, steering, self._crew.topic_writer(job.worker, parent), seen
                )
            else:
                lane.held.append(job)
                continue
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
                        self.queues[request.model].append(request)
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
