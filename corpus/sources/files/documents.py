"""Files that are one text each, or one text a line."""

import html
import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath

from corpus.errors import InputError
from corpus.sources import limits
from corpus.sources.batch import BadRow, Batch, from_records, in_batches
from corpus.sources.files.decoding import File, extension, open_bytes, read_chunks, split_lines, whole_lines
from corpus.sources.files.pdf_text import pdf_text
from corpus.sources.files.word_processed import docx_text, rtf_text

_TITLE = re.compile(r"\A\s*# +(.+)|<title(?:\s[^<>]*)?>([^<]*)</title>", re.IGNORECASE)
#: The container of a .doc file, and of a .docx file with a password.
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_PICTURE = re.compile(rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\x00|MM\x00\*")


def document_batches(files: Iterable[File], name: str) -> Iterator[Batch]:
    """Rows of `text`, `topic` (the Markdown or HTML title), `url` (the path), `name` and `folder`."""
    for lines, good, bad in in_batches(map(_document, files)):
        yield Batch(name, from_records(good, name), lines, bad, [row["url"] for row in good])


def document_text(document: str | Path | bytes, name: str | None = None, encoding: str = "utf-8") -> str:
    """The text of one plain, Markdown, HTML, Word, PDF or RTF document, given as a path or as its bytes.

    The content tells the kind; `name` is for messages. Markup stays in, for the canonical form to remove.
    Raises InputError for a scan, and for a file that is encrypted, damaged, too large or no document.
    """
    if isinstance(document, bytes):
        name = name or "The document"
        return _text_of(File(Path(name), name, encoding, data=document))
    return _text_of(File(Path(document), name or str(document), encoding))


def _text_of(file: File) -> str:
    with open_bytes(file) as stream:
        data = stream.read(limits.DOCUMENT_BYTES + 1)
        if len(data) > limits.DOCUMENT_BYTES:
            raise limits.TooLargeError(
                f"{file.name} is over {limits.DOCUMENT_BYTES >> 20} MiB. Cut it into smaller files."
            )
        text = _converted(data, file)
    limits.check_text_size(len(text), file.name)
    return text.rstrip()


def _converted(data: bytes, file: File) -> str:
    start = data[:1024].removeprefix(BOM_UTF8).lstrip()
    if start.startswith(b"%PDF-") or (extension(file.path) == ".pdf" and b"%PDF-" in start):
        return pdf_text(data, file.name)
    if start.startswith(b"PK\x03\x04"):
        return docx_text(data, file.name)
    if start.startswith(_OLD_OFFICE):
        if "EncryptedPackage".encode("utf-16-le") in data:
            raise InputError(f"{file.name} is encrypted. Save a copy without the password.")
        raise InputError(f"{file.name} is in the format of Word 2003 or older. Save it as .docx.")
    if _PICTURE.match(start):
        raise InputError(f"{file.name} is a picture. Run text recognition (OCR) on it.")
    if extension(file.path) in (".pdf", ".docx"):
        raise ValueError(f"it is no {extension(file.path)} file")
    text = b"".join(read_chunks(replace(file, data=data))).decode()
    return rtf_text(text, file.name) if text[:1024].lstrip().startswith("{\\rtf") else text


def _document(file: File) -> tuple[int, int, dict[str, str]] | BadRow:
    try:
        text = _text_of(file)
    except InputError as error:
        reason = "too_large" if isinstance(error, limits.TooLargeError) else "unreadable"
        return BadRow(1, str(error).rstrip("."), None, reason, file.name)
    path = PurePosixPath(file.name)
    title = _TITLE.search(text, 0, 10_000)
    topic = " ".join(html.unescape(title[1] or title[2]).split()) if title else ""
    row = {"text": text, "topic": topic, "url": file.name, "name": path.stem, "folder": path.parent.name}
    return 1, len(text), row


def line_batches(file: File) -> Iterator[Batch]:
    filled = (row for row in split_lines(whole_lines(read_chunks(file), file)) if not row[1].isspace())
    rows = ((number, len(line), {"text": line.rstrip("\r\n")}) for number, line in filled)
    for lines, good, _ in in_batches(rows):
        yield Batch(file.name, from_records(good, file.name), lines)
