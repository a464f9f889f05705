"""Mistakes in a recipe that its schema cannot show. All are found before a model loads."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import accumulate

from corpus.columns import among
from corpus.errors import InputError
from corpus.gates.filtered_rows import FilteredRows
from corpus.generators.styles import known_styles
from corpus.plan.roster import WriterRoster
from corpus.recipe import Recipe
from corpus.schema import AI_ORIGIN
from corpus.sources import check_source, model_family
from corpus.sources.files import find_files
from corpus.splits.holdouts import MODEL_ROLES

_QUICK_BYTES = 32 << 20
_NOTHING = "hold_out in [splits] leaves nothing to train on"


def check_sources(recipe: Recipe) -> None:
    """Before the long reads. The first source is read next, and then tells its own mistakes."""
    if len(recipe.sources) > 1 and not _quick_to_read(recipe):
        for source in recipe.sources[1:]:
            check_source(source, recipe)
    _check_known("sources", recipe.splits.hold_out.sources, (source.family_name for source in recipe.sources))


def _quick_to_read(recipe: Recipe) -> bool:
    """Then a look at each file's first rows would take about as long as reading them all."""
    with suppress(InputError, OSError):
        if all(source.path for source in recipe.sources):
            files = (
                file for source in recipe.sources for file in find_files(str(source.path), recipe.folder)
            )
            return all(size < _QUICK_BYTES for size in accumulate(file.stat().st_size for file in files))
    return False


def check_families(sieve: FilteredRows, writers: WriterRoster) -> None:
    """Imported rows bring families of their own, so this has to wait for the sources."""
    hold_out = writers.recipe.splits.hold_out

    def imported(*roles: str) -> set[str | None]:
        return {family for role in roles for family in sieve.rows[role].unique().to_pylist()}

    _check_known(
        "generators",
        hold_out.generators,
        imported(*MODEL_ROLES)
        | {model_family(model.name, writers.recipe) for model in writers.recipe.models},
    )
    _check_known("styles", hold_out.styles, known_styles(writers.recipe))
    own = {family for step in writers.recipe.rewriters for family in writers.families[step.name]}
    _check_known("rewriters", hold_out.rewriters, imported("rewriter_family", "rewriter_model_family") | own)


def check_train(sieve: FilteredRows, writers: WriterRoster) -> None:
    recipe = writers.recipe
    hold_out = writers.recipe.splits.hold_out
    if not recipe.splits.train or not sieve.live.any():
        return
    train = sieve.live & among(sieve.rows["split"], ["train"])
    if not train.any() and (hold_out.sources or writers.held_out):
        raise InputError(
            f"{_NOTHING}: every cluster is held out or touches one that is. Hold out less, or add a source."
        )
    held = [not writers.held_out.isdisjoint(writers.families[step.name]) for step in recipe.generators]
    if held and all(held) and not (train & among(sieve.rows["provenance"], AI_ORIGIN)).any():
        raise InputError(f"{_NOTHING}: every generator is held out. Add one of another family.")


def _check_known(key: str, wanted: Sequence[str], present: Iterable[str | None]) -> None:
    known = sorted({family for family in present if family})
    for family in wanted:
        if family not in known:
            mend = f"Use one of: {', '.join(known)}." if known else "Remove it."
            raise InputError(
                f'hold_out.{key} in [splits] names the family "{family}", which nothing has. {mend}'
            )
