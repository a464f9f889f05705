import json

import numpy as np
import pyarrow as pa
import pytest
from splits.made_up import SETTINGS, THAI, Writer, clusters, column, ends, linked

from corpus.splits import similarity
from corpus.splits.similarity import Boilerplate, find_pairs
from corpus.thai.key import matching_key


@pytest.fixture
def writer():
    return Writer(0)


def build(texts, known=None, frozen=0, **options):
    """Search as a build does, with the first `frozen` texts frozen."""
    is_frozen = np.arange(len(texts)) < frozen
    return find_pairs(column(texts), SETTINGS, known, learn=True, frozen=is_frozen, **options)


def listing(*texts):
    return Boilerplate(tuple(sorted(map(matching_key, texts))))


def table(texts):
    return pa.table({"id": [f"row {row:04}" for row in range(len(texts))], "text": column(texts)})


def test_a_group_counts_once_towards_boilerplate(writer):
    original = writer.text(100)
    texts = [original, *(f"{original[:400]} {writer.text(40)}" for _ in range(60))]
    assert build(texts, groups=np.arange(61)).boilerplate
    assert not build(texts, groups=np.arange(61) % 29).boilerplate


def rewritten(writer, original, parts, share):
    size = len(original) // parts
    pieces = [original[part * size : part * size + size] for part in range(parts)]
    for part in writer.sample(range(parts), round(share * parts)):
        pieces[part] = writer.text(size // 6)
    return " ".join(pieces)


@pytest.mark.parametrize("parts", [None, 4, 8, 20])
@pytest.mark.parametrize("share", [0.2, 0.3])
def test_more_copies_never_unlink_earlier_ones(writer, parts, share):
    original = writer.text(300, THAI)
    texts = [original, *(writer.changed(original, 0.1) for _ in range(3))]
    for _ in range(400):
        texts.append(rewritten(writer, original, parts, share) if parts else writer.changed(original, share))
    earlier = {0, 1, 2, 3}
    for count in (24, 64, 130, 404):
        found = build(texts[:count])
        labels = clusters(count, ends(found.pairs))
        together = {row for row in range(count) if labels[row] == labels[0]}
        assert earlier <= together
        assert not found.boilerplate
        earlier = together


def test_template_with_a_choice_of_parts_is_no_crowd(writer):
    header = writer.text(30)
    footers = [writer.text(50), writer.text(50)]
    texts = [f"{header} {writer.text(50)} {writer.choice(footers)}" for _ in range(400)]
    assert len(build(texts).pairs) == 0


def test_footer_is_learned_though_a_crowd_has_it_too(writer):
    footer = writer.text(60)
    original = writer.text(60)
    texts = [f"{writer.changed(original, 0.1)} {footer}" for _ in range(200)]
    texts += [f"{writer.text(60)} {footer}" for _ in range(800)]
    labels = clusters(1000, ends(build(texts).pairs))
    assert len(set(labels[:200])) == 1
    assert len(set(labels)) == 801


@pytest.mark.parametrize("share", [0.12, 0.2, 0.28])
def test_large_crowd_without_its_original_is_connected_before_the_search(writer, monkeypatch, share):
    """The second pass compares only what is not yet connected, which is why a crowd takes linear time."""
    original = writer.text(200)
    texts = [writer.changed(original, share) for _ in range(1000)]
    connected = []
    second_pass = similarity.second_pass

    def spy(searching, crowded, links):
        connected.extend(map(tuple, links))
        return second_pass(searching, crowded, links)

    monkeypatch.setattr(similarity, "second_pass", spy)
    assert len(set(clusters(1000, ends(build(texts).pairs)))) <= 10
    assert len(set(clusters(1000, connected))) <= 10


def test_crowd_is_never_tied_across_fixed_splits(writer):
    original = writer.text(200)
    texts = [writer.changed(original, 0.25) for _ in range(600)]
    splits = np.arange(600) % 3 - 1
    labels = np.array(clusters(600, ends(build(texts, splits=splits).pairs)))
    assert not set(labels[splits == 0]) & set(labels[splits == 1])
    assert len(set(labels)) < 10


@pytest.mark.parametrize(("quoted", "comment"), [(1.0, 50), (0.6, 30), (0.6, 400)])
def test_newcomers_that_quote_most_of_a_frozen_row_are_linked_to_it(writer, quoted, comment):
    text = writer.text(100)
    texts = [text, *(f"{text[: int(quoted * len(text))]} {writer.text(comment)}" for _ in range(60))]
    assert len(build(texts).pairs) == 0
    found = build(texts, frozen=1)
    assert set(clusters(61, ends(found.pairs))) == {0}
    assert (0, 1) in linked(texts[:2], found.boilerplate)


@pytest.mark.parametrize("holders", [0, 40])
def test_wrong_entry_does_not_hide_copies_of_a_frozen_row(writer, holders):
    text = writer.text(100)
    old = [text, *(f"{text} {writer.text(150)}" for _ in range(holders))]
    new = [text.replace("a", "e", 1), writer.changed(text, 0.1), text[:400], f"{text} {writer.text(300)}"]
    assert linked(old + new, listing(text)) == set()
    found = ends(build(old + new, listing(text), frozen=len(old)).pairs)
    assert found == {(0, row) for row in range(len(old), len(old) + 4)}


@pytest.mark.parametrize("known", [True, False])
def test_footer_of_many_frozen_rows_does_not_chain_newcomers(writer, known):
    footer = writer.text(80)
    texts = [f"{writer.text(40)} {footer}" for _ in range(200)]
    texts += [footer[:200] + writer.text(10), writer.changed(texts[3], 0.03)]
    found = build(texts, listing(footer) if known else None, frozen=20)
    assert ends(found.pairs) == {(3, 201)}


def test_frozen_rows_and_their_twins_are_not_linked_through_the_list(writer):
    text = writer.text(100)
    texts = [text, f"{text} {writer.text(50)}"]
    assert ends(build(texts * 2, listing(text), frozen=2).pairs) == {(0, 2), (1, 3)}


@pytest.fixture
def mixture(writer):
    """Frozen rows first; then a footer's pages, a crowd, quotes of a frozen row, and one group's edits."""
    footer, quoted, edited, original = (writer.text(80) for _ in range(4))
    texts = [quoted, *(f"{writer.text(60)} {footer}" for _ in range(80))]
    texts += [writer.changed(original, writer.uniform(0.05, 0.3)) for _ in range(400)]
    texts += [f"{quoted} {writer.text(50)}" for _ in range(40)]
    groups = np.append(np.arange(len(texts)), [-1] * 40)
    texts += [f"{edited} {writer.text(50)}" for _ in range(40)]
    return texts, groups, np.arange(len(texts)) < 15


def test_verifying_any_subset_finds_nothing_that_the_build_left_apart(mixture):
    texts, groups, frozen = mixture
    found = find_pairs(column(texts), SETTINGS, learn=True, groups=groups, frozen=frozen)
    labels = np.array(clusters(len(texts), ends(found.pairs)))
    for share in (1.0, 0.5, 0.05):
        kept = np.flatnonzero(np.random.default_rng(0).random(len(texts)) < share)
        rows = table([texts[row] for row in kept])
        stored = found.boilerplate.to_release(rows, 16, withheld=np.ones(len(kept), bool))
        pairs = linked(rows["text"].to_pylist(), Boilerplate.from_json(stored, rows))
        assert pairs
        assert all(labels[kept[a]] == labels[kept[b]] for a, b in pairs)


def test_splits_as_groups_still_show_a_crowd_that_crosses_them(writer):
    original = writer.text(100)
    texts = [writer.changed(original, 0.05) for _ in range(500)]
    for stray in range(0, 500, 100):
        splits = np.arange(500) == stray
        assert any(stray in pair for pair in linked(texts, groups=splits.astype(np.int64)))


def test_build_does_not_depend_on_row_order(mixture):
    texts, groups, frozen = mixture
    results = []
    for seed in (0, 1):
        order = np.random.default_rng(seed).permutation(len(texts))
        shuffled = column([texts[row] for row in order])
        found = find_pairs(shuffled, SETTINGS, learn=True, groups=groups[order], frozen=frozen[order])
        results.append((found.boilerplate, {frozenset(order[list(pair)]) for pair in ends(found.pairs)}))
    assert results[0] == results[1]


def test_release_lists_only_what_its_rows_hold(writer):
    kept, stripped = (writer.text(30) for _ in range(2))
    rows = table([writer.text(50), None, f"{writer.text(50)} {kept}"])
    stored = listing(f"{kept} {stripped}", writer.text(30)).to_release(rows, 16)
    assert Boilerplate.from_json(stored) == listing(kept)


def test_release_without_text_lists_places_that_its_published_rows_can_read(writer):
    secret = writer.text(30, THAI)
    stock = writer.text(30)
    texts = [f"{secret} {writer.text(20)} {stock}", f"{writer.text(20)} {stock}"]
    stored = listing(secret, stock).to_release(table(texts), 16, withheld=np.array([True, False]))
    stored = json.loads(json.dumps(stored))
    assert stored["passages"] == []
    assert [place[0] for place in stored["places"]] == ["row 0001", "row 0000"]
    assert Boilerplate.from_json(stored, table([None, texts[1]])) == listing(stock)
    assert Boilerplate.from_json(stored, table(texts)) == listing(secret, stock)


def test_list_of_format_1_loads():
    assert Boilerplate.from_json({"format_version": 1, "passages": ["abc"]}) == Boilerplate(("abc",))
