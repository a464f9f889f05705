"""`corpus build`: from a recipe to a catalog."""

from corpus.build.pipeline import build
from corpus.build.summary import Summary
from corpus.progress import Progress

__all__ = ["Progress", "Summary", "build"]
