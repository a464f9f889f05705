"""The canonical form removes layout and markup, and never a word, number, formula or address."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corpus import thai
from corpus.thai import canonical


@pytest.mark.parametrize(
    "text",
    [
        r"If $A^*$ is closed then $B^* = A_* \cup C\_1$ is too.",
        r"Both \(x *y* z\) and $$a_i + _b_ - [c](d.ef)$$ hold, as does $ u^* v^* $.",
        r"QH^*(X) acts on H^*(Y), and a *-algebra is no C*-algebra.",
        r"Poincar\'e, Amp\`ere, Vi\`{e}te, G\"odel and Schr\"odinger",
        "the `old' and the `new' kind",
        "See https://a.example/x--y?q=1.Two or xn--o3cw4h.example or mail jo--lee@b.example",
        "Write to Ann.Lee@b.example about old--notes.txt",
        "Payable [monthly][in advance], at [low speed](km/h), per [NeII](12.8).",
        "[Alice]: Hello.",
        "[Price]: 3.50",
        "α*x + y*β and é**2 + b**c",
        "Match [^abc] in [[1],[2]] and mask [email] or [phone].",
        "> 5 mg is too much",
        r"Open C:\new\Notes or ..\notes\new, where S_\nu \neq 0.",
        r'Call print("done.\nBye") or split on "\n\n", since \n ends a line.',
        "ASP.NET, Node.Js, Ph.D. and U.S.A. use unittest.TestCase and java.util.List",
        "Call f() with a typing.Optional value",
        "น้ำาาา ม า ก สระ า",
    ],
)
def test_what_only_looks_like_markup_stays(text):
    assert canonical(text) == text
    assert canonical(f"First line.\n{text}\nLast line.") == f"First line. {text} Last line."


@pytest.mark.parametrize(
    "lines",
    [
        "Sales\n2.1 billion in May\n2.2 billion in June",
        "Sales\n1.1 Million in May\n1.2 Million in June",
        "Disks\n1.5 TB each\n1.6 TB each",
        "Dose.\n0.1 Molar salt",
        "Python\n3.7 Lifespan\n3.8 Lifespan",
        "ยอดขาย\n1.1 ล้านบาท\n1.2 ล้านบาท",
        "Present\nJ. Smith\nK. Jones",
        "where\n$$x\n- y\n+ z$$",
    ],
)
def test_a_quantity_or_initial_that_starts_a_line_is_no_list_marker(lines):
    assert canonical(lines) == " ".join(lines.split())


@pytest.mark.parametrize(
    ("marked_up", "expected"),
    [
        ("1.1 Aims\n1.2 Methods\nA. One\nB. Two", "Aims Methods One Two"),
        ("1. งบ\n1.1 รายรับ\n1.2 รายจ่าย", "งบ รายรับ รายจ่าย"),
        ("3 × 10<sup>-8</sup> m<sup>2</sup> and 2<sup>n+1</sup>", "3 × 10^-8 m^2 and 2^(n+1)"),
        ("<i>x</i><sup><b>2</b></sup>5 and 101<sub>2</sub>", "x^2 5 and 101_2"),
        (
            "On the 1<sup>st</sup>, 2<sup>1</sup>&frasl;<sub>2</sub> l of H<sub>2</sub>O",
            "On the 1st, 2 1/2 l of H2O",
        ),
        ("<age>4</age><size>2</size> <b>if</b> a<b and c>d", "4 2 if a<b and c>d"),
        ("Now ~~10~~8 for **$5** or **$9**", "Now 10 8 for $5 or $9"),
        ("See [the guide][Docs] or [that][].\n[docs]: https://a.example", "See the guide or that."),
        ("A :class:`List<T>`, as in [Knuth84]_.", "A List<T>, as in [Knuth84]."),
        (r"Good food.\n\nWe left at 9\r\nand walked\nhome.", "Good food. We left at 9 and walked home."),
        (r"Pros:\n- the caf\u00e9\n- \"any\" table", 'Pros: the café "any" table'),
        (
            "It rained.We left!Did you?I did (in 2019).Then NASA.A man",
            "It rained. We left! Did you? I did (in 2019). Then NASA. A man",
        ),
        ('He said "go."We went."Why?" she asked.', 'He said "go." We went. "Why?" she asked.'),
        ("Call f() twice.The rest is easy.", "Call f() twice. The rest is easy."),
    ],
)
def test_markup_and_layout_go_and_leave_the_meaning(marked_up, expected):
    assert canonical(marked_up) == expected


@pytest.mark.parametrize(
    "extracted",
    [
        "ท างานที ่น้ า",
        "ทำางานท่ีน้ำ",
        "ท\u0e4d างานท ี\n่น\u0e4d\u0e49 า",
        "ท\u0e4d\u0e32งานที\uf70aน\uf70b\u0e4d\u0e32",
    ],
)
def test_thai_from_a_pdf_is_spelled_as_typed(extracted):
    assert canonical(extracted) == "ทำงานที่น้ำ"


def test_half_an_emoji_changes_no_answer():
    whole = "วันนี้อากาศดีมาก เราจึงไปเที่ยวทะเลกัน OK."
    broken = whole.replace("มาก", "มาก\ud83d").replace("ทะเล", "ทะ\ude00เล")
    for function in (canonical, thai.language, thai.count_words, thai.script_shares):
        assert function(broken) == function(whole)
    assert len(thai.words(broken)) == len(thai.words(whole))
    assert thai.sentences(broken)[-1][1] == len(broken)


WORDS = st.sampled_from(["harbour", "Ice", "nets", "1984", "2.75", "7", "x2", "é", "เรือ", "๒๕"])
#: Each holds two words. Its own letters and digits are true markup, and are mostly q and 0.
INLINE = st.sampled_from(
    [
        *["{} {}", "{}, {}.", "{}--{}", "({})[{} {{}}]", "[{} ][{} ]", "{} * {}", "{} < {}", "${}^*$ ${}^*$"],
        *["**{}** *{}*", "_{}_ `{}`", "~~{}~~ {}", "[{}](https://q.qq/0) {}", "{} ![q](q.qq) {}"],
        *["<b>{}</b> {}", "{}<sup>{}</sup>", "{}<br>{}", '<a href="q">{}</a>&nbsp;{}', "{}<!-- q --> {}"],
        *["<td>{}</td><td>{}</td>", "<qq>{}</qq><qq>{}</qq>", "{}.[^0] {}", r"{}.\n\n{}", "https://{}--{}"],
    ]
)
LINES = st.sampled_from(["{}", "# {}", "- {}", "> {}", "| {} |", "<p>{}</p>", "```q\n{}\n```", "{}\n====="])
phrases = st.tuples(INLINE, WORDS, WORDS)
documents = st.lists(st.tuples(LINES, st.lists(phrases, min_size=1, max_size=3)), min_size=1, max_size=4)


def runs_of_content(text):
    return re.findall(r"(?:[^\W_]|[ก-๎])+", text)


@settings(max_examples=500)
@given(documents)
def test_no_word_or_number_outside_true_markup_is_lost_or_fused(document):
    lines = []
    expected = []
    for line, parts in document:
        lines.append(line.format("so " + " and ".join(inline.format(*words) for inline, *words in parts)))
        for inline, *words in parts:
            scheme = ["https"] if inline.startswith("https") else []
            expected += scheme + runs_of_content(" ".join(words))
    result = canonical("\n".join(lines))
    assert [run for run in runs_of_content(result) if run not in ("so", "and")] == expected
    assert canonical(result) == result


@settings(max_examples=700)
@given(st.lists(st.tuples(st.text("*_`~[]()!#-|>$.: \n", min_size=1, max_size=4), st.integers(1000, 9999))))
def test_no_jumble_of_marks_loses_or_fuses_a_number(pieces):
    text = "".join(f"{marks}{number}" for marks, number in pieces)
    # `[#1234]_` is a footnote, and `![1234](#5678)` an image.
    if not re.search(r"[\[(]#|\]: ?#|\.\. ", text):
        assert re.findall(r"\d+", canonical(text)) == [str(number) for _, number in pieces]
