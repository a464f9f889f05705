"""Lengths that mean the same amount of text in every language."""

from bisect import bisect_right
from typing import Any

LENGTH_EDGES = (50, 100, 200, 400, 800)


def equivalent_words(words: Any, language: Any) -> Any:
    return words / (1 + 0.15 * ((language == "th") | (language == "th-en")))


def length_bucket(words: int, language: str) -> int:
    return bisect_right(LENGTH_EDGES, equivalent_words(words, language))
