import json
import random
import shutil

import numpy as np
import pytest
from sklearn.metrics import f1_score, roc_auc_score

from corpus import thai
from corpus.errors import InputError
from corpus.eval import Targets, calibrate, evaluate, write_report
from corpus.eval.metrics.groups import UNDONE_BY_CANONICAL_FORM
from corpus.eval.predictions import PredictionsMeta, write_predictions
from corpus.statistics import wilson


def test_known_counts_give_known_figures(typical):
    result = typical.evaluate()
    overall = result.overall
    assert (overall.recall.hits, overall.recall.rows, overall.fpr.hits, overall.fpr.rows) == (
        180,
        200,
        1,
        300,
    )
    assert (overall.fpr.low, overall.fpr.high) == pytest.approx((0.00059, 0.01864), abs=5e-6)
    assert overall.precision.value == pytest.approx(0.009 / (0.009 + 0.99 / 300))
    assert overall.edited_flagged.value == 0.4
    assert result.by("rewriter_family")["paraphrase"].recall.value == 0.85
    assert result.by("rewriter_family")["polish"].recall is None
    assert {name: one.recall and one.recall.value for name, one in result.by("edit_strength").items()} == {
        "unedited": 0.95,
        "0.05 to 0.15": None,
        "0.5 to 0.75": 0.85,
    }
    assert result.passed and not result.transfer


@pytest.mark.parametrize("labels", ["origin", "mage", "raid"])
def test_auroc_and_f1_agree_with_scikit_learn(typical, labels):
    rows = [row for row in typical.rows if row["split"] == "test"]
    rows = [row for row in rows if labels != "origin" or row["provenance"] != "ai_edited_human"]
    truth, scores = [row[labels] for row in rows], np.array([row["score"] for row in rows])
    overall = typical.evaluate(labels=labels).overall
    assert overall.auroc.value == pytest.approx(roc_auc_score(truth, scores))
    assert overall.macro_f1.value == pytest.approx(f1_score(truth, scores > 0.5, average="macro"))
    assert overall.auroc.low < overall.auroc.value < overall.auroc.high
    assert overall.macro_f1.low < overall.macro_f1.value < overall.macro_f1.high


def test_ternary_f1_agrees_with_scikit_learn(typical):
    rows = [row for row in typical.rows if row["split"] == "test"]
    shares = np.random.default_rng(0).dirichlet([1, 1, 1], len(rows))
    for row, (human, edited, _) in zip(rows, shares, strict=True):
        row |= {"p_human": human, "p_ai_edited_human": edited}
    expected = f1_score([row["ternary"] for row in rows], shares.argmax(axis=1), average="macro")
    assert typical.evaluate().overall.ternary_macro_f1.value == pytest.approx(expected)


def test_declining_to_score_improves_nothing(typical):
    before = typical.evaluate().overall
    for row in typical.rows:
        if row["split"] == "test" and row["provenance"] != "ai_edited_human":
            row["score"] = None if (row["score"] > 0.5) != row["origin"] else row["score"]
    after = typical.evaluate().overall
    assert (after.invalid, after.recall, after.fpr) == (21, before.recall, before.fpr)
    assert after.auroc.value <= before.auroc.value


def test_unsupported_and_perturbed_humans_do_not_dilute_false_positives(typical):
    typical.add("test", "human", [0.9] * 500, language="th")
    typical.add("test", "raw_ai", [0.9] * 100, language="th")
    typical.add("test", "human", [0.1] * 500, perturbed=True, method="homoglyph")
    result = typical.evaluate()
    assert (result.overall.fpr.hits, result.overall.fpr.rows) == (1, 300)
    assert (result.overall.recall.hits, result.overall.recall.rows) == (180, 300)
    assert result.by("perturbation")["homoglyph"].fpr.rows == 500
    assert any(note.startswith("600 of 1,650 rows") for note in result.notes)


def test_source_that_the_pooled_rate_hides_is_the_worst_group(typical):
    typical.add("test", "human", [0.1] * 2000, source="wiki")
    typical.add("test", "human", [0.9] * 9 + [0.1] * 41, source="learner")
    result = typical.evaluate()
    worst = next(one for one in result.worst if (one.dimension, one.metric) == ("source", "fpr"))
    assert result.overall.fpr.value < 0.005
    assert (worst.name, worst.rate.value) == ("learner", 0.18)


def test_one_author_is_one_unit_of_evidence(typical):
    typical.add("test", "human", [0.9] * 100, source="blog", cluster_id="author")
    result = typical.evaluate()
    assert (result.overall.fpr.value, result.overall.fpr_by_cluster.value) == (101 / 400, 2 / 301)
    assert result.by("source")["blog"].fpr.low == pytest.approx(wilson(1, 1)[0])
    assert [target.passed for target in result.targets[:2]] == [False, True]


def test_track_is_judged_against_humans_of_its_source_status(typical):
    typical.add("test", "human", [0.9] * 10 + [0.1] * 10, track="unseen_source")
    typical.add("test", "raw_ai", [0.9] * 5, track="unseen_source+unseen_generator")
    typical.add("test", "raw_ai", [0.9] * 5, track="unseen_generator")
    tracks = typical.evaluate().by("track")
    assert tracks["unseen_source+unseen_generator"].fpr.value == 0.5
    assert tracks["unseen_generator"].fpr.value == 1 / 300


def test_each_rewriter_family_has_its_own_target(typical):
    typical.add("test", "rewritten_ai", [0.9] * 79 + [0.1] * 21)
    result = typical.evaluate()
    assert [target.name for target in result.targets if not target.passed] == ["recall after unknown"]
    assert not result.passed and typical.evaluate(targets=Targets(min_rewriter_recall=0.79)).passed


