import json
import tomllib

import pytest

from corpus.errors import InputError
from corpus.sources import keys_to_keep

CSV = (
    "id,text,Grade,score,code,native,First Language,note\n"
    "a,One.,7,3.5,007,TRUE,Thai,x\n"
    "b,Two.,NA,4,12,false,,y\n"
)


def own(found):
    return [json.loads(cell or "{}") for cell in found.values("own_columns")]


def test_kept_columns_get_types_and_the_others_are_named(read):
    found = read(CSV, "a.csv", keep=["grade", "score", "code", "native", "First Language"])
    assert own(found) == [
        {"grade": 7, "score": 3.5, "code": "007", "native": True, "first_language": "Thai"},
        {"score": 4.0, "code": "12", "native": False},
    ]
    assert list(found.result.origin["own_columns"].values()) == [
        "BIGINT",
        "DOUBLE",
        "VARCHAR",
        "BOOLEAN",
        "VARCHAR",
    ]
    assert found.result.origin["left_out_columns"] == ["note"]
    assert found.values("id") == read(CSV, "a.csv").values("id")


def test_the_advice_on_unused_columns_works_as_it_is_written(read):
    content = "text,Language,Ref No.,ชั้น,grade\nOne.,English,a,b,c\n"
    advice = keys_to_keep(read(content, "a.csv").result.origin["left_out_columns"])
    found = read(content, "a.csv", **tomllib.loads(advice.replace(" and ", "\n")))
    assert own(found) == [{"own_language": "English", "ref_no": "a", "ชั้น": "b", "grade": "c"}]
    assert keys_to_keep(["grade"]) == 'keep = ["grade"]'


@pytest.mark.parametrize("value", ["1e5", "12345678901234567890", "+66", "1,234", "inf"])
def test_value_that_a_number_would_change_stays_text(read, value):
    assert own(read([{"text": "a", "code": value}], keep="code")) == [{"code": value}]


@pytest.mark.parametrize(
    "cells",
    [
        ("1,250.5", "−2.75"),
        ("1.250,5", "-2,75"),
        ("1\u202f250,5", "2,75-"),
        ("๑๒๕๐.๕", "(2.75)"),
        ("1.2505E+03", "-２．７５"),
    ],
)
def test_numbers_are_read_as_spreadsheets_write_them(read, cells):
    rows = [{"text": cell, "score": cell} for cell in (*cells, "#DIV/0!")]
    assert own(read(rows, keep="score")) == [{"score": 1250.5}, {"score": -2.75}, {}]


def test_derived_rows_inherit_what_they_lack(read):
    rows = [
        {"id": "a", "text": "a", "provenance": "human", "meta": {"grade": 7}, "ระดับ": "ต้น"},
        {"id": "b", "text": "b", "provenance": "ai_edited_human", "parent": "a", "ระดับ": "สูง"},
    ]
    found = read(rows, columns={"grade": "meta.grade"}, keep=["grade", "ระดับ"])
    assert own(found) == [{"grade": 7, "ระดับ": "ต้น"}, {"grade": 7, "ระดับ": "สูง"}]
    assert found.result.origin["left_out_columns"] == []


def test_every_text_of_a_benchmark_row_gets_its_columns(read):
    rows = [
        {"human_text": f"h{n}", "machine_text": f"m{n}", "model": "cohere", "source_ID": n} for n in (1, 2)
    ]
    found = read(rows, format="m4", columns={"number": "source_ID"}, keep="number")
    assert own(found) == [{"number": 1}, {"number": 1}, {"number": 2}, {"number": 2}]


@pytest.mark.parametrize(
    ("name", "other"),
    [("language", "own_language"), ("origin", "own_origin"), ('a"b-(c)', "a_b_c"), ("1st", "own_1st")],
)
def test_name_that_cannot_be_a_column_is_refused_with_a_mend_that_works(read, name, other):
    rows = [{"text": "a", name: "x"}]
    with pytest.raises(InputError, match=f'keep = \\["{other}"\\]'):
        read(rows, keep=name)
    assert own(read(rows, columns={other: name}, keep=other)) == [{other: "x"}]


def test_column_that_no_row_has_is_refused(read):
    with pytest.raises(InputError, match='Did you mean "grade"'):
        read(CSV, "a.csv", keep="grades")
