import json
from itertools import combinations

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom
from splits.made_up import SETTINGS, THAI, Writer, clusters, column, ends, linked

from corpus.errors import InputError
from corpus.recipe import Similarity
from corpus.splits.similarity import PAIRS, Boilerplate, find_matches, find_pairs
from corpus.splits.similarity.search import CROWD
from corpus.splits.similarity.sketches import MISS, Rule
from corpus.thai.key import matching_key


@pytest.fixture
def writer():
    return Writer(0)


def shingles(text, length=16):
    key = matching_key(text)
    return {key[start : start + length] for start in range(len(key) - length + 1)}


def all_pairs(texts, settings=SETTINGS):
    sets, found = [shingles(text, settings.shingle) for text in texts], {}
    for (a, one), (b, other) in combinations(enumerate(sets), 2):
        shared, least = len(one & other), min(len(one), len(other))
        if least and shared / least >= settings.containment:
            found[a, b] = (shared / len(one | other), shared / least)
    return found


def tangle(writer, count):
    """Excerpts, edits, repeats and splices of one another, on both sides of the threshold."""
    texts = [writer.text(writer.randint(5, 200)) for _ in range(6)] + [writer.text(80, THAI)]
    while len(texts) < count:
        one, other = writer.sample(texts, 2)
        part = one[writer.randrange(len(one) // 2) :][: writer.randint(40, 900)]
        made = writer.choice([part, part * 4, f"{part} {other[:500]}", f"{writer.text(60)} {part}"])
        texts.append(writer.changed(made, writer.choice([0, 0.05, 0.15, 0.3])))
    return texts


@given(st.integers(), st.sampled_from([0.1, 0.4, 0.8, 1.0]), st.sampled_from([8, 16, 21]))
def test_pairs_and_their_measures_are_those_of_comparing_all_pairs(seed, containment, shingle):
    texts, settings = tangle(Writer(seed), 30), Similarity(containment=containment, shingle=shingle)
    pairs = find_pairs(column(texts), settings).pairs.to_pylist()
    found = {(pair["a"], pair["b"]): (pair["jaccard"], pair["containment"]) for pair in pairs}
    assert found == all_pairs(texts, settings)


@pytest.mark.parametrize("seed", range(3))
def test_crowds_form_the_clusters_that_all_pairs_would(seed):
    writer = Writer(seed)
    shared = writer.text(15)
    originals = [f"{shared} {writer.text(70)}" for _ in range(3)]
    texts = [writer.changed(writer.choice(originals), writer.uniform(0, 0.22)) for _ in range(300)]
    found, expected = linked(texts), all_pairs(texts)
    assert found < set(expected)
    assert clusters(300, found) == clusters(300, expected)


def test_excerpt_is_found_however_long_its_source(writer):
    book = writer.text(40_000)
    assert linked([writer.text(100), book, book[123_456:123_756]]) == {(1, 2)}


def test_thai_copy_without_spaces_is_found(writer):
    text = writer.text(120, THAI)
    assert linked([text, writer.text(120, THAI), writer.changed(text, 0.1).replace(" ", "")]) == {(0, 2)}


def test_text_shorter_than_a_shingle_matches_only_its_copies():
    texts = [
        "Hello there",
        "hello, THERE",
        "Hello there, and welcome to the show",
        "Hello",
        "?!",
        "?!",
        "...",
        "",
    ]
    pairs = find_pairs(column(texts), SETTINGS).pairs
    assert ends(pairs) == {(0, 1), (4, 5)}
    assert pairs["jaccard"].to_pylist() == pairs["containment"].to_pylist() == [1, 1]


@pytest.mark.parametrize("texts", [[], [None], ["one text"], [None, None]])
def test_nothing_to_compare_gives_an_empty_table(texts):
    assert find_pairs(column(texts), SETTINGS, learn=True).pairs == PAIRS.empty_table()
    assert find_matches(column(texts), pa.chunked_array([], pa.string()), SETTINGS) == PAIRS.empty_table()


def test_row_numbers_survive_chunks_slices_nulls_and_the_mask(writer):
    text = writer.text(60)
    chunks = [
        pa.array(["cut off", text, None, text])[1:],
        pa.array([], pa.string()),
        pa.array([text.upper()]),
    ]
    keep = np.array([True, True, False, True])
    assert ends(find_pairs(pa.chunked_array(chunks), SETTINGS, keep=keep).pairs) == {(0, 3)}


@pytest.fixture
def site(writer):
    """A footer, and 2,000 unrelated texts of which it is from a quarter to two thirds."""
    footer = writer.text(80)
    return footer, [f"{writer.text(writer.randint(40, 240))} {footer}" for _ in range(2000)]


def test_footer_does_not_chain_unrelated_texts(site):
    footer, texts = site
    found = find_pairs(column([*texts, footer]), SETTINGS, learn=True)
    assert len(found.pairs) == 0
    assert found.boilerplate.passages == (matching_key(footer),)


def test_one_short_text_does_not_chain_the_long_ones_with_its_footer(writer):
    footer = writer.text(40)
    texts = [f"{writer.text(words)} {footer}" for words in [30, *[500] * 200]]
    assert linked(texts, learn=True) == set()


def test_copies_are_found_beneath_a_footer(site, writer):
    footer, texts = site
    body = writer.text(50)
    planted = [f"{body} {footer}", f"{writer.changed(body, 0.04)} {footer}", footer, footer.upper()]
    assert linked(planted + texts, learn=True) == {(0, 1), (2, 3)}


def test_stored_list_serves_any_subset(site):
    _, texts = site
    learned = find_pairs(column(texts), SETTINGS, learn=True).boilerplate
    stored = Boilerplate.from_json(json.loads(json.dumps(learned.to_json())))
    assert linked(texts[:20])
    assert linked(texts[:20], stored) == set()
    assert find_pairs(column(texts), SETTINGS, stored, learn=True).boilerplate == learned


def test_list_of_a_later_format_is_refused():
    with pytest.raises(InputError, match="Upgrade"):
        Boilerplate.from_json({"format_version": 3})


@given(st.integers())
def test_longer_list_links_no_new_pair(seed):
    writer = Writer(seed)
    texts = tangle(writer, 30)
    passages = [matching_key(text)[:300] for text in writer.sample(texts, 6)]
    fewest, fewer, most = (linked(texts, Boilerplate(tuple(passages[:count]))) for count in (6, 3, 0))
    assert clusters(30, fewest | fewer) == clusters(30, fewer)
    assert fewer <= most


@pytest.mark.parametrize(("copies", "share"), [(40, 0.1), (5000, 0.02), (5000, 0.1), (2000, 0.13)])
def test_flood_is_one_cluster_with_its_excerpts_and_keeps_few_pairs(writer, copies, share):
    original = writer.text(150)
    texts = [original, original[200:500], *(writer.changed(original, share) for _ in range(copies))]
    found = find_pairs(column(texts), SETTINGS, learn=True)
    assert not found.boilerplate
    assert set(clusters(len(texts), ends(found.pairs))) == {0}
    assert len(found.pairs) < len(texts) + CROWD**2 * 2


def test_result_depends_on_neither_row_order_nor_threads(site, writer):
    original = writer.text(100)
    texts = list({*site[1], *tangle(writer, 100), *(writer.changed(original, 0.05) for _ in range(200))})
    results, threads = [], pa.cpu_count()
    try:
        for count in (1, 5):
            pa.set_cpu_count(count)
            writer.shuffle(texts)
            found = find_pairs(column(texts), SETTINGS, learn=True)
            results.append(
                (found.boilerplate, {frozenset((texts[a], texts[b])) for a, b in ends(found.pairs)})
            )
    finally:
        pa.set_cpu_count(threads)
    assert results[0] == results[1]


@pytest.mark.parametrize("containment", [0.1, 0.25, 0.4, 0.7, 1.0])
def test_sketch_misses_a_pair_at_the_threshold_with_the_stated_chance(containment):
    rule = Rule.at(containment)
    assert binom.cdf(rule.hits - 1, rule.probes, containment) <= MISS
    assert 1 <= rule.own_hits <= rule.hits


@given(st.integers())
def test_matches_are_the_pairs_between_two_sides(seed):
    writer = Writer(seed)
    texts = writer.sample(tangle(writer, 28), 28)
    keep = np.arange(14) != 3
    expected = {(a, b - 14) for a, b in all_pairs(texts) if a < 14 <= b and a != 3}
    assert ends(find_matches(column(texts[:14]), column(texts[14:]), SETTINGS, keep=keep)) == expected


def test_every_row_of_two_floods_is_matched(writer):
    original = writer.text(100)
    ours, theirs = ([writer.changed(original, 0.03) for _ in range(1000)] + ["Hi"] * 3 for _ in range(2))
    pairs = find_matches(column([*ours, writer.text(100)]), column(theirs), SETTINGS)
    assert set(pairs["a"].to_pylist()) == set(pairs["b"].to_pylist()) == set(range(1003))
    assert len(pairs) < 10_000


def test_footer_matches_nothing_but_a_much_quoted_reference_does(site):
    footer, texts = site
    assert len(find_matches(column(texts[:1000]), column(texts[1000:]), SETTINGS)) == 0
    assert ends(find_matches(column(texts), column([footer]), SETTINGS)) == {(row, 0) for row in range(2000)}
