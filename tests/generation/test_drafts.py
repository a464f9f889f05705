from collections import Counter
from random import Random

import pytest
from standin import prose, thai_prose

from corpus.errors import InputError
from corpus.gates.replies import check_reply
from corpus.generators.drafts import DraftWriter
from corpus.generators.steering import LengthObservation, steer
from corpus.generators.styles import DraftPrompts, known_styles
from corpus.generators.writers import JobContext
from corpus.recipe import load_recipe

DRAFTS = "FROM texts WHERE provenance = 'raw_ai'"
PAIRS = """FROM texts d JOIN texts h ON h.group_id = d.group_id AND h.provenance = 'human'
    WHERE d.provenance = 'raw_ai'"""


@pytest.fixture
def varied(project):
    """Originals of 80 to 390 words, all in train."""
    project.recipe["splits"] = {"train": 1}
    rows = [
        {"id": str(n), "topic": f"topic {n}", "text": prose(n, 80 + n * 13 % 32 * 10)} for n in range(100)
    ]
    return project.source("news", rows)


def test_an_able_model_gives_whole_drafts_in_few_requests(varied):
    summary = varied.four_classes(spread=0.15).build()
    assert summary.groups["four_class"] >= 99 and summary.requests <= 320
    assert varied.column(f"SELECT count(*) {DRAFTS} AND text = raw_text AND cut IS NULL")[0] >= 99
    used = "SELECT sum(completion_tokens) FILTER (text_id NOT NULL) / sum(completion_tokens) FROM requests"
    assert varied.column(used)[0] >= 0.95
    assert varied.violations() == []


@pytest.mark.parametrize("bias", [0.6, 1.6])
def test_steering_makes_up_for_a_model_that_writes_short_or_long(varied, bias):
    summary = varied.model("alpha", bias=bias, spread=0.1).generator("alpha").build()
    ((drafts, cut, ratio),) = varied.sql(f"SELECT count(*), count(d.cut), median(d.chars / h.chars) {PAIRS}")
    assert drafts == 100 and cut <= 2 and 0.93 < ratio < 1.07
    assert summary.requests <= 125


def test_steering_learns_that_a_model_draws_lengths_towards_its_own():
    def written(asked):
        return 6 * 300 * (asked / 300) ** 0.6

    steering = steer(
        [LengthObservation(asked, written(asked), 1000, 250, False) for asked in range(60, 1000, 60)]
    )
    assert steering.whole and steering.tokens_per_byte == 0.25
    for chars in (1000, 3500):
        assert written(steering.words_for(chars)) == pytest.approx(chars, rel=0.04)
    assert steer([]) is None


def test_steering_seldom_finds_a_slope_in_chance():
    def pilot(random):
        asks = [random.randrange(150, 450) for _ in range(16)]
        return [
            LengthObservation(asked, 6 * asked * random.gauss(1, 0.15), 1000, 250, False) for asked in asks
        ]

    assert sum(steer(pilot(Random(seed))).slope < 1 for seed in range(200)) <= 4


def test_a_model_that_keeps_to_no_length_has_its_drafts_cut_and_marked(varied):
    varied.model("alpha", spread=0.8).generator("alpha").build()
    rows = varied.sql(f"SELECT cut, text, raw_text {DRAFTS}")
    assert len(rows) >= 95 and sum(cut == "end" for cut, _, _ in rows) > 40
    assert all(raw.startswith(text) and (cut is None) == (text == raw) for cut, text, raw in rows)
    assert varied.violations() == []


def test_a_passage_gets_a_draft_that_lacks_the_same_ends(project):
    project.recipe |= {"text": {"max_words": 150}, "splits": {"train": 1}}
    project.source("books", [{"id": str(n), "topic": "t", "text": prose(n, 520)} for n in range(6)])
    project.four_classes(spread=0.1).build()
    rows = project.sql(f"SELECT h.cut, d.cut, d.text, d.raw_text, d.chars / h.chars {PAIRS}")
    assert Counter(row[0] for row in rows) == {"end": 6, "both": 12, "start": 6}
    for wanted, cut, text, raw, ratio in rows:
        assert (cut, raw.startswith(text), raw.endswith(text)) == (wanted, wanted == "end", wanted == "start")
        assert 0.85 < ratio < 1.15
    assert project.column(
        "SELECT max(kinds) FROM (SELECT count(DISTINCT cut) kinds FROM texts GROUP BY group_id)"
    ) == [1]


def test_drafts_keep_to_their_sources_own_word_limits(project):
    project.source("news", 40, min_words=75, max_words=95).model("alpha", spread=0.15).generator(
        "alpha"
    ).build()
    ((drafts, fewest, most),) = project.sql(f"SELECT count(*), min(words), max(words) {DRAFTS}")
    assert drafts >= 30 and fewest >= 75 and most <= 95


def test_styles_are_recorded_inherited_and_sent_with_their_system_prompts(varied):
    varied.four_classes().build()
    assert len(varied.column(f"SELECT DISTINCT prompt_style {DRAFTS}")) >= 8
    styles = "SELECT DISTINCT c.prompt_style IS NOT DISTINCT FROM p.prompt_style"
    assert varied.column(f"{styles} FROM texts c JOIN texts p ON p.id = c.parent_id") == [True]
    with_system = "FROM requests JOIN texts t ON t.id = text_id WHERE system NOT NULL"
    assert varied.column(f"SELECT DISTINCT prompt_style {with_system}") == ["system_prompt"]


