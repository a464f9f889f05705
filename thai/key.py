"""The matching key: what is left of a text once everything that can disguise a copy is folded away.

Kernels in `corpus.splits` compile these functions into themselves, and numba's cache notices only changes to
a kernel's own file. After editing a kernel, delete the `*.nbi` files under `__pycache__`.
"""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache

import numpy as np

from corpus.thai.characters import PLAIN_FORMS
from corpus.thai.points import Array, kernel, wide

CODE_POINTS = 0x110000

# Lower case only, and each stands for its capital too: "в" is here because "В" looks like "B".
_LOOK_ALIKES = {
    "a": "аαɑ", "b": "вβьꮟᏼ", "c": "сϲϛꮯ", "d": "ԁժꭰ", "e": "еεєҽꭼ", "f": "ϝք", "g": "ɡԍցꮐ", "h": "нηһհꮋ",
    "i": "іιıɩӏꭵ", "j": "јϳȷꭻ", "k": "кκĸꮶ", "l": "ǀꮮ", "m": "мμꮇ", "n": "νпոռ", "o": "оοσօ", "p": "рρꮲ",
    "q": "ԛզ", "r": "гꭱ", "s": "ѕꮪ", "t": "тτꭲ", "u": "ս", "v": "ѵꮩ", "w": "ԝѡωաꮃ", "x": "хχ", "y": "уυүγ",
    "z": "ζꮓ",
}  # fmt: skip
_LATIN = {fake.casefold(): letter for letter, fakes in _LOOK_ALIKES.items() for fake in fakes}
_BEFORE_CASE = str.maketrans(
    # Letters whose two cases imitate different Latin ones, or which normalisation would disguise again.
    dict(zip("νυϲϹ", "vucc", strict=True))
    # The glyphs that PDFs use for shifted Thai marks.
    | {glyph: PLAIN_FORMS[glyph] for glyph in map(chr, range(0xF700, 0xF71B))}
    # Fillers are letters by category, but invisible.
    | dict.fromkeys("\u115f\u1160\u3164\uffa0", "")
)
_DECORATED_LATIN = re.compile(r"LATIN (?:SMALL LETTER|LETTER SMALL CAPITAL) ([A-Z])(?: WITH .*)?")
_THAI_FIRST = 0x0E01
_THAI_LAST = 0x0E4E
_SARA_AA = 0x0E32
_SARA_E = 0x0E40
_SARA_AE = 0x0E41
_FOLLOWERS = [0x0E31, *range(0x0E34, 0x0E3B), *range(0x0E47, 0x0E4F), _SARA_AA]
_PLACES = np.zeros(128, np.int8)
_PLACES[np.array(_FOLLOWERS) - _THAI_FIRST] = range(1, len(_FOLLOWERS) + 1)


def matching_key(text: str) -> str:
    """The letters and digits of `text`, whatever their case, accents, width, look or Thai mark order."""
    data, table, key = _prepare(text)
    return key[: fold(data, table, key, 0)].tobytes().decode("utf-32-le")


def key_lengths(text: str) -> Array:
    """For each character of `text`, the length of the key of the text up to and with it."""
    return _key_lengths(*_prepare(text), np.empty(len(text), np.int64))


def _prepare(text: str) -> tuple[Array, Array, Array]:
    data = np.frombuffer(bytearray(text.encode(errors="replace")), np.uint8)
    return data, folding_table(map(ord, set(text))), np.empty(len(data) + 1, np.int32)


def folding_table(code_points: Iterable[int]) -> Array:
    """What `fold` writes for each of these code points: 0 for nothing, a code point, or minus the place in
    the table of a zero-terminated run of them."""
    folded = {point: _fold_character(chr(point)) for point in code_points}
    table = np.zeros(CODE_POINTS + 5 * len(folded), np.int32)
    free = CODE_POINTS
    for point, letters in folded.items():
        if len(letters) == 1:
            table[point] = ord(letters)
        elif letters:
            table[point] = -free
            table[free : free + len(letters)] = list(map(ord, letters))
            free += len(letters) + 1
    return table


@cache
def _fold_character(character: str) -> str:
    plain = unicodedata.normalize("NFKD", character.translate(_BEFORE_CASE)).casefold()
    letters = "".join(map(_base_letter, unicodedata.normalize("NFKD", plain)))
    # A key never has more letters than its text has bytes, which is how buffers are sized.
    return letters[: len(character.encode(errors="ignore"))]


