"""The text layer of a PDF, less what only its layout put there: page numbers, running heads and line wraps."""

import re
import unicodedata
from collections import Counter
from contextlib import closing
from threading import Lock
from typing import Any

from corpus.errors import InputError
from corpus.sources import limits
from corpus.sources.batch import whole_characters

#: PDFium may be used by one thread at a time, even for different files.
_PDFIUM = Lock()
#: A page of pictures with fewer characters has only a stamp, such as the name of a scanner.
_STAMP_CHARACTERS = 60
#: Lines at the top and at the bottom of a page that may be a running head or foot.
_MARGIN_LINES = 2
_PAGE_NUMBER = re.compile(r"(?i)[-–\s]*(?:page|p\.|หน้า(?:ที่)?)?\s*#(?:\s*(?:/|of|จาก)\s*#)?[-–\s]*")
#: PDFium's mark for a hyphen at the end of a line.
_WRAPPING_HYPHEN = re.compile(r"([^\W\d_]{0,40})[\x02\ufffe]\n?([^\W\d_]{0,40})")
_LIGATURE = re.compile("[\ufb00-\ufb06]")
#: What a font without a table of its characters gives. Thai fonts' own private glyphs can be mended.
_NO_CHARACTER = re.compile("[\x00\x01\x03-\x08\x0e-\x1f\x80-\x9f\ue000-\uf6ff\ufffd]")
_THAI_WRAP = re.compile("(?<=[ก-๎\uf700-\uf71a])\n(?=[ก-๎])")


def pdf_text(data: bytes, name: str) -> str:
    """Raises InputError for a file that needs a password, a scan, and a text layer that is no text."""
    with _PDFIUM:
        pages = _pages(data, name)
    text = "\n".join(_without_margins([page.splitlines() for page in pages]))
    if len(_NO_CHARACTER.findall(text)) > len(text) / 20:
        raise InputError(
            f"The fonts of {name} do not say which letters they draw. "
            "Use the document that it was made from, or run text recognition (OCR) on it."
        )
    text = _LIGATURE.sub(lambda ligature: unicodedata.normalize("NFKC", ligature[0]), text)
    return _THAI_WRAP.sub("", _without_wrapping_hyphens(whole_characters(text)))


def _pages(data: bytes, name: str) -> list[str]:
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
        scanned = 0
        size = 0
        for page in document:
            with closing(page):
                pages.append(page.get_textpage().get_text_range())
                scanned += len(pages[-1].strip()) < _STAMP_CHARACTERS and _has_picture(page)
            size += len(pages[-1])
            limits.check_text_size(size, name)
    if 2 * scanned > len(pages) or not "".join(pages).strip():
        raise InputError(
            f"{name} has no text layer on most of its pages: it is a scan or a picture. "
            "Run text recognition (OCR) on it, or use the document that it was made from."
        )
    return pages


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


def _without_wrapping_hyphens(text: str) -> str:
    """A hyphen at a line's end stays unless it cut a word, as the text's other words show."""
    if "\x02" not in text and "\ufffe" not in text:
        return text
    words = set(re.findall(r"[^\W\d_]+", _WRAPPING_HYPHEN.sub(" ", text).lower()))

    def joined(parts: re.Match[str]) -> str:
        before, after = parts.groups()
        is_word = (before + after).lower() in words
        is_compound = after[:1].isupper() or {before.lower(), after.lower()} <= words
        return f"{before}-{after}" if is_compound and not is_word else before + after

    return _WRAPPING_HYPHEN.sub(joined, text)
