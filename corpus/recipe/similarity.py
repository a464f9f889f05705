"""The `[similarity]` table of a recipe: when two texts count as the same."""

from pydantic import Field

from corpus.recipe.section import Section


class Similarity(Section):
    containment: float = Field(default=0.4, gt=0, le=1)
