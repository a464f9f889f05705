import json
import random
import subprocess
import sys
from datetime import date

import pytest
from pydantic import ValidationError

from corpus.errors import InputError
from corpus.gates.admission import admit
from corpus.recipe import Recipe, Source
from corpus.sources import current_origin_digest, license_terms, trimmer
from corpus.sources.files import decoding


def families(count):
    for n in range(count):
        yield {"id": f"a{n}", "text": f"Draft {n}", "provenance": "raw_ai"}
        yield {"id": f"b{n}", "text": f"Rewrite {n}", "provenance": "rewritten_ai", "parent": f"a{n}"}


def test_ids_never_change_between_versions(read):
    found = read([{"id": "1", "text": "Hello"}, {"text": "สวัสดี"}])
    assert found.values("id", "group_id", "source_id") == [
        ("d990e78c4c215d87b490", "8750670bd4f7b001193a", "1"),
        ("162424011d5a757c4c5d", "63fe30a540c3a903f5ed", "7710d80a59523b468344"),
    ]


def test_nothing_depends_on_row_order_or_file_name(read):
    rows = [*families(30), *({"text": "Copy", "provenance": "human", "author": name} for name in "cab")]
    first = read(rows).by_id
    random.Random(1).shuffle(rows)
    assert read(rows, "other.jsonl").by_id == first


def test_changed_text_gives_it_and_its_descendants_new_ids(read):
    rows = list(families(2))
    before = read(rows).values("id")
    rows[0]["text"] += "!"
    assert [old == new for old, new in zip(before, read(rows).values("id"), strict=True)] == [
        False,
        False,
        True,
        True,
    ]


def test_repeated_ids_lose_nothing_silently(read, humans):
    extra = [{"id": "x", "text": text, "provenance": "human"} for text in ("One", "Two")]
    found = read([*humans, humans[0], *extra])
    assert [(row["reason"], row["raw_text"], row["duplicate_of"]) for row in found.rejections] == [
        ("duplicate", "Good text 0.", found.by_id["ok0"]["id"]),
        ("id_conflict", "One", None),
        ("id_conflict", "Two", None),
    ]
    assert len(read(extra, columns={"id": ""}).rows) == 2


def test_one_text_under_two_labels_is_left_for_the_build_to_judge(read):
    found = read([{"text": "Same", "provenance": name} for name in ("human", "raw_ai")])
    assert found.values("provenance") == ["human", "raw_ai"]


def test_limit_takes_whole_groups_and_raising_it_keeps_them(read, monkeypatch):
    monkeypatch.setattr(decoding, "BATCH_CHARS", 20_000)
    rows = list(families(2500))
    few, more = read(rows, limit=5), read(rows[::-1], limit=900)
    assert (len(few.rows), len(more.rows)) == (10, 1800)
    assert all(more.by_id[name] == row for name, row in few.by_id.items())
    assert all(row["text"] for row in more.rows)
    assert {(row["reason"], row["raw_text"]) for row in few.rejections} == {("limit", None)}
    assert read(rows, limit=5, recipe={"seed": 1}).by_id.keys() != few.by_id.keys()


def test_bad_rows_do_not_use_up_the_limit(read):
    found = read([{"text": f"t{n}", "date": "2020" if n % 3 else "soon"} for n in range(60)], limit=30)
    assert found.counts == {"bad_date": 20, "limit": 10}


