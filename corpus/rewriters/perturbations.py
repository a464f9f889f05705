"""Rule-based attacks on a detector, at the rates that the RAID benchmark uses."""

from collections.abc import Callable, Sequence
from functools import cache
from math import ceil
from pathlib import Path
from random import Random

import regex

from corpus.files import read_toml
from corpus.schema import PERTURBATIONS
from corpus.thai import sentences, words

Span = tuple[int, int]

_HOMOGLYPHS = str.maketrans(
    dict(zip("aAeEoOpPcCxXyiIBHKMNTsSj", "аАеЕоОрРсСхХуіІВНКМΝТѕЅј", strict=True)) | {"แ": "เเ"}
)
_THAI_DIGITS = "๐๑๒๓๔๕๖๗๘๙"


@cache
def _table(name: str) -> dict[str, list[str]]:
    """Word -> what may replace it. In the file, a line's first word is replaced by one of the others."""
    lines = [entry.split() for entry in read_toml(Path(__file__).with_name("words.toml"))[name].split(",")]
    return {line[0]: line[1:] for line in lines if line}


def _change(
    text: str, places: Sequence[Span], count: float, random: Random, new: Callable[[str], str]
) -> str:
    pieces = []
    position = 0
    for start, end in sorted(random.sample(places, min(ceil(count), len(places)))):
        pieces += [text[position:start], new(text[start:end])]
        position = end
    return "".join(pieces) + text[position:]


def _change_matches(text: str, pattern: str, share: float, random: Random, new: Callable[[str], str]) -> str:
    places = [match.span() for match in regex.finditer(pattern, text)]
    return _change(text, places, share * len(places), random, new)


def _swap_words(text: str, name: str, share: float, random: Random) -> str:
    """Replace the words that the table has, but no more than `share` of all words."""
    table = _table(name)
    everywhere = words(text)

    def swap(word: str) -> str:
        new = random.choice(table[word.lower()])
        return new.upper() if word.isupper() else new.capitalize() if word.istitle() else new

    places = [(start, end) for start, end in everywhere if text[start:end].lower() in table]
    return _change(text, places, share * len(everywhere), random, swap)


def homoglyph(text: str, random: Random) -> str:
    return text.translate(_HOMOGLYPHS)


def zero_width_space(text: str, random: Random) -> str:
    return "".join(character + "\u200b" for character in text)


def alternative_spelling(text: str, random: Random) -> str:
    return _swap_words(text, "british", 1, random)


def number(text: str, random: Random) -> str:
    def other(digit: str) -> str:
        digits = _THAI_DIGITS if digit in _THAI_DIGITS else "0123456789"
        return random.choice(digits[1:].replace(digit, ""))

    return _change_matches(text, "[0-9๐-๙]+", 0.5, random, lambda digits: "".join(map(other, digits)))


def article_deletion(text: str, random: Random) -> str:
    return _change_matches(text, r"(?<!\S)(?:[Aa]n?|[Tt]he) ", 0.5, random, lambda _: "")


def insert_paragraphs(text: str, random: Random) -> str:
    bounds = sentences(text)
    places = [(bounds[n][1], bounds[n + 1][0]) for n in range(len(bounds) - 1)]
    return _change(text, places, len(places) / 2, random, lambda _: "\n\n")


def synonym(text: str, random: Random) -> str:
    return _swap_words(text, "synonyms", 0.5, random)


def misspelling(text: str, random: Random) -> str:
    return _swap_words(text, "misspellings", 0.2, random)


def whitespace(text: str, random: Random) -> str:
    return _change_matches(text, " ", 0.2, random, lambda _: "  ")


def upper_lower(text: str, random: Random) -> str:
    return _change_matches(text, r"(?<![\p{Latin}'])\p{Latin}", 0.05, random, str.swapcase)


#: The function of each perturbation, by its name.
RULES: dict[str, Callable[[str, Random], str]] = {name: globals()[name] for name in PERTURBATIONS}
