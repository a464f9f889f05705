import gzip

import pytest
from sample_documents import PICTURE, docx, drawn, lines, pdf, run

from corpus.errors import InputError
from corpus.sources import document_text, limits, read_texts
from corpus.thai import canonical

LOCKED = b"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <%s> /U <%s> >> /ID [<00> <00>]" % (
    b"1" * 64,
    b"2" * 64,
)
OLD_OFFICE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
SAME = {
    "a.docx": docx(f"<w:p>{run('Rain fell.')}</w:p><w:p>{run('ฝนตก')}</w:p>"),
    "a.pdf": pdf(lines("Rain fell.", "ฝนตก")),
    "a.rtf": rb"{\rtf1\ansi\ansicpg874 Rain fell.\par \'bd\'b9\u3605?\u3585?}",
    "a.txt": "Rain fell.\r\nฝนตก".encode("utf-16"),
    "a.html": "<p>Rain fell.</p><p>ฝนตก</p>".encode(),
}


@pytest.mark.parametrize("name", SAME)
def test_every_kind_gives_the_same_text_as_a_source_a_file_and_bytes(read, tmp_path, name):
    (text,) = read(SAME[name], name).values("text")
    assert canonical(text) == "Rain fell. ฝนตก"
    assert document_text(tmp_path / name) == document_text(SAME[name]) == text
    assert read(gzip.compress(SAME[name]), f"{name}.gz").values("text") == [text]


def test_word_document_reads_as_it_looks():
    raised = '<w:vertAlign w:val="superscript"/>'
    body = (
        f"<w:p>{run('one')}<w:r><w:br/></w:r>{run('tw')}{run('o', '<w:b/>')}</w:p>"
        f"<w:p>{run('10')}{run('1', raised)}{run('2', raised)}{run(' on the 1')}{run('st', raised)}</w:p>"
        f"<w:p><w:del><w:r><w:delText>old</w:delText></w:r></w:del><w:ins>{run('new')}</w:ins></w:p>"
        f"<w:tbl><w:tr><w:tc><w:p>{run('a &lt; b')}</w:p></w:tc><w:tc><w:p>{run('c')}</w:p></w:tc></w:tr></w:tbl>"
    )
    assert document_text(docx(body)) == "one\ntwo\n\n10^12 on the 1st\n\nnew\n\na < b\n\nc"


def test_rtf_reads_as_it_looks():
    data = (
        rb"{\rtf1\ansi{\header Page}10{\super 6} {\deleted old }caf\'e9 \u-10179?\u-8704? "
        rb'{\field{\*\fldinst{HYPERLINK "https://example.org"}}{\fldrslt{\ul link}}} C:\\super 1}'
    )
    assert document_text(data) == "10^6 café 😀 link C:\\super 1"


def test_pdf_loses_its_running_heads_page_numbers_and_wraps():
    first = [
        "The river rose through the night and went on rising for a con-",
        "siderable time, until the well-",
    ]
    second = ["known bridge, a bridge well built and known to all, gave way in", "1984. Nobody was hurt."]
    pages = [
        lines("Floods, by A. Reed", *body, f"Page {n} of 2") for n, body in enumerate([first, second], 1)
    ]
    assert canonical(document_text(pdf(*pages))) == (
        "The river rose through the night and went on rising for a considerable time, until the well-known "
        "bridge, a bridge well built and known to all, gave way in 1984. Nobody was hurt."
    )


def test_thai_from_a_pdf_comes_out_in_canonical_form():
    page = lines("ท างานในป่าไม\uf70b และน ้า", "ดื่ม สำาคัญ")
    assert canonical(document_text(pdf(page))) == "ทำงานในป่าไม้ และน้ำดื่ม สำคัญ"