def _base_letter(character: str) -> str:
    category = unicodedata.category(character)
    name = unicodedata.name(character, "")
    if category == "Nd":
        return str(unicodedata.digit(character))
    if category[0] not in "LMN" or name.startswith(("COMBINING", "MODIFIER")) or "VARIATION SELECTOR" in name:
        return ""
    decorated = _DECORATED_LATIN.fullmatch(name)
    return decorated[1].lower() if decorated else _LATIN.get(character, character)


@kernel
def decode(data: Array, at: int) -> tuple[int, int]:
    """The code point of several UTF-8 bytes that starts at `at`, and where the next one starts."""
    lead = int(data[at])
    second = int(data[at + 1]) & 63
    if lead < 0xE0:
        return (lead & 31) << 6 | second, at + 2
    third = int(data[at + 2]) & 63
    if lead < 0xF0:
        return (lead & 15) << 12 | second << 6 | third, at + 3
    return (lead & 7) << 18 | second << 12 | third << 6 | int(data[at + 3]) & 63, at + 4


@kernel
def fold(data: Array, table: Array, key: Array, length: int) -> int:
    """Add the UTF-8 bytes `data` to `key[:length]`, and return its new length.

    `key` needs room for one more letter than there are bytes.
    """
    at = 0
    while at < len(data):
        while at + 8 <= len(data) and _are_ascii(data, at):
            for code in _eight_codes(data, table, at):
                key[np.uint64(length)] = code
                length += code != 0
            at += 8
        while at < len(data) and data[np.uint64(at)] < 128:
            code = table[data[np.uint64(at)]]
            key[np.uint64(length)] = code
            length += code != 0
            at += 1
        while at < len(data) and data[np.uint64(at)] >= 128:
            point, at = decode(data, at)
            code = table[point]
            if code > 0:
                length = _append(key, length, code)
            while code < 0 and table[-code]:
                length = _append(key, length, table[-code])
                code -= 1
    return length


@kernel
def _are_ascii(data: Array, at: int) -> bool:
    """Whether the eight bytes from `at` are all ASCII."""
    bits = np.uint8(0)
    for offset in range(8):
        bits = np.uint8(bits | data[np.uint64(at + offset)])
    return bool(bits < 128)


@kernel
def _eight_codes(data: Array, table: Array, at: int) -> tuple[int, ...]:
    """What eight ASCII bytes fold to. Reading them all before writing any makes `fold` a third quicker."""
    return (
        table[data[np.uint64(at)]],
        table[data[np.uint64(at + 1)]],
        table[data[np.uint64(at + 2)]],
        table[data[np.uint64(at + 3)]],
        table[data[np.uint64(at + 4)]],
        table[data[np.uint64(at + 5)]],
        table[data[np.uint64(at + 6)]],
        table[data[np.uint64(at + 7)]],
    )


@kernel
def _key_lengths(data: Array, table: Array, key: Array, lengths: Array) -> Array:
    length = at = wide(0)
    for character in range(len(lengths)):
        end = at + 1 if data[at] < 128 else decode(data, at)[1]
        lengths[character] = length = fold(data[at:end], table, key, length)
        at = end
    return lengths


@kernel
def _append(key: Array, length: int, code: int) -> int:
    """Add a letter. Thai marks go in one order, and a Thai letter that is held down counts once."""
    before = key[np.uint64(length - 1)] if length else 0
    place = _place(code)
    at = length
    if (code == before) | ((place > 0) & (_place(before) > place)):
        while place and at and _place(key[at - 1]) > place:
            at -= 1
        if at and key[at - 1] == code and _THAI_FIRST <= code <= _THAI_LAST:
            key[at - 1] = _SARA_AE if code == _SARA_E else code
            return length
        for moved in range(length, at, -1):
            key[moved] = key[moved - 1]
    key[np.uint64(at)] = code
    return length + 1


@kernel
def _place(code: int) -> int:
    """The order of what may follow a Thai consonant, or 0. SARA AA, being half of SARA AM, comes last."""
    return int(_PLACES[min(np.uint64(code - _THAI_FIRST), np.uint64(len(_PLACES) - 1))])
