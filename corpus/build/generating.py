"""Running the scheduler's requests through one model after another."""

import time
from contextlib import closing

from corpus.catalog.journal import Journal
from corpus.errors import EngineError
from corpus.generators.engines import Engine, open_engine
from corpus.plan.scheduler import Scheduler
from corpus.progress import Progress
from corpus.recipe import Recipe


def generate(scheduler: Scheduler, recipe: Recipe, journal: Journal, progress: Progress) -> None:
    while name := scheduler.next_model():
        model = recipe.model(name)
        # A model without a stated revision stays at the one that first answered, wherever its branch has gone.
        first = (
            None
            if model.url or (recipe.folder / model.model).is_dir()
            else journal.revisions.get(model.model)
        )
        progress.stage(f"Loading {name}")
        pinned = model.model_copy(update={"revision": model.revision or first})
        with closing(open_engine(pinned, recipe, progress)) as engine:
            chosen = ' (chosen by "auto")' if model.engine == "auto" else ""
            progress.note(f"Model {name} ({model.model}) runs on {engine.name}{chosen}.")
            progress.stage(f"Writing with {name}", scheduler.planned)
            _drain(scheduler, engine, name, progress)


def _drain(scheduler: Scheduler, engine: Engine, name: str, progress: Progress) -> None:
    flying = 0
    clock = time.monotonic()

    def top_up() -> int:
        nonlocal flying
        if batch := scheduler.take(name, engine.capacity - flying):
            engine.submit(batch)
            flying += len(batch)
        return flying

    progress.update(scheduler.results.finished)
    while top_up():
        replies = engine.collect()
        if not replies:
            raise EngineError(f'The engine of model "{name}" gave no reply to {flying} requests.')
        before = clock
        clock = time.monotonic()
        scheduler.store(replies, engine, clock - before)
        flying -= len(replies)
        # Refilled before the replies are gated, so that the model works meanwhile.
        top_up()
        scheduler.resume(replies)
        progress.update(scheduler.results.finished, sum(reply.completion_tokens for reply in replies))
