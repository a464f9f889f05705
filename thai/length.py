"""Lengths that mean the same amount of text in every language."""

from bisect import bisect_right
from typing import Any

#: Where each length bucket after the first starts, in English words.
LENGTH_EDGES: tuple[int, ...] = (50, 100, 200, 400, 800)

# Thai words for each English word in NTREX's translations. benchmarks/thai.py measures it.
_THAI_WORDS_PER_WORD = 1.11


def equivalent_words(words: Any, language: Any) -> Any:
    """How many English words say as much. Either argument may be a numpy array."""
    is_thai = (language == "th") | (language == "th-en")
    return words / _THAI_WORDS_PER_WORD**is_thai


def length_bucket(words: int, language: str) -> int:
    """From 0, below the first of LENGTH_EDGES, to `len(LENGTH_EDGES)`."""
    return bisect_right(LENGTH_EDGES, equivalent_words(words, language))
