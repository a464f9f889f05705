"""Text in Thai, English and both. Spans are half-open `(start, end)` offsets in code points."""

from corpus.schema import LANGUAGES
from corpus.thai.form import canonical, canonical_array
from corpus.thai.measuring import (
    LENGTH_EDGES,
    count_words,
    equivalent_words,
    language,
    length_bucket,
    measure,
)
from corpus.thai.packing import cut, pack, passages
from corpus.thai.scripts import script_shares, switch_points
from corpus.thai.segmenting import word_list, words
from corpus.thai.sentence_ends import sentences
from corpus.thai.tokenizing import TokenizerFit, tokenizer_fit

#: The version of the canonical form, the segmentation with its Thai data, and the length buckets.
TEXT_RULES = "2"

__all__ = [
    "LANGUAGES",
    "LENGTH_EDGES",
    "TEXT_RULES",
    "TokenizerFit",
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
    "script_shares",
    "sentences",
    "switch_points",
    "tokenizer_fit",
    "word_list",
    "words",
]
