"""From a `[[rewriters]]` table to the thing that does it."""

from difflib import get_close_matches

from corpus.errors import InputError
from corpus.generators.prompts import OwnPrompts
from corpus.plugins import is_plugin, load_plugin
from corpus.recipe import Model, Recipe, Rewriter
from corpus.rewriters.methods import METHODS, TRAJECTORY, built_in_prompts, strengths_of
from corpus.rewriters.model_edits import EditCall
from corpus.rewriters.model_rewriters import ModelRewriter, TrajectoryRewriter
from corpus.rewriters.perturbations import RULES
from corpus.rewriters.rewriter import BaseRewriter, RuleRewriter

_PIVOTS = {
    "de": "German",
    "en": "English",
    "es": "Spanish",
    "fr": "French",
    "ja": "Japanese",
    "ru": "Russian",
    "th": "Thai",
    "zh": "Chinese",
}


def make_rewriter(step: Rewriter, recipe: Recipe) -> BaseRewriter:
    owner = f'rewriter "{step.name}"'
    known = [*METHODS, "trajectory", *RULES]
    if is_plugin(step.method):
        rule = load_plugin(step.method, recipe.folder)
        return RuleRewriter(step, recipe, rule, getattr(rule, "perturbs", False))
    if step.method not in known:
        mend = ", ".join(get_close_matches(step.method, known, n=1) or known)
        raise InputError(f'method in {owner} is "{step.method}", which does not exist. Use: {mend}.')
    if step.options:
        raise InputError(f"options in {owner}: only your own function takes options. Remove them.")
    if step.strengths and (len(strengths_of(step.method)) == 1 or step.prompts or step.scope == "sentences"):
        graded = ", ".join(method for method in METHODS if len(strengths_of(method)) > 1)
        raise InputError(
            f"strengths in {owner}: only the built-in whole-text prompts of {graded} have them. Remove the key."
        )
    if step.method in RULES:
        if step.model_names:
            raise InputError(f"model in {owner}: {step.method} is a rule and uses no model. Remove the key.")
        return RuleRewriter(step, recipe, RULES[step.method], perturbs=True)
    if not step.model_names:
        raise InputError(f'{owner} needs a model for {step.method}. Add model = "<a name from [[models]]>".')
    models = [recipe.model(name) for name in step.model_names]
    if step.method == "back_translation":
        return ModelRewriter(step, recipe, _round_trip(step, models, recipe))
    if step.pivots or step.translators:
        raise InputError(f"pivots and translators in {owner} belong to back_translation. Remove them.")
    if step.method == "trajectory":
        return TrajectoryRewriter(
            step, recipe, {name: _stage(step, name, models[0], recipe) for name, _ in TRAJECTORY}
        )
    return ModelRewriter(step, recipe, [_stage(step, step.method, models[0], recipe)])


def _round_trip(step: Rewriter, models: list[Model], recipe: Recipe) -> list[EditCall]:
    pivots = [_PIVOTS.get(pivot, pivot) for pivot in step.pivots]
    if step.translators:
        pivots = pivots or ["another language"] * (len(models) - 1)
    else:
        pivots = pivots or ["German"]
        models = models * (len(pivots) + 1)
    if not pivots or len(models) != len(pivots) + 1:
        raise InputError(
            f'translators in rewriter "{step.name}": name one model for each leg, the way back included.'
        )
    return [
        _stage(step, step.method, model, recipe, pivot)
        for model, pivot in zip(models, [*pivots, None], strict=True)
    ]


def _stage(step: Rewriter, method: str, model: Model, recipe: Recipe, pivot: str | None = None) -> EditCall:
    owner = f'rewriter "{step.name}"'
    method = method.removeprefix("seq2seq_")
    if model.kind == "base" and not step.prompts:
        raise InputError(f'{owner}: "{model.name}" is a base model and takes no instruction. Give prompts.')
    defaults = built_in_prompts()[method]
    if model.kind == "seq2seq":
        defaults = built_in_prompts()["seq2seq"].get(method, defaults)
    return EditCall(model, OwnPrompts(step, recipe, owner, ["text", "language"]), defaults, pivot)
