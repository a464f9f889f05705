"""vLLM, an OpenAI-compatible server, transformers and users' own engines, behind one interface."""

from corpus.generators.engines.engine import Engine
from corpus.generators.engines.opening import check_engine, open_engine

__all__ = ["Engine", "check_engine", "open_engine"]
