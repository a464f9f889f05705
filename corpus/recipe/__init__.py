"""`corpus.toml` as typed, frozen data."""

from corpus.recipe.document import HoldOut, Recipe, Similarity
from corpus.recipe.generation import Generator, Ray, Rewriter, Sampling, Step
from corpus.recipe.loading import load_recipe
from corpus.recipe.model import Model
from corpus.recipe.section import Shares
from corpus.recipe.source import Source

__all__ = [
    "Generator",
    "HoldOut",
    "Model",
    "Ray",
    "Recipe",
    "Rewriter",
    "Sampling",
    "Shares",
    "Similarity",
    "Source",
    "Step",
    "load_recipe",
]
