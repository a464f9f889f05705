"""What the unfinished jobs will cost, before any retry and without loading a tokenizer."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

from corpus.catalog.journal import Journal
from corpus.plan.jobs import Job
from corpus.recipe import Recipe


def estimate(
    jobs: Iterable[Job], recipe: Recipe, journal: Journal, planned: Iterable[Job] = ()
) -> list[dict[str, Any]]:
    """One entry for each generator and rewriter that has work."""
    totals = defaultdict[str, Counter[str]](Counter)
    for job in jobs:
        loads = job.writer.workload(job.root)
        totals[job.writer.step.name].update(
            texts=job.writer.versions,
            requests=round(sum(load.requests for load in loads)),
            prompt_tokens=round(sum(load.prompt_tokens for load in loads)),
            completion_tokens=round(sum(load.completion_tokens for load in loads)),
        )
    return [{"step": step, **total} for step, total in totals.items()]