def test_scan_bounds_the_rows_that_are_read(read):
    found = read('{"text": "a"}\noops\n{"text": "b"}\n{"text": "c"}\noops\n', scan=3)
    assert (found.values("text"), found.result.read) == (["a", "b"], 3)


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ("word_count > 9", ["007"]),
        ("id = '007'", ["007"]),
        ("word_count BETWEEN 1 AND 9 AND text LIKE 'b%' -- short ones", ["7"]),
        ("word_count IS NULL", ["8"]),
        ("length(text) > 1", ["8"]),
    ],
)
def test_where_filters_on_the_files_own_columns(read, where, kept):
    found = read("id,text,Word Count\n007,a,10\n7,b,9\n8,cc,\n", "a.csv", where=where)
    assert found.values("source_id") == kept
    assert {(row["reason"], row["raw_text"]) for row in found.rejections} == {("where", None)}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"where": "text = "}, "no SQL condition"),
        ({"where": "lang = 'en'"}, "Its columns are text"),
        ({"where": "text > 3"}, "TRY_CAST"),
        ({"where": "text = 'z'"}, "none of the 1 rows"),
        ({"strip": "(a"}, "no regular expression"),
        ({"columns": {"body": "text"}}, 'unknown key "body"'),
        ({"columns": {"author": "writer"}}, 'no column "writer"'),
    ],
)
def test_mistaken_setting_names_the_source_and_the_cause(read, keys, message):
    with pytest.raises(InputError, match=f'source "s": .*{message}'):
        read([{"text": "a"}], **keys)


def test_where_reads_no_other_file(read, tmp_path):
    (tmp_path / "other.csv").write_text("text\na\n")
    with pytest.raises(InputError, match="where"):
        read(
            [{"text": "a"}], where=f"text IN (SELECT * FROM read_csv('{tmp_path}/other.csv', header = true))"
        )


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"path": "a", "dataset": "b"},
        {"path": "a", "encoding": "thai"},
        {"path": "a", "format": "raids"},
        {"path": "a", "revision": "main"},
        {"path": "a", "role": "benchmark", "strip": "x"},
        {"dataset": "a", "options": {"token": "x"}},
    ],
)
def test_keys_that_disagree_are_refused(keys):
    with pytest.raises(ValidationError):
        Source(name="s", **keys)


def test_strip_changes_text_but_not_raw_text_or_id(read):
    rows = [{"text": "Dear editor, hello. (AP)"}, {"text": "Plain"}]
    found, plain = read(rows, strip=["^Dear editor, ", r" \(AP\)$"]), read(rows)
    assert found.values("text") == ["hello.", "Plain"]
    assert found.values("id", "raw_text") == plain.values("id", "text")
    text, raw = (plain.result.rows[name].chunk(0).buffers()[2].address for name in ("text", "raw_text"))
    assert text == raw


def test_placeholder_authors_are_no_authors(read):
    blanks = ["", " ", "unknown", "Anonymous", "[deleted]", "N/A", "-", "Unknown Author", "NaN", "ไม่ระบุชื่อ"]
    names = [" Ann\u00a0Lee ", "Zoe\u0308", "Nan", "Unknown Pleasures"]
    found = read([{"text": str(n), "author": name} for n, name in enumerate(blanks + names)])
    assert found.values("author") == [None] * len(blanks) + ["Ann Lee", "Zoë", "Nan", "Unknown Pleasures"]


def test_dates_are_read_in_any_usual_spelling(read):
    spellings = [
        *("2020-02-29", "2020/2/29", "2020-02-29T23:30:00-05:00", "2020-02-29 10:00:00.000Z", "20200229"),
        *("29/02/2020", "29.2.20", "2/29/2020 1:05 PM", "29 Feb 2020", "February 29th, 2020", "29-Feb-20"),
        *("Sat, 29 Feb 2020 10:00:00 GMT", "43890", "1582977600", "1582977600000", "2563-02-29", "29/2/2563"),
        *("๒๙ กุมภาพันธ์ ๒๕๖๓", "วันเสาร์ที่ 29 ก.พ. พ.ศ. 2563", "29 ก.พ. 63", "29 กุมภาพันธ์ 2020", "29 Feb 2563"),
    ]
    found = read([{"text": text, "date": text} for text in spellings])
    assert dict(found.values("text", "written_at")) == dict.fromkeys(spellings, date(2020, 2, 29))


