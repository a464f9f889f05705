"""read -> canonical form -> cluster -> split -> plan -> generate and rewrite -> gate -> recheck -> catalog"""

from collections.abc import Collection
from contextlib import nullcontext
from pathlib import Path

from corpus.build import checks
from corpus.build.assembly import SnapshotAssembler
from corpus.build.generating import generate
from corpus.build.history import History, read_history
from corpus.build.intake import Exclusions, reject_struck, take_in
from corpus.build.last_build import LastBuild
from corpus.build.live_catalog import CatalogUpdater
from corpus.build.roots import Roots, may_generate
from corpus.build.summary import Summary, summarise
from corpus.caching import BuildCache
from corpus.catalog import connect, writing
from corpus.catalog.connection import exclusive
from corpus.catalog.journal import Journal
from corpus.catalog.strikes import strikes_in
from corpus.catalog.writing import Snapshot
from corpus.columns import as_list
from corpus.errors import InputError
from corpus.generators.engines import check_engine
from corpus.plan.estimate import estimate
from corpus.plan.jobs import Job, JobPlanner
from corpus.plan.recovery import RECOVERED_NOTE
from corpus.plan.replacing import replacement_warning, unused_keys
from corpus.plan.roster import WriterRoster
from corpus.plan.scheduler import RequestScheduler
from corpus.progress import SILENT, Progress
from corpus.recipe import Recipe, load_recipe
from corpus.records import is_generated
from corpus.scratch import ScratchSpace
from corpus.splits.placement import place


def build(
    recipe: Recipe | str | Path = ".",
    *,
    dry_run: bool = False,
    replace_paid: bool = False,
    forget_releases: str | Collection[str] = (),
    progress: Progress = SILENT,
) -> Summary:
    """Bring the catalog beside `recipe` up to date with it.

    This is also how a build resumes and grows: it reuses the models' work, and its own on texts that it has
    met. A dry run calls no model and writes nothing. A build that would pay again for rows stops first, unless
    `replace_paid` is set. One that misses a release stops too, unless `forget_releases` names it.
    """
    forget_releases = as_list(forget_releases)
    recipe = recipe if isinstance(recipe, Recipe) else load_recipe(recipe)
    with nullcontext() if dry_run else exclusive(recipe.folder):
        cache = BuildCache(ScratchSpace(recipe.folder), None if dry_run else recipe.folder)
        last_build = LastBuild(recipe, cache, progress)
        if not forget_releases and (summary := last_build.repeat()):
            return summary
        writers = WriterRoster(recipe)
        checks.check_sources(recipe)
        journal = Journal(recipe.folder, read_only=dry_run)
        history = read_history(
            recipe, journal, cache.scratch, progress, dry_run=dry_run, forget=forget_releases
        )
        assembler, roots = _place_sources(writers, history, journal, cache, last_build.progress)
        cache.drop_unused()

        progress.stage("Planning")
        planner = JobPlanner(writers, history.stored_jobs, journal.jobs)
        chosen = planner.choose_roots([root for root in roots.placed if may_generate(root, recipe)])
        working = roots.complete(chosen)
        jobs = planner.plan(chosen)
        _confirm_replacing(jobs, history, journal, progress, go_on=dry_run or replace_paid)
        scheduler = RequestScheduler(jobs, writers, history.stored_jobs, journal, progress)
        frozen_ids = set(history.frozen["id"].filter(is_generated(history.frozen)).to_pylist())
        unused = unused_keys(jobs, history.stored_jobs)
        scheduler.results.keep_frozen(working, history.stored_jobs, unused, frozen_ids)
        if dry_run:
            return _preview(scheduler, assembler)

        earlier_replies = set(journal.replies)
        _generate(scheduler, assembler, unused, progress)
        progress.stage("Checking for leaks and aligning edits")
        snapshot = assembler.snapshot(scheduler.results, final=True)
        progress.stage("Writing the catalog")
        history.stored_jobs.note_set_aside(unused)
        _store(snapshot, scheduler, assembler, progress)
        made = [reply for request, reply in journal.replies.items() if request not in earlier_replies]
        summary = summarise(snapshot, recipe, dry_run=False, made=made, pending=[], samples={})
        last_build.remember(snapshot, summary)
        return summary


