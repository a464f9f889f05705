"""Files, hub data sets and benchmarks, as rows."""

from corpus.sources.families import generator_family
from corpus.sources.files import read_table
from corpus.sources.licenses import license_terms
from corpus.sources.reading import SourceRows, check_source, read_source

__all__ = ["SourceRows", "check_source", "generator_family", "license_terms", "read_source", "read_table"]
