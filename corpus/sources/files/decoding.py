"""Bytes on disk as lines of text, and how one file is to be read."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import webencodings
from xopen import xopen

from corpus.errors import InputError
from corpus.sources import limits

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


def extension(path: Path) -> str:
    """`.jsonl` for `a.JSONL.gz`."""
    return (Path(path.stem) if path.suffix.lower() in COMPRESSED else path).suffix.lower()


@contextmanager
def open_bytes(file: File) -> Iterator[IO[bytes]]:
    try:
        with xopen(file.path, "rb", threads=0) as stream:
            yield stream
    except (InputError, UnicodeError):
        raise
    except Exception as error:  # each decompressor and parser has errors of its own
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise InputError(
            f"Cannot read {file.name}: {cause}. If it is damaged or cut short, save or download it again."
        ) from error


def read_lines(file: File) -> Iterator[str]:
    """Lines with their ends. A byte-order mark overrides `file.encoding`."""
    with open_bytes(file) as stream:
        _, encoding = webencodings.decode(stream.read(3), file.encoding)
    with open_bytes(file) as stream:
        text = io.TextIOWrapper(stream, encoding.codec_info.name, newline="" if file.keep_line_ends else None)
        number = 1
        try:
            while line := text.readline(limits.ROW_CHARS):
                yield line.removeprefix("\ufeff")
                number += line[-1] in "\r\n"
        except UnicodeDecodeError as error:
            number += error.object.count(b"\n", 0, error.start)
            raise InputError(
                f"{file.name} is not {encoding.name} (line {number}). Save it as UTF-8, or name its code page: "
                'encoding = "windows-874" for Thai, "windows-1252" for Western European.'
            ) from error


def numbered(lines: Iterator[str], file: File) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(lines, 1):
        if len(line) >= limits.ROW_CHARS - 1:
            raise InputError(
                f"{file.name}, line {number} has over {limits.ROW_CHARS:,} characters. Put each text on a row of its own."
            )
        yield number, line
