import doctest
import json
import re
import shlex
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"
TEXTS = ["The rain fell all day, so we stayed at home.", "วันนี้ฝนตกหนักมาก ฉันจึงทำงานอยู่ที่บ้าน"]


@pytest.fixture
def texts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("texts.jsonl").write_text("\n".join(json.dumps({"text": text}) for text in TEXTS))
    return "texts.jsonl"


def fits(cli, *arguments):
    code, out, err = cli("tokens", *arguments, "--json")
    assert code == 0, err
    return {fit["language"]: fit for fit in json.loads(out)}, err


def test_an_english_vocabulary_shows_as_unknown_tokens(cli, texts):
    fit, err = fits(cli, "google-bert/bert-base-uncased", texts)
    assert (fit["en"]["words"], fit["en"]["tokens"], fit["en"]["unknown_rate"]) == (10, 12, 0)
    assert fit["th"]["unknown_rate"] > 0.5
    assert "in th." in err


def test_a_byte_level_vocabulary_shows_as_parts_of_characters(cli, texts):
    fit, err = fits(cli, "FacebookAI/roberta-base", texts)
    assert (fit["en"]["fragment_rate"], fit["en"]["suitable"]) == (0, True)
    assert (fit["th"]["unknown_rate"], fit["th"]["suitable"]) == (0, False)
    assert fit["th"]["fragment_rate"] > 0.9
    assert "multilingual" in err


def test_a_multilingual_vocabulary_suits_both(cli, texts):
    fit, err = fits(cli, "FacebookAI/xlm-roberta-base", texts)
    assert fit["en"]["suitable"] and fit["th"]["suitable"]
    assert "multilingual" not in err


def test_the_sample_limits_each_language(cli, texts):
    fit, _ = fits(cli, "FacebookAI/roberta-base", texts, texts, texts, "--sample", 2)
    assert (fit["en"]["texts"], fit["th"]["texts"]) == (2, 2)


def test_errors_name_the_cause(cli, texts, tmp_path):
    Path("bodies.jsonl").write_text('{"body": "Text"}')
    for arguments, cause in [
        ([tmp_path], "corpus build"),
        ([tmp_path, "missing.csv"], "missing.csv"),
        ([tmp_path, "bodies.jsonl"], "body"),
        ([tmp_path, texts], "Cannot load the tokenizer"),
    ]:
        code, _, err = cli("tokens", *arguments)
        assert (code, cause in err) == (2, True), err


def test_the_page_s_commands_run(cli, texts):
    Path("corpus.toml").write_text(f'[text]\nmin_words = 1\n[[sources]]\nname = "a"\npath = "{texts}"\n')
    for step in (["build"], ["freeze", "v1"]):
        code, _, err = cli(*step)
        assert code == 0, err
    commands = re.findall(r"^corpus (tokens .*)", (DOCS / "thai.md").read_text(), re.MULTILINE)
    assert len(commands) == 3
    for command in commands:
        code, out, err = cli(*shlex.split(command, comments=True))
        assert code == 0, err
        assert re.findall(r"^ *(en|th) ", out, re.MULTILINE) == ["en", "th"]


@pytest.mark.parametrize("page", ["text.md", "thai.md"])
def test_the_page_s_examples_run(page):
    failed, attempted = doctest.testfile(str(DOCS / page), module_relative=False, encoding="utf-8")
    assert attempted and not failed
