import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpus import thai
from corpus.models.detectors.detector import EncoderDetector
from corpus.models.detectors.windows import (
    CPU_PASS,
    Window,
    Windower,
    like_length,
    window_at,
)

PARTS = ["The cat sat. ", "Mud ", "near the gate", "! ", "เรือออกจากท่า ", "ภาษาไทย", "🙂", "x" * 70, " "]


@pytest.fixture(scope="module", params=["bpe", "unigram", "wordpiece"])
def tokenizer(request, synthetic):
    return synthetic.tokenizer(request.param)


@given(parts=st.lists(st.sampled_from(PARTS), max_size=40), by_sentence=st.booleans())
def test_every_token_is_in_exactly_one_window_that_fits(tokenizer, parts, by_sentence):
    text = thai.canonical("".join(parts))
    windows = Windower(tokenizer.to_str(), 24, by_sentence).windows([text])[0]
    assert [i for w in windows for i in w.ids[1:-1]] == tokenizer.encode(text, add_special_tokens=False).ids
    assert all((w.ids[0], w.ids[-1]) == (0, 2) and 0 < w.weight == len(w.ids) - 2 <= 22 for w in windows)


def test_windows_end_where_sentences_do(tokenizer, synthetic):
    text = synthetic.plain(30)
    windows = Windower(tokenizer.to_str(), 96).windows([text])[0]
    assert len(windows) > 2
    assert {window.end for window in windows} <= {end for _, end in thai.sentences(text)}


def test_pieces_hold_the_tokens_of_their_sentence(synthetic):
    tokenizer, text = synthetic.tokenizer(), synthetic.plain(9)
    windows = Windower(tokenizer.to_str(), 40, by_sentence=True).windows([text])[0]
    found = [tokenizer.decode(w.ids[start:end]).strip() for w in windows for _, start, end in w.pieces]
    assert found == [text[start:end] for start, end in thai.sentences(text)]


def test_a_special_token_in_a_text_stays_text(synthetic):
    (window,) = Windower(synthetic.tokenizer().to_str(), 64).windows(["The cat </s> sat <pad>."])[0]
    assert not {0, 1, 2} & set(window.ids[1:-1])


def test_a_score_weighs_windows_by_their_own_tokens(synthetic):
    windower, text = Windower(synthetic.tokenizer().to_str(), 40), synthetic.plain(7)
    sizes = np.array([window.weight for window in windower.windows([text])[0]])
    detector = EncoderDetector("", "", ("human", "ai"), windower, lambda ws: [[0, w.weight] for w in ws])
    assert len(set(sizes)) > 1
    assert detector.predict([text]).scores[0] == pytest.approx((sizes**2).sum() / sizes.sum())


def windows_of(lengths):
    return [Window(np.arange(length), length, 0, 0) for length in lengths]


def test_a_window_is_drawn_in_proportion_to_its_tokens():
    drawn = [window_at(windows_of([90, 10]), position / 100).weight for position in range(100)]
    assert drawn.count(10) == 10


@given(st.lists(st.integers(1, 512), max_size=60))
def test_passes_take_every_window_once_with_little_padding(lengths):
    plan = like_length(windows_of(lengths), CPU_PASS)
    assert sorted(place for places in plan for place in places) == list(range(len(lengths)))
    for sizes in ([lengths[place] for place in places] for places in plan):
        assert max(sizes) * len(sizes) <= min(CPU_PASS.tokens, sum(sizes) + CPU_PASS.padding)
