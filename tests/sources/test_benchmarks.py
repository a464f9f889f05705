import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from corpus.errors import InputError

RAID = """id,adv_source_id,source_id,model,decoding,repetition_penalty,attack,domain,title,prompt,generation
h,h,h,human,,,none,news,Rain,,It rained.
h1,h,h,human,,,homoglyph,news,Rain,,It rаined.
h2,h,h,human,,,paraphrase,news,Rain,,Rain fell.
m,m,h,llama-chat,greedy,no,none,news,Rain,Write,Clouds came.
m1,m,h,llama-chat,greedy,no,perplexity_misspelling,news,Rain,Write,Clowds came.
"""


def test_raid_keeps_attacked_humans_human(read):
    found = read(RAID, "train.csv", format="RAID")
    assert found.values("provenance", "method", "perturbed", "generator_family", "benchmark_label") == [
        ("human", None, False, None, "human"),
        ("human", "homoglyph", True, None, "human"),
        ("ai_edited_human", "paraphrase", False, None, "human"),
        ("raw_ai", None, False, "llama", "machine"),
        ("rewritten_ai", "misspelling", True, "llama", "machine"),
    ]
    assert found.by_id["m1"]["parent_id"] == found.by_id["m"]["id"]
    assert len(set(found.values("group_id", "topic", "benchmark_split"))) == 1
    assert found.rows[0]["benchmark_split"] == "train"


def test_raid_attack_can_be_read_without_its_parents(read):
    found = read(RAID, "a.csv", format="raid", where="attack = 'homoglyph'")
    assert found.values("source_id", "parent_id") == [("h1", None)]


def test_official_test_set_keeps_every_id_and_text(read):
    content = 'id,generation\na," Two\r\nlines "\nb,\nc," Two\r\nlines "\n'
    found = read(content, "test.csv", format="raid", role="benchmark")
    assert found.values("source_id", "text") == [("a", " Two\r\nlines "), ("b", ""), ("c", " Two\r\nlines ")]
    assert set(found.values("provenance", "benchmark", "benchmark_split")) == {(None, True, "test")}
    with pytest.raises(InputError, match='role = "benchmark"'):
        read("id,generation\na,Text\n", "test.csv", format="raid")


def test_official_test_set_without_ids_keeps_its_copies(read):
    found = read("text,label,src\n" + "Same,1,cmv_human\n" * 3, "test.csv", format="mage", role="benchmark")
    assert len(set(found.values("id"))) == len(found.by_id) == 3


def test_mage_zero_is_machine(read):
    opening = "One two three four five six seven eight nine ten. " * 3
    rows = [
        "a,1,sci_gen_human",
        f"{opening}The model went on.,0,roct_machine_continuation_flan_t5_large",
        "c,0,sci_gen_machine_specified_13B",
        "d,0,cnn_human_para",
        "e,0,cnn_gpt4_para",
        "f,0,cmv_human",
    ]
    found = read("\n".join(["text,label,src", *rows]), "valid.csv", format="mage")
    assert found.values("text", "provenance", "domain", "generator_family", "benchmark_label") == [
        ("a", "human", "sci_gen", None, "1"),
        ("The model went on.", "raw_ai", "roct", "t5", "0"),
        ("c", "raw_ai", "sci_gen", "llama", "0"),
        ("d", "ai_edited_human", "cnn", None, "0"),
        ("e", "rewritten_ai", "cnn", "gpt", "0"),
    ]
    assert [(row["line"], row["reason"]) for row in found.rejections] == [(7, "bad_provenance")]


def test_detectrl_polished_humans_are_edited_and_plain_ones_have_no_model(read):
    kinds = [
        ("a", "human", "abstract"),
        ("a", "human", "abstract"),
        ("b", "human", "paraphrase_polish_human"),
        ("c", "llm", "direct_prompt"),
        ("d", "llm", "paraphrase_dipper_llm"),
        ("e", "human", "perturbation_character_human"),
        ("f", "human", "paraphrase_polish_llm"),
        ("g", "llm", "paraphrase_polish_human"),
    ]
    rows = [
        {"text": text, "label": label, "data_type": kind, "llm_type": "Claude-instant"}
        for text, label, kind in kinds
    ]
    found = read(json.dumps(rows), "a.json", format="detectrl")
    assert found.values("provenance", "generator_family", "rewriter_model_family", "perturbed") == [
        ("human", None, None, False),
        ("ai_edited_human", None, "claude", False),
        ("raw_ai", "claude", None, False),
        ("rewritten_ai", "claude", "t5", False),
        ("human", None, None, True),
        ("rewritten_ai", "claude", "claude", False),
        ("raw_ai", "claude", None, False),
    ]
    assert found.counts == {"duplicate": 1}


def test_detectrl_file_names_give_the_domain_and_tell_of_mixed_texts(read):
    rows = json.dumps(
        [{"text": "a", "label": "human"}, {"text": "b", "label": "llm", "data_type": "direct_prompt"}]
    )
    found = read(rows, "multi_domains_yelp_review_test.json", format="detectrl")
    assert found.values("provenance", "domain") == [("human", "yelp_review"), ("raw_ai", "yelp_review")]
    found = read(rows, "human_centered_mixing_train.json", format="detectrl")
    assert found.values("provenance", "benchmark_label") == [("ai_edited_human", "human"), ("raw_ai", "llm")]


