from datetime import datetime

import numpy as np
import pytest
from standin import prose, reword, thai_prose

from corpus.columns import to_table
from corpus.generators.partners import cut_partners
from corpus.records import TEXTS, sha256
from corpus.thai import count_words


def row(name, text, provenance, group="g", **columns):
    generated_at = None if provenance == "human" else datetime(2024, 1, 1)
    measures = {"chars": len(text), "words": count_words(text), "text_sha256": sha256(text)}
    made = {"provenance": provenance, "generated_at": generated_at, "raw_text": text}
    return {"id": name, "group_id": group, "text": text} | measures | made | columns


def treated(rows, dead=()):
    live = np.array([one["id"] not in dead for one in rows])
    return cut_partners(to_table(rows, TEXTS), live).to_pylist()


@pytest.mark.parametrize("write", [prose, thai_prose])
def test_the_group_of_a_cut_draft_loses_its_endings_once(write):
    rows = [
        row("other", write(1, 200), "human", group="h"),
        row("human", write(2, 200), "human", cut="start"),
        row("cut", write(3, 170), "raw_ai", cut="both"),
        row("whole", write(4, 200), "raw_ai"),
        row("dead", write(5, 200), "raw_ai"),
    ]
    after = treated(rows, dead=["dead"])
    assert [one["cut"] for one in after] == [None, "both", "both", "end", None]
    for old, new in zip(rows, after, strict=True):
        text = new["text"]
        assert new["raw_text"] == old["text"] and old["text"].startswith(text)
        assert (new["chars"], new["words"], new["text_sha256"]) == (
            len(text),
            count_words(text),
            sha256(text),
        )
        assert (0.75 < len(text) / old["chars"] < 0.95) == (old["id"] in ("human", "whole"))
    assert treated(after, dead=["dead"]) == after


def test_an_edit_is_cut_where_its_parent_was():
    body = prose(1, 170)
    ending = prose(2, 30)
    edited_body = f"{prose(3, 60)} {reword(body, 0, 0.3)}"
    rows = [
        row(
            "edit",
            f"{edited_body} {reword(ending, 0, 0.3)}",
            "ai_edited_human",
            parent_id="human",
            edit_ratio=0.4,
        ),
        row("human", f"{body} {ending}", "human"),
        row("draft", prose(4, 170), "raw_ai", cut="end"),
    ]
    edit, human, _ = treated(rows)
    assert (human["text"], edit["text"], edit["edit_ratio"]) == (body, edited_body, None)


def test_a_rejected_draft_cuts_nothing():
    rows = to_table([row("human", prose(1), "human"), row("draft", prose(2), "raw_ai", cut="end")], TEXTS)
    assert cut_partners(rows, np.array([True, False])) is rows
