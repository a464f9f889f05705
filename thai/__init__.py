"""Text in Thai, English and both. Spans are half-open `(start, end)` offsets in code points."""

from corpus.thai.first import canonical, canonical_array, count_words, language, measure, sentences, words
from corpus.thai.length import LENGTH_EDGES, equivalent_words, length_bucket
from corpus.thai.packing import cut, pack, passages

#: The version of the canonical form, the segmentation and the length buckets.
TEXT_RULES = "1"

__all__ = [
    "LENGTH_EDGES",
    "TEXT_RULES",
    "canonical",
    "canonical_array",
    "count_words",
    "cut",
    "equivalent_words",
    "language",
    "length_bucket",
    "measure",
    "pack",
    "passages",
    "sentences",
    "words",
]
