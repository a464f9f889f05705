"""Sources of many blocks: their text lies on disk, and reading on all cores changes no result."""

import csv
import gzip
import io
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from corpus.errors import InputError, StorageError
from corpus.recipe import Recipe, Source
from corpus.sources import read_source
from corpus.sources.files import decoding, delimited


def rows_of(count, words):
    """Some of them are blank, and some repeat another, so that the texts have to be divided."""
    rows = [{"id": f"r{n}", "text": f"Title {n}\n" + 'ข้าว "so", ' * words} for n in range(count)]
    for place in range(7, count, 100):
        rows[place]["text"] = " "
        rows[place + 2] = rows[place + 1]
    return rows


def saved(rows, name):
    if name.endswith(".gz"):
        return gzip.compress(saved(rows, name.removesuffix(".gz")), compresslevel=1)
    if name.endswith(".jsonl"):
        return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode()
    if name.endswith(".parquet"):
        pq.write_table(pa.Table.from_pylist(rows), packed := io.BytesIO())
        return packed.getvalue()
    table = csv.DictWriter(text := io.StringIO(), list(rows[0]))
    table.writeheader()
    table.writerows(rows)
    return text.getvalue().encode()


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(decoding, "BATCH_CHARS", 300)


@pytest.mark.parametrize("name", ["a.jsonl", "a.csv", "a.csv.gz", "a.parquet"])
def test_text_lies_on_disk_and_not_in_memory(tmp_path, monkeypatch, name):
    (tmp_path / name).write_bytes(saved(rows_of(300, words=1000), name))
    source = Source(name="s", path=name, strip=[r"^Title \d+\n"])
    recipe = Recipe(sources=[source], folder=tmp_path)
    in_memory = read_source(source, recipe)
    monkeypatch.setattr("corpus.scratch.MEMORY_BYTES", 0)
    before = pa.total_allocated_bytes()
    on_disk = read_source(source, recipe)
    assert pa.total_allocated_bytes() - before < on_disk.rows["text"].nbytes / 10
    assert on_disk == in_memory
    assert len(on_disk.rejections) == 6


def test_full_disk_is_not_blamed_on_the_file(read, monkeypatch):
    def full(*_, **__):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("corpus.scratch.MEMORY_BYTES", 0)
    monkeypatch.setattr("tempfile.TemporaryFile", full)
    with pytest.raises(StorageError, match="No space left"):
        read(rows_of(3, words=1))


@pytest.mark.parametrize("fault", ["\r\n", "x,one,too many\r\n", 'x,"never closed\r\n'])
def test_blocks_parsed_ahead_of_a_csv_fault_are_neither_lost_nor_doubled(read, small_blocks, fault):
    lines = [f'{n},"first\r\nsecond"\r\n' for n in range(200)]
    found = read("".join(["id,text\r\n", *lines[:50], fault, *lines[50:], "last,\r\n"]), "a.csv")
    assert found.values("source_id", "text") == [(str(n), "first\nsecond") for n in range(200)]
    assert found.rejections[-1]["line"] == 403


@pytest.mark.parametrize("name", ["a.jsonl", "a.csv"])
def test_bad_byte_deep_in_a_file_is_named_by_its_line_unless_scan_ends_before(read, small_blocks, name):
    data = saved(rows_of(90, words=2), name).replace(b"Title 60", b"Title \xff")
    line = data[: data.index(b"\xff")].count(b"\n") + 1
    with pytest.raises(InputError, match=rf"is not utf-8 \(line {line}\)"):
        read(data, name)
    assert read(data, name, scan=50).result.read == 50


def test_a_csv_record_longer_than_a_block_stays_with_the_fast_reader(read, small_blocks, monkeypatch):
    monkeypatch.setattr(delimited, "grid_batches", lambda file, header, rest: iter(list(rest)))
    rows = [{"id": str(n), "text": 'A "line",\n' * (n % 7 * 20 + 1)} for n in range(30)]
    assert read(saved(rows, "a.csv"), "a.csv").values("text") == [row["text"] for row in rows]


def test_a_benchmarks_crlf_survives_wherever_a_block_ends(read, small_blocks):
    rows = [{"id": str(n), "text": "a\r\n" * (n % 9 + 1) + "b"} for n in range(60)]
    found = read(saved(rows, "a.csv"), "a.csv", role="benchmark")
    assert found.values("text") == [row["text"] for row in rows]
