"""What each character is, and the plain form of those that have one."""

from functools import cache

import numpy as np
import regex

from corpus.thai.points import Array, kernel, to_text, wide

# The kinds of character, as bits.
SPACE = 1
LINE_BREAK = 2
INVISIBLE = 4
LATIN = 8
THAI = 16  # letters and marks, not digits
OTHER_SCRIPT = 32
DIGIT = 64
MARK = 128
IDEOGRAPH = 256
LOWER = 512
VARIANT = 1024  # has a plainer form
UNSTABLE = 2048  # NFC may change it
LETTER = LATIN | THAI | OTHER_SCRIPT

#: Thai fonts keep shifted copies of letters and marks at U+F700 to U+F71A, and PDFs leak them.
_THAI_GLYPHS = (
    "\u0e10\u0e34\u0e35\u0e36\u0e37\u0e48\u0e49\u0e4a\u0e4b\u0e4c\u0e48\u0e49\u0e4a\u0e4b\u0e4c\u0e0d"
    "\u0e31\u0e4d\u0e47\u0e48\u0e49\u0e4a\u0e4b\u0e4c\u0e38\u0e39\u0e3a"
)

#: No plain form is longer than three characters. U+0091 to U+0097 are Windows punctuation read as Latin-1.
PLAIN_FORMS = {
    **dict.fromkeys("‘’‚‛′ʼ´‹›＇\x91\x92", "'"),
    **dict.fromkeys("“”„‟″«»＂〝〞\x93\x94", '"'),
    **dict.fromkeys("‐‑‒–−﹣－\x96", "-"),
    **dict.fromkeys("—―⸺⸻﹘\x97", " - "),
    **dict.fromkeys("●○◦▪▫■□‣⁃◆◇►▶➢➤\uf0a7\uf0b7\x95", "•"),
    **{"…": "...", "‥": "..", "․": ".", "\u2029": "\n"},
    **{"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "ﬅ": "st", "ﬆ": "st"},
    **{chr(0xF700 + index): letter for index, letter in enumerate(_THAI_GLYPHS)},
}

_CLASSES = {
    SPACE: r"[\s\x1c-\x1f\u2800]",
    LINE_BREAK: r"[\n-\r\x1c-\x1e\x85\u2028\u2029]",
    INVISIBLE: r"[[\p{Cc}\p{Cf}\p{DI}\ufffc\ufffe\uffff]--[\s\x1c-\x1f\x91-\x97]]",
    LATIN: r"[\p{Latin}&&\p{L}]",
    THAI: r"[\u0e01-\u0e3a\u0e40-\u0e4e\uf700-\uf71a]",
    OTHER_SCRIPT: r"[\p{L}--\p{Latin}--\p{Thai}]",
    DIGIT: r"\p{N}",
    MARK: r"\p{M}",
    IDEOGRAPH: r"[\p{Han}\p{Hiragana}]",
    LOWER: r"\p{Ll}",
    UNSTABLE: r"[\p{M}\p{NFC_QC=N}\p{NFC_QC=M}]",
}


@cache
def kinds() -> Array:
    """The kind of every code point."""
    table = np.zeros(0x110000, np.uint16)
    points = np.arange(0x20000, dtype=np.uint32)
    points[0xD800:0xE000] = 0  # lone surrogates are as invisible as NUL
    characters = to_text(points)
    for kind, members in _CLASSES.items():
        for run in regex.finditer(f"(?V1){members}+", characters):
            table[run.start() : run.end()] |= kind
    table[0x20000:0x40000] = OTHER_SCRIPT | IDEOGRAPH | UNSTABLE
    table[0xE0000:0xE1000] = INVISIBLE
    table[[ord(variant) for variant in PLAIN_FORMS]] |= VARIANT
    return table


@cache
def plain_forms() -> Array:
    """For each VARIANT, the code points of its plain form, padded with zeros."""
    table = np.zeros((0x10000, 3), np.uint16)
    for variant, plain in PLAIN_FORMS.items():
        table[ord(variant), : len(plain)] = [ord(character) for character in plain]
    return table


@kernel
def kinds_in(points: Array, kind_of: Array) -> int:
    """The bits of every kind that occurs."""
    present = 0
    for point in points:
        present |= kind_of[point]
    return present


@kernel
def visible(points: Array, ignored: int, kind_of: Array, plain: Array) -> tuple[Array, Array]:
    """`points` without the `ignored` kinds and with each Thai letter in one form, and where each one was."""
    kept = np.empty(len(points), np.uint32)
    origins = np.empty(len(points) + 1, np.int64)
    size = 0
    for index in range(len(points)):
        point = wide(points[index])
        kind = kind_of[point]
        if kind & ignored:
            continue
        if kind & THAI and kind & VARIANT:
            point = wide(plain[point, 0])
        kept[size] = point
        origins[size] = index
        size += 1
        if point in (0x0E32, 0x0E33) or 0x0E48 <= point <= 0x0E4B:
            size = _join_sara_am(kept, size)
    origins[size] = len(points)
    return kept[:size], origins[: size + 1]


@kernel
def _join_sara_am(points: Array, size: int) -> int:
    """Rewrite the end of `points[:size]` as tone mark, then U+0E33, if it spells that. Returns the size."""
    last = points[size - 1]
    before = points[size - 2] if size > 1 else 0
    third = points[size - 3] if size > 2 else 0
    if last == 0x0E32 and before == 0x0E4D:
        points[size - 2] = 0x0E33
        return size - 1
    if last == 0x0E32 and third == 0x0E4D and 0x0E48 <= before <= 0x0E4B:
        points[size - 3] = before
        points[size - 2] = 0x0E33
        return size - 1
    if last >= 0x0E48 and before == 0x0E33 and 0x0E01 <= third <= 0x0E2E:
        points[size - 2] = last
        points[size - 1] = 0x0E33
    return size
