"""The text layer of a PDF, less what only its layout put there: page numbers, running heads and line wraps."""

import re
import unicodedata
from collections import Counter
from contextlib import closing
from threading import Lock
from typing import Any, NamedTuple

from corpus.errors import InputError
from corpus.sources import limits
from corpus.sources.batch import whole_characters
from corpus.sources.files.pdf_thai import THAI, drawn_text, without_thai_wraps

#: PDFium may be used by one thread at a time, even for different files.
_PDFIUM = Lock()
#: A page of pictures with fewer characters has only a stamp, such as the name of a scanner.
_STAMP_CHARACTERS = 60
#: Lines at the top and at the bottom of a page that may be a running head or foot.
_MARGIN_LINES = 2
_PAGE_NUMBER = re.compile(r"(?i)[-–\s]*(?:page|p\.|หน้า(?:ที่)?)?\s*#(?:\s*(?:/|of|จาก)\s*#)?[-–\s]*")
#: PDFium's mark for a hyphen at the end of a line.
_WRAPPING_HYPHEN = re.compile(r"(?<![^\W\d_])([^\W\d_]*+)\x02\n?([^\W\d_]*)")
_LIGATURE = re.compile("[\ufb00-\ufb06]")
#: What a font gives for glyphs that it has no letter for. Thai fonts' own private glyphs can be mended.
_NO_LETTER = re.compile("[\ue000-\uf6ff\ufffd]")
_GLYPHS_SAMPLED = 50


class _Page(NamedTuple):
    text: str
    is_scan: bool
    is_garbled: bool


def pdf_text(data: bytes, name: str) -> str:
    """Raises InputError for a file that needs a password, a scan, and a text layer that is no text."""
    with _PDFIUM:
        pages = _pages(data, name)
    _refuse_unreadable(pages, name)
    lines = _without_margins([_lines(page.text) for page in pages if not page.is_garbled])
    text = _LIGATURE.sub(lambda ligature: unicodedata.normalize("NFKC", ligature[0]), "\n".join(lines))
    return _unwrapped(without_thai_wraps(_without_wrapping_hyphens(whole_characters(text))), lines)


def _pages(data: bytes, name: str) -> list[_Page]:
    import pypdfium2 as pdfium

    try:
        document = pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
            raise InputError(f"{name} is encrypted. Save a copy without the password.") from error
        raise
    with closing(document):
        if len(document) > limits.PDF_PAGES:
            raise limits.TooLargeError(
                f"{name} has over {limits.PDF_PAGES:,} pages. Cut it into smaller files."
            )
        pages = []
        size = 0
        for page in document:
            with closing(page):
                pages.append(_page(page))
            size += len(pages[-1].text)
            limits.check_text_size(size, name)
    return pages


def _page(page: Any) -> _Page:
    from pypdfium2 import raw

    characters = page.get_textpage()
    text: str = characters.get_text_range()
    count = characters.count_chars()
    sample = range(0, count, count // _GLYPHS_SAMPLED + 1)
    unmapped = sum(raw.FPDFText_HasUnicodeMapError(characters, index) == 1 for index in sample)
    return _Page(
        text=drawn_text(page, characters) if THAI.search(text) else text,
        is_scan=len(text.strip()) < _STAMP_CHARACTERS and _has_picture(page),
        is_garbled=3 * unmapped > len(sample) or 3 * len(_NO_LETTER.findall(text)) > len(text),
    )


def _refuse_unreadable(pages: list[_Page], name: str) -> None:
    if 2 * sum(page.is_garbled for page in pages) >= len(pages) > 0:
        raise InputError(
            f"The fonts of {name} do not say which letters they draw. "
            "Use the document that it was made from, or run text recognition (OCR) on it."
        )
    if 2 * sum(page.is_scan for page in pages) > len(pages) or not any(page.text.strip() for page in pages):
        raise InputError(
            f"{name} has no text layer on most of its pages: it is a scan or a picture. "
            "Run text recognition (OCR) on it, or use the document that it was made from."
        )


def _lines(text: str) -> list[str]:
    """PDFium gives no line break after its mark for a hyphen."""
    return re.sub("[\x02\ufffe]\\s*", "\x02\n", text).strip().splitlines()


def _has_picture(page: Any) -> bool:
    import pypdfium2 as pdfium

    return any(True for _ in page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE]))


def _without_margins(pages: list[list[str]]) -> list[str]:
    """A line in a margin goes if most pages have it there, its numbers aside, or it is the page's number."""
    margins = [_margins(lines) for lines in pages]
    counts = Counter(shape for shapes in margins for shape in set(shapes.values()))
    running = {shape for shape, count in counts.items() if count > max(1, len(pages) / 2)}
    kept = []
    for number, (lines, shapes) in enumerate(zip(pages, margins, strict=True), 1):
        for place, line in enumerate(lines):
            shape = shapes.get(place)
            is_numbering = shape and _PAGE_NUMBER.fullmatch(shape) and _first_number(line) == number
            if not (shape in running or is_numbering):
                kept.append(line)
    return kept


def _margins(lines: list[str]) -> dict[int, str]:
    """The first and the last lines by their places, with # for each number. A short page is all body."""
    depth = min(_MARGIN_LINES, len(lines) // 2)
    places = [*range(depth), *range(len(lines) - depth, len(lines))]
    return {place: re.sub(r"\d{1,9}", "#", lines[place].strip()) for place in places}


def _first_number(line: str) -> int | None:
    digits = re.search(r"\d+", line)
    return int(digits[0]) if digits else None


def _unwrapped(text: str, lines: list[str]) -> str:
    """A full line that ends no sentence runs on, or a dash or year that starts the next would pass for a list."""
    widths = sorted(map(len, lines))
    full = widths[len(widths) * 3 // 4] * 0.7 if widths else 0
    parts = []
    for line in text.split("\n"):
        line = line.rstrip()
        if len(line) < full or line.rstrip("\"'”’)").endswith((".", "!", "?", ":")):
            parts.append(line + "\n")
        elif re.search(r"\w[-–]$", line[-2:]):
            parts.append(line)
        else:
            parts.append(line + " ")
    return "".join(parts)


def _without_wrapping_hyphens(text: str) -> str:
    """A hyphen at a line's end stays unless it cut a word, as the text's other words show."""
    if "\x02" not in text:
        return text
    words = set(re.findall(r"[^\W\d_]+", _WRAPPING_HYPHEN.sub(" ", text).lower()))

    def joined(parts: re.Match[str]) -> str:
        before, after = parts.groups()
        is_word = (before + after).lower() in words
        is_compound = not after[:1].islower() or {before.lower(), after.lower()} <= words
        return f"{before}-{after}" if is_compound and not is_word else before + after

    return _WRAPPING_HYPHEN.sub(joined, text).replace("\x02\n", "-")
