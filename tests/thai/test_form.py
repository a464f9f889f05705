import gzip
import json
import unicodedata

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corpus.thai import canonical, canonical_array

PIECES = [
    *"<>&*_`[]()!#-~|:.{}\\=\"'\n \r\t•—…aeก1\0\u200b\u0301\u0316\u0e32\u0e33\u0e48\u0e4d\uf70a😀",
    *[
        "amp;",
        "lt;",
        "&#x301;",
        "&#0;",
        "&#10;",
        "<p>",
        "</p>",
        "<a ",
        "<!--",
        "-->",
        "<script>",
        "</script>",
    ],
    *["\x1b[", "0m", "**", "``", "- ", "> ", "# ", "1. ", "\n2. ", "](a.b)", ".. "],
]
marked_up = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)
markups = st.sampled_from(["auto", "html", "markdown", "none"])


@pytest.mark.parametrize(
    "prose",
    [
        "a < b",
        "a<b and c>d",
        "2 * 3 * 4",
        "2*3*4",
        "x**2 + y**2",
        'the "**" operator binds tighter than "*", and "**" or "*" may unpack',
        "use '*' or '*' and \"_\" or \"_\" there",
        "snake_case_name and __init__",
        "List<String>",
        "<name@example.org>",
        "the <div> tag",
        "#1 and #hashtag",
        "AT&T; R&D; ?a=1&copy=2",
        "2019. It was",
        "42. That is the answer",
        "A. Smith wrote",
        "-5 degrees",
        "f(*args, **kwargs)",
        "*.txt and C:\\dir\\*.py",
        "a[i][j] and f[x](y), see [1] and [2][3]",
        "use --force or i--, x --> y",
        "don`t and can`t",
        "f**** this s****",
        "p < 0.05*, q < 0.01**",
        "$5 and $x_1$",
        "Teh COLOUR of x² is ½, naïvely 😀",
    ],
)
def test_plain_prose_loses_nothing(prose):
    assert canonical(prose) == prose
    assert canonical(f"First line.\n{prose}\nLast line.") == f"First line. {prose} Last line."


@pytest.mark.parametrize(
    ("given_text", "expected"),
    [
        (
            " hard\nwrap,\rbare CR,\r\n\r\n\ttab\u2028and\x0cform\u00a0feed ",
            "hard wrap, bare CR, tab and form feed",
        ),
        ("\x1b[1;32mgreen\x1b[0m\x1b[K and [32m", "green and [32m"),
        (f'He wrote: _"{"so " * 200}long."_ Then', f'He wrote: "{"so " * 200}long." Then'),
        ('<div class="navbar x"><div><a href="a">Up</a></div> Home</div><p>Text.</p>', "Text."),
        ('<div role="navigation"><p>Read <a href="a">this</a> first.</p></div>', "Read this first."),
        ('<div class="has-nav"><a href="a">Kept</a></div><ul class="nav"><a href="a">open</a>', "Kept open"),
        ('"**Bold** words" and **"quoted"** ones', '"Bold words" and "quoted" ones'),
        ("\ufeffin\u00advis\u200bi\u202eble\0\x07\ud800\U000e0041", "invisible"),
        ("“It’s” «so»… ﬁne . . . ok", '"It\'s" "so"... fine ... ok'),
        ("a—b a — b a--b a -- b a – b 1–2", "a - b a - b a - b a - b a - b 1-2"),
        ("cafe\u0301 cafe\u200b\u0301", "café café"),
        ("<p>One</p><p>t<b>w</b>o<br>&amp;&nbsp;3 &lt; 4</p>", "One two & 3 < 4"),
        ('<p>A <a href="x?a>b">List<String></a> of AT&T</p>', "A List<String> of AT&T"),
        ("<title>T</title><style>p{}</style><nav>Home</nav><!-- c --><script>a<b</script>Text", "Text"),
        ("it&#39;s &amp;quot;x&amp;quot;", 'it\'s "x"'),
        (
            "# Title #\n\n**Bold**, *em*, _em_, ***both***, ~~gone~~, `code`",
            "Title Bold, em, em, both, gone, code",
        ),
        ("[link](http://a.org/b_(c)) ![alt](a.png)[ref][r].[^1]\n\n[r]: http://a.org", "link ref."),
        ("- a\n* b\n  + c\n• d\n- [x] e\n> > f", "a b c d e f"),
        ("| a | b |\n|---|:-:|\n| 1 | 2 |\n\n```python\nx = 1\n```", "a b 1 2 x = 1"),
        ("---\ntitle: x\n---\nText\n\n* * *\n\nmore *********", "Text more"),
        (
            "Title\n=====\n\n``x``, :func:`f`, `Py <http://a.b>`_ [1]_::\n\n.. note:: Hi",
            "Title x, f, Py : Hi",
        ),
        ("\n##\nPage one\n\n##\ntwo\nPage 3 of 9\n- 4 -\nend", "Page one two end"),
        ("1. a\n2. b\n**3. c**\n(a) d\n(b) e\ni. f\nii. g\n2.1 H\n2.2 J", "a b c d e f g H J"),
        ("(๑) หนึ่ง\n(๒) สอง\nก. สาม\nข. สี่", "หนึ่ง สอง สาม สี่"),
        ("see Figure\n1. It shows chapter\n12. So", "see Figure 1. It shows chapter 12. So"),
        ("2019. One\n2020. Two", "2019. One 2020. Two"),
        ("คำ**สำคัญ**มาก[1][ต้องการอ้างอิง]", "คำสำคัญมาก"),
    ],
)
def test_layout_markup_and_typography_go(given_text, expected):
    assert canonical(given_text) == expected


