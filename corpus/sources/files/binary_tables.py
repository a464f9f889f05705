"""Tables in binary files: Parquet, whose columns keep their types, and Excel workbooks."""

import io
import re
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING
from zipfile import ZipFile

import pyarrow as pa

from corpus.errors import InputError
from corpus.sources import limits
from corpus.sources.batch import Batch, as_text, from_arrow
from corpus.sources.files.decoding import COMPRESSED, File, open_bytes
from corpus.sources.files.grid import HEAD_ROWS, Header, find_header, grid_batches


def parquet_batches(file: File) -> Iterator[Batch]:
    import pyarrow.parquet as pq

    with open_bytes(file) as stream:
        packed = file.path.suffix.lower() in COMPRESSED
        source = pa.BufferReader(stream.read(limits.WHOLE_BYTES)) if packed else stream
        first = 1
        for rows in pq.ParquetFile(source, pre_buffer=False, buffer_size=1 << 20).iter_batches(8192):
            yield Batch(file.name, from_arrow(rows, file.name), range(first, first + len(rows)))
            first += len(rows)


if TYPE_CHECKING:
    from python_calamine import CalamineSheet

_Merged = tuple[tuple[int, int], tuple[int, int]]


def workbook_batches(file: File) -> Iterator[Batch]:
    sheets = _sheets(file)
    headers = {name: find_header(rows[:HEAD_ROWS], file.expected) for name, (rows, _) in sheets.items()}
    name = _data_sheet(headers, file)
    (rows, merged) = sheets[name]
    header = headers[name]
    for (top, left), (bottom, _) in merged:
        # A value that is merged down several rows, such as an author, holds for each of them.
        for row in rows[top + 1 : bottom + 1] if top > header.row else ():
            if left < len(row) and any(row):
                row[left] = rows[top][left]
    if header.width:
        yield from grid_batches(file, header, islice(enumerate(rows, 1), header.row + 1, None))


def _sheets(file: File) -> dict[str, tuple[list[list[str]], list[_Merged]]]:
    from python_calamine import CalamineWorkbook, SheetTypeEnum

    with open_bytes(file) as stream:
        packed = io.BytesIO(stream.read(limits.WHOLE_BYTES))
        _check_size(ZipFile(packed), file)
        packed.seek(0)
        book = CalamineWorkbook.from_filelike(packed)
        if file.sheet and file.sheet not in book.sheet_names:
            raise InputError(
                f'{file.name} has no sheet "{file.sheet}". '
                f"Set sheet to one of: {', '.join(book.sheet_names)}."
            )
        tables = [sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        names = [file.sheet] if file.sheet else tables
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=True) for name in names}
        return {name: (_rows(sheet), sheet.merged_cell_ranges) for name, sheet in sheets.items()}


def _check_size(archive: ZipFile, file: File) -> None:
    """A sheet is held as a full rectangle, so one stray cell in a far corner would take all memory."""
    if sum(part.file_size for part in archive.infolist()) > limits.WHOLE_BYTES:
        raise InputError(f"{file.name} unpacks to over 2 GiB. Save it as CSV.")
    for part in archive.namelist():
        with archive.open(part) as xml:
            corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', xml.read(2000))
        if corner:
            columns = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(corner[1])))
            if columns * int(corner[2]) > limits.SHEET_CELLS:
                raise InputError(
                    f"A sheet of {file.name} reaches to cell {(corner[1] + corner[2]).decode()}. "
                    "Delete the rows and columns beyond the table, or save it as CSV."
                )


def _rows(sheet: "CalamineSheet") -> list[list[str]]:
    cells = sheet.to_python(skip_empty_area=False)
    return [[(as_text(cell) or "").replace("\r\n", "\n") for cell in row] for row in cells]


def _data_sheet(headers: dict[str, Header], file: File) -> str:
    best = max(headers, key=lambda name: headers[name].rank)
    main = set(headers[best].names) & file.expected
    alike = [
        name
        for name, header in headers.items()
        if main & set(header.names) - {"id"} and header.known * 2 >= len(main)
    ]
    if len(alike) > 1:
        raise InputError(
            f"{file.name} has tables on several sheets ({', '.join(alike)}). "
            f'Name one, as in sheet = "{alike[0]}", and add a source for each of the others.'
        )
    return best
