"""The `[similarity]` table of a recipe: when two texts count as the same."""

from pydantic import Field

from corpus.recipe.section import Section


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
