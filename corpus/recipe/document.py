"""A whole recipe, and the names that its tables must agree on."""

from collections import Counter
from datetime import date
from pathlib import Path
from typing import Any, Self

from pydantic import Field, model_validator

from corpus.recipe.generation import Generator, Plan, Ray, Rewriter
from corpus.recipe.model import Model
from corpus.recipe.section import OneOrMore, Section, Shares
from corpus.recipe.source import Source


class Similarity(Section):
    #: The share of the shorter text's shingles that the longer one must hold.
    containment: float = Field(default=0.4, ge=0.1, le=1)
    #: Letters in a shingle.
    shingle: int = Field(default=16, ge=8, le=64)
    #: A passage in this many otherwise unrelated texts is boilerplate.
    boilerplate_texts: int = Field(default=30, ge=8)
    #: A sentence-embedding model, by hub name or folder. Naming one turns the paraphrase check on.
    paraphrase_model: str | None = None
    paraphrase_revision: str | None = None
    paraphrase_cosine: float = Field(default=0.95, gt=0, le=1)


DEFAULT_SHARES = {"train": 0.6, "dev": 0.1, "calibration": 0.15, "test": 0.15}


class Text(Section):
    min_words: int = Field(default=50, ge=1)
    max_words: int = Field(default=2000, ge=1)
    human_cutoff: date = date(2022, 11, 30)

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.min_words > self.max_words:
            raise ValueError(f"min_words is {self.min_words}, above max_words ({self.max_words}). Lower it")
        return self


class HoldOut(Section):
    sources: OneOrMore[str] = ()
    generators: OneOrMore[str] = ()
    rewriters: OneOrMore[str] = ()
    styles: OneOrMore[str] = ()

    @property
    def machines(self) -> frozenset[str]:
        """The families of models and rewriters. One is held out of every role, whichever list names it."""
        return frozenset(self.generators + self.rewriters)


class Splits(Shares):
    hold_out: HoldOut = HoldOut()

    @model_validator(mode="before")
    @classmethod
    def _default_shares(cls, given: Any) -> Any:
        if isinstance(given, dict) and not given.keys() & DEFAULT_SHARES.keys():
            return DEFAULT_SHARES | given
        return given


class Card(Section):
    """What the curator adds to each release's data set card."""

    description: str | None = None
    citation: str | None = None


class Recipe(Section):
    seed: int = 0
    text: Text = Text()
    sources: tuple[Source, ...] = Field(min_length=1)
    models: tuple[Model, ...] = ()
    generators: tuple[Generator, ...] = ()
    rewriters: tuple[Rewriter, ...] = ()
    plan: Plan = Plan()
    families: dict[str, OneOrMore[str]] = Field(default_factory=dict)
    splits: Splits = Splits()
    similarity: Similarity = Similarity()
    exclude: OneOrMore[str | Source] = ()
    ray: Ray | None = None
    #: The most dollars that all of the project's requests may cost together.
    budget: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    card: Card = Card()
    #: What paths are relative to. It is no key of the file, and reaches no manifest.
    folder: Path = Field(default=Path(), exclude=True)

    def model(self, name: str) -> Model:
        return next(model for model in self.models if model.name == name)

    def source(self, name: str) -> Source:
        return next(source for source in self.sources if source.name == name)

    @property
    def excluded_sources(self) -> list[Source]:
        """The entries of `exclude`, each as a source."""
        return [Source(name=entry, path=entry) if isinstance(entry, str) else entry for entry in self.exclude]

    def word_limits(self, source: str) -> tuple[int, int]:
        """The fewest and the most words of a text of this source."""
        own = self.source(source)
        return own.min_words or self.text.min_words, own.max_words or self.text.max_words

    @model_validator(mode="after")
    def _names_agree(self) -> Self:
        steps: tuple[Generator | Rewriter, ...] = (*self.generators, *self.rewriters)
        tables: dict[str, Any] = {
            "sources": self.sources,
            "models": self.models,
            "generators and rewriters": steps,
        }
        for kind, entries in tables.items():
            for name, count in Counter(entry.name for entry in entries).items():
                if count > 1:
                    raise ValueError(f'{count} {kind} are named "{name}". Give each its own name')
        for source in self.sources:
            _refer(f'source "{source.name}"', "topic_writer", [source.topic_writer], self.models)
        for step in steps:
            _refer(f'"{step.name}"', "sources", step.sources, self.sources)
            _refer(f'"{step.name}"', "model", [step.model], self.models)
        for rewriter in self.rewriters:
            _refer(f'rewriter "{rewriter.name}"', "translators", rewriter.translators, self.models)
            _refer(f'rewriter "{rewriter.name}"', "after", [rewriter.after], self.rewriters)
        self._chains_end()
        return self

    def _chains_end(self) -> None:
        after = {rewriter.name: rewriter.after for rewriter in self.rewriters}
        for start in after:
            chain = [start]
            while name := after[chain[-1]]:
                if name in chain:
                    raise ValueError(f"after runs in a circle: {' -> '.join([*chain, name])}. Remove one")
                chain.append(name)


def _refer(owner: str, key: str, names: Any, entries: Any) -> None:
    known = [entry.name for entry in entries]
    for name in names:
        if name is not None and name not in known:
            raise ValueError(
                f'{key} in {owner} names "{name}", which the recipe does not define. '
                + (f"Use one of: {', '.join(known)}" if known else "Add a [[models]] table for it")
            )
