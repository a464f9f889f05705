"""The `[[generators]]`, `[[rewriters]]` and `[plan]` tables of a recipe."""

from typing import Literal

from pydantic import Field, field_validator

from corpus.recipe.section import Name, OneOrMore, Options, Section
from corpus.schema import Language, Split

Strength = Literal["light", "medium", "heavy"]


class Sampling(Section):
    """Decoding settings. Each request stores all of them."""

    temperature: float = Field(default=0.8, ge=0)
    top_p: float = Field(default=0.95, gt=0, le=1)
    top_k: int = Field(default=0, ge=0)
    min_p: float = Field(default=0.0, ge=0, le=1)
    repetition_penalty: float = Field(default=1.0, gt=0)
    presence_penalty: float = 0.0
    frequency_penalty: float = 0.0


class Step(Section):
    """What generators and rewriters share."""

    name: Name
    prompts: OneOrMore[str] = ()
    system: OneOrMore[Name] = ()
    sampling: OneOrMore[Sampling] = ()
    sources: OneOrMore[str] = ()
    languages: OneOrMore[Language] = ()
    retries: int = Field(default=3, ge=0, le=20)

    @property
    def model_names(self) -> tuple[str, ...]:
        """The recipe's names for the models that the step calls, in order."""
        raise NotImplementedError


class Generator(Step):
    model: Name
    method: Literal["draft", "continuation"] = "draft"
    styles: OneOrMore[Name] = ()

    @property
    def model_names(self) -> tuple[str, ...]:
        return (self.model,)


class Rewriter(Step):
    method: Name
    model: str | None = None
    family: str | None = None
    applies_to: OneOrMore[Literal["human", "raw_ai"]] = ("human", "raw_ai")
    after: str | None = None
    edit_ratio: tuple[float, float] | None = None
    scope: Literal["auto", "sentences", "text"] = "auto"
    strengths: OneOrMore[Strength] = ()
    pivots: OneOrMore[str] = ()
    translators: OneOrMore[str] = ()
    options: Options = Field(default_factory=dict)

    @property
    def family_name(self) -> str:
        return self.family or self.method.rpartition(":")[2]

    @property
    def model_names(self) -> tuple[str, ...]:
        return self.translators or ((self.model,) if self.model else ())

    @field_validator("edit_ratio")
    @classmethod
    def _is_a_band(cls, band: tuple[float, float]) -> tuple[float, float]:
        if not 0 <= band[0] < band[1] <= 1:
            raise ValueError("write [low, high] with 0 <= low < high <= 1")
        return band


class Plan(Section):
    drafts_per_group: int | None = Field(default=None, gt=0)
    rewrites_per_parent: int | None = Field(default=None, gt=0)
    splits: OneOrMore[Split] = ("train", "dev", "test")


class Ray(Section):
    """Present in a recipe, it spreads each local model over the workers of a Ray cluster."""

    address: str | None = None
    workers: int | None = Field(default=None, gt=0)
