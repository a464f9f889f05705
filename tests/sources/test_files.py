import bz2
import csv
import gzip
import io
import json
import lzma
from datetime import date, datetime

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from xopen import xopen

from corpus.errors import InputError
from corpus.sources import limits, read_table
from corpus.sources.files import File, decoding, delimited

ROWS = [
    {"id": "007", "text": 'One, with "quotes".\nAnd ภาษาไทย\u2028too.', "date": "2020-03-15"},
    {"id": "1e5", "text": "no; two", "date": "2019-01-02"},
]
EXPECTED = [(row["id"], row["text"], date.fromisoformat(row["date"])) for row in ROWS]
JSONL = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)


def as_csv(separator=",", header=("id", "text", "date"), **options):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n", **options).writerows(
        [header, *(row.values() for row in ROWS)]
    )
    return text.getvalue()


def as_xlsx(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(packed := io.BytesIO())
    return packed.getvalue()


def as_parquet(table):
    pq.write_table(table, packed := io.BytesIO())
    return packed.getvalue()


CSV = as_csv()
CELLS = [
    ["ID ", "Text", "Date"],
    *([id_, text, datetime(*day.timetuple()[:3])] for id_, text, day in EXPECTED),
]
SAVED = {
    "plain.csv": CSV,
    "bom.csv": CSV.encode("utf-8-sig"),
    "utf16.csv": CSV.encode("utf-16"),
    "excel.txt": as_csv("\t").replace("\n", "\r\n").encode("utf-16"),
    "semicolons.CSV": "sep=;\n" + as_csv(";"),
    "crlf.csv": CSV.replace("\n", "\r\n"),
    "cr.csv": CSV.replace("\n", "\r"),
    "header.csv": as_csv(header=(" ID", "Text ", "DATE"), quoting=csv.QUOTE_ALL),
    "title.csv": "Essays, spring term\nText,as typed\n\n" + CSV + "\n,,\n  \n",
    "padded.csv": as_csv("\x1e", quoting=csv.QUOTE_ALL).replace("\x1e", ", "),
    "fenced.csv": f"```csv\n{CSV}```",
    "joined.csv": CSV.replace("1e5", "\ufeffid,text,date\n1e5"),
    "plain.tsv": as_csv("\t"),
    "a.csv.gz": gzip.compress(CSV.encode()),
    "a.jsonl.bz2": bz2.compress(JSONL.encode()),
    "a.jsonl.xz": lzma.compress(JSONL.encode()),
    "plain.jsonl": JSONL.rstrip(),
    "utf16.jsonl": JSONL.replace("}\n", "}\r\n \r\n").encode("utf-16"),
    "typed.jsonl": "// two essays\n" + JSONL.replace("}\n", "},\n").replace('"text"', '"Text"', 1),
    "lines.json": JSONL,
    "array.jsonl": json.dumps(ROWS),
    "array.json": json.dumps(ROWS, indent=2),
    "wrapped.json": json.dumps({"version": 1, "data": ROWS}),
    "a.parquet": as_parquet(pa.Table.from_pylist(ROWS)),
    "a.xlsx": as_xlsx(
        notes=[["Exported for the study"]], data=[["Essays"], [], *([None, *row] for row in CELLS)]
    ),
}


@pytest.mark.parametrize("name", SAVED)
def test_however_a_table_was_saved_it_gives_the_same_rows(read, name):
    found = read(SAVED[name], name)
    assert found.values("source_id", "text", "written_at") == EXPECTED
    assert found.values("id") == read(ROWS).values("id")
    assert not found.rejections


@pytest.mark.parametrize("name", ["crlf.csv", "utf16.csv", "title.csv", "plain.jsonl", "array.json"])
def test_block_ends_change_nothing(read, monkeypatch, name):
    whole = read(SAVED[name], name).rows
    for size in range(50, 70):
        monkeypatch.setattr(decoding, "BATCH_CHARS", size)
        assert read(SAVED[name], name).rows == whole


@given(
    st.lists(
        st.sampled_from(['"', '""', ",", "\n", "\t", "a", "ก", " ", 'x,"y\nz"\n', "p,q\n"]), max_size=14
    ),
    st.sampled_from(",\t"),
)
def test_fast_and_careful_csv_readers_agree(tmp_path_factory, pieces, separator):
    path = tmp_path_factory.getbasetemp() / "agree.csv"
    path.write_text(("id,text\n" + "".join(pieces)).replace(",", separator), encoding="utf-8")

    def rows():
        batches = list(delimited.delimited_batches(File(path, "a", expected=frozenset({"id", "text"}))))
        good = [pair for batch in batches for pair in zip(batch.lines, batch.table.to_pylist(), strict=True)]
        return good, [row for batch in batches for row in batch.bad]

    def never(blocks, line, *_):
        yield from ()
        return blocks, line

    fast = rows()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "regular_batches", never)
        assert rows() == fast


