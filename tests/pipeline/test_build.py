import json
from collections import Counter

import pytest
from standin import prose, thai_prose

from corpus.errors import InputError
from corpus.schema import PROVENANCES


def test_groups_hold_four_classes_and_calibration_only_humans(project):
    summary = project.source("news", license="CC-BY-4.0").four_classes().build()
    groups = project.sql("SELECT any_value(split), list(provenance) FROM texts GROUP BY group_id")
    for split, classes in groups:
        assert sorted(classes) == (["human"] if split == "calibration" else sorted(PROVENANCES))
    assert summary.groups == {"groups": 40, "four_class": 34, "matched": 34, "incomplete": 0}
    assert project.column("SELECT DISTINCT license FROM texts") == ["CC-BY-4.0"]
    assert project.column("SELECT DISTINCT generator_revision FROM texts WHERE provenance LIKE '%_ai'") == [
        "r1"
    ]
    assert project.violations() == []


def test_every_request_is_stored_with_its_settings(project):
    project.source("news", 10).four_classes().build()
    made = {line.split()[1] for line in project.calls() if not line.startswith("load")}
    assert set(project.column("SELECT id FROM requests")) == made
    sampling = json.loads(project.column("SELECT sampling FROM requests")[0])
    assert {"temperature", "top_p", "top_k", "repetition_penalty", "max_tokens"} <= sampling.keys()


def test_a_draft_prompt_holds_the_topic_and_none_of_the_original(project):
    project.source("news", 10).model("alpha").generator("alpha").build()
    rows = project.sql(
        """SELECT r.prompt, h.topic, h.text FROM requests r JOIN texts d ON d.id = r.text_id
        JOIN texts h ON h.group_id = d.group_id AND h.provenance = 'human'"""
    )
    assert rows
    for prompt, topic, text in rows:
        assert prompt.endswith(topic) and text[:30] not in prompt


def test_an_unchanged_rerun_loads_no_model(project):
    project.source("news").four_classes().build()
    before = project.sql("FROM texts ORDER BY id")
    project.calls()
    assert project.build().requests == 0
    assert project.calls() == []
    assert project.sql("FROM texts ORDER BY id") == before


def test_a_new_generator_makes_only_its_own_requests(project):
    project.source("news").model("alpha").generator("alpha").build()
    project.calls()
    project.model("beta").generator("beta").build()
    assert {line.split()[0] for line in project.calls()} == {"load", "beta"}


def test_a_higher_limit_keeps_splits_and_replies(project):
    project.source("news", 100, limit=30).four_classes().build()
    before, requests = (
        project.sql("SELECT id, split FROM texts WHERE split <> 'calibration'"),
        set(project.calls()),
    )
    project.source("news", 100, limit=70).build()
    assert set(before) <= set(project.splits().items())
    assert requests & set(project.calls()) == {"load alpha"}
    assert project.sql("FROM rejections WHERE reason = 'unplanned'") == []


def test_models_load_in_the_order_of_lineage(project):
    project.source("news", 20).model("editor").model("alpha").model("beta").generator("alpha").generator(
        "beta"
    )
    project.rewriter("polish", "editor").build()
    loads = [line for line in project.calls() if line.startswith("load")]
    assert len(loads) == 3 and loads[-1] == "load editor"


def test_a_sampled_plan_is_even_and_survives_a_new_generator(project):
    project.recipe["plan"] = {"drafts_per_group": 1, "rewrites_per_parent": 2}
    project.source("news", 60).model("alpha").model("beta").generator("alpha").generator("beta")
    for method in ("polish", "paraphrase", "style"):
        project.rewriter(method, "alpha", applies_to=["raw_ai"])
    project.build()
    drafts = Counter(
        project.column("SELECT generator FROM texts WHERE provenance = 'raw_ai' AND split = 'train'")
    )
    rewrites = Counter(
        project.column("SELECT method FROM texts WHERE parent_id IS NOT NULL AND split = 'train'")
    )
    assert sorted(drafts.values()) == [18, 18] and sorted(rewrites.values()) == [24, 24, 24]
    assert project.model("gamma").generator("gamma").build().requests == 0


def test_a_lost_draft_is_explained_and_takes_its_rewrites_along(project):
    project.recipe["splits"] = {"train": 1}
    summary = project.source("news", 10).four_classes(refuse="topic 3$").build()
    lost = project.sql(
        "SELECT provenance, reason FROM rejections WHERE source_id = 'news3' AND id IS NOT NULL"
    )
    assert sorted(lost) == [("raw_ai", "refusal"), ("rewritten_ai", "parent_rejected")]
    assert summary.groups["incomplete"] == 1
    assert project.violations() == []
    assert "news3" not in project.freeze(complete_groups=True).read("train")["source_id"].to_pylist()


def test_a_dry_run_writes_nothing_and_estimates_the_work(project):
    summary = project.source("news").four_classes().build(dry_run=True)
    assert {entry["step"]: entry["texts"] for entry in summary.pending} == dict.fromkeys(
        ["alpha-draft", "polish", "paraphrase"], 34
    )
    assert summary.calibration == [
        {"language": "en", "clusters": 6, "needed_for_1%": 299, "needed_for_0.1%": 2995}
    ]
    assert sorted(path.name for path in project.folder.iterdir()) == ["corpus.toml", "news.jsonl"]
    estimated = sum(entry["requests"] for entry in summary.pending)
    assert 0.3 < estimated / project.build().requests < 2


