"""Files, hub data sets and benchmarks, as rows."""

from corpus.sources.families import generator_family, model_family
from corpus.sources.files import read_table
from corpus.sources.reading import SourceRows, check_source, read_source
from corpus.sources.values import license_terms

__all__ = [
    "SourceRows",
    "check_source",
    "generator_family",
    "license_terms",
    "model_family",
    "read_source",
    "read_table",
]
