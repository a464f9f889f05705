"""Sizes beyond which input is refused. Each is far above real use."""

from corpus.errors import InputError

TEXT_BYTES = 16 << 20
#: A Word, PDF or RTF file with its pictures.
DOCUMENT_BYTES = 128 << 20
#: The XML of a Word file, or the source of an RTF file. Parsing takes many times as much memory.
UNPACKED_DOCUMENT_BYTES = 32 << 20
PDF_PAGES = 2_000
ROW_CHARS = 64 << 20
#: For what must be held whole to be parsed: a JSON array, an unpacked workbook.
WHOLE_BYTES = 2 << 30
SHEET_CELLS = 100_000_000
COLUMNS = 2_000
ANCESTORS = 100
#: Rows of a hub data set that are streamed without `scan`.
STREAM_ROWS = 10_000_000


class TooLargeError(InputError):
    """One document is beyond a limit."""


def check_text_size(characters: int, name: str) -> None:
    if characters > TEXT_BYTES:
        raise TooLargeError(f"{name} has over 16 MiB of text. Cut it into smaller files.")