def test_a_missing_topic_is_written_once_for_a_group(project):
    project.recipe["splits"] = {"train": 1}
    project.source("bare", [{"text": prose(n)} for n in range(5)], topic_writer="namer")
    project.model("namer").model("alpha").model("beta").generator("alpha").generator("beta").build()
    assert sum(line.startswith("namer") for line in project.calls()) == 5
    found = (
        "SELECT count(DISTINCT topic), any_value(topic_writer_family) FROM texts WHERE provenance = 'raw_ai'"
    )
    assert project.sql(found) == [(5, "namer")]
    assert project.violations() == []


def test_a_continuation_holds_none_of_its_opening(project):
    project.source("news", 10).model("alpha").generator("alpha", method="continuation").build()
    rows = project.sql("SELECT prompt, text, method FROM texts t JOIN requests r ON r.text_id = t.id")
    assert rows and all(
        method == "continuation" and prompt.split("\n")[-1] not in text for prompt, text, method in rows
    )


def test_thai_originals_get_thai_prompts_and_thai_groups(project):
    rows = [{"id": str(n), "topic": f"เรื่องที่ {n}", "text": thai_prose(n, 120)} for n in range(8)]
    project.source("thai", rows).four_classes().build()
    assert project.sql("SELECT count(DISTINCT provenance), list(DISTINCT language) FROM texts") == [
        (4, ["th"])
    ]
    assert all("ภาษา" in prompt for prompt in project.column("SELECT prompt FROM requests"))


def test_a_long_document_becomes_passages_in_one_split(project):
    project.recipe["text"] = {"max_words": 100}
    text = "\n\n".join(f"<p>{prose(n, 50)}</p>" for n in range(9))
    project.source("books", [{"id": "book", "text": text}]).build()
    rows = project.sql("SELECT text, raw_text, words, split, group_id FROM texts")
    rows.sort(key=lambda row: text.index(row[1]))
    assert len(rows) == len({row[4] for row in rows}) == 5 and len({row[3] for row in rows}) == 1
    assert all(50 <= row[2] <= 100 and row[1].removeprefix("<p>").startswith(row[0][:20]) for row in rows)
    assert "".join(row[1] for row in rows) == text
    assert project.violations() == []


def test_users_add_a_rewriter_in_a_file_beside_the_recipe(project):
    (project.folder / "mine.py").write_text(
        "def shout(text, random, words):\n    return text[:words].upper() + text[words:]\n"
    )
    project.source("news", 10).rewriter("mine.py:shout", name="loud", options={"words": 20}).build()
    assert project.sql("SELECT DISTINCT provenance, rewriter_family FROM texts WHERE rewriter = 'loud'") == [
        ("ai_edited_human", "shout")
    ]
    assert project.violations() == []


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (
            lambda p: p.recipe["sources"][0].update(limt=3),
            'unknown key "limt" in sources "news". Did you mean "limit"',
        ),
        (lambda p: p.recipe["sources"][0].update(path="gone.csv"), "gone.csv"),
        (lambda p: p.recipe["sources"][0].update(columns={"text": "body"}), "body"),
        (lambda p: p.recipe.update(splits={"train": 0.8, "test": 0.1}), "add up to 0.9"),
        (lambda p: p.hold_out(generators=["claud"]), 'hold_out.generators .* "claud".* alpha'),
        (lambda p: p.hold_out(rewriters=["dipper"]), 'hold_out.rewriters .* "dipper"'),
        (lambda p: p.hold_out(sources=["blogs"]), 'hold_out.sources .* "blogs".* news'),
        (lambda p: p.hold_out(sources=["news"]), "nothing to train on"),
        (lambda p: p.hold_out(generators=["alpha"]), "every generator is held out"),
        (lambda p: p.generator("nobody"), 'names "nobody".* alpha'),
        (lambda p: p.rewriter("polsh", "alpha"), "Use: polish"),
        (lambda p: p.rewriter("style"), "needs a model"),
        (lambda p: p.rewriter("style", "alpha", after="style"), "circle"),
        (lambda p: p.recipe["generators"][0].update(prompts=["{topic} like {text}"]), r"uses \{text\}"),
        (lambda p: p.recipe["models"][0].update(api_key_env="NO_SUCH_KEY"), "NO_SUCH_KEY is not set"),
    ],
)
def test_a_mistake_is_named_before_any_model_loads(project, mistake, message):
    mistake(project.source("news", 10).four_classes())
    with pytest.raises(InputError, match=message):
        project.build()
    assert project.calls() == []


@pytest.mark.parametrize(
    "setting",
    [{"api_key_env": "sk-secret"}, {"url": "http://me:sk-secret@127.0.0.1/v1"}, {"api_key": "sk-secret"}],
)
def test_a_key_pasted_into_the_recipe_is_refused_and_not_repeated(project, cli, setting):
    project.source("news", 5).model("alpha").recipe["models"][0].update(setting)
    project.save()
    code, out, err = cli("build")
    assert code == 2 and "api_key_env" in err and "sk-secret" not in out + err
