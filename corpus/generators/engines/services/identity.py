"""Holding a service to the model that it first answered as."""

from pathlib import PurePath

from corpus.errors import EngineError
from corpus.recipe import Model, Recipe
from corpus.sources import generator_family, known_families, model_family


def public_name(answered: str) -> str:
    """The name without its folders, where a server gives the path of its weights."""
    path = PurePath(answered.replace("\\", "/"))
    return path.name if path.is_absolute() or ":/" in str(path) else answered


def check_identity(answered: str, first: str | None, model: Model, recipe: Recipe) -> None:
    """Refuse a reply from another model than the one that its rows would name."""
    if answered in (first, model.revision, *model.answers_as):
        return
    if first is not None and answered != model.model:
        problem = f'it answered as "{first}" before'
    elif _is_another_family(answered, model, recipe):
        problem = f'the recipe asks for "{model.model}"'
    else:
        return
    raise EngineError(
        f'The server of model "{model.name}" answers as "{answered}", but {problem}. That reply was not kept. '
        f"Serve the right model, or give this one a [[models]] table of its own. "
        f'If it is the same model, set answers_as = ["{answered}"].'
    )


def _is_another_family(answered: str, model: Model, recipe: Recipe) -> bool:
    found = generator_family(answered, recipe)
    if found == model_family(model.name, recipe):
        return False
    if found in recipe.splits.hold_out.machines and answered != model.model:
        return True
    asked = set(known_families(model.model))
    given = set(known_families(answered))
    return bool(asked and given) and asked.isdisjoint(given)
