"""read -> canonical form -> cluster -> split -> plan -> generate and rewrite -> gate -> recheck -> catalog"""

import gc
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from corpus.build import checks
from corpus.build.assembly import Assembly
from corpus.build.generation import generate
from corpus.build.history import read_history
from corpus.build.intake import Exclusions, take_in
from corpus.build.progress import Progress
from corpus.build.publisher import Publisher
from corpus.build.summary import Summary, summarise
from corpus.catalog import connect, writing
from corpus.catalog.journal import Journal
from corpus.catalog.lock import exclusive
from corpus.generators.engines import check_engine
from corpus.plan.crew import Crew
from corpus.plan.estimate import estimate
from corpus.plan.jobs import Planner
from corpus.plan.schedule import Schedule
from corpus.recipe import Recipe, load_recipe
from corpus.splits.placement import place


def build(
    recipe: Recipe | str | Path = ".", *, dry_run: bool = False, progress: Progress | None = None
) -> Summary:
    """Bring the catalog beside `recipe` up to date with it.

    Everything but the models' replies is worked out afresh, so this is also how a build resumes and grows.
    A dry run calls no model and writes nothing.
    """
    recipe = recipe if isinstance(recipe, Recipe) else load_recipe(recipe)
    with nullcontext() if dry_run else exclusive(recipe.folder), _seldom_collected():
        return _build(recipe, dry_run, progress or Progress())


@contextmanager
def _seldom_collected() -> Iterator[None]:
    """A build keeps most of the objects that it makes, so searching them for cycles would be a tenth of its time."""
    before = gc.get_threshold()
    gc.set_threshold(max(before[0], 100_000))
    try:
        yield
    finally:
        gc.set_threshold(*before)


def _build(recipe: Recipe, dry_run: bool, progress: Progress) -> Summary:
    crew = Crew(recipe)
    checks.check_sources(recipe)
    journal = Journal(recipe.folder, read_only=dry_run)
    history = read_history(recipe.folder, journal, progress.note, dry_run=dry_run)

    exclusions = Exclusions(recipe)
    intake = take_in(recipe, history.frozen, progress)
    checks.check_families(intake.sieve, crew)
    exclusions.apply(intake.sieve, intake.sieve.keep, intake.frozen)

    progress.stage("Clustering and splitting")
    placement = place(intake.sieve, intake.frozen, history.boilerplate, journal.splits, recipe)
    checks.check_train(intake.sieve, crew)
    assembly = Assembly(recipe, history, intake, exclusions, placement)

    progress.stage("Planning")
    jobs = Planner(crew, journal.jobs).plan(assembly.parents())
    schedule = Schedule(jobs, crew, journal, assembly.frozen_generated())
    stored = set(journal.replies)
    if dry_run:
        pending = estimate(schedule.unfinished(), crew)
        snapshot = assembly.snapshot(schedule, journal, final=False)
        return summarise(snapshot, recipe, dry_run=True, requests=0, tokens=0, pending=pending)

    journal.start()
    if schedule.next_model():
        for name in crew.models_of(job.worker.step for job in schedule.unfinished()):
            check_engine(recipe.model(name), recipe)
        so_far = assembly.snapshot(schedule, journal, final=False)
        with Publisher(recipe.folder, so_far, schedule, journal, progress.note):
            generate(schedule, recipe, journal, progress)

    progress.stage("Checking for leaks and aligning edits")
    snapshot = assembly.snapshot(schedule, journal, final=True)
    progress.stage("Writing the catalog")
    with (
        connect(recipe.folder, write=True, notify=progress.note) as connection,
        writing.transaction(connection),
    ):
        writing.replace(connection, snapshot)
        writing.copy_journal(connection, journal, 0, journal.size)
        writing.set_progress(connection, "complete", schedule.planned, schedule.harvest.finished)
    made = [reply for request, reply in journal.replies.items() if request not in stored]
    tokens = sum(reply.prompt_tokens + reply.completion_tokens for reply in made)
    return summarise(snapshot, recipe, dry_run=False, requests=len(made), tokens=tokens, pending=[])
