from random import Random

import pytest
from standin import prose

from corpus.errors import InputError
from corpus.rewriters.methods import METHODS, TRAJECTORY
from corpus.rewriters.perturbations import RULES as PERTURBATIONS
from corpus.thai import sentences

TEXT = "The color of the harbor is important because 12 boats use it. A big storm came in 1999. It was different."


@pytest.fixture
def everywhere(project):
    project.recipe["splits"] = {"train": 1}
    return project.source(
        "news", [{"id": str(n), "topic": "t", "text": prose(n, 200)} for n in range(6)]
    ).model("alpha")


@pytest.mark.parametrize(("scope", "recorded"), [("auto", "text"), ("sentences", "sentences")])
def test_every_method_edits_in_its_scope(everywhere, scope, recorded):
    for method in METHODS:
        everywhere.rewriter(method, "alpha", scope=scope)
    summary = everywhere.build()
    found = everywhere.sql(
        """SELECT method, count(*), list(DISTINCT edit_scope), min(edit_ratio) > 0 FROM texts
        WHERE method NOT NULL GROUP BY 1"""
    )
    assert sorted(found) == [(method, 6, [recorded], True) for method in sorted(METHODS)]
    # A round trip takes two requests.
    assert (summary.requests == 6 * (len(METHODS) + 1)) == (recorded == "text")
    assert (
        everywhere.sql("FROM texts WHERE parent_id NOT NULL AND id NOT IN (SELECT text_id FROM spans)") == []
    )
    assert everywhere.violations() == []


def test_polish_comes_in_several_strengths_and_no_band_rejects_one(project):
    project.source("news", 40).model("alpha").rewriter("polish", "alpha")
    project.rewriter("polish", "alpha", name="light", strengths="light").build()
    ranges = "SELECT rewriter, count(*), min(edit_ratio), max(edit_ratio) FROM texts WHERE rewriter NOT NULL"
    light, mixed = project.sql(f"{ranges} GROUP BY 1 ORDER BY 1")
    assert light[1] == mixed[1] == 34
    assert mixed[2] < 0.2 < light[3] < 0.35 < 0.45 < mixed[3]


@pytest.mark.parametrize("settings", [{"method": "style"}, {"method": "polish", "scope": "sentences"}])
def test_strengths_are_refused_where_they_would_do_nothing(everywhere, settings):
    with pytest.raises(InputError, match=r"strengths in .* polish, paraphrase, humanise"):
        everywhere.rewriter(model="alpha", strengths="light", **settings).build()


def test_a_pilot_sends_a_model_that_cannot_edit_whole_texts_by_sentence(project):
    project.recipe["splits"] = {"train": 1}
    project.source("news", 30).model("tiny", sentences_only=True).rewriter("paraphrase", "tiny").build()
    assert project.sql("SELECT edit_scope, count(*) FROM texts WHERE rewriter NOT NULL GROUP BY 1") == [
        ("sentences", 30)
    ]
    assert project.column("SELECT count(DISTINCT group_id) FROM requests WHERE examples = []") == [16]
    assert project.violations() == []


def test_sentence_edits_leave_a_text_its_fewest_words(project):
    project.source("news", 6, min_words=72).model("alpha").rewriter(
        "compress", "alpha", scope="sentences"
    ).build()
    words = project.column("SELECT words FROM texts WHERE rewriter NOT NULL")
    assert len(words) >= 5 and all(72 <= count < 80 for count in words)


def test_scope_text_never_goes_by_sentence(project):
    project.source("news", 6).model("tiny", sentences_only=True)
    project.rewriter("paraphrase", "tiny", scope="text").build()
    assert project.sql("FROM texts WHERE rewriter NOT NULL") == []
    assert project.sql("FROM requests WHERE examples <> []") == []


@pytest.mark.parametrize("scope", ["sentences", "auto"])
def test_a_narrow_band_holds_with_a_model_that_changes_too_much(everywhere, scope):
    everywhere.rewriter("style", "alpha", edit_ratio=[0.1, 0.15], scope=scope).build()
    ratios = everywhere.column("SELECT edit_ratio FROM texts WHERE edit_scope = 'sentences'")
    assert len(ratios) == 6 and all(0.1 <= ratio <= 0.15 for ratio in ratios)
    assert everywhere.violations() == []


