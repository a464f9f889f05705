import csv
import json
import random
import re
import shlex
from pathlib import Path

import pytest

from corpus.releases.overlap import overlap

DOCS = Path(__file__).parents[2] / "docs" / "similarity.md"


def prose(seed, words=90):
    rng = random.Random(seed)
    return " ".join("".join(rng.choices("abcdefghijklmnopqrstuvwxyz", k=5)) for _ in range(words)) + "."


def write(path, texts):
    Path(path).write_text(
        "".join(json.dumps({"id": name, "text": text}) + "\n" for name, text in texts.items())
    )


EXCERPT = prose(1)[120:419]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("train.jsonl", {f"train-{seed}": prose(seed) for seed in range(20)})
    write("test.jsonl", {"leak": f"<p>{prose(98, 10)} <b>{EXCERPT.upper()}</b></p>", "fresh": prose(99)})


def test_pair_comes_with_the_passage_on_each_side(cli):
    code, out, _ = cli("overlap", "train.jsonl", "test.jsonl", "--json")
    result = json.loads(out)
    (pair,) = result["pairs"]
    assert code == 1
    assert (pair["a"]["id"], pair["b"]["id"]) == ("train-1", "leak")
    assert pair["a"]["passages"] == [{"start": 120, "end": 419, "text": EXCERPT}]
    assert [passage["text"] for passage in pair["b"]["passages"]] == [EXCERPT.upper()]
    assert [(result["summary"][side]["matched"], result["summary"][side]["texts"]) for side in "ab"] == [
        (1, 20),
        (1, 2),
    ]


def test_report_names_the_pair_and_the_shares(cli):
    code, out, _ = cli("overlap", "train.jsonl", "test.jsonl")
    assert code == 1
    assert all(part in out for part in ("train-1 ~ leak", EXCERPT[:200], "50.0%", "1 matching pair."))


def test_no_overlap_exits_0(cli):
    code, out, _ = cli("overlap", "train.jsonl", "test.jsonl", "--containment", "0.95")
    assert (code, out.splitlines()[0]) == (0, "No overlap.")


def test_other_columns_and_odd_labels_do_not_refuse_a_file(cli):
    with Path("theirs.csv").open("w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file).writerows([["essay", "date", "provenance"], *[[prose(3), "soon", "web"]] * 2])
    code, out, _ = cli("overlap", "train.jsonl", "theirs.csv", "--b-column", "essay", "--json")
    assert (code, json.loads(out)["summary"]["b"]["matched"]) == (1, 2)


def test_rows_that_share_an_id_are_all_compared():
    Path("twice.jsonl").write_text(
        "".join(json.dumps({"id": 1, "text": prose(seed)}) + "\n" for seed in (4, 5))
    )
    assert overlap("train.jsonl", "twice.jsonl").summary()["b"]["matched"] == 2


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["nowhere.jsonl"], "nowhere.jsonl"),
        (["test.jsonl", "--b-column", "txt"], 'Set --b-column "'),
        (["test.jsonl", "--encoding", "klingon"], "klingon"),
    ],
)
def test_bad_input_exits_2_and_is_named(cli, arguments, named):
    code, _, err = cli("overlap", "train.jsonl", *arguments)
    assert code == 2
    assert named in err


def test_ids_cannot_drive_the_terminal(cli):
    write("test.jsonl", {"\x1b[2J[red]x": prose(1)})
    assert "\\x1b[2J[red]x" in cli("overlap", "train.jsonl", "test.jsonl")[1]


def test_manual_runs_and_traces_a_text_to_a_release(cli):
    (settings,) = re.findall(r"```toml\n(.*?)```", DOCS.read_text(), re.DOTALL)
    Path("corpus.toml").write_text(f'[[sources]]\nname = "essays"\npath = "train.jsonl"\n{settings}')
    Path("suspect.txt").write_text(EXCERPT)
    assert cli("build")[0] == cli("freeze", "v1")[0] == 0
    commands = re.findall(r"^corpus (overlap .*)", DOCS.read_text(), re.MULTILINE)
    assert [cli(*shlex.split(command, comments=True))[0] for command in commands] == [1, 1]
    (pair,) = overlap("suspect.txt", "releases/v1").details()
    assert pair["b"]["split"] in ("train", "dev", "calibration", "test")
    for code in re.findall(r"```python\n(.*?)```", DOCS.read_text(), re.DOTALL):
        exec(code, {})
