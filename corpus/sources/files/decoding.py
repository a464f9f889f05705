"""Bytes on disk as lines of text, and how one file is to be read."""

import io
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import IO, TypeAlias, TypeVar

import numpy as np
import pyarrow as pa
import webencodings
from xopen import xopen

from corpus.errors import InputError
from corpus.parallel import in_parallel
from corpus.sources import limits
from corpus.sources.batch import BATCH_CHARS

COMPRESSED = (".gz", ".bz2", ".xz", ".zst")
LF = ord("\n")
CR = ord("\r")

Bytes: TypeAlias = bytes | memoryview
_Block = TypeVar("_Block")
_Parsed = TypeVar("_Parsed")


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


def read_chunks(file: File) -> Iterator[bytes]:
    """The text as UTF-8, in pieces of a few megabytes. A byte-order mark overrides `file.encoding`."""
    for chunk in _transcoded(file):
        yield chunk if file.keep_line_ends else _with_line_feeds(chunk)


def _transcoded(file: File) -> Iterator[bytes]:
    transcoder = _Transcoder(file)
    with open_bytes(file) as stream:
        while data := stream.read(BATCH_CHARS):
            yield transcoder.chunk(data)
        yield transcoder.decoded(b"", final=True)


class _Transcoder:
    """From a file's encoding to UTF-8. What it returns never ends inside a character or a CRLF."""

    def __init__(self, file: File) -> None:
        self._name = file.name
        self._decoder = webencodings.IncrementalDecoder(file.encoding, errors="strict")
        self._line_ends = io.IncrementalNewlineDecoder(None, translate=False)
        self._lines = 0

    def chunk(self, data: bytes) -> bytes:
        """Whole lines of UTF-8 are only checked: a round trip through `str` takes longer than parsing them."""
        start = data.find(b"\n", len(BOM_UTF8)) + 1
        end = data.rfind(b"\n") + 1
        first = self.decoded(data[:start])
        middle = memoryview(data)[start:end]
        if not (start and self._decoder.encoding.name == "utf-8" and _is_utf8(middle)):
            return first + self.decoded(data[start:])
        self._lines += count_lines(middle)
        last = self.decoded(data[end:])
        is_unchanged = first == data[:start] and last == data[end:]
        return data if is_unchanged else b"".join([first, middle, last])

    def decoded(self, data: bytes, final: bool = False) -> bytes:
        self._lines += count_lines(data)
        try:
            return self._line_ends.decode(self._decoder.decode(data, final), final).encode()
        except UnicodeDecodeError as error:
            line = self._lines - error.object.count(b"\n", error.start) + 1
            raise InputError(
                f"{self._name} is not {self._decoder.encoding.name} (line {line}). Save it as UTF-8, or name "
                'its code page: encoding = "windows-874" for Thai, "windows-1252" for Western European. '
                "On the command line, give --encoding and name only the files that are in it."
            ) from error


def _is_utf8(data: memoryview) -> bool:
    offsets = np.array([0, len(data)], np.int64)
    try:
        pa.LargeStringArray.from_buffers(1, pa.py_buffer(offsets), pa.py_buffer(data)).validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True


def _with_line_feeds(chunk: bytes) -> bytes:
    """With LF for each CRLF and CR."""
    if b"\r" not in chunk:
        return chunk
    view = np.frombuffer(chunk, np.uint8)
    returns = np.flatnonzero(view == CR)
    bare = returns[view.take(returns + 1, mode="clip") != LF]
    if len(bare):
        view = view.copy()
        view[bare] = LF
        chunk = view.tobytes()
    return chunk.replace(b"\r", b"")  # thirty times as fast as replacing two bytes


def count_lines(data: Bytes) -> int:
    return count_byte(data, LF)


def count_byte(data: Bytes, byte: int) -> int:
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == byte))  # faster than bytes.count


def whole_lines(chunks: Iterable[bytes], file: File) -> Iterator[bytes]:
    """The same text, in blocks that end where a line does."""
    rest: list[Bytes] = []
    characters = 0
    for chunk in chunks:
        end = chunk.rfind(b"\n") + 1 or chunk.rfind(b"\r") + 1
        if end:
            yield b"".join([*rest, memoryview(chunk)[:end]])
            rest = []
            characters = 0
        if unfinished := chunk[end:]:
            rest.append(unfinished)
            characters += len(unfinished.decode())
        if characters > limits.ROW_CHARS:
            raise InputError(
                f"{file.name} has a line of over {limits.ROW_CHARS:,} characters. "
                "Put each text on its own row."
            )
    if rest:
        yield b"".join([*rest, b"\n"])


def split_lines(blocks: Iterable[Bytes], first: int = 1) -> Iterator[tuple[int, str]]:
    """Numbered lines with their ends. Not `splitlines`, which also cuts at U+2028."""
    texts = (str(block, "utf-8") for block in blocks)
    return enumerate(chain.from_iterable(io.StringIO(text, newline="") for text in texts), first)


def parse_blocks(
    parse: Callable[[_Block], _Parsed], blocks: Iterator[_Block]
) -> Iterator[tuple[_Block, _Parsed]]:
    """Each block with `parse` of it, on all cores. The first goes alone, since a check reads no further."""

    def paired(block: _Block) -> tuple[_Block, _Parsed]:
        return block, parse(block)

    yield from map(paired, islice(blocks, 1))
    yield from in_parallel(paired, blocks)
