"""Removing what a model wraps around its text: reasoning, preambles, titles, notes and sign-offs.

Only machine text comes here. An edit keeps whatever its original also has, since that part is a person's.
"""

import re
import unicodedata
from functools import cache

from corpus.gates.preambles import without_preamble
from corpus.gates.reasoning import without_reasoning
from corpus.gates.sign_offs import without_sign_off
from corpus.thai.key import matching_key

#: Quotation marks around the whole, with any inner quotations in pairs of their own.
_QUOTED = re.compile(r'["“]((?:[^"“”]|(?<=[\s(])["“][^\s"“”][^"“”]*+["”])*+)["”]')
_ANCHOR = 60


def clean(reply: str, original: str = "") -> str:
    """`reply` without its wrapping, and not yet in canonical form. `original` is the text that it edits."""
    answer = without_reasoning(reply.replace("\r\n", "\n"), original).strip()
    piece = without_preamble(answer, original)
    text = without_sign_off(piece, original)
    if original.startswith('"'):
        return text
    if quoted := _QUOTED.fullmatch(text):
        return quoted[1]
    # A quotation that follows a lead-in loses its closing mark when the reply is cut.
    if piece != answer and text.startswith('"') and _QUOTED.fullmatch(text + '"'):
        return text[1:]
    return text


def unwrap_perturbed(text: str, original: str = "") -> str:
    """A perturbed machine text without the wrapping at its two ends, and with every other character in place.

    The wrapping is found in a copy without invisible characters, look-alike letters or repeated spaces.
    """
    letters: list[str] = []
    origins = []
    for index, character in enumerate(text):
        letter = _undisguised(character)
        if letter and not (letter == " " and letters[-1:] == [" "]):
            letters.append(letter)
            origins.append(index)
    plain = "".join(letters)
    kept = clean(plain, original)
    if not kept:
        return ""
    if kept == plain.strip():
        return text
    start = plain.rfind(kept)
    end = start + len(kept)
    if start < 0:  # something was also taken from the middle
        start = max(plain.find(kept[:_ANCHOR]), 0)
        last = plain.rfind(kept[-_ANCHOR:])
        end = last + len(kept[-_ANCHOR:]) if last >= start else len(plain)
    return text[origins[start] : origins[end] if end < len(origins) else len(text)]


@cache
def _undisguised(character: str) -> str:
    """The one character that this stands for, or nothing."""
    category = unicodedata.category(character)
    if category in ("Cf", "Cs") or character == "\r":
        return ""
    if category == "Zs":
        return " "
    if character.isascii() or not character.isalpha():
        return character
    key = matching_key(character)
    if len(key) != 1 or not key.isascii():
        return character
    return key.upper() if character.isupper() else key
