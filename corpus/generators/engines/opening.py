"""Choosing and starting the engine of a model."""

import os
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import quote

from corpus.catalog.journal import Journal
from corpus.errors import InputError, require
from corpus.generators.engines.budget import Budget
from corpus.generators.engines.engine import Engine
from corpus.generators.engines.metering import MeteredEngine
from corpus.generators.engines.prices import price_of
from corpus.generators.engines.vllm_process import VllmEngine, VllmUnusableError
from corpus.plugins import is_plugin, load_plugin
from corpus.progress import SILENT, Progress
from corpus.recipe import Model, Recipe


def check_engine(model: Model, recipe: Recipe) -> None:
    """Everything about an engine that can be found wrong without loading a model."""
    if model.api_key_env:
        _check_key(model.api_key_env, model)
    if recipe.budget is not None and model.url and price_of(model) is None:
        raise InputError(
            f'The budget needs the price of model "{model.name}", which is not known. Give it in dollars for a '
            "million tokens, as in price = { input = 2.5, output = 10 }, with zeros if the server is free."
        )
    if is_plugin(model.engine):
        _plugin(model, recipe.folder)
    if recipe.ray and not model.url:
        require("ray", "ray", "The [ray] table")
    if model.engine == "vllm" and not recipe.ray:
        require("vllm", "vllm", f'engine = "vllm" in model "{model.name}"')


def open_engine(model: Model, recipe: Recipe, journal: Journal, budget: Budget, progress: Progress) -> Engine:
    """The model's engine, held to its rate limits and to the budget."""
    if model.url and not is_plugin(model.engine):
        from corpus.generators.engines.services.batches import service_engine
        from corpus.generators.engines.services.service import Service

        return service_engine(Service(model, recipe, journal, budget, progress))
    engine: Engine
    if recipe.ray and not model.url:
        from corpus.generators.engines.ray_pool import RayEngine

        engine = RayEngine(model, recipe.ray, partial(open_here, model, recipe.folder, SILENT), progress)
    else:
        engine = open_here(model, recipe.folder, progress)
    has_limits = price_of(model) or model.requests_per_minute or model.tokens_per_minute
    if has_limits or (is_plugin(model.engine) and recipe.budget is not None):
        return MeteredEngine(engine, budget)
    return engine


def open_here(model: Model, folder: Path, progress: Progress) -> Engine:
    if is_plugin(model.engine):
        return _plugin(model, folder)(model)
    log = folder / "logs" / f"vllm-{quote(model.name, safe='')}.log"
    if (folder / model.model).is_dir():
        model = model.model_copy(update={"model": str(folder / model.model)})
    if model.engine == "vllm":
        return VllmEngine(model, log)
    if model.engine == "auto" and model.kind != "seq2seq" and find_spec("vllm"):
        try:
            return VllmEngine(model, log)
        except VllmUnusableError as error:
            progress.note(str(error))
    from corpus.generators.engines.transformers_engine import TransformersEngine

    return TransformersEngine(model)


def _check_key(variable: str, model: Model) -> None:
    key = os.environ.get(variable, "").strip()
    if not key:
        raise InputError(f'api_key_env in model "{model.name}": the variable {variable} is not set.')
    # An HTTP library would refuse such a header with an error that spells it out.
    if not (key.isascii() and key.isprintable()):
        raise InputError(
            f'api_key_env in model "{model.name}": the variable {variable} holds a line break or another '
            "character that no key has. Copy the key again."
        )


def _plugin(model: Model, folder: Path) -> type[Engine]:
    engine = load_plugin(model.engine, folder)
    if not (isinstance(engine, type) and issubclass(engine, Engine)):
        raise InputError(f'engine in model "{model.name}": make it a subclass of corpus.generators.Engine.')
    return engine
