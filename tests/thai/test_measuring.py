import gzip
import json
import os
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpus.thai import (
    LENGTH_EDGES,
    canonical,
    count_words,
    equivalent_words,
    language,
    length_bucket,
    measure,
    script_shares,
    switch_points,
    words,
)

THAI = "วันนี้ฝนตกหนักมาก ฉันจึงทำงานอยู่ที่บ้านและดื่มน้ำชาทั้งวัน"
MIXED = "พรุ่งนี้มี meeting กับ team เรื่อง deadline ของ new project นะ"
DISGUISES = [
    lambda text: "".join(text.split()),
    "\u200b".join,
    lambda text: text.replace("\u0e33", "\u0e4d\u0e32"),
]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The rain fell all day, so we stayed at home.", "en"),
        ("i am agree becuase student no have time for do homwork", "en"),
        ("Deploy k8s pods via helm; configure nginx ingress, TLS certs, gRPC timeouts", "en"),
        ("Charles de Gaulle met Simone de Beauvoir at the Café de Flore in Paris.", "en"),
        ("Thе rаin fеll аll dаy, sо wе stаyеd аt hоmе.", "en"),
        (
            "Bangkok (กรุงเทพ) is the capital of Thailand and by far the largest city in the whole country.",
            "en",
        ),
        ("Il a plu toute la journée, et nous sommes restés à la maison.", "other"),
        ("Es hat den ganzen Tag geregnet, und wir sind zu Hause geblieben.", "other"),
        ("Llovió todo el día, por lo que nos quedamos en casa.", "other"),
        ("Hujan turun sepanjang hari dan kami tidak pergi dari rumah.", "other"),
        ("Trời mưa cả ngày nên chúng tôi ở nhà.", "other"),
        ("雨下了一整天，所以我们待在家里。", "other"),
        ("Весь день шёл дождь, и мы остались дома.", "other"),
        ("ມື້ນີ້ຝົນຕົກໜັກ", "other"),
        ("123 !!!", "other"),
        ("", "other"),
        (THAI, "th"),
        (f"{THAI} https://www.example.org/a/very/long/path/to/an/article?ref=home ...!!! 2024", "th"),
        (f"{THAI} กับ John Smith", "th"),
        (MIXED, "th-en"),
        ("ผมใช้ Machine Learning ทำ Data Science", "th-en"),
    ],
)
def test_language(text, expected):
    assert language(text) == expected


def test_thai_is_counted_by_words_and_not_by_spaces():
    assert count_words("แมวของฉันชอบปลา") == 5
    assert count_words("เรียกAPIใหม่") == 3


@pytest.mark.parametrize("disguise", DISGUISES)
@pytest.mark.parametrize("text", [THAI, MIXED, f"{THAI} see http://a.org for more {THAI}"])
def test_spacing_and_encoding_change_no_thai_language_or_length(text, disguise):
    assert (language(disguise(text)), count_words(disguise(text))) == (language(text), count_words(text))


def test_spacing_and_encoding_change_no_real_thai_language_or_length(data):
    texts = []
    for path in data.glob("th/*/*.jsonl.gz"):
        with gzip.open(path) as lines:
            texts += [json.loads(line)["text"] for line in lines]
    before = measure(pa.array(texts)).drop_columns("chars")
    is_thai = np.isin(before["language"].to_numpy(), ["th", "th-en"])
    assert is_thai.mean() > 0.99
    for disguise in DISGUISES:
        after = measure(pa.array(map(disguise, texts))).drop_columns("chars")
        assert after.filter(is_thai).equals(before.filter(is_thai))


@given(st.text("ab1 .,'-\n\u200bé字"))
def test_the_count_is_the_number_of_words_outside_thai(text):
    assert count_words(text) == len(words(text))


@given(st.lists(st.none() | st.sampled_from([THAI, MIXED]) | st.text()))
def test_measure_agrees_with_single_texts(texts):
    expected = [
        {"language": language(text or ""), "chars": len(text or ""), "words": count_words(text or "")}
        for text in texts
    ]
    assert measure(pa.array(texts, pa.string())).to_pylist() == expected


def test_script_shares_count_letters_outside_links():
    assert script_shares("ไทย abc 123 !? ไทย яяя") == {"thai": 0.5, "latin": 0.25, "other": 0.25}
    assert script_shares("ไทย https://example.org")["thai"] == 1
    assert script_shares("") == {"thai": 0, "latin": 0, "other": 0}


def test_switch_points_are_where_the_script_changes():
    text = "เรียกAPI key 2 ครั้ง https://a.org นะ"
    assert switch_points(text) == [text.index("API"), text.index("ครั้ง")]


def test_buckets_start_at_their_edges():
    for index, edge in enumerate(LENGTH_EDGES):
        assert (length_bucket(edge - 1, "en"), length_bucket(edge, "en")) == (index, index + 1)
        assert length_bucket(edge, "th") == length_bucket(edge, "th-en") == index


def test_equivalent_words_takes_arrays():
    result = equivalent_words(np.array([111, 111]), np.array(["en", "th"], object))
    assert result.tolist() == pytest.approx([111, 100])
    assert equivalent_words(np.array([111]), "th").tolist() == pytest.approx([100])


def test_a_translation_is_as_long_as_its_original(data):
    def lengths(path):
        with gzip.open(data / path) as lines:
            texts = {row["document"]: canonical(row["text"]) for row in map(json.loads, lines)}
        return {name: equivalent_words(count_words(text), language(text)) for name, text in texts.items()}

    english, thai = lengths("en/human/ntrex.jsonl.gz"), lengths("th/human/ntrex_translated.jsonl.gz")
    assert np.median([thai[name] / english[name] for name in english]) == pytest.approx(1, abs=0.03)


def test_only_thai_sentences_import_pythainlp_and_the_home_folder_stays_clean(tmp_path):
    program = f"""
import sys
from corpus import thai
thai.passages(thai.canonical("One **two**. Three."), 2), thai.count_words({THAI!r})
assert "pythainlp" not in sys.modules
thai.sentences({THAI!r})
assert "pythainlp" in sys.modules
"""
    environment = {key: value for key, value in os.environ.items() if not key.startswith("PYTHAINLP")}
    subprocess.run([sys.executable, "-c", program], env=environment | {"HOME": str(tmp_path)}, check=True)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    "text",
    [
        "Nelayan setempat menjual hasil tangkapan langsung kepada pembeli setiap sore, sementara anak-anak "
        "bermain layang-layang dekat dermaga tua sambil menunggu matahari terbenam.",
        "Wavuvi huuza samaki wao sokoni kila jioni, huku watoto wakicheza ufukweni wakisubiri jua lizame "
        "kabisa nyuma milima mirefu iliyo mbali.",
        "Kalastajat myyvat saaliinsa torilla iltaisin, lasten leikkiessa vanhan laiturin vieressa auringon "
        "laskiessa hitaasti metsan taakse, kuten aina ennenkin. "
        "Kahvilassa soi vanha laulu nimelta The River, jota kaikki kuuntelivat hiljaa.",
    ],
)
def test_a_language_that_no_list_holds_is_not_english(text):
    assert language(text) == language(text.upper()) == "other"


@pytest.mark.parametrize(
    "text",
    [
        "Wanted: experienced harbour pilot, flexible working hours, competitive salary, pension scheme, "
        "training provided, immediate start, references required, apply online today.",
        "The squad: " + "Budi Santoso, Agus Wijaya, Siti Rahayu, Dewi Lestari, " * 10,
    ],
)
def test_english_with_few_words_of_grammar_is_english(text):
    assert language(text) == "en"
