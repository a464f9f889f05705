from itertools import accumulate

import pytest
from hypothesis import given
from hypothesis import strategies as st
from standin import prose, reword, thai_prose

from corpus.rewriters import edit_ratio, spans


def apply(found, text, parent):
    pieces, position = [], 0
    for span in found:
        pieces += [parent[position : span.parent_start], text[span.text_start : span.text_end]]
        position = span.parent_end
    return "".join(pieces) + parent[position:]


def test_spans_are_exact_to_the_character():
    found = spans("The old boat sank, slowly. It rained.", "The big boat sank. It rained all day.")
    assert found == [(4, 7, 4, 7, "replace"), (17, 25, 17, 17, "insert"), (36, 36, 28, 36, "delete")]
    assert spans("เขาเห็นแมวสองตัว", "เขาเห็นสุนัขสองตัว") == [(7, 10, 7, 12, "replace")]


def test_edit_ratio_is_word_distance_over_the_longer_length():
    assert edit_ratio("one two three four five", "one 2 three four") == 2 / 5
    assert edit_ratio("เขาเห็นแมวสองตัว", "เขาเห็นสุนัขสองตัว") == 1 / 5


@given(*[st.text("ab. ก้า\u200b😀", max_size=40)] * 2)
def test_spans_turn_any_parent_into_its_text(text, parent):
    assert apply(spans(text, parent), text, parent) == text


@pytest.mark.parametrize("write", [prose, thai_prose])
@given(
    st.integers(0, 10**6),
    st.lists(st.sampled_from(["keep", "keep", "edit", "add", "drop"]), min_size=3, max_size=12),
)
def test_spans_find_planted_edits_and_spare_untouched_sentences(write, seed, plan):
    old = [write(f"{seed}.{n}", 10) for n in range(len(plan))]
    new = []
    for sentence, action in zip(old, plan, strict=True):
        edited = reword(sentence, seed, 0.4) if action == "edit" else sentence
        new += [(edited, edited != sentence)] * (action != "drop")
        new += [(write(sentence, 10), True)] * (action == "add")
    text, parent = " ".join(sentence for sentence, _ in new), " ".join(old)
    found = spans(text, parent)
    assert apply(found, text, parent) == text
    for (sentence, changed), end in zip(
        new, accumulate(len(sentence) + 1 for sentence, _ in new), strict=True
    ):
        start, end = end - len(sentence) - 1, end - 1
        assert any(span.text_start < end and span.text_end > start for span in found) == changed
