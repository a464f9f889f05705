"""read -> canonical form -> cluster -> split -> plan -> generate and rewrite -> gate -> recheck -> catalog"""

from contextlib import nullcontext
from pathlib import Path

from corpus.build import checks
from corpus.build.assembly import Assembly
from corpus.build.generating import generate
from corpus.build.history import read_history
from corpus.build.intake import Exclusions, take_in
from corpus.build.live_catalog import LiveCatalogWriter
from corpus.build.summary import Summary, summarise
from corpus.catalog import connect, writing
from corpus.catalog.connection import exclusive
from corpus.catalog.journal import Journal
from corpus.generators.engines import check_engine
from corpus.plan.estimate import estimate
from corpus.plan.jobs import Planner
from corpus.plan.recipe_writers import RecipeWriters
from corpus.plan.scheduler import Scheduler
from corpus.progress import SILENT, Progress
from corpus.recipe import Recipe, load_recipe
from corpus.splits.placement import place


def build(
    recipe: Recipe | str | Path = ".", *, dry_run: bool = False, progress: Progress = SILENT
) -> Summary:
    """Bring the catalog beside `recipe` up to date with it.

    Everything but the models' replies is worked out afresh, so this is also how a build resumes and grows.
    A dry run calls no model and writes nothing.
    """
    recipe = recipe if isinstance(recipe, Recipe) else load_recipe(recipe)
    with nullcontext() if dry_run else exclusive(recipe.folder):
        return _build(recipe, dry_run, progress)


def _build(recipe: Recipe, dry_run: bool, progress: Progress) -> Summary:
    writers = RecipeWriters(recipe)
    checks.check_sources(recipe)
    journal = Journal(recipe.folder, read_only=dry_run)
    history = read_history(recipe.folder, journal, progress, dry_run=dry_run)

    exclusions = Exclusions(recipe)
    intake = take_in(recipe, history.frozen, progress)
    checks.check_families(intake.sieve, writers)
    exclusions.apply(intake.sieve, intake.sieve.keep, intake.frozen)

    progress.stage("Clustering and splitting")
    placement = place(intake.sieve, intake.frozen, history.boilerplate, journal.splits, recipe)
    checks.check_train(intake.sieve, writers)
    assembly = Assembly(recipe, history, intake, exclusions, placement)

    progress.stage("Planning")
    jobs = Planner(writers, journal.jobs).plan(assembly.parents())
    scheduler = Scheduler(jobs, writers, journal, assembly.frozen_generated())
    stored = set(journal.replies)
    if dry_run:
        pending = estimate(scheduler.unfinished(), recipe, journal)
        snapshot = assembly.snapshot(scheduler, journal, final=False)
        return summarise(
            snapshot, recipe, dry_run=True, made=[], pending=pending, samples=scheduler.sample_requests()
        )

    journal.start()
    if scheduler.next_model():
        needed = {load.model for job in scheduler.unfinished() for load in job.writer.workload(job.root)}
        for name in sorted(needed):
            check_engine(recipe.model(name), recipe)
        so_far = assembly.snapshot(scheduler, journal, final=False)
        with LiveCatalogWriter(recipe.folder, so_far, scheduler, journal, progress):
            generate(scheduler, recipe, journal, progress)

    progress.stage("Checking for leaks and aligning edits")
    snapshot = assembly.snapshot(scheduler, journal, final=True)
    progress.stage("Writing the catalog")
    with (
        connect(recipe.folder, write=True, progress=progress) as connection,
        writing.transaction(connection),
    ):
        writing.replace(connection, snapshot)
        writing.copy_journal(connection, journal, 0, journal.size)
        writing.set_progress(connection, "complete", scheduler.planned, scheduler.results.finished)
    made = [reply for request, reply in journal.replies.items() if request not in stored]
    return summarise(snapshot, recipe, dry_run=False, made=made, pending=[], samples={})
