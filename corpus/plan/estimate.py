"""What the unfinished jobs will cost, without loading a tokenizer.

Each writer says what a job should take. Finished jobs show how far that is off, with retries and reasoning
counted, and the forecast for the others is scaled by as much.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

from corpus.catalog.journal import Journal
from corpus.generators.engines.prices import BATCH_SHARE, price_of
from corpus.plan.jobs import Job
from corpus.recipe import Model, Recipe

#: The finished jobs that a step needs to be judged by its own. Until then, its model's other steps stand in.
_ENOUGH_JOBS = 4
#: Completion tokens a second, until a model's stored replies show better: for each request in flight to a
#: service, for vLLM on a GPU, and for transformers.
_SERVICE_SPEED = 50
_VLLM_SPEED = 3000
_TRANSFORMERS_SPEED = 60
_SUMMED = ("requests", "prompt_tokens", "completion_tokens", "reasoning_tokens", "dollars", "hours")


@dataclass
class Work:
    """Requests and their tokens. Those of the answers leave the reasoning out."""

    jobs: int = 0
    requests: float = 0
    prompt_tokens: float = 0
    answer_tokens: float = 0
    reasoning_tokens: float = 0

    def add(self, other: "Work", times: int = 1) -> None:
        self.jobs += times * other.jobs
        self.requests += times * other.requests
        self.prompt_tokens += times * other.prompt_tokens
        self.answer_tokens += times * other.answer_tokens
        self.reasoning_tokens += times * other.reasoning_tokens

    def scaled(self, forecast: "Work", real: "Work") -> "Work":
        """This work, if it relates to what will really happen as `forecast` does to `real`."""
        requests = self.requests * _ratio(real.requests, forecast.requests)
        return Work(
            self.jobs,
            requests,
            self.prompt_tokens * _ratio(real.prompt_tokens, forecast.prompt_tokens),
            self.answer_tokens * _ratio(real.answer_tokens, forecast.answer_tokens),
            requests * real.reasoning_tokens / real.requests,
        )


class Tally:
    """The forecast and the stored work of some jobs, by step and model. Step None is a model's total."""

    def __init__(self, jobs: Iterable[Job], recipe: Recipe, journal: Journal) -> None:
        self.forecast = defaultdict[tuple[str | None, str], Work](Work)
        self.stored = defaultdict[tuple[str | None, str], Work](Work)
        for job in jobs:
            loads = job.writer.expected_usage(job.root)
            models = dict.fromkeys(load.model for load in loads)
            for step in (job.writer.step.name, None):
                for name in models:
                    self.forecast[step, name].jobs += 1
                for load in loads:
                    work = Work(0, load.requests, load.prompt_tokens, load.completion_tokens)
                    self.forecast[step, load.model].add(work)
                for name, work in _stored_work(job, list(models), recipe, journal):
                    self.stored[step, name].add(work)


def estimate(
    jobs: Iterable[Job], recipe: Recipe, journal: Journal, planned: Iterable[Job] = ()
) -> list[dict[str, Any]]:
    """One entry for each step that has work among `jobs`, and each model that it calls.

    `planned` holds all of the plan's jobs. Those of them that are finished are learnt from.
    """
    jobs = list(jobs)
    unfinished = {job.key for job in jobs}
    finished = (job for job in planned if job.key not in unfinished and job.key in journal.jobs)
    past = Tally(finished, recipe, journal)
    future = Tally(jobs, recipe, journal)
    versions = {job.writer.step.name: job.writer.versions for job in jobs}
    entries = []
    for (step, name), work in future.forecast.items():
        if step is None:
            continue
        examples = [key for key in ((step, name), (None, name)) if _can_teach(past, key)]
        if examples:
            work = work.scaled(past.forecast[examples[0]], past.stored[examples[0]])
        texts = work.jobs * versions[step]
        work.add(future.stored[step, name], -1)
        costs = _costs(work, recipe.model(name), journal)
        entries.append({"step": step, "model": name, "texts": texts, **costs, "learnt": bool(examples)})
    ruled = [job for job in jobs if not job.writer.step.model_names]
    for step in dict.fromkeys(job.writer.step.name for job in ruled):
        texts = sum(job.writer.versions for job in ruled if job.writer.step.name == step)
        free = dict.fromkeys(_SUMMED, 0) | {"dollars": None}
        entries.append({"step": step, "model": None, "texts": texts, **free, "learnt": False})
    return entries


def by_model(entries: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    """The entries of an estimate, summed for each model. Dollars or hours that are not known stay None."""
    totals: dict[str, dict[str, Any]] = {}
    for entry in entries:
        if name := entry["model"]:
            total = totals.setdefault(name, {"model": name, **dict.fromkeys(_SUMMED, 0), "learnt": True})
            total["learnt"] &= entry["learnt"]
            for key in _SUMMED:
                total[key] = None if entry[key] is None else total[key] + entry[key]
    return list(totals.values())


def _stored_work(job: Job, models: list[str], recipe: Recipe, journal: Journal) -> Iterator[tuple[str, Work]]:
    """Each stored reply of a job, and which of the job's models gave it."""
    names = {recipe.model(name).model: name for name in models}
    for request_id in journal.jobs.get(job.key, ()) if models else ():
        reply = journal.replies[request_id]
        answer_tokens = reply.completion_tokens - reply.reasoning_tokens
        work = Work(0, 1, reply.prompt_tokens, answer_tokens, reply.reasoning_tokens)
        yield names.get(reply.model or "", models[-1]), work


def _can_teach(past: Tally, key: tuple[str | None, str]) -> bool:
    return past.forecast[key].jobs >= _ENOUGH_JOBS and past.stored[key].answer_tokens > 0


def _ratio(real: float, forecast: float) -> float:
    return real / forecast if forecast else 1


def _costs(work: Work, model: Model, journal: Journal) -> dict[str, Any]:
    requests = max(work.requests, 1)
    prompt_tokens = max(work.prompt_tokens, 0)
    reasoning_tokens = max(work.reasoning_tokens, 0)
    completion_tokens = max(work.answer_tokens, 0) + reasoning_tokens
    dollars = None
    if price := price_of(model):
        dollars = price.of(prompt_tokens, completion_tokens) * (BATCH_SHARE if model.batch else 1)
    seconds = completion_tokens / _speed(model, journal)
    if model.requests_per_minute:
        seconds = max(seconds, 60 * requests / model.requests_per_minute)
    if model.tokens_per_minute:
        seconds = max(seconds, 60 * (prompt_tokens + completion_tokens) / model.tokens_per_minute)
    return {
        "requests": round(requests),
        "prompt_tokens": round(prompt_tokens),
        "completion_tokens": round(completion_tokens),
        "reasoning_tokens": round(reasoning_tokens),
        "dollars": dollars,
        # A batch takes as long as the service likes.
        "hours": None if model.batch else seconds / 3600,
    }


def _speed(model: Model, journal: Journal) -> float:
    """Completion tokens a second."""
    use = journal.use.get(model.model)
    if use and use.seconds and use.completion_tokens:
        return use.completion_tokens / use.seconds
    if model.url:
        return _SERVICE_SPEED * model.concurrency
    if model.engine == "vllm" or (model.engine == "auto" and find_spec("vllm")):
        return _VLLM_SPEED
    return _TRANSFORMERS_SPEED
