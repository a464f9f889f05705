"""Files, hub data sets and benchmarks, as rows."""

from corpus.sources.licenses import license_terms
from corpus.sources.reading import SourceRows, check_source, read_source, read_table

__all__ = ["SourceRows", "check_source", "license_terms", "read_source", "read_table"]
