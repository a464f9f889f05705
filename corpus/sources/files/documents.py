"""Files that are one text each, or one text a line."""

import html
import re
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

from corpus.errors import InputError
from corpus.sources import limits
from corpus.sources.batch import BadRow, Batch, from_records, in_batches
from corpus.sources.files.decoding import File, read_chunks, split_lines, whole_lines

_TITLE = re.compile(r"\A\s*# +(.+)|<title(?:\s[^<>]*)?>([^<]*)</title>", re.IGNORECASE)


def document_batches(files: Iterable[File], name: str) -> Iterator[Batch]:
    """Rows of `text`, `topic` (the Markdown or HTML title), `url` (the path), `name` and `folder`."""
    for lines, good, bad in in_batches(map(_document, files)):
        yield Batch(name, from_records(good, name), lines, bad, [row["url"] for row in good])


def _document(file: File) -> tuple[int, int, dict[str, str]] | BadRow:
    chunks = []
    size = 0
    try:
        for chunk in read_chunks(file):
            chunks.append(chunk)
            size += len(chunk)
            if size > limits.TEXT_BYTES:
                return BadRow(1, "over 16 MiB. Cut it into smaller files", None, "too_large", file.name)
    except InputError as error:
        return BadRow(1, str(error).rstrip("."), file=file.name)
    text = "".join(chunks).rstrip()
    path = PurePosixPath(file.name)
    title = _TITLE.search(text, 0, 10_000)
    topic = " ".join(html.unescape(title[1] or title[2]).split()) if title else ""
    return (
        1,
        size,
        {"text": text, "topic": topic, "url": file.name, "name": path.stem, "folder": path.parent.name},
    )


def line_batches(file: File) -> Iterator[Batch]:
    filled = (row for row in split_lines(whole_lines(read_chunks(file), file)) if not row[1].isspace())
    rows = ((number, len(line), {"text": line.rstrip("\r\n")}) for number, line in filled)
    for lines, good, _ in in_batches(rows):
        yield Batch(file.name, from_records(good, file.name), lines)
