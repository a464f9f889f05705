"""Thai in a PDF, whose vowels and tone marks are drawn apart from the letters that carry them.

PDFium sorts a line's pieces from left to right and takes each gap for a space. That moves marks to other
letters, repeats syllables and cuts words, so a page with Thai is read in the order in which it was drawn.
"""

import ctypes
import re
from dataclasses import dataclass
from itertools import groupby
from typing import Any

_LETTER = "[ก-๎\uf700-\uf71a]"
THAI = re.compile(_LETTER)
#: A space that PDFium inferred from a gap, as against one that the page draws.
_GAP = "\x1f"


@dataclass
class _Piece:
    """What one drawing of text gave, and the space or line break that PDFium saw before it."""

    gap: str
    text: str


def without_thai_wraps(text: str) -> str:
    """Thai lines are wrapped between words, where there is no space."""
    return re.sub(rf"(?<={_LETTER})\n(?={_LETTER})", "", text)


def drawn_text(page: Any, characters: Any) -> str:
    """The text of a page of pypdfium2, of which `characters` is the text page."""
    from pypdfium2 import raw

    pieces = _pieces(characters)
    parts = []
    for _, drawings in groupby(page.get_objects([raw.FPDF_PAGEOBJ_TEXT]), _span):
        span = list(drawings)
        found = [pieces[_address(drawing.raw)] for drawing in span if _address(drawing.raw) in pieces]
        if found:  # each drawing of a span may give the whole span's text
            parts += [found[0].gap, found[0].text]
        elif _is_blank(span[0]):
            parts.append(" ")
    # Word draws the ring of SARA AM as a space. Once that space is gone, น้ำ cannot be told from น้า.
    text = re.sub("(?<=[ก-ฮ]) ([่-๋])า", r"\1ำ", "".join(parts))
    if " " in text:  # otherwise the page draws no spaces, and its gaps are all that there is
        text = re.sub(rf"(?<={_LETTER}){_GAP}(?={_LETTER})", "", text)
    return re.sub(f" ?{_GAP} ?", " ", text)


def _pieces(characters: Any) -> dict[int | None, _Piece]:
    from pypdfium2 import raw

    pieces: dict[int | None, _Piece] = {}
    gap = ""
    for index in range(characters.count_chars()):
        character = chr(raw.FPDFText_GetUnicode(characters, index))
        if raw.FPDFText_IsGenerated(characters, index):
            gap = _GAP if character == " " else "\n"
            continue
        drawing = _address(raw.FPDFText_GetTextObject(characters, index))
        if drawing in pieces:
            pieces[drawing].text += gap + character
        else:
            pieces[drawing] = _Piece(gap, character)
        gap = ""
    return pieces


def _span(drawing: Any) -> int | None:
    """The same for all the drawings that one `ActualText` stands for, and for no others."""
    from pypdfium2 import raw

    for index in range(raw.FPDFPageObj_CountMarks(drawing)):
        mark = raw.FPDFPageObj_GetMark(drawing, index)
        if raw.FPDFPageObjMark_GetParamValueType(mark, b"ActualText") == raw.FPDF_OBJECT_STRING:
            return _address(mark)
    return _address(drawing.raw)


def _is_blank(drawing: Any) -> bool:
    left, _, right, _ = drawing.get_bounds()
    return bool(right - left < 0.01)


def _address(handle: Any) -> int | None:
    return ctypes.cast(handle, ctypes.c_void_p).value
