"""A recipe's generators and rewriters as writers, and where each may work."""

from collections import defaultdict
from functools import partial

from corpus.gates.replies import check_reply
from corpus.generators.drafts import DraftWriter
from corpus.plan.conditions import StepConditions
from corpus.plan.stored_jobs import StoredJob
from corpus.recipe import Recipe, Step
from corpus.records import Row
from corpus.rewriters import make_rewriter
from corpus.schema import RAW_AI
from corpus.sources import generator_family, model_family, trimmer


class WriterRoster:
    """The writer of each step of a recipe. Making them checks the steps' methods and prompts."""

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self.generators = [DraftWriter(step, recipe) for step in recipe.generators]
        self.rewriters = [make_rewriter(step, recipe) for step in recipe.rewriters]
        self.held_out = recipe.splits.hold_out.machines
        self.conditions = StepConditions(recipe)
        #: By source: the function that strips and masks its texts.
        self.trimmers = {source.name: trimmer(source) for source in recipe.sources}
        #: By source: the gates, which trim replies in the same way.
        self.gates = {name: partial(check_reply, trim=trim) for name, trim in self.trimmers.items()}
        #: By step: every family that it would put in a row.
        self.families: dict[str, set[str]] = {}
        for step in (*recipe.generators, *recipe.rewriters):
            self.families[step.name] = {model_family(name, recipe) for name in step.model_names}
        for rewriter in recipe.rewriters:
            self.families[rewriter.name].add(rewriter.family_name)

    def families_today(self, stored: StoredJob) -> dict[str, str]:
        """The families of a stored job's models, as far as today's recipe says them."""
        families = {}
        for column, weights in stored.family_models.items():
            names = [model.name for model in self.recipe.models if model.model == weights]
            today = {model_family(name, self.recipe) for name in names}
            if not names and self.recipe.families:
                listed = generator_family(weights, self.recipe)
                today = {listed} & self.recipe.families.keys()
            family = stored.lineage[column]
            families[column] = family if family in today else min(today, default=family)
        return families

    def may_work(self, step: Step, row: Row) -> bool:
        if step.sources and row["source"] not in step.sources:
            return False
        if step.languages and row["language"] not in step.languages:
            return False
        return row["split"] == "test" or self.held_out.isdisjoint(self.families[step.name])

    def upstream(self) -> dict[str, set[str]]:
        """For each model, the other models whose replies can give it more work."""
        recipe = self.recipe
        feeds = defaultdict[str, set[str]](set)
        topic_writers = {source.topic_writer for source in recipe.sources if source.topic_writer}
        for generator in recipe.generators:
            feeds[generator.model] |= topic_writers
        last_model = {step.name: step.model_names[-1:] for step in recipe.rewriters}
        for step in recipe.rewriters:
            before = set(last_model[step.after]) if step.after else set()
            if RAW_AI in step.applies_to:
                before.update(generator.model for generator in recipe.generators)
            for name in step.model_names:
                feeds[name] |= before
                before = {name}
        for _ in recipe.models:  # no chain is longer than this
            for names in list(feeds.values()):
                names.update(*[feeds[name] for name in names])
        return {model.name: feeds[model.name] - {model.name} for model in recipe.models}