def test_zstandard_is_read(read, tmp_path):
    with xopen(tmp_path / "a.jsonl.zst", "wb", threads=0) as file:
        file.write(JSONL.encode())
    assert read(path="a.jsonl.zst").values("source_id") == ["007", "1e5"]


def test_legacy_code_page_is_named_and_never_guessed(read):
    content = "text\nfine\n“ข้าว”\n".encode("cp874")
    with pytest.raises(InputError, match=r'line 3.*encoding = "windows-874"'):
        read(content, "a.csv")
    assert read(content, "a.csv", encoding="cp874").values("text") == ["fine", "“ข้าว”"]


def test_bad_csv_rows_cost_only_themselves(read):
    found = read('id,text\n1,"two\nlines"\n2,"never closed\n3,fine\n4,a,b\n5,\n6,fine too\n7,last\n', "a.csv")
    assert found.values("source_id") == ["1", "3", "6", "7"]
    assert sorted((row["file"], row["line"], row["reason"], row["raw_text"]) for row in found.rejections) == [
        ("a.csv", 4, "unreadable", '2,"never closed'),
        ("a.csv", 6, "unreadable", "4,a,b"),
        ("a.csv", 7, "empty_text", None),
    ]


def test_unquoted_tsv_keeps_its_quotes(read):
    found = read('id\ttext\n1\t"Stop," she said\n2\t"Open\n3\tshut"\n', "a.tsv")
    assert found.values("text") == ['"Stop," she said', '"Open', 'shut"']


def test_one_column_needs_no_quotes(read):
    assert read("text\nOne, two; three\n", "a.csv").values("text") == ["One, two; three"]


@pytest.mark.parametrize(
    ("content", "names"),
    [
        ("Question;Answer\nWhy?;Well, yes, no, maybe\nHow?;Slowly, I think\n", "question, answer"),
        ('Question,Answer\nWhy?,"Well.\nYes, no, maybe, never"\nHow?,Slowly\n', "question, answer"),
        ("Export, March\n\nQuestion;Answer\nWhy?;Yes, no, maybe\nHow?;Slowly\n", "question, answer"),
        ("Answer\nWell, yes, no\nSlowly, I think\nNever\n", "answer"),
    ],
)
def test_prose_is_not_taken_for_a_header_of_unknown_names(read, content, names):
    with pytest.raises(InputError, match=rf'no column "text" \(it has {names}\).*text = "answer"'):
        read(content, "a.csv")


def test_a_value_is_not_taken_for_the_header(read):
    with pytest.raises(InputError, match=r'no column "text" \(it has kind, body\).*text = "body"'):
        read("kind,body\ntext,Hello\ntext,Again\n", "a.csv")


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ('{"text": "cut', "unreadable"),
        ("null", "unreadable"),
        ('{"text": "\\ud800"}', "empty_text"),
        ('{"text": "\\udc00"}', "empty_text"),
        ('{"text": "a"}{"text": "b"}', "unreadable"),
        ('{"text": NaN}', "empty_text"),
        ('{"text": " \\u200b"}', "empty_text"),
        ('{"text": ["a", "b"]}', "not_text"),
    ],
)
def test_bad_json_line_is_rejected_with_its_place(read, line, reason):
    found = read(f'{{"text": "a"}}\n{line}\n{{"text": "b"}}\n')
    assert found.values("text") == ["a", "b"]
    assert [(row["line"], row["reason"]) for row in found.rejections] == [(2, reason)]


def test_numbers_and_nested_values_are_read_as_written(read):
    rows = [
        {"id": 2**70, "body": {"Main": "a"}},
        {"id": 12.0, "body": {"Main": "b"}},
        {"id": "x", "body": {"Main": 3}},
    ]
    found = read(rows, columns={"text": "body.main"})
    assert found.values("source_id", "text") == [(str(2**70), "a"), ("12", "b"), ("x", "3")]


def test_one_mostly_bad_file_stops_a_good_source(read, tmp_path):
    (tmp_path / "a.jsonl").write_text("".join(f'{{"text": "t{n}"}}\n' for n in range(100)))
    (tmp_path / "b.jsonl").write_text('{"text": "fine"}\n' + "oops\n" * 11)
    with pytest.raises(InputError, match=r"11 of 12 rows are bad.*b.jsonl, line 2: not JSON"):
        read(path="*.jsonl")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", "", "has no rows"),
        ("a.csv", "id,text\n", "has no rows"),
        ("a.csv", "text,Text\na,b\n", 'two columns named "text"'),
        ("a.json", '[{"text": "a"},]', "not valid JSON: trailing comma"),
        ("a.jsonl.gz", gzip.compress(JSONL.encode())[:-20], "cut short"),
        ("a.parquet", "not parquet at all", "Cannot read a.parquet"),
        ("a.xlsx", "not a workbook", "Cannot read a.xlsx"),
        ("a.xlsx", as_xlsx(spring=CELLS, autumn=CELLS), 'sheet = "spring"'),
        ("a.csv", "text,generated\na,1\n", 'provenance = "generated"'),
        ("a.odp", "slides", "no kind that can be read"),
        ("a.csv", "text,label,src\na,0,cmv_human\n", 'format = "mage"'),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unusable_file_is_refused_with_the_cause(read, name, content, message):
    with pytest.raises(InputError, match=message):
        read(content, name)


