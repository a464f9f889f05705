"""Bytes on disk as lines of text, and how one file is to be read."""

import io
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import IO

import numpy as np
import webencodings
from xopen import xopen

from corpus.errors import InputError
from corpus.sources import limits
from corpus.sources.batch import BATCH_CHARS

COMPRESSED = (".gz", ".bz2", ".xz", ".zst")


@dataclass(frozen=True)
class File:
    path: Path
    name: str  # as messages and manifests show it
    encoding: str = "utf-8"
    sheet: str | None = None
    #: Column names that mark the header row.
    expected: frozenset[str] = frozenset()
    #: Otherwise CRLF and CR become LF, so that saving a file on another system changes no text.
    keep_line_ends: bool = False
    #: The content, if it is not to be read from `path`.
    data: bytes | None = None


def extension(path: Path) -> str:
    """`.jsonl` for `a.JSONL.gz`."""
    return (Path(path.stem) if path.suffix.lower() in COMPRESSED else path).suffix.lower()


@contextmanager
def open_bytes(file: File) -> Iterator[IO[bytes]]:
    try:
        with xopen(file.path, "rb", threads=0) if file.data is None else io.BytesIO(file.data) as stream:
            yield stream
    except InputError:
        raise
    except Exception as error:  # each decompressor and parser has errors of its own
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise InputError(
            f"Cannot read {file.name}: {cause}. If it is damaged or cut short, save or download it again."
        ) from error


def read_chunks(file: File) -> Iterator[str]:
    """The text in pieces of a few megabytes. A byte-order mark overrides `file.encoding`."""
    line_ends = io.IncrementalNewlineDecoder(None, translate=not file.keep_line_ends)
    decoder = webencodings.IncrementalDecoder(file.encoding, errors="strict")
    lines = 0
    with open_bytes(file) as stream:
        try:
            while data := stream.read(BATCH_CHARS):
                yield line_ends.decode(decoder.decode(data))
                lines += count_lines(data)
            yield line_ends.decode(decoder.decode(b"", final=True), final=True)
        except UnicodeDecodeError as error:
            line = lines + error.object.count(b"\n", 0, error.start) + 1
            raise InputError(
                f"{file.name} is not {decoder.encoding.name} (line {line}). Save it as UTF-8, or name its "
                'code page: encoding = "windows-874" for Thai, "windows-1252" for Western European.'
            ) from error


def count_lines(data: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))  # faster than bytes.count


def whole_lines(chunks: Iterable[str], file: File) -> Iterator[str]:
    """The same text, in blocks that end where a line does."""
    rest = ""
    for chunk in chunks:
        end = chunk.rfind("\n") + 1 or chunk.rfind("\r") + 1
        if end:
            yield rest + chunk[:end]
            rest = ""
        rest += chunk[end:]
        if len(rest) > limits.ROW_CHARS:
            raise InputError(
                f"{file.name} has a line of over {limits.ROW_CHARS:,} characters. "
                "Put each text on its own row."
            )
    if rest:
        yield rest + "\n"


def split_lines(blocks: Iterable[str], first: int = 1) -> Iterator[tuple[int, str]]:
    """Numbered lines with their ends. Not `splitlines`, which also cuts at U+2028."""
    return enumerate(chain.from_iterable(io.StringIO(block, newline="") for block in blocks), first)
