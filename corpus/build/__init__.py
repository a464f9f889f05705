"""`corpus build`: from a recipe to a catalog."""

from corpus.build.pipeline import build
from corpus.build.progress import Progress
from corpus.build.summary import Summary

__all__ = ["Progress", "Summary", "build"]
