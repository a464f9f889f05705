"""Patterns of surface that nobody listed: n-grams of a text's shape, and how it opens and closes.

In a shape every word is masked, so `See [12].Next` is `Aa [0].Aa`. Vocabulary and word length are gone, and
case, script, digits, marks and spacing remain.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from itertools import pairwise, product
from typing import Literal, NamedTuple, TypeVar

import numpy as np
from scipy import sparse

from corpus.thai import word_list

T = TypeVar("T")
_LONGEST_GRAM = 4
_LONGEST_END = 8
_END_WORDS = 3
#: How much of a text's start or end is read for its words, and shown as an example.
END_CHARACTERS = 60
#: The letter that stands for each script.
_SCRIPTS = {"LATIN": "a", "COMBINING": "a", "THAI": "ก", "CYRILLIC": "ж", "GREEK": "λ"}
_OTHER_SCRIPT = "文"
_PICTOGRAPH = "☺"
_FIRST_PICTOGRAPH = "\u2600"
_REPEATS = re.compile(r"(?<=AA)A+|([^\WA_])\1+")

# Well-formed prose, in shapes: what may stand between two spaces.
_OPENERS = ("", "(", '"', "'", '("', "\"'")
_WORDS = """a Aa A AA AAa ก ж λ 文 กa กAa aก ก.ก. a-a Aa-Aa Aa-a a-Aa A-a AA-a AA-0 0-a a'a Aa'a A'a AA'a a/a a.a. A.A.
    a...a a...Aa ก.ก 0 0a A0 0.0 0,0 0:0 0-0 0/0 0% $0 £0 €0 - &"""
_CLOSERS = """, ; : . ? ! ... ) ), ). ): .) " ", ". ," ." ?" !" ") ' ', '. ,' .' ., ?' !' """
_LOWER_CASE_SENTENCE = re.compile(r"(?<!\.)[.?!] a")
_USUAL_OPENING = re.compile(r"\"?(?:Aa|Aa?[ ',]|ก)|\"?A{1,2}$|\"$|AA(?! AA)")
_USUAL_CLOSING = re.compile(r"(?:[.?!][\"')]?|ก|^[\"')])$")


class Pattern(NamedTuple):
    place: Literal["shape", "opening shape", "closing shape", "opening words", "closing words"]
    form: str

    @property
    def is_usual(self) -> bool:
        """Whether well-formed prose has it. Such a pattern can be a writer's style, which is real signal."""
        if self.place.endswith("words"):
            return True
        if self.place == "opening shape" and not _USUAL_OPENING.match(self.form):
            return False
        if self.place == "closing shape" and not _USUAL_CLOSING.search(self.form):
            return False
        return _is_prose(self.form)

    def example(self, text: str) -> str:
        """The place in `text` that has the pattern."""
        if self.place.startswith("opening"):
            return text[:END_CHARACTERS]
        if self.place.startswith("closing"):
            return text[-END_CHARACTERS:]
        pieces = text.split(" ")
        for index, pair in enumerate(pairwise([*map(_shape, pieces), ""])):
            if self in _grams(*pair):
                around = pieces[max(index - 2, 0) : index + 4]
                return " ".join(around)[: 2 * END_CHARACTERS]
        return ""


def find_patterns(texts: Iterable[str]) -> tuple[list[Pattern], sparse.csr_array]:
    """All the patterns of these texts, and a matrix of booleans that says which text has which."""
    # Texts share most of their pairs of shapes, so the n-grams of each pair are listed only once.
    parts, texts_by_part = _incidence(map(_parts, texts))
    patterns, parts_by_pattern = _incidence(
        [part] if isinstance(part, Pattern) else _grams(*part) for part in parts
    )
    return patterns, texts_by_part @ parts_by_pattern


def _incidence(lists: Iterable[Iterable[T]]) -> tuple[list[T], sparse.csr_array]:
    numbers: dict[T, int] = {}
    columns: list[int] = []
    ends = [0]
    for items in lists:
        columns += [numbers.setdefault(item, len(numbers)) for item in items]
        ends.append(len(columns))
    shape = (len(ends) - 1, len(numbers))
    return list(numbers), sparse.csr_array((np.ones(len(columns), bool), columns, ends), shape=shape)


def _parts(text: str) -> Iterator[tuple[str, str]]:
    """The pairs of neighbouring shapes in a text, and the patterns of its two ends."""
    shapes = list(map(_shape, text.split(" ")))
    yield from set(pairwise([*shapes, ""]))
    opening = " ".join(shapes[:_LONGEST_END])
    closing = " ".join(shapes[-_LONGEST_END:])
    for size in range(1, _LONGEST_END + 1):
        yield Pattern("opening shape", opening[:size])
        yield Pattern("closing shape", closing[-size:])
    yield Pattern("opening words", " ".join(word_list(text[:END_CHARACTERS].lower())[:_END_WORDS]))
    yield Pattern("closing words", " ".join(word_list(text[-END_CHARACTERS:].lower())[-_END_WORDS:]))


def _grams(shape: str, following: str) -> set[Pattern]:
    joined = f" {shape} {following[:2]}" if following else f" {shape}"
    return {
        Pattern("shape", joined[start : start + size])
        for size in range(1, _LONGEST_GRAM + 1)
        for start in range(len(joined) - size + 1)
    }


@lru_cache(maxsize=1 << 16)
def _shape(piece: str) -> str:
    return _REPEATS.sub(r"\1", "".join(map(_masked, piece)))


@cache
def _masked(character: str) -> str:
    category = unicodedata.category(character)
    if category == "Nd":
        return "0"
    if category == "So" and character >= _FIRST_PICTOGRAPH:
        return _PICTOGRAPH
    if category[0] not in "LM":
        return character
    letter = _SCRIPTS.get(unicodedata.name(character, "").partition(" ")[0], _OTHER_SCRIPT)
    return "A" if letter == "a" and character.isupper() else letter


@cache
def _prose() -> str:
    pieces = product(_OPENERS, _WORDS.split(), ["", *_CLOSERS.split()])
    return f" {' '.join(map(''.join, pieces))} "


def _is_prose(form: str) -> bool:
    if _LOWER_CASE_SENTENCE.search(form):
        return False
    # Each piece is looked up with the spaces that it touches.
    pieces = form.replace(" ", " \0 ").split("\0")
    return all(piece in _prose() for piece in pieces)
