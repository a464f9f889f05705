"""Running the scheduler's requests through one model after another."""

import time
from contextlib import closing

from corpus.build.early_stop import TRIAL_JOBS, EarlyStop
from corpus.catalog.journal import Journal
from corpus.errors import EngineError
from corpus.generators.engines import Engine, open_engine
from corpus.generators.engines.budget import Budget
from corpus.generators.engines.soundness import as_name, sound
from corpus.plan.scheduler import RequestScheduler
from corpus.progress import Progress
from corpus.recipe import Model, Recipe
from corpus.records import Reply


def generate(scheduler: RequestScheduler, recipe: Recipe, journal: Journal, progress: Progress) -> None:
    """Answer every request that the scheduler has or comes to have. An EngineError leaves the rest pending."""
    early_stop = EarlyStop(scheduler)
    with closing(Budget(recipe.budget, journal)) as budget:
        while name := scheduler.next_model():
            model = _pinned(recipe.model(name), recipe, journal)
            progress.stage(f"Loading {name}")
            with closing(open_engine(model, recipe, journal, budget, progress)) as engine:
                engine.name = as_name(engine.name) or Engine.name
                engine.revision = as_name(engine.revision)
                chosen = ' (chosen by "auto")' if model.engine == "auto" else ""
                progress.note(f"Model {name} ({model.model}) runs on {engine.name}{chosen}.")
                progress.stage(f"Writing with {name}", scheduler.planned)
                ModelRun(name, engine, scheduler, early_stop).finish(progress)


def _pinned(model: Model, recipe: Recipe, journal: Journal) -> Model:
    """A hub model without a stated revision stays at the one that first answered, wherever its branch has gone."""
    if model.revision or model.url or (recipe.folder / model.model).is_dir():
        return model
    return model.model_copy(update={"revision": journal.revisions.get(model.model)})


class ModelRun:
    """Keeps one engine full until the scheduler has nothing more for it."""

    def __init__(self, name: str, engine: Engine, scheduler: RequestScheduler, early_stop: EarlyStop) -> None:
        self._name = name
        self._engine = engine
        self._scheduler = scheduler
        self._early_stop = early_stop
        self._flying: set[str] = set()
        self._clock = time.monotonic()

    def finish(self, progress: Progress) -> None:
        results = self._scheduler.results
        progress.update(results.finished)
        self._top_up()
        while self._flying:
            replies = self._collect()
            # Refilled before the replies are gated, so that the model works meanwhile.
            self._top_up()
            self._scheduler.resume(replies)
            progress.update(results.finished, sum(reply.completion_tokens for reply in replies))
            try:
                self._early_stop.check()
            except EngineError:
                self._store(self._engine.wind_down())
                raise
            self._top_up()

    def _top_up(self) -> None:
        capacity = self._engine.capacity
        model = self._engine.model
        if (model.url or model.price) and self._name in self._early_stop.on_trial:
            capacity = min(capacity, TRIAL_JOBS)
        if batch := self._scheduler.take(self._name, max(capacity - len(self._flying), 0)):
            self._engine.submit(batch)
            self._flying.update(request.id for request in batch)

    def _collect(self) -> list[Reply]:
        """Wait for replies, and store them."""
        given = list(self._engine.collect() or ())
        replies = []
        for reply in given:
            if isinstance(reply, Reply) and str(reply.request_id) in self._flying:
                self._flying.remove(reply.request_id)
                replies.append(reply)
        stored = self._store(replies)
        if not given:
            raise EngineError(
                f'The engine of model "{self._name}" gave no reply to {len(self._flying)} requests.'
            )
        if len(replies) < len(given):
            raise EngineError(
                f'The engine of model "{self._name}" answered unknown requests. '
                "It has to return one Reply for each request, with that request's id."
            )
        return stored

    def _store(self, replies: list[Reply]) -> list[Reply]:
        before = self._clock
        self._clock = time.monotonic()
        replies = [sound(reply) for reply in replies]
        self._scheduler.store(replies, self._engine, self._clock - before)
        return replies
