"""The probe finds artefacts that no feature names, and leaves style alone."""

import random
import re

import pyarrow as pa
import pytest
from standin import prose

from corpus.audit.balance import class_gaps
from corpus.audit.probe import LIMIT, probe, read_sample
from corpus.errors import CheckError
from corpus.records import digest


def probed(change, pairs=100):
    rows = [
        {"text": text, "provenance": provenance, "group_id": digest(n), "cluster_id": digest(n)}
        for n in range(pairs)
        for provenance, text in (("human", prose(n)), ("raw_ai", change(prose(f"m{n}"))))
    ]
    return probe(read_sample(pa.Table.from_pylist(rows), "text"), "human", "raw_ai")


@pytest.mark.parametrize(
    ("change", "shown"),
    [
        (lambda text: text.replace(". ", " . ", 1), " . "),
        (lambda text: text.replace(". ", " @-@ ", 1), "@-@"),
        (lambda text: text.replace(". ", "!! ", 1), "!!"),
        (lambda text: re.sub(r"\. ([A-Z])", r". 🙂 \1", text, count=1), "🙂"),
        (lambda text: f"BREAKING NEWS {text}", "BREAKING NEWS"),
        (lambda text: f"{text} Thanks for reading.", "Thanks for reading."),
    ],
)
def test_an_artefact_that_no_feature_names_is_refused_and_shown(change, shown):
    found = probed(change)
    assert found["low"] > LIMIT
    assert shown in found["features"][0]["example"]


def test_an_artefact_in_half_of_a_class_is_refused():
    chance = random.Random(0)
    assert probed(lambda text: text.replace(". ", ".~ ", chance.random() < 0.5), pairs=300)["low"] > LIMIT


def test_vocabulary_and_a_fondness_for_marks_are_no_shortcut():
    chance = random.Random(0)

    def styled(text):
        text = text.replace("a", "o")
        return re.sub(r"(\w+) (\w+)\. ", r'\1: "\2". ', text, count=1) if chance.random() < 0.6 else text

    assert probed(styled, pairs=300)["auroc"] < 0.58


@pytest.mark.parametrize("matched", [0, 25])
def test_with_few_matched_groups_all_of_train_is_judged(project, matched):
    rows = [{"text": prose(n)} for n in range(100)]
    rows += [{"text": f"{prose(f'm{n}')} Posted by admin.", "provenance": "raw_ai"} for n in range(100)]
    for n in range(matched):
        rows += [
            {"group": n, "text": prose(f"{n}{kind}"), "provenance": kind} for kind in ("human", "raw_ai")
        ]
    project.source("set", rows).build()
    with pytest.raises(CheckError, match=r"all of train.*Posted by admin"):
        project.freeze(accept_shortcuts=False)
    assert "admin" not in (project.freeze(without_text=True).path / "manifest.json").read_text()


def test_a_genre_that_lacks_a_class_in_train_is_named():
    cells = [
        ("news", "human"),
        ("news", "raw_ai"),
        ("essays", "raw_ai"),
        ("essays", "rewritten_ai"),
        (None, "human"),
    ]
    rows = [
        {"split": "train", "source": "mail", "domain": domain, "provenance": kind} for domain, kind in cells
    ]
    rows.append({"split": "test", "source": "mail", "domain": "essays", "provenance": "human"})
    gaps = class_gaps(pa.Table.from_pylist(rows))
    assert gaps == [
        'In train, "essays" has AI rows (2) and no human.',
        'In train, "mail" has humans (1) and no AI row.',
    ]
