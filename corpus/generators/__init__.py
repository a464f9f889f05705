"""Engines, and the raw drafts that they write."""

from corpus.generators.engines import Engine
from corpus.records import Reply, Request

__all__ = ["Engine", "Reply", "Request"]
