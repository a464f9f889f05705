"""TeX formulas, whose stars, bars and brackets are mathematics and must be hidden from the markup rules."""

import re

_INLINE = r"(?:[^$`*\\]|\*(?!\*)|\\[\s\S]){1,400}+"

#: Two prices are no formula: its dollars hug it, or it shows TeX, and no digit follows it.
FORMULA = "|".join(
    [
        r"\$\$[^$]{1,2000}+\$\$",
        rf"\$(?!\s){_INLINE}(?<![\s(])\$(?!\d)",
        rf"\$(?=\s[^$\\^]{{0,80}}+[\\^]){_INLINE}\$(?!\d)",
        r"\\\((?:[^\\]|\\[^()]){1,400}+\\\)",
        r"\\\[(?:[^\\]|\\[^\[\]]){1,2000}+\\\]",
        r"\\begin\{(?:[^\\]|\\(?!begin|end)){1,2000}+\\end\{[\w*]++\}",
    ]
)
_FORMULA = re.compile(FORMULA)

_MARKS = "*_`~[]-+>|=^#:.)\\"
# Tidy text holds no control characters, so these cannot be mistaken for its own.
_STAND_INS = "".join(map(chr, [*range(1, 9), *range(14, 23)]))
_HIDE = str.maketrans(_MARKS, _STAND_INS)
_SHOW = str.maketrans(_STAND_INS, _MARKS)
# With the set in front, the engine skips to a match instead of trying every place.
_HIDDEN = re.compile(f"[{_STAND_INS}][{_STAND_INS}]*")


def hide_formulas(text: str) -> str:
    """Tidy `text` with a stand-in for each mark inside a formula."""
    if "$" not in text and "\\" not in text:
        return text
    return _FORMULA.sub(lambda formula: formula[0].translate(_HIDE), text)


def show_formulas(text: str) -> str:
    """The inverse of `hide_formulas`."""
    return _HIDDEN.sub(lambda marks: marks[0].translate(_SHOW), text)
