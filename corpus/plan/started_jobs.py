"""A job under way, and what is stored of it when it ends."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from corpus.catalog.writing import now
from corpus.generators.drafts import DraftWriter
from corpus.generators.writers import AcceptedText, JobContext, RejectedText, RejectionReason, Task
from corpus.plan.conditions import form_of, with_answers
from corpus.plan.jobs import Job
from corpus.plan.roster import WriterRoster
from corpus.plan.stored_jobs import StoredJob, StoredRejection, StoredText
from corpus.records import Reply, Request, Row
from corpus.thai import TEXT_RULES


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
    #: By model of the recipe, the revisions that have answered.
    revisions: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))

    def advance(self, replies: dict[str, Reply]) -> list[Request]:
        """Send the writer the replies that it waits for, and return its next requests. Ends with StopIteration."""
        if self.requests is None:
            self.requests = next(self.task)
            return self.requests
        answers = [replies[request.id] for request in self.requests]
        for request, reply in zip(self.requests, answers, strict=True):
            if reply.revision:
                self.revisions[request.model].add(reply.revision)
        self.requests = self.task.send(answers)
        return self.requests

    def to_stored(self, accepted: Sequence[AcceptedText], writers: WriterRoster) -> StoredJob:
        job = self.job
        step = job.writer.step
        rejected = self.context.rejected
        if len(accepted) < len(job.ids) and not rejected:
            rejected = [RejectedText(RejectionReason("unchanged"))]
        family_models = writers.conditions.family_models(step)
        if isinstance(job.writer, DraftWriter) and (topic_writer := job.writer.topic_writer(job.root)):
            family_models["topic_writer_family"] = topic_writer.model
        return StoredJob(
            key=job.key,
            root=job.root["identity"],
            parent=job.parent,
            source=job.root["source"],
            source_id=job.root["source_id"],
            step=step.name,
            conditions=with_answers(job.conditions, step, self.revisions),
            form=form_of(writers.recipe.source(job.root["source"]), TEXT_RULES),
            lineage=job.writer.lineage(self.parent),
            family_models=family_models,
            ids=job.ids,
            texts=[_stored_text(text) for text in accepted],
            rejections=[_stored_rejection(text) for text in rejected],
        )


def _stored_text(accepted: AcceptedText) -> StoredText:
    generated_at = now()
    implied = accepted.text
    if accepted.replies:
        last = max(reply.created_at for reply in accepted.replies)
        generated_at = datetime.fromtimestamp(last, UTC).replace(tzinfo=None)
        implied = accepted.replies[-1].text
    return StoredText(
        text=accepted.text,
        raw_text=None if accepted.raw_text == implied else accepted.raw_text,
        requests=[reply.request_id for reply in accepted.replies],
        columns=dict(accepted.columns),
        generated_at=generated_at,
    )


def _stored_rejection(rejected: RejectedText) -> StoredRejection:
    is_last_reply = bool(rejected.replies) and rejected.raw_text == rejected.replies[-1].text
    return StoredRejection(
        reason=rejected.fault.reason,
        detail=rejected.fault.detail,
        raw_text=None if is_last_reply else rejected.raw_text,
        requests=[reply.request_id for reply in rejected.replies],
    )