def test_thai_dates_are_read_in_any_order(read):
    spellings = [
        *("มี.ค. 14, 2562", "มีนาคม 14 2562", "มีนาคม ๑๔, ๒๕๖๒", "2562 มีนาคม 14", "มี.ค. 14, 62", "14-มี.ค.-62"),
        *("มีนาคม 14, 2019", "14มีค62", "พฤ. 14 มี.ค. 2562", "วันพฤหัสบดีที่ 14 เดือนมีนาคม ปี พ.ศ. 2562"),
        *("14 มีนาคม พุทธศักราช 2562", "14 มี.ค. ค.ศ. 19", "14 มี.ค. 2562 เวลา 09.30 น.", "๑๔ มี.ค. ๖๒ ๐๙:๓๐"),
        *("14/03/2562 09.30 น.", "วันที่ 14/3/2562", "14 มี.ค. 2562 - 09:30 น.", "09:30 น. 14 มี.ค. 62"),
    ]
    found = read([{"text": text, "date": text} for text in spellings])
    assert dict(found.values("text", "written_at")) == dict.fromkeys(spellings, date(2019, 3, 14))


@pytest.mark.parametrize("text", ["มี.ค. 14", "14 มี.ค.", "14 มี.ค. 19", "1-14 มี.ค. 2562", "มี.ค. - เม.ย. 2562"])
def test_thai_date_that_could_mean_several_days_is_no_date(read, humans, text):
    assert read([*humans, humans[0] | {"id": "odd", "date": text}]).reasons == {"odd": "bad_date"}


@pytest.mark.parametrize("day", ["2019-03-14", "14/03/2019", "Thu, 14 Mar 2019", "March 14, 2019"])
def test_time_and_zone_after_a_date_change_nothing(read, day):
    times = [
        *(
            " 23:05:09 +0530 (IST)",
            " 23:05:09 AEDT",
            " 23:05 GMT+7",
            " 23:05:09 UTC+07:00",
            " at 11:05 p.m. ET",
        ),
        *(
            " 23:05:09 GMT-0700 (Pacific Daylight Time)",
            "T23:05:09+07:00[Asia/Bangkok]",
            " 23:05 Europe/Paris",
        ),
        *(" 23:05:09,123", ", 11pm", " 11.05 PM", " 23:05:09.123456789 +0000 UTC", " - 23:05", " 23:05 hrs"),
        *(" 11:05\u202fPM", " 23:05 Eastern Standard Time", " 23:05:09 +07", " @ 11:05am", " 23:05 est"),
        *(" (23:05)", " 23.05", " at noon", " 11:05 P.M. E.T."),
    ]
    found = read([{"text": time, "date": day + time} for time in times])
    assert dict(found.values("text", "written_at")) == dict.fromkeys(times, date(2019, 3, 14))


def test_time_may_stand_before_the_year(read):
    spellings = [
        "Thu Mar 14 23:05:09 +0000 2019",
        "Thu Mar 14 23:05:09 PDT 2019",
        "23:05, 14 March 2019 (UTC)",
    ]
    assert (
        read([{"text": text, "date": text} for text in spellings]).values("written_at")
        == [date(2019, 3, 14)] * 3
    )


def test_weekday_does_not_hide_that_day_and_month_are_open(read):
    with pytest.raises(InputError, match="either number may be the day"):
        read([{"text": "a", "date": "Tue 02/04/2019 10:00 CEST"}])


def test_digest_tells_that_files_have_changed(read, tmp_path):
    source = Source(name="s", path="a.csv")
    recipe = Recipe(sources=[source], folder=tmp_path)
    built = read("text\na\n", "a.csv").result.origin["digest"]
    assert current_origin_digest(source, recipe) == built
    (tmp_path / "a.csv").write_text("text\nb\n")
    assert current_origin_digest(source, recipe) not in (built, None)
    (tmp_path / "a.csv").unlink()
    assert current_origin_digest(source, recipe) not in (built, None)
    assert current_origin_digest(Source(name="s", reader="mine.py:rows"), recipe) is None


def test_slow_pattern_is_stopped_on_any_text(monkeypatch):
    monkeypatch.setattr("corpus.sources.trimming._SECONDS_A_TEXT", 0.05)
    with pytest.raises(InputError, match="do not nest repeats"):
        trimmer(Source(name="s", path="a", strip=r"(a|aa)+\d"))("a" * 200)