def test_m4_completion_comes_without_its_prompt(read):
    human = {"text": "h", "model": "bloomz", "prompt": "Why is it so? "}
    apart = read([human | {"machine_text": "Q: Why? One.", "machine_answer": "One."}], format="m4")
    joined = read([human | {"machine_text": "Why is it so? Two."}], format="m4")
    assert (apart.values("text"), joined.values("text")) == (["h", "One."], ["h", "Two."])


def test_half_an_emoji_in_a_list_of_answers_costs_only_itself(read):
    row = {"question": "Why?", "human_answers": json.dumps(["So \ud83d"]), "chatgpt_answers": ["Because"]}
    assert read([row], format="hc3").values("text") == ["So ", "Because"]


def test_mage_testbed_has_only_text_and_label(read):
    assert read("text,label\na,1\nb,0\n", "a.csv", format="mage").values("provenance") == ["human", "raw_ai"]


def test_pan_paraphrase_models_are_rewrites(read):
    found = read([{"id": 1, "text": "a", "label": 1, "model": "gemini-pro-paraphrase"}], format="pan")
    assert found.values("provenance", "method", "rewriter_model_family") == [
        ("rewritten_ai", "paraphrase", "gemini")
    ]


@pytest.mark.parametrize(("refined", "parent"), [("ai_edited_human", 0), ("rewritten_ai", 1)])
def test_detectrl_x_makes_the_user_say_what_refined_text_is(read, refined, parent):
    row = {
        "human_written_text": "h",
        "llm_generated_text": "m",
        "llm_refined_text": "r",
        "model": "qwen-max",
        "split": "train",
    }
    with pytest.raises(InputError, match="Say which"):
        read(json.dumps([row]), "test.json", format="detectrl-x")
    found = read(
        json.dumps([row, row]), "test.json", format="detectrl-x", classes={"llm_refined_text": refined}
    )
    assert found.values("provenance") == ["human", "raw_ai", refined]
    assert found.rows[2]["parent_id"] == found.rows[parent]["id"]
    assert (found.counts, set(found.values("benchmark_split"))) == ({"duplicate": 3}, {"train"})


def test_m4_files_share_their_humans_whatever_they_call_them(read, tmp_path):
    files = {
        "a": {"human_text": "h", "machine_text": "m1", "model": "cohere", "source": "arxiv", "source_ID": 1},
        "b": {"abstract": "h", "machine_abstract": "m2", "model": "bigscience/bloomz", "source": "arxiv"},
        "c": {"human_text": ["h", "h2"], "machine_text": ["m3"], "model": "davinci", "source": "arxiv"},
    }
    for name, row in files.items():
        (tmp_path / f"{name}.jsonl").write_text(json.dumps(row))
    found = read(path="*.jsonl", format="m4")
    assert dict(found.values("text", "generator_family")) == {
        "h": None,
        "h2": None,
        "m1": "cohere",
        "m2": "bloom",
        "m3": "gpt",
    }
    assert (len(set(found.values("group_id"))), found.counts) == (1, {"duplicate": 2})


@pytest.mark.parametrize(("name", "domain"), [("coling", "sub_source"), ("pan", "genre")])
def test_coling_and_pan_one_is_machine(read, name, domain):
    rows = [
        {"id": label, "text": model, "label": label, "model": model, domain: "news"}
        for label, model in enumerate(["human", "gpt-4o"])
    ]
    assert read(rows, format=name).values("source_id", "provenance", "generator_family", "domain") == [
        ("0", "human", None, "news"),
        ("1", "raw_ai", "gpt", "news"),
    ]


def test_hc3_answers_to_a_question_are_one_group(read):
    rows = [
        {"question": "Why?", "human_answers": ["h1", "h2"], "chatgpt_answers": ["m"], "source": "eli5"},
        {"question": "How?", "human_answers": ["h1"], "chatgpt_answers": [], "source": "eli5"},
    ]
    found = read(rows, format="hc3")
    assert found.values("text", "provenance", "topic") == [
        ("h1", "human", "Why?"),
        ("h2", "human", "Why?"),
        ("m", "raw_ai", "Why?"),
        ("h1", "human", "How?"),
    ]
    assert (len(set(found.values("group_id"))), found.counts) == (2, {"empty_text": 1})


def test_beemo_edits_are_all_of_ai_origin(read, tmp_path):
    row = {"id": 3, "category": "Open QA", "model": "mistralai/Mistral-7B", "prompt": "Why?"}
    row |= {"model_output": "m", "human_output": "h", "human_edits": "e"}
    row |= {"llama-3.1-70b_edits": str([{"P1": "it's"}, {"P2": "l2"}]), "gpt-4o_edits": str([{"P1": "g"}])}
    pq.write_table(pa.Table.from_pylist([row]), tmp_path / "a.parquet")
    draft, human, *edits = read(path="a.parquet", format="beemo").rows
    assert (human["provenance"], human["group_id"]) == ("human", draft["group_id"])
    assert {(row["provenance"], row["parent_id"], row["generator_family"]) for row in edits} == {
        ("rewritten_ai", draft["id"], "mistral")
    }
    assert [(row["text"], row["rewriter_model_family"]) for row in edits] == [
        ("e", None),
        ("it's", "llama"),
        ("l2", "llama"),
        ("g", "gpt"),
    ]
