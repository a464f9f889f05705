import runpy
from itertools import pairwise
from pathlib import Path

import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st

from corpus.thai import count_words, sentences, word_list, words

PIECES = [
    "ฉัน",
    "กิน",
    "น้ำ",
    "ครับ",
    "ดร.",
    "เ",
    "\u0e48",
    "ๆ",
    "It",
    "a",
    "1",
    "字。",
    "\u200b",
    "\ud800",
    "😀",
]
texts = st.lists(st.sampled_from([*PIECES, *' \n.!"()', "  ", "://"]), max_size=30).map("".join)


def split(text):
    return [text[start:end] for start, end in sentences(text)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Don't re-run it,now: 3.14 (U.S.)!", ["Don't", "re-run", "it", "now", "3.14", "U.S"]),
        ("See https://a.org/b?c=1.", ["See", "https://a.org/b?c=1"]),
        ("เรียกAPIใหม่", ["เรียก", "API", "ใหม่"]),
        ("ใช้k8sกับgRPC", ["ใช้", "k8s", "กับ", "gRPC"]),
        ("ข้าวข่าวขาว", ["ข้าว", "ข่าว", "ขาว"]),
        ("ขอบคุณค่าาาาเพื่อน", ["ขอบคุณ", "ค่าาาา", "เพื่อน"]),
        ("ฉัน\u200bชอบ\u200bน\u0e49\u0e4d\u0e32", ["ฉัน", "ชอบ", "น\u0e49\u0e4d\u0e32"]),
        ("ในป\uf70aาไม\uf70b", ["ใน", "ป\uf70aาไม\uf70b"]),
        ("ปี๒๕๖๓ เด็ก ๆ", ["ปี", "๒๕๖๓", "เด็ก"]),
        ("😀 cafe\u0301 下雨", ["cafe\u0301", "下", "雨"]),
        (" ... ", []),
    ],
)
def test_words(text, expected):
    assert [text[start:end] for start, end in words(text)] == word_list(text) == expected


@given(texts)
def test_words_are_ordered_and_hold_no_spaces(text):
    spans = words(text)
    assert all(first[1] <= second[0] for first, second in pairwise(spans))
    assert all(word.split() == [word] for word in word_list(text))


@given(st.lists(st.sampled_from(["กิ", "น้ำ", "ฟฺ", "เป็", "ร์", "ซ่า", "ฮ"])).map("".join))
def test_thai_words_cover_their_run_and_end_between_graphemes(text):
    assert "".join(word_list(text)) == text
    assert {end for _, end in words(text)} <= {match.end() for match in regex.finditer(r"\X", text)}


@pytest.mark.parametrize("unit", ["รอบอก", "ก", "า", "กๆ", "ดี ", "(ดี ", "a.", "a://"])
def test_long_ambiguous_runs_are_segmented(unit):
    """At this size, a quadratic segmenter takes minutes."""
    assert count_words(unit * 200_000) >= 1
    assert sentences(unit * 10_000)[0][0] == 0


@pytest.mark.parametrize(
    "expected",
    [
        [],
        [
            "Dr. Lee met J. R. Smith, e.g. at 3.30 p.m. on Jan. 5.",
            "It rained!",
            "Why?",
            "no idea.",
            "so what",
        ],
        ['"Is it?" she asked.', '"It is."', "They live in the U.S.", "The U.S. Senate agreed... in part."],
        ["He agreed [Lee, Op. Cit. , pp. 7-8] at once.", "We joined the co-op.", "It failed."],
        ["Lee et al. (2019) show it in Fig. 2.", "We don't.", "Others do."],
        ["ดร. สมชายเกิดเมื่อ พ.ศ. 2500 ที่จังหวัดเชียงใหม่"],
        ["วันนี้ผมไปซื้อของที่ตลาดกับแม่มาครับ", "พรุ่งนี้เราจะไปเที่ยวทะเลด้วยกันทั้งครอบครัว"],
        ["ฉันชอบอ่านหนังสือก่อนนอนทุกคืน.", "เขาชอบดูหนังมากกว่าอ่านหนังสือ."],
        ["This part is in English.", "ส่วนนี้เป็นภาษาไทยและมีคำว่า API อยู่ด้วย"],
    ],
)
def test_sentences(expected):
    assert split(" ".join(expected)) == expected


def test_line_breaks_end_thai_sentences_and_blank_lines_end_any():
    assert split("หัวข้อข่าว\nเนื้อหาของข่าว") == ["หัวข้อข่าว", "เนื้อหาของข่าว"]
    assert split("Title\r\n\r\nA wrapped\r\nline") == ["Title", "A wrapped\r\nline"]
    assert split("下雨了。我们在家。") == ["下雨了。", "我们在家。"]


@given(texts)
def test_sentences_cover_everything_but_the_spaces_between_them(text):
    assert "".join("".join(split(text)).split()) == "".join(text.split())
    assert all(sentence and sentence == sentence.strip() for sentence in split(text))


def test_thai_sentences_are_better_than_plain_crfcut(data):
    benchmark = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/thai.py"))
    from pythainlp.tokenize.crfcut import segment

    for documents in benchmark["gold_documents"](data / "th/segmentation").values():
        assert benchmark["boundary_f1"](documents, split) > benchmark["boundary_f1"](documents, segment)
