from itertools import accumulate

import pytest
from hypothesis import given
from hypothesis import strategies as st
from standin import prose, reword, thai_prose

from corpus.rewriters import alignment, edit_ratio, long_pairs, spans
from corpus.thai import word_list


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


BOOK = prose("book", 3000)
LONG_PAIRS = {
    "edited": (reword(BOOK, 0, 0.1), BOOK),
    "with a new chapter": (f"{prose(1, 900)} {reword(BOOK, 0, 0.1)}", BOOK),
    "without its end": (reword(BOOK[:9000].rpartition(" ")[0], 0, 0.1), BOOK),
    "unrelated": (thai_prose(1, 1000), BOOK),
    "repeating itself": ("The tide came in again. " * 600, "The tide went out again. " * 600),
    "far shorter": ('"No."', f"({BOOK})"),
    "without words": ("...", BOOK),
}


@pytest.mark.parametrize(("text", "parent"), LONG_PAIRS.values(), ids=LONG_PAIRS)
def test_a_long_pair_is_aligned_in_short_parts_with_the_same_result(monkeypatch, text, parent):
    exact = edit_ratio(text, parent)
    monkeypatch.setattr(long_pairs, "LONGEST_PART", 200)
    monkeypatch.setattr(alignment, "LONGEST_PART", 200)
    parts = long_pairs.matching_parts(word_list(text), word_list(parent))
    assert all((end - start) * (last - first) <= 200**2 for start, end, first, last in parts)
    assert edit_ratio(text, parent) == pytest.approx(exact, abs=0.005)
    assert apply(spans(text, parent), text, parent) == text
