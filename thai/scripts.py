"""How much of a text is in each script, and where it changes between them."""

import numpy as np

from corpus.thai.characters import (
    INVISIBLE,
    LATIN,
    LETTER,
    LOWER,
    OTHER_SCRIPT,
    SPACE,
    THAI,
    kinds,
    plain_forms,
    visible,
)
from corpus.thai.points import Array, kernel, to_points
from corpus.thai.segmenting import words

_LINK_LETTERS = 100
_NAME_LETTERS = 7


def script_shares(text: str) -> dict[str, float]:
    """The share of the letters that are `thai`, `latin` and `other`. Links do not count."""
    letters = visible(to_points(text), INVISIBLE | SPACE, kinds(), plain_forms())[0]
    counts = count_letters(letters, kinds())[:3]
    total = max(sum(counts), 1)
    return {name: count / total for name, count in zip(("thai", "latin", "other"), counts, strict=True)}


def switch_points(text: str) -> list[int]:
    """The start of each word whose script is not that of the word before. Numbers and links have none."""
    kind_of = kinds()
    points = to_points(text)
    switches = []
    previous = 0
    for start, end in words(text):
        script = int(np.bitwise_or.reduce(kind_of[points[start:end]])) & LETTER
        if script and "://" not in text[start:end]:
            if previous and not script & previous:
                switches.append(start)
            previous = script
    return switches


@kernel
def count_letters(points: Array, kind_of: Array) -> tuple[int, int, int, int]:
    """Thai, Latin and other letters, and the Latin ones outside names, in points that have no spaces.

    Without spaces, links and names have no clear end. Each takes a fixed number of the letters around it.
    """
    thai = latin = other = switched = stretch = names = 0
    for index in range(len(points)):
        point = points[index]
        kind = kind_of[points[index]]
        if kind & THAI:
            thai += 1
        elif kind & LATIN:
            stretch += 1
            names += not kind & LOWER
        elif kind & OTHER_SCRIPT:
            other += 1
        elif point == ord("\\"):  # a TeX command
            names += 1
        elif index >= 3 and _is_link(points[index - 3], points[index - 2], points[index - 1], point):
            stretch -= _LINK_LETTERS
        if kind & THAI or index == len(points) - 1:
            latin += max(0, stretch)
            switched += max(0, stretch - names * _NAME_LETTERS)
            stretch = names = 0
    return thai, latin, other, switched


@kernel
def _is_link(first: int, second: int, third: int, last: int) -> bool:
    if last == ord("."):
        return first == second == third == ord("w")
    return last == ord("@") or (second == ord(":") and third == last == ord("/"))
