import pytest

from corpus.errors import InputError
from corpus.recipe import Recipe, Source
from corpus.sources import generator_family


def row(name, provenance, parent=None, **facts):
    return {"id": name, "text": f"Text of {name}.", "provenance": provenance, "parent": parent} | facts


def test_descendants_inherit_what_they_do_not_state(read):
    facts = {
        "license": "CC-BY-NC",
        "topic": "Rain",
        "domain": "news",
        "author": "Ann",
        "document": "d",
        "url": "u",
    }
    rows = [
        row("c", "Rewritten AI", "b", method="Zero-width space"),
        row("b", "rewritten_ai", "a", topic="Snow"),
        row("a", "raw_ai", generator="Llama-3-8B", **facts),
    ]
    c, b, a = read(rows, license="MIT").rows
    assert {name: c[name] for name in facts} == facts | {"topic": "Snow"}
    assert (c["parent_id"], b["parent_id"], c["group_id"]) == (b["id"], a["id"], a["group_id"])
    assert (c["generator_family"], b["rewriter_family"], a["rewriter_family"]) == ("llama", "unknown", None)
    assert (c["method"], c["perturbed"], b["perturbed"]) == ("zero_width_space", True, False)


def test_broken_lineage_is_rejected_with_its_descendants(read, humans):
    broken = {
        "missing_parent": [row("lost", "ai_edited_human", "nobody")],
        "parent_rejected": [row("heir", "ai_edited_human", "lost")],
        "bad_lineage": [
            row("self", "rewritten_ai", "self"),
            row("x", "rewritten_ai", "y"),
            row("y", "rewritten_ai", "x"),
            row("origin", "rewritten_ai", "ok0"),
            row("draft", "raw_ai", "ok0"),
            row("moved", "ai_edited_human", "ok0", group="elsewhere"),
            row("other", "rewritten_ai", "a", generator="claude"),
        ],
        "bad_provenance": [row("odd", "cyborg"), row("blank", None), row("fake", "human", generator="gpt-4")],
    }
    rows = [row for rows in broken.values() for row in rows]
    found = read([*humans, row("a", "raw_ai", generator="gpt-4"), *rows])
    assert found.reasons == {row["id"]: reason for reason, rows in broken.items() for row in rows}


def test_copy_of_a_rejected_row_is_not_called_a_duplicate(read, humans):
    assert read([*humans, *[row("lost", "ai_edited_human", "nobody")] * 2]).counts == {"missing_parent": 2}


def test_child_of_a_filtered_parent_goes_too_and_is_no_fault(read):
    rows = [row("h", "human"), row("a", "raw_ai"), *(row(name, "rewritten_ai", "a") for name in "bcd")]
    assert read(rows, where="provenance <> 'raw_ai'").counts == {"where": 1, "parent_rejected": 3}


def test_derived_row_may_come_without_a_parent(read):
    found = read([row("b", "rewritten_ai")])
    assert found.values("parent_id", "generator_family", "rewriter_family") == [(None, "unknown", "unknown")]


def test_parent_ids_that_pandas_made_floats_are_found(read):
    a, b = read("id,text,provenance,parent\n1,a,raw_ai,\n2,b,rewritten_ai,1.0\n", "a.csv").rows
    assert b["parent_id"] == a["id"]


def test_ai_text_is_never_taken_for_human(read):
    rows = [{"text": "a", "generator": "gpt-4"}]
    with pytest.raises(InputError, match="no provenance"):
        read(rows)
    assert read(rows, provenance="raw_ai").values("provenance") == ["raw_ai"]


def test_own_labels_map_to_classes(read):
    keys = {
        "columns": {"provenance": "label"},
        "classes": {"0": "human", "1": "raw_ai"},
        "generator": "gpt-4",
    }
    found = read([{"text": "a", "label": 0}, {"text": "b", "label": 1}], **keys)
    assert found.values("provenance", "generator_family") == [("human", None), ("raw_ai", "gpt")]


def test_human_opening_is_no_part_of_a_continuation(read):
    opening = "The river rose early\nthat year."
    rows = [
        row("h", "human", group="g", text=f"{opening} Nobody was ready."),
        row(
            "shared",
            "raw_ai",
            group="g",
            method="continuation",
            text="The river rose early that year. Boats sank.",
        ),
        row("given", "raw_ai", opening="The river", text="The river froze. Skaters came."),
        row("absent", "raw_ai", opening="The river", text="It froze. Skaters came."),
        row("draft", "raw_ai", group="g", text=f"{opening} Fish left."),
    ]
    found = read(rows)
    assert found.values("text")[1:] == ["Boats sank.", "Skaters came.", rows[3]["text"], rows[4]["text"]]
    assert found.values("raw_text") == [row["text"] for row in rows]


def test_model_names_map_to_families():
    expected = {
        "gpt": ["gpt-4o", "ChatGPT", "text-davinci-003", "o1-mini", "gpt2"],
        "claude": ["claude-3-opus", "Claude-instant", "anthropic/claude-3.5"],
        "llama": ["meta-llama/Llama-2-70b", "65B", "vicuna-13b"],
        "t5": ["flan_t5_large", "t0_3b"],
        "mistral": ["Mixtral-8x7B"],
        "qwen": ["Qwen/Qwen3-8B"],
        "marian": ["Helsinki-NLP/opus-mt-en-de"],
        "gpt-neo": ["gpt_j"],
        "wangchanglm": ["wangchanglm-7.5B-sft-en"],
    }
    recipe = Recipe(sources=[Source(name="s", path="a")])
    for family, names in expected.items():
        assert [generator_family(name, recipe) for name in names] == [family] * len(names)


@pytest.mark.parametrize(
    ("rewriter", "recipe", "expected"),
    [
        ("claude-3-opus", {}, ("claude-3-opus", "claude")),
        ("DIPPER", {}, ("dipper", "t5")),
        ("bypassgpt.ai", {}, ("bypassgpt.ai", None)),
        ("humbot.ai", {"families": {"humanizer": "*.ai"}}, ("humanizer", None)),
        ("GPT-4-turbo", {"families": {"gpt4": "gpt-4*"}}, ("gpt4", "gpt4")),
        ("acme-2", {"splits": {"hold_out": {"generators": "Acme"}}}, ("acme-2", "Acme")),
        ("dipper-xxl", {"splits": {"hold_out": {"rewriters": "dipper"}}}, ("dipper", "t5")),
        (
            "DeepSeek-R1-Distill-Llama",
            {"splits": {"hold_out": {"generators": "llama"}}},
            ("deepseek-r1-distill-llama", "llama"),
        ),
        (
            "claude-3",
            {"families": {"editors": "c*"}, "splits": {"hold_out": {"generators": "claude"}}},
            ("editors", "claude"),
        ),
    ],
)
def test_held_out_family_cannot_hide_behind_a_rewriters_name(read, rewriter, recipe, expected):
    found = read([row("e", "ai_edited_human", rewriter=rewriter)], recipe=recipe)
    assert found.values("rewriter_family", "rewriter_model_family") == [expected]