def test_split_of_humans_alone_is_judged_on_false_positives(study, tmp_path):
    study.calibration()
    study.add("test", "human", [0.0] * 220)
    result = study.evaluate()
    assert [target.passed for target in result.targets] == [True, True, None]
    assert result.overall.fpr.high == pytest.approx(0.0172, abs=5e-5)
    write_report(result, tmp_path / "report.html")
    assert "no rows to measure" in (tmp_path / "report.html").read_text()


def test_perturbations_that_the_canonical_form_undoes_are_marked(typical):
    for method in ("zero_width_space", "homoglyph"):
        typical.add("test", "rewritten_ai", [0.9], perturbed=True, method=method)
    marks = {
        name: one.undone_by_canonical_form for name, one in typical.evaluate().by("perturbation").items()
    }
    assert marks == {"homoglyph": False, "zero_width_space": True}
    text = "It rained. We stayed in."
    attacked = {
        "zero_width_space": "\u200b".join(text),
        "whitespace": text.replace(" ", "  "),
        "insert_paragraphs": text.replace(". ", ".\n\n"),
    }
    assert {thai.canonical(attacked[method]) for method in UNDONE_BY_CANONICAL_FORM} == {text}


def test_resampling_the_calibration_set_widens_recall(study):
    study.calibration(1000, 1.0)
    study.add("test", "human", np.linspace(0, 1, 300))
    study.add("test", "raw_ai", np.linspace(0.97, 1.02, 2000))
    fixed, resampled = (study.evaluate(resample_calibration=flag).overall.recall for flag in (False, True))
    assert resampled.value == fixed.value
    assert resampled.high - resampled.low > 2.5 * (fixed.high - fixed.low)
    shifted = study.predictions(lambda row: row["score"] + 1)
    with pytest.raises(InputError, match="do not give the policy's thresholds"):
        evaluate(study.release(), shifted, study.calibrate(), resample_calibration=True)


def test_row_order_changes_no_figure(typical):
    before = typical.evaluate()
    random.Random(0).shuffle(typical.rows)
    assert typical.evaluate().slices == before.slices


def test_roc_point_is_recall_at_the_test_humans_own_threshold(typical):
    (curve,) = typical.evaluate().roc
    assert curve.diagnostic and min(curve.fpr) >= 1 / 300
    assert (curve.recall[curve.fpr.index(0.01)], curve.recall[-1]) == (0.9, 1.0)


def test_policy_from_another_release_is_labelled_transfer(typical):
    result = evaluate(typical.release("v2"), typical.predictions(), typical.calibrate(), draws=100)
    assert result.transfer and result.notes[0].startswith("Transfer")


def test_scores_of_another_model_are_refused(typical, tmp_path):
    release, path = typical.release(), tmp_path / "p.parquet"
    write_predictions(typical.predictions(), path, PredictionsMeta(model_hash="a"))
    policy = calibrate(release, path)
    write_predictions(typical.predictions(), path, PredictionsMeta(model_hash="b"))
    with pytest.raises(InputError, match="for model a, but the scores are from model b"):
        evaluate(release, path, policy)


def test_scores_that_name_no_model_are_tied_to_the_policy_by_their_calibration_rows(typical):
    release, policy = typical.release(), typical.calibrate()
    same, other = typical.predictions(), typical.predictions(lambda row: row["score"] / 2)
    assert evaluate(release, same, policy, draws=100).notes == []
    assert "another detector" in evaluate(release, other, policy, draws=100).notes[0]
    assert "names no model" in evaluate(release, same[299:], policy, draws=100).notes[0]


def test_decisions_file_has_every_test_row(study, tmp_path):
    study.calibration()
    study.add("test", "human", [0.1, 0.5, 0.6, None])
    study.add("test", "raw_ai", [0.9], language="th")
    study.evaluate(decisions=tmp_path / "d.jsonl")
    lines = [json.loads(line) for line in (tmp_path / "d.jsonl").read_text().splitlines()]
    assert [line["decision"] for line in lines] == [
        "unflagged",
        "inconclusive",
        "flagged",
        *["unsupported"] * 2,
    ]
    assert lines[3] == {"id": "t00302", "decision": "unsupported", "invalid": "too long"}


def test_looks_at_test_are_counted_and_leave_the_release_as_it_was(typical):
    before = {file: file.read_bytes() for file in typical.release().iterdir()}
    assert typical.evaluate(split="dev").looks is None
    assert [typical.evaluate().looks.count for _ in range(2)] == [1, 2]
    assert {file: file.read_bytes() for file in (typical.folder / "releases/v1").iterdir()} == before


def test_looks_are_still_counted_where_the_log_cannot_be_written(typical, tmp_path):
    # A folder in the log's place cannot be written to, even by root.
    (typical.release().parent / "v1.looks.jsonl").mkdir()
    assert [typical.evaluate().looks.count for _ in range(2)] == [1, 2]
    shutil.rmtree(tmp_path / "state")
    (tmp_path / "state").touch()
    assert "not logged" in str(typical.evaluate().looks)


def test_report_shows_names_as_text_and_needs_no_network(typical, tmp_path):
    typical.add("test", "human", [0.1] * 40, source="<script>ข่าว</script>")
    write_report(typical.evaluate(), tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;ข่าว" in page and "<script" not in page and "//" not in page
    assert page.count("<svg") == 5 and "ROC (diagnostic)" in page and "per cluster and per bucket" in page
