"""Parquet files, whose columns keep their types."""

from collections.abc import Iterator

import pyarrow as pa

from corpus.sources import limits
from corpus.sources.batch import Batch, from_arrow
from corpus.sources.files.decoding import COMPRESSED, File, open_bytes


def parquet_batches(file: File) -> Iterator[Batch]:
    import pyarrow.parquet as pq

    with open_bytes(file) as stream:
        packed = file.path.suffix.lower() in COMPRESSED
        source = pa.BufferReader(stream.read(limits.WHOLE_BYTES)) if packed else stream
        first = 1
        for rows in pq.ParquetFile(source, pre_buffer=False, buffer_size=1 << 20).iter_batches(8192):
            yield Batch(file.name, from_arrow(rows, file.name), range(first, first + len(rows)))
            first += len(rows)
