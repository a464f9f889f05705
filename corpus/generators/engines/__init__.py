"""vLLM, an OpenAI-compatible server, transformers and users' own engines, behind one interface."""

from corpus.generators.engines.choice import check_engine, open_engine
from corpus.generators.engines.interface import Engine

__all__ = ["Engine", "check_engine", "open_engine"]
