"""Whether a step of today's recipe asks for the work that a stored job has done."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from corpus.files import file_sha256
from corpus.plan.originals import trimming_of
from corpus.plan.stored_jobs import Conditions, StoredJob
from corpus.plugins import is_plugin, plugin_file
from corpus.pretrained import locate
from corpus.recipe import Generator, Model, Recipe, Rewriter, Source, Step
from corpus.records import Row, digest

#: The keys of a step that are names, decide where it applies, or are compared one by one.
_NOT_HASHED = {
    "name",
    "model",
    "translators",
    "after",
    "family",
    "sources",
    "languages",
    "applies_to",
    "retries",
    "scope",
    "edit_ratio",
    "prompts",
}
_FAMILY_COLUMNS = {Generator: "generator_family", Rewriter: "rewriter_model_family"}


class StepConditions:
    """The conditions of each step of one recipe."""

    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe
        #: By model of the recipe: the weights that it stands for, and any revision that it is pinned to.
        self._names = {model.name: self._names_of(model) for model in recipe.models}
        steps: list[Generator | Rewriter] = [*recipe.generators, *recipe.rewriters]
        self._by_step = {step.name: self._of_step(step) for step in steps}
        self._topic_writers = {
            source.name: source.topic_writer and recipe.model(source.topic_writer).model
            for source in recipe.sources
        }

    def of(self, step: Step, root: Row) -> Conditions:
        """What a job of `step` in the group of `root` would be done with."""
        conditions = self._by_step[step.name]
        if not isinstance(step, Generator):
            return conditions
        topic = digest(root["topic"], self._topic_writers.get(root["source"]))
        return conditions.model_copy(update={"topic": topic})

    def family_models(self, step: Step) -> dict[str, str]:
        """The model behind the family column that `step` fills."""
        return {_FAMILY_COLUMNS[type(step)]: self._recipe.model(name).model for name in step.model_names[:1]}

    def _names_of(self, model: Model) -> list[str]:
        folder = self._recipe.folder / model.model
        if not model.url and folder.is_dir():
            return [locate(str(folder)).recorded_revision]
        return [model.model, model.revision] if model.revision else [model.model]

    def _of_step(self, step: Generator | Rewriter) -> Conditions:
        folder = self._recipe.folder
        models = [self._recipe.model(name) for name in step.model_names]
        settings = digest(
            type(step).__name__,
            step.model_dump(mode="json", exclude=_NOT_HASHED, exclude_defaults=True),
            [_content(folder / prompt) if prompt.endswith(".toml") else prompt for prompt in step.prompts],
            _content(plugin_file(step.method, folder)) if is_plugin(step.method) else None,
            [model.identity[2:] for model in models],
        )
        return Conditions(
            settings=settings,
            models=[self._names[model.name] for model in models],
            scope=step.scope if isinstance(step, Rewriter) else None,
            band=step.edit_ratio if isinstance(step, Rewriter) else None,
            retries=step.retries,
            setup=digest([setup_of(model) for model in models]),
        )


def _content(file: Path) -> str | None:
    return file_sha256(file) if file.is_file() else None


def setup_of(model: Model) -> str:
    """A hash of where and how a model runs. A request that it could not take is tried again under another."""
    return digest(model.engine, model.url, repr(model.options))


def form_of(source: Source, text_rules: str) -> str:
    return digest(text_rules, trimming_of(source))[:8]


def with_answers(conditions: Conditions, step: Step, revisions: Mapping[str, set[str]]) -> Conditions:
    """`conditions`, with the revisions that really answered for each of the step's models."""
    models = [
        sorted({*names, *revisions.get(name, ())})
        for name, names in zip(step.model_names, conditions.models, strict=True)
    ]
    return conditions.model_copy(update={"models": models})


def satisfies(stored: StoredJob, wanted: Conditions, step: Step) -> bool:
    """Whether `stored` is the work that `step` asks for. A failure counts until there is new reason to hope."""
    done = stored.conditions
    if (done.settings, done.topic) != (wanted.settings, wanted.topic):
        return False
    if not all(map(_is_same_model, wanted.models, done.models)):
        return False
    scopes = {None, "auto", done.scope, *(text.columns.get("edit_scope") for text in stored.texts)}
    if wanted.scope not in scopes:
        return False
    if not stored.texts:
        more_tries = "retries" in step.model_fields_set and wanted.retries > done.retries
        return not more_tries and (done.setup, done.band) == (wanted.setup, wanted.band)
    low, high = wanted.band or (0, 1)
    return all(low <= text.columns.get("edit_ratio", low) <= high for text in stored.texts)


def _is_same_model(wanted: Sequence[str], known_as: Sequence[str]) -> bool:
    """A pin may be the start of a commit. On a server, a dated name that answered may become the model's name."""
    weights, *pins = wanted
    return weights in known_as and all(any(name.startswith(pin) for name in known_as) for pin in pins)
