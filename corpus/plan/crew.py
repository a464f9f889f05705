"""A recipe's generators and rewriters, ready to work, with the families that each would put in a row."""

from collections import defaultdict
from collections.abc import Iterable
from functools import partial

from corpus.errors import InputError
from corpus.gates.replies import screen
from corpus.generators.drafts import Drafter
from corpus.recipe import Model, Recipe, Step
from corpus.records import Row, digest
from corpus.rewriters import make_rewriter
from corpus.sources import generator_family
from corpus.sources.trimming import compile_patterns
from corpus.splits.holdouts import held_out_machines


class Crew:
    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self.drafters = [Drafter(step, recipe) for step in recipe.generators]
        self.rewriters = [make_rewriter(step, recipe) for step in recipe.rewriters]
        self.held_out = held_out_machines(recipe.splits.hold_out)
        self.screens = {s.name: partial(screen, strip=compile_patterns(s.strip)) for s in recipe.sources}
        self.model_families = {m.name: m.family or generator_family(m.model, recipe) for m in recipe.models}
        #: By step: the family of its model, every family that it involves, and a hash of its settings.
        self.model_family: dict[str, str | None] = {
            g.name: self.model_families[g.model] for g in recipe.generators
        }
        self.families = {name: {family} for name, family in self.model_family.items()}
        self.settings = {step.name: self._settings(step, (step.model,)) for step in recipe.generators}
        for step in recipe.rewriters:
            families = {self.model_families[name] for name in step.model_names}
            if len(families) > 1:
                raise InputError(f'translators in rewriter "{step.name}": give them all one family.')
            self.model_family[step.name] = min(families, default=None)
            self.families[step.name] = {step.family_name, *families}
            self.settings[step.name] = self._settings(step, step.model_names)

    def _settings(self, step: Step, models: tuple[str, ...]) -> str:
        """All that decides what a step writes, and nothing that only decides where it applies."""
        selecting = {"sources", "languages", "applies_to", "retries", "family"}
        files = [
            (self.recipe.folder / name).read_bytes().hex() for name in step.prompts if name.endswith(".toml")
        ]
        identities = [self.recipe.model(name).identity for name in models]
        return digest(step.model_dump(exclude=selecting, exclude_defaults=True), identities, files)

    def may_work(self, step: Step, row: Row) -> bool:
        return (
            (not step.sources or row["source"] in step.sources)
            and (not step.languages or row["language"] in step.languages)
            and (row["split"] == "test" or self.held_out.isdisjoint(self.families[step.name]))
        )

    def topic_writer(self, drafter: Drafter, original: Row) -> Model | None:
        """The source's `topic_writer`. The generator's own model stands in where that one is held out."""
        name = self.recipe.source(original["source"]).topic_writer
        if drafter.step.method == "continuation" or (name is None and original["topic"]):
            return None
        if name is None or (original["split"] != "test" and self.model_families[name] in self.held_out):
            return drafter.model
        return self.recipe.model(name)

    def models_of(self, steps: Iterable[Step]) -> list[str]:
        """The names of the models that these steps may call."""
        names, recipe = {step.name for step in steps}, self.recipe
        drafting = [step.model for step in recipe.generators if step.name in names]
        writers = [source.topic_writer for source in recipe.sources if source.topic_writer and drafting]
        rewriting = [model for step in recipe.rewriters if step.name in names for model in step.model_names]
        return sorted({*drafting, *writers, *rewriting})

    def upstream(self) -> dict[str, set[str]]:
        """For each model, the other models whose replies can give it more work."""
        recipe, feeds = self.recipe, defaultdict[str, set[str]](set)
        writers = {source.topic_writer for source in recipe.sources if source.topic_writer}
        last = {step.name: set(step.model_names[-1:]) for step in recipe.rewriters}
        for generator in recipe.generators:
            feeds[generator.model] |= writers
        for step in recipe.rewriters:
            before = last[step.after] if step.after else set()
            if "raw_ai" in step.applies_to:
                before = before | {generator.model for generator in recipe.generators}
            for name in step.model_names:
                feeds[name] |= before
                before = {name}
        for _ in recipe.models:
            for names in list(feeds.values()):
                names |= {further for name in names for further in feeds.get(name, ())}
        return {model.name: feeds[model.name] - {model.name} for model in recipe.models}
