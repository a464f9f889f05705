"""Choosing and starting the engine of a model."""

import os
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from corpus.errors import InputError, require
from corpus.generators.engines.engine import Engine
from corpus.generators.engines.vllm_process import VllmEngine, VllmUnusableError
from corpus.plugins import is_plugin, load_plugin
from corpus.progress import SILENT, Progress
from corpus.recipe import Model, Recipe


def check_engine(model: Model, recipe: Recipe) -> None:
    """Everything about an engine that can be found wrong without loading a model."""
    if model.api_key_env and not os.environ.get(model.api_key_env, "").strip():
        raise InputError(f'api_key_env in model "{model.name}": the variable {model.api_key_env} is not set.')
    if is_plugin(model.engine):
        _plugin(model, recipe.folder)
    if recipe.ray and not model.url:
        require("ray", "ray", "The [ray] table")
    if model.engine == "vllm" and not recipe.ray:
        require("vllm", "vllm", f'engine = "vllm" in model "{model.name}"')


def open_engine(model: Model, recipe: Recipe, progress: Progress) -> Engine:
    if recipe.ray and not model.url:
        from corpus.generators.engines.ray_pool import RayEngine

        return RayEngine(model, recipe.ray, partial(open_here, model, recipe.folder, SILENT), progress)
    return open_here(model, recipe.folder, progress)


def open_here(model: Model, folder: Path, progress: Progress) -> Engine:
    if is_plugin(model.engine):
        return _plugin(model, folder)(model)
    if model.url:
        from corpus.generators.engines.server import ServerEngine

        return ServerEngine(model)
    if (folder / model.model).is_dir():
        model = model.model_copy(update={"model": str(folder / model.model)})
    if model.engine == "vllm":
        return VllmEngine(model)
    if model.engine == "auto" and model.kind != "seq2seq" and find_spec("vllm"):
        try:
            return VllmEngine(model)
        except VllmUnusableError as error:
            progress.note(str(error))
    from corpus.generators.engines.transformers_engine import TransformersEngine

    return TransformersEngine(model)


def _plugin(model: Model, folder: Path) -> type[Engine]:
    engine = load_plugin(model.engine, folder)
    if not (isinstance(engine, type) and issubclass(engine, Engine)):
        raise InputError(f'engine in model "{model.name}": make it a subclass of corpus.generators.Engine.')
    return engine
