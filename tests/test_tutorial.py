"""The tutorial's and the README's own commands, on made-up texts, a stand-in engine and a tiny random model."""

import json
import re
import shlex
import shutil
import tomllib
from pathlib import Path

import pytest
from project import ENGINE
from standin import draft, prose

from corpus.models.training.probe_base import ENGLISH_BASE

ROOT = Path(__file__).parents[1]
#: Their first line says the same of the stand-in's texts as of a real model's, but for the numbers.
SAME_VERDICT = ("build", "strike", "freeze", "verify", "train", "score", "export", "app")


def blocks(page, kind):
    return re.findall(rf"^```{kind}\n(.*?)^```", (ROOT / page).read_text(encoding="utf-8"), re.S | re.M)


def sessions(page):
    """Each `corpus` command of the page's terminal sessions, with the output that is shown for it."""
    for block in blocks(page, "console"):
        for command, shown in re.findall(r"^\$ corpus (.*)\n((?:(?!\$ ).*\n)*)", block, re.M):
            yield shlex.split(command, comments=True), shown


def opening(output):
    return re.sub(r"\d[\d,]*", "N", output).split()[:4]


def use_recipe_of(page, project):
    project.recipe = tomllib.loads(blocks(page, "toml")[0])
    for model in project.recipe["models"]:
        model["engine"] = ENGINE
    project.save()


@pytest.fixture
def tiny_base(project, monkeypatch):
    """Random weights in a folder of the default model's name, which is found before the hub is asked."""
    import torch
    from tokenizers import ByteLevelBPETokenizer
    from transformers import LlamaConfig, LlamaModel, PreTrainedTokenizerFast

    monkeypatch.setattr("corpus.models.detectors.state_cache.cache_folder", lambda: project.folder / "cache")
    tokenizer = ByteLevelBPETokenizer()
    tokenizer.train_from_iterator(
        [prose(0, 5000)], vocab_size=1000, special_tokens=["<pad>"], show_progress=False
    )
    tokenizer.save("tokenizer.json")
    PreTrainedTokenizerFast(tokenizer_file="tokenizer.json", pad_token="<pad>").save_pretrained(ENGLISH_BASE)
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
    LlamaModel(LlamaConfig(vocab_size=1000, pad_token_id=0, **sizes)).save_pretrained(ENGLISH_BASE)


@pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed")
def test_the_tutorial_leads_from_human_texts_to_an_app(project, cli, tiny_base):
    rows = [{"topic": "a topic", "text": prose(n, 70 + n % 80)} for n in range(900)]
    for row in rows[:2]:
        row["text"] += " This is an encyclopedia article."
    Path("texts.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    Path("essay.txt").write_text(prose("essay"))
    use_recipe_of("docs/tutorial.md", project)

    out = ""
    for arguments, shown in sessions("docs/tutorial.md"):
        if "--serve" in arguments:
            continue
        if arguments[0] == "show":
            # As the reader is told to, take the first id that the last query gave.
            arguments[1] = out.splitlines()[2].split()[0]
        code, out, err = cli(*arguments)
        # Made-up words by one writer cannot meet the evaluation's targets.
        assert code == (1 if arguments[0] == "evaluate" else 0), (arguments, err)
        if arguments[0] in SAME_VERDICT:
            assert opening(out) == opening(shown), arguments

    assert project.column("SELECT count(DISTINCT provenance) FROM texts") == [4]
    assert project.column("SELECT count(*) FROM rejections WHERE reason = 'struck'")[0] >= 2
    assert Path("site/index.html").is_file()


def test_the_readme_leads_from_a_folder_to_a_checked_document(project, cli, tiny_base):
    Path("texts").mkdir()
    for n in range(1000):
        # Made as the stand-in makes its drafts, or the audit would rightly tell the two apart by length.
        topic = " and ".join(prose(f"topic {n}").split()[1:8:2])
        Path(f"texts/{n}.txt").write_text(draft(n, 70 + n % 80, topic))
    Path("essay.txt").write_text(prose("essay"))
    use_recipe_of("README.md", project)

    for line in blocks("README.md", "sh")[1].splitlines():
        code, out, err = cli(*shlex.split(line, comments=True)[1:])
        assert code == 0, (line, out, err)

    assert line.startswith("corpus detect") and out.splitlines()[0].endswith("(en, 80 words)")