def test_the_same_words_have_one_form_in_every_markup():
    texts = [
        "<h1>Tea</h1>\n<ol><li>It&rsquo;s <em>hot</em>.</li><li>Sip&mdash;slowly.</li></ol>",
        "## Tea\n\n1. It’s **hot**.\n2. Sip — slowly.",
        "Tea\r===\r\r* It's\r  hot.\r* Sip--slowly.\r",
    ]
    assert {canonical(text) for text in texts} == {"Tea It's hot. Sip - slowly."}


def test_a_named_markup_is_read_in_full_and_none_is_kept():
    assert canonical("An <b>unclosed\ntag", "html") == "An unclosed tag"
    assert canonical("__bold__ in*word*s\n\n7. Vec<T>", "markdown") == "bold inwords Vec<T>"
    assert canonical("# <b>A</b>\n**“b”** &amp;", "none") == '# <b>A</b> **"b"** &amp;'


def test_an_unknown_markup_is_refused_with_the_choices():
    with pytest.raises(ValueError, match="auto, html, markdown, none"):
        canonical("text", "rtf")


@pytest.mark.parametrize("water", ["น้ำ", "น\u0e49\u0e4d\u0e32", "น\u0e4d\u0e49\u0e32", "น\u0e33\u0e49"])
def test_sara_am_has_one_form_whatever_the_order_of_the_tone_mark(water):
    assert canonical(f"ท\u0e4d\u200b\u0e32{water}") == "ท\u0e33น\u0e49\u0e33"
    assert canonical(unicodedata.normalize("NFKC", water)) == "น\u0e49\u0e33"


@pytest.mark.parametrize("text", ["ค่าาาา", "เเมว", "ดีี", "ข้าว ข่าว ขาว", "๒๕๖๓"])
def test_thai_elongation_typos_and_marks_are_kept(text):
    assert canonical(text) == text


def test_private_use_glyphs_become_thai_marks():
    assert canonical("ป\uf70aาไม\uf70b") == "ป่าไม้"


@settings(max_examples=1500)
@given(marked_up | st.text(st.characters()), markups)
def test_the_form_is_idempotent_and_one_clean_line(text, markup):
    result = canonical(text, markup)
    assert canonical(result, markup) == result
    assert markup == "none" or canonical(result) == result
    assert result == " ".join(result.split()) == unicodedata.normalize("NFC", result)
    assert b"\0" not in result.encode()


@given(
    st.lists(st.none() | marked_up, max_size=12), markups, st.sampled_from([pa.string(), pa.large_string()])
)
def test_arrays_agree_with_single_texts(texts, markup, kind):
    array = pa.array(["skipped", *texts], kind)[1:]
    result = canonical_array(pa.chunked_array([array[:3], array[3:]]), markup)
    assert result.type == pa.large_string()
    assert result.to_pylist() == [text and canonical(text, markup) for text in texts]


def test_texts_in_canonical_form_are_not_copied():
    texts = pa.array(["Plain words.", "Café, 2*3", "ข้าวน้ำ", "", None], pa.large_string())
    result = canonical_array(texts).chunk(0)
    assert result == texts
    assert result.buffers()[2].address == texts.buffers()[2].address


@pytest.mark.parametrize("text", [" a b", "a b ", "a  b", "a\tb", "a\x7f b", "\x7fa b", "a\nb"])
def test_ascii_is_tidied_wherever_its_fault_lies(text):
    assert canonical_array(pa.array(["a b", text])).to_pylist() == ["a b", "a b"]


def test_thai_marks_are_put_in_order_wherever_nfc_would():
    marks = [chr(point) for point in range(0x0E31, 0x0E4F) if unicodedata.combining(chr(point))]
    texts = [f"ก{first}{second}" for first in [*marks, "\u0301"] for second in marks]
    assert canonical_array(pa.array(texts)).to_pylist() == [
        unicodedata.normalize("NFC", text) for text in texts
    ]


def test_characters_of_every_width_survive_at_every_place():
    texts = ["a" * length + "éก😀" + "b" * 200 for length in range(300)]
    assert canonical_array(pa.array([f" {text}" for text in texts])).to_pylist() == texts


def test_order_holds_across_many_batches():
    texts = [f"{'**' * (row % 7 == 0)}{row}{'**' * (row % 7 == 0)} " + "é " * 500 for row in range(3000)]
    firsts = [text.split()[0] for text in canonical_array(pa.array(texts)).to_pylist()]
    assert firsts == [str(row) for row in range(3000)]


@pytest.mark.parametrize(
    "unit",
    [
        "<div>",
        "<nav>",
        '<a "',
        "<!--",
        "&amp;",
        "amp;",
        "[",
        "[a](",
        "*a ",
        "`",
        "- ",
        ". ",
        "\u0301\u0316",
        "\n1.",
        "$a ",
        "\\(",
        "('\\n",
        "<sup>",
        "[a][",
    ],
)
def test_hostile_input_settles(unit):
    """At this size, a pattern or parser that is quadratic takes minutes."""
    result = canonical("<br>" + unit * 100_000 + ".x</nav>")
    assert canonical(result) == result


def test_markup_nested_beyond_reason_still_settles():
    result = canonical("[" * 200 + "word" + "](a.b)" * 200)
    assert "word" in result
    assert canonical(result) == result


def test_real_text_is_settled_after_one_pass(data):
    for path in data.glob("*/*/*.jsonl.gz"):
        with gzip.open(path) as lines:
            result = canonical_array(pa.array([json.loads(line)["text"] for line in lines]))
        assert canonical_array(result).equals(result), path.name
        assert not any("\u0e4d\u0e32" in text or "</p>" in text for text in result.to_pylist()), path.name