def _place_sources(
    writers: WriterRoster, history: History, journal: Journal, cache: BuildCache, progress: Progress
) -> tuple[SnapshotAssembler, Roots]:
    """Read, cluster and split. Also returns the rows that generated rows may descend from."""
    recipe = writers.recipe
    exclusions = Exclusions(recipe, cache.scratch)
    sources = take_in(recipe, history.frozen, cache, progress)
    sieve = sources.sieve
    checks.check_families(sieve, writers)
    reject_struck(sieve, strikes_in(journal), sieve.live)
    exclusions.apply(sieve, sieve.live)

    progress.stage("Clustering and splitting")
    roots = Roots(sieve, recipe, history.originals, history.stored_jobs)
    text_bytes = sieve.rows["text"].nbytes
    search_cache = cache.folder_for(text_bytes, "search of the sources")
    placement = place(sieve, history.boilerplate, roots.earlier_splits, roots.seniority, recipe, search_cache)
    checks.check_train(sieve, writers)
    if placement.dropped_frozen:
        progress.note(
            f"{placement.dropped_frozen:,} frozen rows would now be linked to another split, and are left out. "
            "The rejections view has them, under the reason joins_frozen_splits."
        )
    may_have_generated = recipe.generators or recipe.rewriters or history.stored_jobs.by_key
    recheck_cache = cache.folder_for(text_bytes, "search of all rows") if may_have_generated else None
    may_have_edits = may_have_generated or (sieve.parents >= 0).any()
    alignments = cache.rows(text_bytes if may_have_edits else 0, "alignments")
    assembler = SnapshotAssembler(
        recipe, history, sources, exclusions, placement, journal, recheck_cache, alignments, cache.workers
    )
    roots.register(placement.forced)
    return assembler, roots


def _confirm_replacing(
    jobs: list[Job], history: History, journal: Journal, progress: Progress, *, go_on: bool
) -> None:
    warning = replacement_warning(jobs, history.stored_jobs, journal)
    if warning and not go_on:
        raise InputError(f"{warning} No request was made. Undo the change, or build with --replace-paid.")
    if warning:
        progress.note(warning)


def _preview(scheduler: RequestScheduler, assembler: SnapshotAssembler) -> Summary:
    samples = scheduler.sample_requests()
    pending = estimate(scheduler.unfinished(), assembler.recipe, assembler.journal, planned=scheduler.jobs)
    snapshot = assembler.snapshot(scheduler.results, final=False)
    return summarise(snapshot, assembler.recipe, dry_run=True, made=[], pending=pending, samples=samples)


def _generate(
    scheduler: RequestScheduler, assembler: SnapshotAssembler, unused: set[str], progress: Progress
) -> None:
    recipe = assembler.recipe
    journal = assembler.journal
    journal.start()
    if not scheduler.next_model():
        return
    needed = {load.model for job in scheduler.unfinished() for load in job.writer.expected_usage(job.root)}
    for name in sorted(needed):
        check_engine(recipe.model(name), recipe)
    so_far = assembler.snapshot(scheduler.results, final=False)
    # From here on the curator has agreed, so a build that resumes does not ask again.
    assembler.history.stored_jobs.note_set_aside(unused)
    if journal.has_format_1_replies and RECOVERED_NOTE not in journal.notes:
        journal.note(RECOVERED_NOTE, False)
    with CatalogUpdater(recipe.folder, so_far, scheduler, journal, progress):
        generate(scheduler, recipe, journal, progress)


def _store(
    snapshot: Snapshot, scheduler: RequestScheduler, assembler: SnapshotAssembler, progress: Progress
) -> None:
    with (
        connect(assembler.recipe.folder, write=True, progress=progress) as connection,
        writing.transaction(connection),
    ):
        writing.replace(connection, snapshot)
        writing.copy_journal(connection, assembler.journal, 0, assembler.journal.size)
        writing.set_progress(connection, "complete", scheduler.planned, scheduler.results.finished)
