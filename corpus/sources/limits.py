"""Sizes beyond which input is refused. Each is far above real use."""

TEXT_BYTES = 16 << 20
ROW_CHARS = 64 << 20
#: For what must be held whole to be parsed: a JSON array, an unpacked workbook.
WHOLE_BYTES = 2 << 30
SHEET_CELLS = 100_000_000
COLUMNS = 2_000
ANCESTORS = 100
#: Rows of a hub data set that are streamed without `scan`.
STREAM_ROWS = 10_000_000