def test_perturbed_import_loses_what_strip_removes(read):
    found = read(
        [{"text": "Dear Ann, he11o  there", "provenance": "human", "method": "number"}], strip="^Dear Ann, "
    )
    source = Source(name="s", path="a", min_words=1)
    assert admit(found.result.rows, source, Recipe(sources=[source])).rows["text"].to_pylist() == [
        "he11o  there"
    ]


def test_perturbed_import_loses_its_preamble_and_keeps_its_perturbation(read):
    body = "The  rіver rose all night, and the town  moved uphill."
    rows = [
        {
            "text": f"Here is the story you asked for:\n\n{body}",
            "provenance": "rewritten_ai",
            "method": "homoglyph",
        }
    ]
    source = Source(name="s", path="a", min_words=1)
    (row,) = admit(read(rows).result.rows, source, Recipe(sources=[source])).rows.to_pylist()
    assert (row["text"], row["words"], row["raw_text"]) == (body, 10, rows[0]["text"])


def test_source_has_its_own_word_limits(read):
    rows = read([{"text": "One two three."}, {"text": "One two three four five six."}]).result.rows
    recipe = Recipe(sources=[Source(name="other", path="a")])
    assert admit(rows, Source(name="s", path="a", min_words=5), recipe).keep.tolist() == [False, True]
    with pytest.raises(InputError, match="above max_words"):
        admit(rows, Source(name="s", path="a", max_words=5), recipe)


def test_partial_blank_and_impossible_dates(read):
    found = read(
        [{"text": text, "date": text} for text in ("2019", "March 2019", "n/a", "2019-02-30", "March")]
    )
    assert found.values("written_at") == [date(2019, 1, 1), date(2019, 3, 1), None]
    assert found.counts == {"bad_date": 2}


def test_day_and_month_are_never_guessed(read):
    rows = [{"text": "a", "date": "01/02/2020"}]
    with pytest.raises(InputError, match=r'line 1.*"01/02/2020".*date_order'):
        read(rows)
    assert read(rows, date_order="month-first").rows[0]["written_at"] == date(2020, 1, 2)
    assert read([*rows, {"text": "b", "date": "13/02/2020"}]).rows[0]["written_at"] == date(2020, 2, 1)
    assert read([*rows, {"text": "b", "date": "02/13/2020"}]).rows[0]["written_at"] == date(2020, 1, 2)


@pytest.mark.parametrize(
    ("terms", "names"),
    [
        (
            "open",
            [
                "CC-BY-4.0",
                "cc0-1.0",
                "CC-BY (version not stated)",
                "MIT OR Apache-2.0",
                "public-domain",
                "PSF-2.0",
            ],
        ),
        (
            "non-commercial",
            ["CC BY-NC-SA 4.0", "ccbync4", "MIT AND CC-BY-NC", "Attribution-NonCommercial", "research only"],
        ),
        (
            "unknown",
            [
                None,
                "",
                "other",
                "Acme Inc",
                "not public domain",
                "All rights reserved, MIT Press",
                "MIT Press",
            ],
        ),
    ],
)
def test_licence_names_give_their_terms(terms, names):
    assert [license_terms(name) for name in names] == [terms] * len(names)


def test_origin_names_files_by_relative_path_and_hash(read):
    origin = json.loads(json.dumps(read("text\na\n", "a.csv").result.origin))
    assert origin["files"] == [
        {"path": "a.csv", "sha256": "ef271522dd0a16c1b66bcbadc17474307a88dea874019dc4146b4789a09a8c2d"}
    ]


def test_importing_sources_loads_no_heavy_package():
    heavy = {"datasets", "duckdb", "python_calamine", "numba", "torch", "pandas"}
    code = f"import sys, corpus.sources; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_all_real_text_is_read_without_a_rejection(read, data):
    files = sorted([*data.glob("*/human/*.jsonl.gz"), *data.glob("*/matched/*.jsonl.gz")])
    assert files
    for file in files:
        found = read(path=str(file))
        assert found.rows and not found.rejections, file.name