def test_sheet_chooses_among_tables(read):
    book = as_xlsx(spring=CELLS, autumn=[["id", "text"], [12, "Leaves"]])
    assert read(book, "a.xlsx", sheet="autumn").values("source_id", "text") == [("12", "Leaves")]


def test_cell_merged_down_holds_for_each_row(read):
    book = openpyxl.Workbook()
    for row in (
        [],
        [None, "text", "author"],
        [None, "a", "Ann"],
        [None, "b"],
        [None, "c"],
        [None, " ", "Bo"],
    ):
        book.active.append(row)
    book.active.merge_cells("C3:C4")
    book.create_sheet("empty")
    book.save(packed := io.BytesIO())
    found = read(packed.getvalue(), "a.xlsx")
    assert found.values("author") == ["Ann", "Ann", None]
    assert [row["line"] for row in found.rejections] == [6]


def test_numbers_keep_every_digit(tmp_path):
    rows = [{"id": "a", "score": 0.1 + 0.2}, {"id": "b", "score": 5e-324}, {"id": "c", "score": 1}]
    for name, text in {"a.json": json.dumps(rows), "a.jsonl": "\n".join(map(json.dumps, rows))}.items():
        (tmp_path / name).write_text(text)
        assert [float(score) for score in read_table(tmp_path / name)["score"].to_pylist()] == [
            row["score"] for row in rows
        ]


def test_sizes_beyond_the_limits_are_refused(read, monkeypatch):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1000000"] = "text", "stray"
    book.save(packed := io.BytesIO())
    with pytest.raises(InputError, match="reaches to cell XFD1000000"):
        read(packed.getvalue(), "a.xlsx")
    with pytest.raises(InputError, match="over 2,000 columns"):
        read([{"text": "a", f"key{n}": 1} for n in range(2001)])
    monkeypatch.setattr(limits, "TEXT_BYTES", 10)
    assert read([{"text": "a"}, {"text": "b" * 11}]).counts == {"too_large": 1}
    monkeypatch.setattr(limits, "ROW_CHARS", 100)
    with pytest.raises(InputError, match="a line of over 100 characters"):
        read("text\n" + "a" * 101, "a.csv")


def test_folder_gives_a_row_for_each_document(read, tmp_path):
    files = {
        "a.txt": b"Plain\r\ntext\r\n",
        "b.md": b"# Rivers\n\nBody",
        "sub/c.HTML": b"<title>Q &amp; A</title><p>Hi</p>",
        "d.txt": b"caf\xe9",
        "e.png": b"PNG",
        **dict.fromkeys(("README.md", ".DS_Store", "~$a.txt", ".git/f.txt"), b"litter"),
    }
    for name, content in files.items():
        (tmp_path / "my [docs]" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "my [docs]" / name).write_bytes(content)
    found = read(path="my [docs]")
    assert found.values("topic") == [None, "Rivers", "Q & A"]
    assert (found.rows[0]["text"], found.rows[0]["url"]) == ("Plain\ntext", "my [docs]/a.txt")
    assert found.reasons == {"my [docs]/d.txt:1": "unreadable", "my [docs]/e.png:1": "unsupported_file"}
    assert read(path="my [docs]", where="folder = 'sub'", columns={"id": "name"}).values("source_id") == ["c"]
    (tmp_path / "my [docs]" / "index.csv").write_text("text\na\n")
    with pytest.raises(InputError, match="both tables"):
        read(path="my [docs]")


@pytest.mark.parametrize("name", ["a.jsonl", "a.json"])
def test_half_an_emoji_costs_only_itself(read, name):
    rows = [
        {"text": "Glad \ud83d", "topic": "\ude00Joy"},
        {"text": "Whole \U0001f600 and \\ud83d \ud83d\ud83d!"},
    ]
    content = json.dumps(rows) if name == "a.json" else "\n".join(map(json.dumps, rows))
    assert read(content, name).values("text", "topic") == [
        ("Glad ", "Joy"),
        ("Whole \U0001f600 and \\ud83d !", None),
    ]


def test_kind_overrides_the_extension(read):
    assert read("One\n\nTwo\n", "a.txt", kind="lines").values("text") == ["One", "Two"]


def test_read_table_is_strict(tmp_path):
    path = tmp_path / "scores.csv"
    path.write_text("Model A\nID;Score\n007;0.5\n")
    assert read_table(path).to_pylist() == [{"id": "007", "score": "0.5"}]
    assert read_table(path, columns=["score", "other"]).to_pylist() == [{"score": "0.5"}]
    path.write_text("id,score\na,0.5\nb,0,5\n")
    with pytest.raises(InputError, match="line 3: 3 cells under 2 column names"):
        read_table(path)
