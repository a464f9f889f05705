import pyarrow as pa
import pytest

from corpus.gates.admission import admit
from corpus.recipe import Recipe, Source
from corpus.sources import count_contacts, mask_contacts, trimmer

EMAILS = ["a.b+c@mail.example.org", "O'Neil_2@EXAMPLE.COM", "x [at] example [dot] org", "a&#64;example.co.th"]
PHONES = [
    *(
        "081-234-5678",
        "0812345678",
        "08 1234 5678",
        "0 2123 4567",
        "0-2123-4567",
        "(02) 123 4567",
        "021234567",
    ),
    *(
        "๐๘๑-๒๓๔-๕๖๗๘",
        "053-123456",
        "0 2123 4567-9",
        "081.234.5678",
        "+66 81 234 5678",
        "+66812345678",
        "(+66) 2 123 4567",
    ),
    *(
        "(202) 555-0143",
        "202-555-0143",
        "202.555.0143",
        "1-800-555-0143",
        "+1 (202) 555-0143",
        "+1-202-555-0143",
    ),
    *("020 7946 0958", "+44 (0)20 7946 0958", "07700 900123", "01 23 45 67 89", "+49 30 901820"),
]
OTHERS = [
    *("1990-2001", "1999 2000 2001", "2020-03-14", "01-02-2020 10:30", "พ.ศ. 2560-2564", "pp. 100-200"),
    *("ISBN 0-306-40615-2", "978-0-306-40615-7", "ISBN 0812345678", "0-7044-2957-3", "10.1000/182.555.0143"),
    *("1,234,567,890", "12 345 678 901", "0.0812345678", "+3.14159265358", "+1 500 000 000", "x+1234567890"),
    *("192.168.100.2000", "1582977600", "200 300 4000", "$0812345678", "0000-0002-1825-0097"),
    *("@handle", "logo@2x.png", "git@example.org:a/b", "react@18.2.0", "5 @ 3.50", "the phone 2007-2012"),
]


@pytest.mark.parametrize("frame", ["Reach me at {}.", "({})", "ติดต่อ{}ได้เลย", "<b>{}</b>, or not"])
def test_contacts_are_masked_whole_and_counted(frame):
    texts = [frame.format(contact) for contact in EMAILS + PHONES]
    wanted = [frame.format("[email]")] * len(EMAILS) + [frame.format("[phone]")] * len(PHONES)
    assert list(map(mask_contacts, texts)) == wanted
    counts = count_contacts(pa.chunked_array([[None], texts], pa.string()))
    assert counts["emails"].to_pylist() == [0] + [1] * len(EMAILS) + [0] * len(PHONES)
    assert counts["phones"].to_pylist() == [0] + [0] * len(EMAILS) + [1] * len(PHONES)


def test_years_figures_and_identifiers_stay():
    assert [mask_contacts(f"See {text} here.") for text in OTHERS] == [f"See {text} here." for text in OTHERS]


def test_word_before_a_number_can_say_what_it_is():
    assert mask_contacts("Tel: 555 0143, โทร.2821234") == "Tel: [phone], โทร.[phone]"


def test_numbers_in_a_row_are_each_masked():
    assert (
        mask_contacts("081-234-5678 082-345-6789/0834567890,0845678901") == "[phone] [phone]/[phone],[phone]"
    )


def test_source_is_masked_in_every_class_and_in_all_that_a_prompt_may_hold(read):
    rows = [
        {
            "text": "Write to a@example.org soon.",
            "provenance": "human",
            "topic": "b@example.org",
            "note": "081-234-5678",
        },
        {"text": "Call 081\u200b-234-5678 or a<b>@</b>example.org now.", "provenance": "raw_ai"},
    ]
    found = read(rows, mask_contacts=True, keep="note")
    source = Source(name="s", path="a", mask_contacts=True, min_words=1, strip="^Hi. ")
    admitted = admit(found.result.rows, source, Recipe(sources=[source])).rows.to_pylist()
    assert [row["text"] for row in admitted] == ["Write to [email] soon.", "Call [phone] or [email] now."]
    assert (admitted[0]["topic"], admitted[0]["own_columns"]) == ("[email]", '{"note": "[phone]"}')
    assert found.values("id", "raw_text") == read(rows).values("id", "text")
    assert trimmer(source)("Hi. Ask c@example.org") == "Ask [email]"
