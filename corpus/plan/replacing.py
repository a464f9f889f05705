"""Stopping before a build pays again for rows that it has paid for once."""

from collections.abc import Sequence

from corpus.catalog import CATALOG_FILE
from corpus.catalog.journal import Journal
from corpus.plan.jobs import Job
from corpus.plan.recovery import RECOVERED_NOTE
from corpus.plan.stored_jobs import StoredJob, StoredJobs


def unused_keys(jobs: Sequence[Job], stored: StoredJobs) -> set[str]:
    """The keys of the stored jobs that this plan has no use for."""
    return stored.by_key.keys() - {job.key for top in jobs for job in top.walk()}


def _replaced_jobs(jobs: Sequence[Job], paying: Sequence[Job], stored: StoredJobs) -> list[StoredJob]:
    """The paid work that the last build used, and in whose group this plan would pay for other work."""
    identities = {job.root["identity"] for job in paying}
    places = {(job.root["source"], job.root["source_id"]) for job in paying}
    # A text that has only moved to another id is still planned, and nothing of it is replaced.
    still_planned = {job.root["identity"] for job in jobs}
    replaced = []
    for key in sorted(unused_keys(jobs, stored) - stored.set_aside):
        old = stored.by_key[key]
        rewritten = old.root not in still_planned and (old.source, old.source_id) in places
        if old.texts and old.conditions.models and (old.root in identities or rewritten):
            replaced.append(old)
    return replaced


def replacement_warning(jobs: Sequence[Job], stored: StoredJobs, journal: Journal) -> str | None:
    """What this plan would pay for a second time, in words; None if nothing."""
    paying = [job for top in jobs for job in top.undone() if job.writer.step.model_names]
    if not paying:
        return None
    if journal.has_format_1_replies and RECOVERED_NOTE not in journal.notes:
        return (
            "The journal holds replies that this build cannot use, and it would pay for others. An earlier "
            f"version made them, and their rows are recovered from its {CATALOG_FILE}, which is missing."
        )
    replaced = _replaced_jobs(jobs, paying, stored)
    if not replaced:
        return None
    requests = {request for job in replaced for text in job.texts for request in text.requests}
    replies = [journal.replies[request] for request in requests if request in journal.replies]
    tokens = sum(reply.prompt_tokens + reply.completion_tokens for reply in replies)
    dollars = sum(reply.dollars or 0 for reply in replies)
    cost = f"{len(requests):,} requests and {tokens:,} tokens"
    if dollars:
        cost += f", or ${dollars:,.2f}"
    rows = sum(len(job.texts) for job in replaced)
    steps = ", ".join(sorted({job.step for job in replaced}))
    return (
        f"This build would replace {rows:,} paid rows of {steps}, which took {cost}. Their original's text or "
        "topic, their model, or their step's settings have changed."
    )
