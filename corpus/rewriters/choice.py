"""From a `[[rewriters]]` table to the thing that does it."""

from collections.abc import Callable
from difflib import get_close_matches
from typing import Protocol

from corpus.errors import InputError
from corpus.generators.prompts import Prompts
from corpus.generators.tasks import Desk, Task, Written
from corpus.plugins import is_plugin, load_plugin
from corpus.recipe import Model, Recipe, Rewriter
from corpus.records import Row
from corpus.rewriters.banded import BandedRewriter, within
from corpus.rewriters.editing import Hop
from corpus.rewriters.methods import METHODS, TRAJECTORY, built_in_prompts
from corpus.rewriters.perturbations import PERTURBATIONS
from corpus.rewriters.trajectories import TrajectoryRewriter
from corpus.thai import canonical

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


class Rewriting(Protocol):
    step: Rewriter
    #: How many rows a job makes, each the child of the one before.
    versions: int
    #: Whether its rows are stored as they are, and leave a human text human.
    perturbs: bool
    #: How many times over it sends the parent to a model, before any retry.
    workload: float

    def rewrite(self, desk: Desk, parent: Row) -> Task[list[Written]]:
        """The new rows. If there are too few, the last entry of `desk.dropped` says why."""
        ...


class RuleRewriter:
    """A function of the text and a seeded `random.Random`: a built-in perturbation, or a user's own."""

    versions = 1
    workload = 0.0

    def __init__(self, step: Rewriter, rule: Callable[..., str], perturbs: bool) -> None:
        self.step, self._rule, self.perturbs = step, rule, perturbs

    def rewrite(self, desk: Desk, parent: Row) -> Task[list[Written]]:
        yield from ()
        raw = self._rule(parent["text"], desk.random, **self.step.options)
        if not isinstance(raw, str):
            raise InputError(
                f'Rewriter "{self.step.name}" returned {type(raw).__name__}. Return the new text.'
            )
        written = Written(raw if self.perturbs else canonical(raw), raw, [])
        return within(self.step.edit_ratio or (0, 1), desk, written, parent["text"])


def make_rewriter(step: Rewriter, recipe: Recipe) -> Rewriting:
    owner = f'rewriter "{step.name}"'
    known = [*METHODS, "trajectory", *PERTURBATIONS]
    if is_plugin(step.method):
        rule = load_plugin(step.method, recipe.folder)
        return RuleRewriter(step, rule, getattr(rule, "perturbs", False))
    if step.method not in known:
        mend = ", ".join(get_close_matches(step.method, known, n=1) or known)
        raise InputError(f'method in {owner} is "{step.method}", which does not exist. Use: {mend}.')
    if step.options:
        raise InputError(f"options in {owner}: only your own function takes options. Remove them.")
    if step.method in PERTURBATIONS:
        if step.model_names:
            raise InputError(f"model in {owner}: {step.method} is a rule and uses no model. Remove the key.")
        return RuleRewriter(step, PERTURBATIONS[step.method], perturbs=True)
    if not step.model_names:
        raise InputError(f'{owner} needs a model for {step.method}. Add model = "<a name from [[models]]>".')
    models = [recipe.model(name) for name in step.model_names]
    if step.method == "back_translation":
        return BandedRewriter(step, METHODS[step.method], _round_trip(step, models, recipe))
    if step.pivots or step.translators:
        raise InputError(f"pivots and translators in {owner} belong to back_translation. Remove them.")
    if step.method == "trajectory":
        return TrajectoryRewriter(step, {name: _hop(step, name, models[0], recipe) for name, _ in TRAJECTORY})
    return BandedRewriter(step, METHODS[step.method], [_hop(step, step.method, models[0], recipe)])


def _round_trip(step: Rewriter, models: list[Model], recipe: Recipe) -> list[Hop]:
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
        _hop(step, step.method, model, recipe, pivot)
        for model, pivot in zip(models, [*pivots, None], strict=True)
    ]


def _hop(step: Rewriter, method: str, model: Model, recipe: Recipe, pivot: str | None = None) -> Hop:
    owner, method = f'rewriter "{step.name}"', method.removeprefix("seq2seq_")
    if model.kind == "base" and not step.prompts:
        raise InputError(f'{owner}: "{model.name}" is a base model and takes no instruction. Give prompts.')
    defaults = built_in_prompts()[method]
    if model.kind == "seq2seq":
        defaults = built_in_prompts()["seq2seq"].get(method, defaults)
    return Hop(model, Prompts(defaults, step.prompts, recipe.folder, owner, ["text", "language"]), pivot)
