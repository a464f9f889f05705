import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpus.thai import count_words, cut, pack, passages


def sentence(length):
    return " ".join(["Word"] * length) + "."


def split(text, max_words):
    return [text[start:end] for start, end in passages(text, max_words)]


@given(st.lists(st.integers(0, 30)), st.integers(1, 20))
def test_packs_hold_every_item_in_order_and_are_full(sizes, budget):
    packs = pack(sizes, budget)
    assert [index for members in packs for index in members] == list(range(len(sizes)))
    for members in packs:
        assert len(members) == 1 or sum(sizes[members.start : members.stop]) <= budget
        assert members.stop == len(sizes) or sum(sizes[members.start : members.stop + 1]) > budget


def test_passages_are_of_like_size_with_no_stub():
    assert [count_words(part) for part in split(" ".join([sentence(10)] * 21), 100)] == [70, 70, 70]


def test_a_long_sentence_is_cut_between_words():
    assert split('One two, three "four five" six.', 3) == ["One two, three", '"four five" six.']
    assert split("ฉันกินข้าวที่บ้านเพื่อน", 3) == ["ฉันกินข้าว", "ที่บ้านเพื่อน"]


@given(st.lists(st.integers(1, 40), max_size=30), st.integers(40, 90))
def test_passages_are_whole_sentences_and_as_few_as_possible(lengths, max_words):
    text = " ".join(map(sentence, lengths))
    parts = split(text, max_words)
    assert " ".join(parts) == text
    assert len(parts) == len(pack(lengths, max_words))
    assert all(part.endswith(".") and count_words(part) <= max_words for part in parts)


@given(
    st.lists(st.sampled_from(["ฉัน", "กินข้าว", "ครับ ", " wonderful ", " it ", ". ", " ", "\n"]), max_size=80),
    st.integers(1, 25),
)
def test_mixed_passages_lose_nothing_and_keep_to_the_limit(pieces, max_words):
    text = "".join(pieces)
    parts = split(text, max_words)
    assert "".join("".join(parts).split()) == "".join(text.split())
    assert all(part == part.strip() and count_words(part) <= max_words for part in parts)


def test_a_limit_below_one_word_is_refused():
    with pytest.raises(ValueError, match="at least 1"):
        passages("Text.", 0)


@pytest.mark.parametrize(("target", "kept"), [(0, 10), (14, 10), (16, 20), (99, 30)])
def test_cut_ends_at_the_nearest_sentence_end(target, kept):
    assert cut(" ".join([sentence(10)] * 3), target) == " ".join([sentence(10)] * (kept // 10))


def test_cutting_nothing_gives_nothing():
    assert cut(" ", 5) == ""
