import json
import math

import numpy as np
import pyarrow as pa
import pyarrow.csv as csv
import pytest

from corpus.errors import InputError
from corpus.eval import evaluate_raid, write_submission
from corpus.eval.raid import DIMENSIONS, raid_protocol


def sample():
    """Two domains, each with 200 humans and 400 generations, attacked and not."""
    rows = []
    for number in range(2400):
        model = ("human", "gpt2", "gpt4")[number % 3]
        domain, attack = ("news", "poetry")[number // 3 % 2], ("none", "synonym")[number // 6 % 2]
        lift = (
            {"human": 0, "gpt2": 0.45, "gpt4": 0.3}[model]
            + 0.1 * (domain == "poetry")
            - 0.1 * (attack != "none")
        )
        settings = ("", "") if model == "human" else (("greedy", "sampling")[number // 12 % 2], "no")
        row = dict(zip(DIMENSIONS, (domain, attack, model, *settings), strict=True))
        rows.append(
            row | {"id": f"r{number}", "score": round(lift + math.sin(number**2) ** 2 / 2 + number / 1e4, 6)}
        )
    return pa.Table.from_pylist(rows)


def only(result, **fixed):
    return next(
        one for one in result.scores if all(one[name] == fixed.get(name, "all") for name in DIMENSIONS)
    )


def test_figures_are_those_of_raid_bench(tmp_path):
    """The expected values are what raid-bench 0.2.0 gives for `sample()`."""
    csv.write_csv(sample().drop_columns("score"), tmp_path / "train.csv")
    result = evaluate_raid(tmp_path / "train.csv", sample().select(["id", "score"]))
    assert len(result.scores) == 162 and not any(result.unconverged.values())
    assert result.thresholds["0.01"] == pytest.approx({"news": 0.6870661, "poetry": 0.82352362})
    narrow = only(result, domain="poetry", attack="synonym", model="gpt4", decoding="greedy")
    for one, caught, area in ((only(result), [830, 788], 0.88279375), (narrow, [28, 24], 0.758425)):
        assert [figure["tp"] for figure in one["accuracy"].values()] == caught
        assert one["auroc"] == pytest.approx(area)


def test_heavy_ties_are_reported_and_stay_within_the_target():
    rows = sample()
    result = raid_protocol(rows, np.round(np.asarray(rows["score"]) * 4))
    assert result.unconverged["0.05"] == ["news", "poetry"]
    assert max(result.fpr["0.05"].values()) <= 0.05


def test_invalid_row_is_a_miss_and_keeps_its_slices():
    rows = sample()
    scores = np.array(rows["score"].to_pylist())
    before = raid_protocol(rows, scores)
    scores[scores.argmax()] = np.nan
    after = raid_protocol(rows, scores)
    assert len(after.scores) == len(before.scores) and after.invalid == 1
    assert only(after)["accuracy"]["0.05"]["fn"] == only(before)["accuracy"]["0.05"]["fn"] + 1


def test_release_gives_the_figures_of_the_file_it_was_made_from(study):
    for row in sample().to_pylist():
        attacked, human = row["attack"] != "none", row["model"] == "human"
        provenance = "human" if human else "rewritten_ai" if attacked else "raw_ai"
        lineage = {
            "generator": None if human else row["model"],
            "method": row["attack"] if attacked else None,
        }
        study.add("test", provenance, [row["score"]], domain=row["domain"], perturbed=attacked, **lineage)
    result, expected = (
        evaluate_raid(study.release(), study.predictions()),
        raid_protocol(sample(), np.array(sample()["score"])),
    )
    assert (
        only(result, model="gpt4", attack="synonym")["accuracy"]
        == only(expected, model="gpt4", attack="synonym")["accuracy"]
    )
    assert result.thresholds == expected.thresholds and result.looks.count == 1


def test_submission_has_the_official_ids_of_unlabelled_rows(typical, tmp_path):
    for number, score in enumerate([0.25, 0.75]):
        (last,) = typical.add(
            "test", None, [score], benchmark=True, source="raid", source_id=f"uuid-{number}"
        )
    path = tmp_path / "predictions.json"
    assert write_submission(typical.release(), typical.predictions(), path) == 2
    assert json.loads(path.read_text()) == [{"id": "uuid-0", "score": 0.25}, {"id": "uuid-1", "score": 0.75}]
    with pytest.raises(InputError, match="--submission"):
        evaluate_raid(typical.release(), typical.predictions(), source="raid")
    last["score"] = None
    with pytest.raises(InputError, match='"uuid-1" is invalid'):
        write_submission(typical.release(), typical.predictions(), path)