def test_a_missed_band_is_tried_again_at_another_strength(everywhere):
    everywhere.rewriter("polish", "alpha", edit_ratio=[0.4, 1], scope="text").build()
    assert everywhere.column("SELECT count(*) FROM texts WHERE edit_ratio >= 0.4") == [6]
    assert everywhere.column("SELECT count(*) FROM requests")[0] > 6


def test_a_band_out_of_reach_rejects_the_row(everywhere):
    everywhere.rewriter("polish", "alpha", edit_ratio=[0.9, 1], retries=1).build()
    assert everywhere.sql("SELECT reason, count(*) FROM rejections WHERE id NOT NULL GROUP BY 1") == [
        ("edit_ratio", 6)
    ]
    assert everywhere.violations() == []


def test_a_round_trip_goes_through_every_pivot(everywhere):
    everywhere.rewriter("back_translation", "alpha", pivots=["de", "Korean"]).build()
    assert everywhere.column(
        "SELECT DISTINCT split_part(split_part(prompt, '.', 1), ' ', 3) FROM requests ORDER BY 1"
    ) == ["English", "German", "Korean"]
    assert everywhere.violations() == []


def test_a_chain_continues_from_its_parent(everywhere):
    everywhere.generator("alpha").rewriter("paraphrase", "alpha").rewriter(
        "homoglyph", after="paraphrase"
    ).build()
    found = everywhere.sql(
        "SELECT DISTINCT c.provenance, c.generator, p.method "
        "FROM texts c JOIN texts p ON p.id = c.parent_id WHERE c.perturbed"
    )
    assert sorted(found) == [
        ("ai_edited_human", None, "paraphrase"),
        ("rewritten_ai", "alpha-draft", "paraphrase"),
    ]


def test_a_trajectory_edits_a_growing_share_of_the_sentences(everywhere):
    everywhere.rewriter("trajectory", "alpha").build()
    rows = everywhere.sql(
        "SELECT id, parent_id, method, text FROM texts WHERE source_id = '0' ORDER BY method NULLS FIRST"
    )
    assert [row[1] for row in rows[1:]] == [row[0] for row in rows[:-1]]
    original = rows[0][3]
    for number, ((_, share), (_, _, method, text)) in enumerate(zip(TRAJECTORY, rows[1:], strict=True), 1):
        untouched = sum(original[start:end] in text for start, end in sentences(original))
        assert (method, untouched) == (f"trajectory_v{number}", round(20 * (1 - share)))
    assert everywhere.violations() == []


def test_a_perturbed_human_stays_human_and_as_it_is(everywhere):
    everywhere.rewriter("zero_width_space").build()
    found = everywhere.sql(
        "SELECT DISTINCT provenance, contains(text, chr(8203)), words FROM texts WHERE perturbed"
    )
    assert found == [("human", True, 200)]
    assert everywhere.calls() == [] == everywhere.violations()


@pytest.mark.parametrize("name", PERTURBATIONS)
def test_a_perturbation_changes_the_text_the_same_way_for_a_seed(name):
    assert TEXT != PERTURBATIONS[name](TEXT, Random(1)) == PERTURBATIONS[name](TEXT, Random(1))


def test_perturbations_have_raids_rates():
    def run(name, text):
        return PERTURBATIONS[name](text, Random(0))

    assert run("alternative_spelling", "Color, harbors and CENTER") == "Colour, harbours and CENTRE"
    assert run("article_deletion", "the boat " * 100).count("the") == 50
    assert run("whitespace", "a " * 100).count("  ") == 20
    assert run("upper_lower", "boat " * 100).count("Boat") == 5
    assert run("number", "7 " * 100).count("7") == 50
    assert run("misspelling", "because " * 100).split().count("because") == 80
    assert run("synonym", "big " * 100).split().count("big") == 50
    assert run("insert_paragraphs", prose(0, 110)).count("\n\n") == 5
