import json

import pyarrow as pa
import pytest

from corpus.errors import InputError
from corpus.eval import evaluate
from corpus.eval.predictions import read_predictions, write_predictions


def test_the_worst_mistakes_come_first_with_their_text(study):
    study.calibration()
    for score in (0.1, 0.6, 0.9):
        study.add("test", "human", [score], text=f"human at {score}")
        study.add("test", "raw_ai", [score - 0.2], text=f"draft under {score}")
    result = study.evaluate()
    assert [one.text for one in result.false_positives] == ["human at 0.9", "human at 0.6"]
    assert [one.text for one in result.misses] == ["draft under 0.1", "draft under 0.6"]


def test_a_draft_is_caught_only_if_every_rewrite_of_it_is(study):
    study.calibration()
    safe, evaded, _ = study.add("test", "raw_ai", [0.9, 0.9, 0.1])
    study.add("test", "rewritten_ai", [0.9, 0.8], parent_id=safe["id"])
    (step,) = study.add("test", "rewritten_ai", [0.9], parent_id=evaded["id"])
    study.add("test", "rewritten_ai", [0.2], parent_id=step["id"])
    rate = study.evaluate().recall_on_best_rewrite
    assert (rate.hits, rate.rows) == (1, 2)


def test_advice_names_the_data_that_train_lacks(study):
    study.calibration()
    study.add("train", "human", [0.1] * 202, domain="news")
    study.add("train", "raw_ai", [0.9] * 202, domain="news")
    study.add("train", "raw_ai", [0.9] * 202, domain="essays")
    study.add("test", "human", [0.9] * 20 + [0.1] * 20, domain="essays")
    study.add("test", "rewritten_ai", [0.1] * 40, rewriter_family="dipper")
    advice = " ".join(study.evaluate().advice)
    assert "Add humans like essays" in advice and "Add AI texts like dipper" in advice
    assert '"essays" has AI rows (202) and no human' in advice


def test_evaluate_opens_with_its_verdict_and_keeps_slices_behind_by(typical, cli, tmp_path):
    typical.add("test", "raw_ai", [0.9], generator="qwen-7b", prompt_style="terse", author="ann")
    write_predictions(typical.predictions(), tmp_path / "scores.csv")
    typical.calibrate().save(tmp_path / "policy.json")
    command = ["evaluate", typical.release(), tmp_path / "scores.csv", "--policy", tmp_path / "policy.json"]
    out = cli(*command)[1]
    assert out.startswith("Every target") and len(out.splitlines()) < 35 and "By " not in out
    out = cli(*command, "--by", "generator", "--by", "prompt_style", "--by", "author")[1]
    assert all(word in out for word in ("By model", "qwen-7b", "terse", "ann"))
    code, _, error = cli(*command, "--by", "grade")
    assert code == 2 and 'no "grade" to slice by' in error


def test_looks_follow_the_rows_into_the_next_release(typical):
    policy = typical.calibrate()

    def look(name):
        return evaluate(typical.release(name), typical.predictions(), policy, draws=100).looks.count

    assert (look("v1"), look("v1")) == (1, 2)
    typical.add("test", "human", [0.1] * 500)
    assert look("v2") == 3
    typical.rows = [row for row in typical.rows if row["split"] != "test"]
    typical.add("test", "human", [0.1, 0.2])
    assert look("fresh") == 1


def test_predictions_in_the_wrong_shape_get_a_short_error(tmp_path):
    (tmp_path / "p.json").write_text(json.dumps({f"row-{n}": 0.5 for n in range(300)}))
    long_ids = pa.table({"id": ["x" * 5000] * 2, "score": [0.1, 0.2]})
    for source in (tmp_path / "p.json", long_ids):
        with pytest.raises(InputError) as error:
            read_predictions(source)
        assert len(str(error.value)) < 500
