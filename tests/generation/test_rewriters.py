from random import Random

import pytest
from standin import prose

from corpus.generators.steering import PRIOR, LengthSample, steer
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


def test_every_method_lands_in_its_band(everywhere):
    for method in METHODS:
        everywhere.rewriter(method, "alpha")
    everywhere.build()
    found = everywhere.sql(
        "SELECT method, count(*), min(edit_ratio), max(edit_ratio) FROM texts WHERE method NOT NULL GROUP BY 1"
    )
    assert len(found) == len(METHODS)
    for method, count, low, high in found:
        assert count == 6 and METHODS[method].band[0] <= low <= high <= METHODS[method].band[1] and low > 0
    assert (
        everywhere.sql("FROM texts WHERE parent_id NOT NULL AND id NOT IN (SELECT text_id FROM spans)") == []
    )
    assert everywhere.violations() == []


@pytest.mark.parametrize("scope", ["sentences", "text"])
def test_a_narrow_band_holds_with_a_model_that_changes_too_much(everywhere, scope):
    everywhere.rewriter("paraphrase", "alpha", edit_ratio=[0.1, 0.15], scope=scope).build()
    ratios = everywhere.column("SELECT edit_ratio FROM texts WHERE parent_id NOT NULL")
    assert len(ratios) == 6 and all(0.1 <= ratio <= 0.15 for ratio in ratios)
    assert everywhere.violations() == []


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


def test_steering_asks_more_of_a_model_that_delivers_less():
    short = steer([LengthSample(200, 100, 600, 150, capped=False)] * 8)
    assert short == (2.3, 0.25)
    assert steer([LengthSample(200, 150, 900, 200, capped=True)] * 8).ask < PRIOR.ask
    assert steer([]) == PRIOR


def test_a_prompt_file_replaces_the_templates_of_one_genre(project):
    (project.folder / "mine.toml").write_text('[en]\nnews = ["Report in {words} words: {topic}"]\n')
    project.source("a", 5, domain="news").source("b", 5, domain="essay").model("alpha")
    project.generator(
        "alpha", prompts=["mine.toml"], sampling=[{"temperature": 0.1}, {"temperature": 1.1}]
    ).build()
    found = project.sql(
        "SELECT DISTINCT source, starts_with(prompt, 'Report') FROM requests JOIN texts t ON t.id = text_id"
    )
    assert sorted(found) == [("a", True), ("b", False)]
    assert project.column("SELECT count(DISTINCT sampling ->> 'temperature') FROM requests") == [2]
