"""The text of Word and RTF documents, with a blank line between paragraphs."""

import io
import re
from typing import Any
from zipfile import ZipFile

from corpus.errors import InputError
from corpus.sources import limits
from corpus.sources.batch import whole_characters

#: A raised number, which would read as further digits of the number before it.
_EXPONENT = re.compile(r"[-−+]?\d")
_RAISED_RTF_NUMBER = re.compile(r"(\\super(?![a-z])(?:\s*\\[a-z]+-?\d*+)*+\s*)(?=[-+]?\d)")
#: What an RTF file holds and does not show: a field's instructions, and deletions under review.
_HIDDEN_RTF = re.compile(r"\\fldinst(?![a-z])|\\deleted(?![a-z0])")


def docx_text(data: bytes, name: str) -> str:
    """The body as it reads with all tracked changes accepted. Headers, footnotes and comments are left out."""
    import mammoth

    with ZipFile(io.BytesIO(data)) as archive:
        parts = [part for part in archive.infolist() if "/media/" not in part.filename]
    if not any(part.filename.startswith("word/") for part in parts):
        raise InputError(f"{name} is an archive, and no Word document. Save it as .docx, PDF or plain text.")
    if sum(part.file_size for part in parts) > limits.UNPACKED_DOCUMENT_BYTES:
        raise limits.TooLargeError(
            f"{name} unpacks to over {limits.UNPACKED_DOCUMENT_BYTES >> 20} MiB. Save it as plain text."
        )
    texts = []

    def take_text(document: Any) -> Any:
        texts.append(_element_text(document))
        return document.copy(children=[])  # leaves nothing to convert, and so no picture to open

    mammoth.convert_to_html(io.BytesIO(data), transform_document=take_text, include_embedded_style_map=False)
    return re.sub(r"\n{3,}", "\n\n", texts[0])


def _element_text(element: Any) -> str:
    """Not mammoth's own raw text, which joins the words on both sides of a line break."""
    from mammoth import documents

    if isinstance(element, documents.Text):
        return str(element.value)
    if isinstance(element, documents.Tab):
        return "\t"
    if isinstance(element, documents.Break):
        return "\n"
    text = ""
    for child in getattr(element, "children", ()):
        part = _element_text(child)
        is_raised = getattr(child, "vertical_alignment", None) == documents.VerticalAlignment.superscript
        if is_raised and _EXPONENT.match(part) and not re.search(r"\^[-−+]?\d*$", text[-20:]):
            text += "^"
        text += part
    return text + "\n\n" if isinstance(element, documents.Paragraph) else text


def rtf_text(source: str, name: str) -> str:
    """The body of an RTF document. Its escapes are in the code page that it names."""
    from striprtf.striprtf import rtf_to_text

    if len(source) > limits.UNPACKED_DOCUMENT_BYTES:
        raise limits.TooLargeError(
            f"{name} is over {limits.UNPACKED_DOCUMENT_BYTES >> 20} MiB. Save it as .docx or plain text."
        )
    if not source.rstrip("\0 \t\r\n").endswith("}"):
        raise ValueError("it ends early")
    source = source.replace(r"\\", r"\'5c")  # so that every backslash that is left starts a command
    source = _RAISED_RTF_NUMBER.sub(r"\1^", _HIDDEN_RTF.sub(r"\\*\\hidden", source))
    return whole_characters(rtf_to_text(source))