def test_thai_mark_that_is_drawn_apart_stays_with_its_letter():
    actual = b"/Span << /ActualText <FEFF%s> >> BDC " % "ที่".encode("utf-16-be").hex().encode()
    page = drawn("ไป ") + actual + drawn("ที", 70) + drawn("่", 86, 754) + b"EMC " + drawn("อยู่", 84)
    assert document_text(pdf(page)) == "ไป ที่อยู่"


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.pdf", pdf(PICTURE), "it is a scan"),
        ("a.pdf", pdf(PICTURE + drawn("Scanned with a phone")), "it is a scan"),
        ("a.pdf", pdf(lines("A typed cover."), PICTURE, PICTURE), "it is a scan"),
        ("a.pdf", pdf(lines("Secret."), trailer=LOCKED), "is encrypted"),
        ("a.pdf", pdf(b"BT /F1 10 Tf 50 700 Td <4111121314151617> Tj ET"), "do not say which letters"),
        ("a.pdf", SAME["a.pdf"][:200], "damaged or cut short"),
        ("a.pdf", b"<html>Not found</html>", "no .pdf file"),
        ("a.docx", OLD_OFFICE + "EncryptedPackage".encode("utf-16-le"), "is encrypted"),
        ("a.docx", OLD_OFFICE, "Word 2003"),
        ("a.docx", SAME["a.docx"][:-30], "damaged or cut short"),
        ("a.rtf", SAME["a.rtf"][:-9], "damaged or cut short"),
        ("a.txt", b"\x89PNG\r\n", "is a picture"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_document_without_readable_text_is_refused_with_the_cause(name, data, message):
    with pytest.raises(InputError, match=message) as refusal:
        document_text(data, name)
    assert name in str(refusal.value)


@pytest.mark.parametrize(
    ("limit", "name"),
    [
        ("DOCUMENT_BYTES", "a.pdf"),
        ("PDF_PAGES", "a.pdf"),
        ("UNPACKED_DOCUMENT_BYTES", "a.docx"),
        ("TEXT_BYTES", "a.rtf"),
    ],
)
def test_document_past_a_limit_is_refused(monkeypatch, limit, name):
    monkeypatch.setattr(limits, limit, 0)
    with pytest.raises(limits.TooLargeError):
        document_text(SAME[name], name)


def test_scan_in_a_folder_costs_only_itself_and_a_paper_beside_tables_is_no_text(read, tmp_path):
    (tmp_path / "in").mkdir()
    for name, data in {"a.docx": SAME["a.docx"], "b.rtf": rb"{\rtf1 Two}", "c.pdf": pdf(PICTURE)}.items():
        (tmp_path / "in" / name).write_bytes(data)
    assert read(path="in").reasons == {"in/c.pdf:1": "unreadable"}
    (tmp_path / "in" / "rows.csv").write_text("text\nRow\n")
    assert read(path="in").counts == {"unsupported_file": 3}


def test_any_mix_of_paths_gives_a_text_or_a_reason_for_each(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in").mkdir()
    files = {
        "in/a.rtf": rb"{\rtf1 One}",
        "in/b.pdf": pdf(PICTURE),
        "in/c.png": b"",
        "in/d.csv": b"id,text\n007,Two\n8,\n9,a,b\n",
        "e.jsonl": b'{"text": "Three"}\n',
        "in/f.csv": b"id,text\n",
        "notes": b"Four",
    }
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    found = list(read_texts(["in", "*.jsonl", "notes", "in/a.rtf"]))
    texts = {row.name: row.text for row in found if row.reason is None}
    assert texts == {"in/a.rtf": "One", "in/d.csv:007": "Two", "e.jsonl:1": "Three", "notes": "Four"}
    assert [row.name for row in found if row.text is None] == [
        "in/b.pdf",
        "in/c.png",
        "in/d.csv:8",
        "in/d.csv:4",
        "in/f.csv",
    ]
    assert next(row.reason for row in found if row.name == "in/d.csv:4").startswith("in/d.csv, line 4: ")
    with pytest.raises(InputError, match="No file matches"):
        list(read_texts("missing"))
