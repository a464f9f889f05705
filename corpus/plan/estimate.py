"""What the unfinished jobs will cost, before any retry and without loading a tokenizer."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

from corpus.generators.drafts import Drafter
from corpus.generators.steering import PRIOR
from corpus.plan.crew import Crew
from corpus.plan.jobs import Job

_SENTENCE_WORDS = 22
#: The instruction and the chat template around a request, and the examples before a built-in edit.
_FRAME_TOKENS, _EXAMPLE_TOKENS = 55, 115


def estimate(jobs: Iterable[Job], crew: Crew) -> list[dict[str, Any]]:
    """One entry for each generator and rewriter that has work."""
    totals = defaultdict[str, Counter[str]](Counter)
    for job in jobs:
        worker, tokens = job.worker, len(job.root["text"].encode()) * PRIOR.tokens_per_byte * 0.85
        if isinstance(worker, Drafter):
            requests, read, written = 1 + bool(crew.topic_writer(worker, job.root)), 0.0, tokens
        else:
            pieces = 1 if worker.step.scope == "text" else job.root["words"] / _SENTENCE_WORDS
            requests = max(round(pieces * worker.workload), bool(worker.workload))
            written = tokens * worker.workload
            chat = any(crew.recipe.model(name).kind == "chat" for name in worker.step.model_names)
            read = written + requests * _EXAMPLE_TOKENS * (chat and not worker.step.prompts)
        totals[worker.step.name].update(
            texts=len(job.ids),
            requests=requests,
            prompt_tokens=round(read + requests * _FRAME_TOKENS),
            completion_tokens=round(written),
        )
    return [{"step": step, **total} for step, total in totals.items()]
