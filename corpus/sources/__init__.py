"""Files, hub data sets and benchmarks, as rows."""

from corpus.sources.contacts import count_contacts, mask_contacts
from corpus.sources.families import generator_family, known_families, model_family
from corpus.sources.files import document_text, read_table
from corpus.sources.loose_texts import NamedText, read_texts
from corpus.sources.own_values import keys_to_keep, own_names
from corpus.sources.reading import SourceRows, check_source, current_origin_digest, read_source
from corpus.sources.trimming import trimmer
from corpus.sources.values import license_terms

__all__ = [
    "NamedText",
    "SourceRows",
    "check_source",
    "count_contacts",
    "current_origin_digest",
    "document_text",
    "generator_family",
    "keys_to_keep",
    "known_families",
    "license_terms",
    "mask_contacts",
    "model_family",
    "own_names",
    "read_source",
    "read_table",
    "read_texts",
    "trimmer",
]
