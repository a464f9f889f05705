"""Running the schedule's requests through one model after another."""

import time
from contextlib import closing

from corpus.build.progress import Progress
from corpus.catalog.journal import Journal
from corpus.errors import EngineError
from corpus.generators.engines import Engine, open_engine
from corpus.plan.schedule import Schedule
from corpus.recipe import Recipe


def generate(schedule: Schedule, recipe: Recipe, journal: Journal, progress: Progress) -> None:
    while name := schedule.next_model():
        model = recipe.model(name)
        # A model without a stated revision stays at the one that first answered, wherever its branch has gone.
        first = (
            None
            if model.url or (recipe.folder / model.model).is_dir()
            else journal.revisions.get(model.model)
        )
        progress.stage(f"Loading {name}")
        pinned = model.model_copy(update={"revision": model.revision or first})
        with closing(open_engine(pinned, recipe, progress.note)) as engine:
            chosen = ' (chosen by "auto")' if model.engine == "auto" else ""
            progress.note(f"Model {name} ({model.model}) runs on {engine.name}{chosen}.")
            progress.stage(f"Writing with {name}", schedule.planned)
            _drain(schedule, engine, name, progress)


def _drain(schedule: Schedule, engine: Engine, name: str, progress: Progress) -> None:
    flying, clock = 0, time.monotonic()

    def top_up() -> int:
        nonlocal flying
        if batch := schedule.take(name, engine.capacity - flying):
            engine.submit(batch)
            flying += len(batch)
        return flying

    progress.update(schedule.harvest.finished)
    while top_up():
        replies = engine.collect()
        if not replies:
            raise EngineError(f'The engine of model "{name}" gave no reply to {flying} requests.')
        before, clock = clock, time.monotonic()
        schedule.store(replies, engine, clock - before)
        flying -= len(replies)
        # Refilled before the replies are gated, so that the model works meanwhile.
        top_up()
        schedule.resume(replies)
        progress.update(schedule.harvest.finished, sum(reply.completion_tokens for reply in replies))
