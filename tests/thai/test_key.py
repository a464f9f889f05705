import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpus.thai.key import key_lengths, matching_key

PLAIN = "The Quick Brown Fox, 42 times!"


@pytest.mark.parametrize(
    "disguised",
    [
        PLAIN.upper(),
        " ".join(PLAIN),
        "\u200b".join(PLAIN),
        "\u00ad\u2060\ufe0f\u3164".join(PLAIN),
        "\u0336".join(PLAIN),
        "Тһе Quіск Вrоwn Fοх — 42 tіmеѕ",
        "Ｔｈｅ Ｑｕｉｃｋ Ｂｒｏｗｎ Ｆｏｘ ４２ ｔｉｍｅｓ",
        "𝐓𝐡𝐞 𝑄𝑢𝑖𝑐𝑘 ʙʀᴏᴡɴ Føx ๔๒ tímès 🦊",
    ],
)
def test_disguises_share_the_key(disguised):
    assert matching_key(disguised) == matching_key(PLAIN) == "thequickbrownfox42times"


def test_every_homoglyph_of_raid_folds():
    assert matching_key("аАΑВΒеЕΕсрКΚОΟРΡМΜНΗТΤХΧСуохІΙіΝΖ") == "aaabbeeecpkkooppmmhhttxxcyoxiiinz"


@pytest.mark.parametrize(
    ("typed", "usual"),
    [
        ("ท\u0e4d\u0e32", "ทำ"),
        ("น\u0e4d\u0e49\u0e32", "น้ำ"),
        ("น\u0e49\u0e4d\u0e32", "น้ำ"),
        ("นำ\u0e49", "น้ำ"),
        ("ท\u0e48\u0e35", "ที่"),
        ("ที\u0e48\u0e48", "ที่"),
        ("เเมว", "แมว"),
        ("ค่าาาา", "ค่า"),
        ("มากกกก", "มาก"),
        ("ป\uf70aาไม\uf70b", "ป่าไม้"),
        ("ป\u200b่\u200bา ไม้", "ป่าไม้"),
    ],
)
def test_ways_of_typing_thai_share_the_key(typed, usual):
    assert matching_key(typed) == matching_key(usual)


def test_thai_tones_and_other_scripts_stay_distinct():
    words = ["ข้าว", "ข่าว", "ขาว", "แก", "เก", "中文", "中国", "काम", "कम", "too", "to"]
    assert len(set(map(matching_key, words))) == len(words)


def test_a_lone_surrogate_is_dropped():
    assert matching_key("a\ud800b") == "ab"


@given(st.text(st.characters(max_codepoint=0x17F) | st.characters(min_codepoint=0xE01, max_codepoint=0xE5B)))
def test_unicode_form_does_not_change_the_key(text):
    assert matching_key(unicodedata.normalize("NFD", text)) == matching_key(text)


@given(st.text(max_size=30))
def test_key_lengths_are_those_of_the_prefixes(text):
    assert key_lengths(text).tolist() == [len(matching_key(text[: end + 1])) for end in range(len(text))]


def test_no_character_outgrows_its_bytes():
    text = "ﷺ㍿Ⅷ½ß" * 50
    assert len(matching_key(text)) <= len(text.encode())
