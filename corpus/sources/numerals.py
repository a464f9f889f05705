"""A column of numbers as spreadsheets write them, told apart from codes that only look like numbers."""

import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal


def _spelling(point: str, separators: str) -> re.Pattern[str]:
    """With no leading zero and at most 18 whole digits: 007 and a long serial number are codes."""
    whole = rf"0|[1-9]\d{{0,17}}|[1-9]\d{{0,2}}(?:[{separators}]\d{{3}}){{1,5}}"
    return re.compile(rf"(-?)({whole}|(?=\.\d))(?:[{point}](\d+))?([eE][-+]\d\d?)?")


_PLAIN = _spelling(".", "'")
_DECIMAL_POINT = _spelling(".", ", '’")
_DECIMAL_COMMA = _spelling(",", ". '’")
#: An accountant's negative number. A bare (1) or 3- is more likely an item or a grade.
_NEGATIVE = re.compile(r"^\((\d+[.,][\d.,]+)\)$|^(\d+[.,][\d.,]+)-$")


def ascii_digits(text: str) -> str:
    """With ASCII digits for Thai and full-width ones."""
    return text if text.isascii() else re.sub(r"\d", lambda digit: str(unicodedata.digit(digit[0])), text)


def read_numbers(cells: Sequence[str]) -> list[Decimal] | None:
    """The value of every cell, or None if one is no number or if 1,234 could be either of two."""
    if plain := _all_read(cells, _PLAIN):
        return plain
    by_point = _all_read(cells, _DECIMAL_POINT)
    by_comma = _all_read(cells, _DECIMAL_COMMA)
    if by_point and by_comma and by_point != by_comma:
        return None
    return by_point or by_comma


def _all_read(cells: Sequence[str], spelling: re.Pattern[str]) -> list[Decimal] | None:
    numbers = []
    for cell in cells:
        plain = ascii_digits(unicodedata.normalize("NFKC", cell)).replace("−", "-")
        parts = spelling.fullmatch(_NEGATIVE.sub(r"-\1\2", plain))
        # NFKC would make 25 of two to the fifth.
        if not parts or any(unicodedata.category(character) == "No" for character in cell):
            return None
        sign, whole, fraction, exponent = parts.groups("")
        digits = re.sub(r"\D", "", whole)
        numbers.append(Decimal(f"{sign}{digits}.{fraction}{exponent}"))
    return numbers