def test_a_way_of_asking_that_a_model_refuses_gives_way_to_another(project):
    project.source("news", 40).model("alpha", refuse="AI").generator(
        "alpha", styles=["plain", "evasive_human"], retries=12
    )
    project.build()
    assert project.sql(f"SELECT prompt_style, count(*) {DRAFTS} GROUP BY 1") == [("plain", 34)]
    assert project.column("SELECT DISTINCT reason FROM rejections") == ["refusal"]


def test_a_held_out_style_is_drawn_in_test_only_and_often(project):
    project.source("news", 120).model("alpha").generator("alpha")
    project.recipe["splits"] = {"train": 0.5, "test": 0.5, "hold_out": {"styles": ["evasive_flawed"]}}
    project.build()
    ((split, count),) = project.sql(
        f"SELECT split, count(*) {DRAFTS} AND prompt_style = 'evasive_flawed' GROUP BY 1"
    )
    assert split == "test" and 12 <= count <= 30


@pytest.mark.parametrize("language", ["en", "th", "th-en"])
def test_every_style_has_prompts_in_every_language(project, language):
    recipe = load_recipe(project.source("news", 1).model("alpha").generator("alpha").save().folder)
    prompts = DraftPrompts(recipe.generators[0], recipe)
    row = {"language": language, "domain": "essay", "split": "train"}
    drawn = {prompts.draw(row, Random(seed)) for seed in range(300)}
    assert {prompt.style for prompt in drawn} == known_styles(recipe)
    for prompt in drawn:
        assert prompt.fields == {"genre", "words", "topic"} and prompt.template.endswith("{topic}")
        assert ("ภาษาไทย" in prompt.template) == (language != "en")
        assert ("สลับภาษา" in prompt.template) == (language == "th-en")


def test_a_prompt_file_replaces_the_templates_of_one_genre(project):
    (project.folder / "wire.toml").write_text('[en]\nnews = ["Report in {words} words: {topic}"]\n')
    project.source("a", 5, domain="news").source("b", 5, domain="essay").model("alpha")
    project.generator(
        "alpha",
        prompts=["wire.toml"],
        system="Be brief.",
        sampling=[{"temperature": 0.1}, {"temperature": 1.1}],
    ).build()
    found = project.sql(
        """SELECT DISTINCT source, starts_with(prompt, 'Report'), prompt_style = 'wire', system
        FROM requests JOIN texts t ON t.id = text_id"""
    )
    assert sorted(found) == [("a", True, True, "Be brief."), ("b", False, False, "Be brief.")]
    assert project.column("SELECT count(DISTINCT sampling ->> 'temperature') FROM requests") == [2]


def test_a_template_uses_own_columns_where_a_row_has_them(project):
    project.recipe["splits"] = {"train": 1}
    rows = [
        {"id": str(n), "text": prose(n), "Grade": n or None, "task": f"Task {{words}} {n}"} for n in range(4)
    ]
    project.source("essays", rows, keep=["Grade", "task"]).model("alpha")
    project.generator("alpha", prompts="In {words} words, as a pupil of grade {grade}: {task}").build()
    asked = "SELECT source_id, list(prompt) FROM requests JOIN texts t ON t.id = text_id GROUP BY 1"
    prompts = dict(project.sql(asked))
    assert prompts["2"] == ["In 80 words, as a pupil of grade 2: Task {words} 2"]
    # The row without a grade gets a brief and a built-in prompt.
    assert len(prompts["0"]) == 2 and not any("pupil" in prompt for prompt in prompts["0"])


@pytest.mark.parametrize("write", [prose, thai_prose])
def test_a_text_without_a_topic_gets_a_brief_that_its_draft_is_asked_from(project, write):
    project.recipe["splits"] = {"train": 1}
    project.source("bare", [{"text": write(n, 400)} for n in range(3)]).model("alpha").generator(
        "alpha"
    ).build()
    rows = project.sql(
        "SELECT topic, prompt FROM requests JOIN texts t ON t.id = text_id WHERE examples = []"
    )
    assert len(rows) == 3 and all(topic and prompt.endswith(topic) for topic, prompt in rows)


def test_a_draft_that_waits_for_its_brief_has_a_preview(project):
    recipe = load_recipe(project.source("news", 1).model("alpha").generator("alpha").save().folder)
    writer = DraftWriter(recipe.generators[0], recipe)
    row = {
        "source": "news",
        "language": "en",
        "domain": None,
        "split": "train",
        "text": prose(1),
        "words": 80,
        "chars": 500,
    }
    context = JobContext("key", check_reply)
    assert writer.preview(context, row | {"topic": "Ice"}) is None
    prompt = writer.preview(context, row | {"topic": None}).prompt
    assert "80 words" in prompt and prompt.endswith("[the brief that is written first]")


@pytest.mark.parametrize(
    ("settings", "held_out", "message"),
    [
        ({"styles": ["plan"]}, [], 'names "plan".* plain, terse'),
        ({"styles": ["plain"], "method": "continuation"}, [], "only a chat model's drafts"),
        ({"styles": ["persona"]}, ["persona"], "no style to use outside test"),
        ({"prompts": ["{words} words for {grade}: {topic}"]}, [], r"uses \{grade\}.* keep"),
        ({"prompts": ["Write {words} words."]}, [], r"has no \{topic\}"),
    ],
)
def test_a_mistake_in_the_prompts_is_named(project, settings, held_out, message):
    project.source("news", 5).model("alpha").generator("alpha", **settings).hold_out(styles=held_out)
    with pytest.raises(InputError, match=message):
        project.build()
