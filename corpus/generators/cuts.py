"""Texts that lack their start or their end, as the column `cut` records."""

import re
from typing import NamedTuple

from corpus.thai import sentences

#: The share of its characters that a text loses with its ending.
_ENDING = 0.15
#: An excerpt without a start begins this far into its text, as a share of its own length.
_LEAD_IN = 0.2
_LAST_MARK = re.compile(r"""(?:[.!?]["')\]]*|[\u0e00-\u0e7f])\Z""")


class Excerpt(NamedTuple):
    """A part of a text, in whole sentences."""

    #: The ends that it lacks: start, end or both.
    cut: str
    #: About how many characters it has.
    chars: int


def cut_ends(*, start: bool, end: bool) -> str | None:
    """The value of `cut` for a text that lacks these ends."""
    if start and end:
        return "both"
    if start or end:
        return "start" if start else "end"
    return None


def lacks_start(cut: str | None) -> bool:
    return cut in ("start", "both")


def lacks_end(cut: str | None) -> bool:
    return cut in ("end", "both")


def is_finished(text: str) -> bool:
    """Whether the last sentence looks complete. A Thai one has no mark to show otherwise."""
    return bool(_LAST_MARK.search(text[-8:]))


def excerpt_of(text: str, wanted: Excerpt, *, broken_off: bool) -> str:
    """The sentences of `text` that come nearest to the length wanted, and truly lack those ends.

    `broken_off` says that the text stops where its tokens ran out. The result is empty if too little is left.
    """
    bounds = sentences(text)
    if lacks_start(wanted.cut):
        bounds = bounds[1:]
    if lacks_end(wanted.cut) and not (broken_off and text.endswith((".", "!", "?"))):
        bounds = bounds[:-1]
    if not bounds:
        return ""
    start, end = bounds[0][0], bounds[-1][1]
    if lacks_start(wanted.cut):
        place = end - wanted.chars
        if lacks_end(wanted.cut):
            place = min(place, int(wanted.chars * _LEAD_IN))
        start = _nearest([first for first, _ in bounds], place)
    if lacks_end(wanted.cut):
        end = _nearest([last for _, last in bounds if last > start], start + wanted.chars)
    return text[start:end]


def without_ending(text: str) -> str:
    """`text` less its last sentence or sentences. A text of one sentence stays as it is."""
    shorter = Excerpt("end", round(len(text) * (1 - _ENDING)))
    return excerpt_of(text, shorter, broken_off=False) or text


def _nearest(places: list[int], wanted: int) -> int:
    return min(places, key=lambda place: abs(place - wanted))
