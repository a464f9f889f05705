"""Tracing a document's passages to their sources. Each name is imported when it is first used."""

from typing import TYPE_CHECKING

from corpus.lazy import lazy_names

if TYPE_CHECKING:
    from corpus.tracing.stored_index import index_in_memory, open_index
    from corpus.tracing.tracer import Tracer
    from corpus.tracing.traces import Trace

__all__ = ["Trace", "Tracer", "index_in_memory", "open_index"]
__getattr__, __dir__ = lazy_names(
    __name__,
    {"stored_index": ["index_in_memory", "open_index"], "tracer": ["Tracer"], "traces": ["Trace"]},
)
