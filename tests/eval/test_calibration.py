import json
import random

import numpy as np
import pyarrow as pa
import pytest

from corpus import thai
from corpus.errors import InputError
from corpus.eval import attach, calibrate, load_policy
from corpus.eval.joining import Scored
from corpus.eval.predictions import PredictionsMeta, write_predictions
from corpus.eval.thresholds.buckets import Aim, fit_buckets, percentile_bucket
from corpus.eval.thresholds.policy import DECISIONS
from corpus.eval.thresholds.temperature import fit_temperature


def decide(policy, scores, language="en", words=150):
    return [
        DECISIONS[code] for code in policy.decide(scores, [language] * len(scores), [words] * len(scores))
    ]


def test_guarantee_holds_where_the_percentile_fails():
    generator = np.random.default_rng(0)
    ids = [str(number) for number in range(600)]
    humans = pa.table({"id": ids, "cluster_id": ids, "language": ["en"] * 600, "words": [150] * 600})
    samples = generator.random((300, 600))
    guaranteed = [
        fit_buckets(Scored(humans, pa.table({"score": scores})), Aim())[0][0].threshold for scores in samples
    ]
    naive = [percentile_bucket(scores, Aim()).threshold for scores in samples]
    assert np.mean(np.array(guaranteed) < 0.99) <= 0.05
    assert np.mean(np.array(naive) < 0.99) > 0.4


def test_score_equal_to_a_threshold_does_not_pass_it(study):
    study.calibration()
    policy = study.calibrate()
    lower = policy.buckets[0].inconclusive_threshold
    assert lower == pytest.approx(0.5 * 290 / 298)
    assert decide(policy, [lower, 0.5, np.nextafter(0.5, 1), np.nan]) == [
        *("unflagged", "inconclusive", "flagged", "unsupported")
    ]


def test_language_with_too_few_humans_borrows_no_threshold(study):
    study.calibration()
    study.calibration(100, language="th")
    policy = study.calibrate()
    assert policy.unsupported == {"th": 199, "th-en": 299}
    assert decide(policy, [1.0], "th") == decide(policy, [1.0], "other") == ["unsupported"]


def test_no_supported_language_says_how_many_more_are_needed(study):
    study.calibration(298)
    with pytest.raises(InputError, match="en has 298 and needs 1 more"):
        study.calibrate()


def test_pooling_gives_code_switched_text_the_thai_threshold(study):
    study.calibration(200, 0.7, language="th")
    study.calibration(99, language="th-en")
    policy = study.calibrate(pool_th_en=True)
    assert decide(policy, [0.7, 0.71], "th-en") == ["inconclusive", "flagged"]


def test_cluster_counts_once_however_many_rows_it_has(study):
    study.calibration(297)
    study.calibration(500, cluster_id="one author")
    study.calibration(500, perturbed=True)
    study.add("calibration", "raw_ai", [0.9] * 10)
    with pytest.raises(InputError, match="en has 298"):
        study.calibrate()


def test_small_length_buckets_merge_and_large_ones_keep_their_own_threshold(study):
    short, long = thai.LENGTH_EDGES[0], thai.LENGTH_EDGES[-1]
    study.calibration(20, 0.1, words=short - 1)
    study.calibration(279, 0.8, words=short)
    study.calibration(289, 0.3, words=long - 1)
    study.calibration(10, 0.1, words=long)
    policy = study.calibrate()
    assert [(bucket.humans, bucket.threshold) for bucket in policy.buckets] == [(299, 0.8), (299, 0.3)]
    assert decide(policy, [0.5], words=short) == ["unflagged"]
    assert decide(policy, [0.5], words=thai.LENGTH_EDGES[1]) == ["flagged"]
    assert [bucket.humans for bucket in study.calibrate(min_humans=300).buckets] == [598]


def test_chosen_humans_depend_on_neither_scores_nor_row_order(study):
    for cluster in range(299):
        study.add("calibration", "human", [cluster, 1000 + cluster], cluster_id=str(cluster))
    release, policy = study.release(), study.calibrate()
    assert 1000 < policy.buckets[0].threshold <= 1298
    # Choosing each cluster's lowest or highest score would put this threshold at -1000 or 0.
    mirrored = calibrate(release, study.predictions(lambda row: -row["score"]), fpr=0.5)
    assert -1100 < mirrored.buckets[0].threshold < -200
    random.Random(0).shuffle(study.rows)
    assert study.calibrate().buckets == policy.buckets


def test_invalid_humans_do_not_count_towards_the_guarantee(study):
    study.calibration(298)
    study.add("calibration", "human", [None] * 5)
    with pytest.raises(InputError, match="en has 298"):
        study.calibrate()


def test_release_frozen_under_other_text_rules_is_measured_again(study):
    study.calibration(language="th", text="The committee met on Monday and approved the budget.")
    manifest = study.release() / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"text_rules": "0"}))
    assert calibrate(manifest.parent, study.predictions()).buckets[0].languages == ("en",)


def test_test_scores_change_no_policy(typical):
    moved = typical.predictions(lambda row: row["score"] * (row["split"] != "test"))
    assert calibrate(typical.release(), moved) == typical.calibrate()


def test_baselines_claim_no_guarantee(typical):
    naive, scaled = (typical.calibrate(method=method) for method in ("global", "temperature"))
    assert naive.buckets[0].threshold == pytest.approx(0.5 * 296 / 298)
    assert scaled.buckets[0].threshold == pytest.approx(1 / (1 + 99**-scaled.temperature))
    assert "guarantees no" in naive.scope and "guarantees no" in scaled.scope


def test_temperature_recovers_a_known_overconfidence():
    generator = np.random.default_rng(0)
    logits = generator.normal(0, 2, 20_000)
    labels = generator.random(20_000) < 1 / (1 + np.exp(-logits))
    assert fit_temperature(3 * logits, labels) == pytest.approx(3, rel=0.05)


@pytest.mark.parametrize("options", [{"fpr": 1}, {"fpr": 0}, {"delta": float("nan")}, {"method": "platt"}])
def test_impossible_settings_are_refused(typical, options):
    with pytest.raises(InputError):
        typical.calibrate(**options)


@pytest.fixture
def bound(typical, tmp_path):
    meta = PredictionsMeta(model_hash="abc", runtime="onnx", text_rules=thai.TEXT_RULES)
    write_predictions(typical.predictions(), tmp_path / "p.parquet", meta)
    return calibrate(typical.release(), tmp_path / "p.parquet")


def test_policy_attaches_only_to_the_model_that_was_scored(bound, typical, tmp_path):
    (tmp_path / "detector.json").write_text('{"model_hash": "other"}')
    with pytest.raises(InputError, match=r"from model abc, but .* is model other"):
        attach(bound, tmp_path)
    (tmp_path / "detector.json").write_text('{"model_hash": "abc"}')
    with pytest.raises(InputError, match="Nothing shows"):
        attach(typical.calibrate(), tmp_path)
    assert not (tmp_path / "policy.json").exists()
    attach(bound, tmp_path)
    assert load_policy(tmp_path) == bound


def test_one_text_gets_the_same_rule_under_the_same_model_only(bound):
    text = "The committee met on Monday and approved the budget for next year. "
    short, verdict = (bound.decide_text((text * times).strip(), 0.6, "abc") for times in (1, 12))
    assert short.decision == "unsupported" and "too short" in short.scope
    assert (verdict.decision, verdict.language, verdict.words) == ("flagged", "en", 144)
    assert "per cluster and per bucket" in verdict.scope
    assert bound.decide_text("คณะกรรมการประชุมเมื่อวันจันทร์", 0.6, "abc").decision == "unsupported"
    with pytest.raises(InputError, match="model other"):
        bound.decide_text(text, 0.6, "other")
    with pytest.raises(InputError, match="Upgrade"):
        bound.decide_text(text, 0.6, "abc", "99")
    older = bound.model_copy(update={"text_rules": "0"}).decide_text(text * 4, 0.6, "abc")
    assert older.decision == "flagged" and "should be recalibrated" in older.scope
    assert "The guarantee (" not in older.scope


def test_no_guarantee_is_claimed_for_a_text_far_shorter_than_the_humans(bound):
    bucket = bound.buckets[0]
    assert bucket.min_words <= bucket.shortest <= bucket.longest
    policy = bound.model_copy(update={"buckets": (bucket.model_copy(update={"min_words": 0}),)})
    assert f"under {bucket.shortest:,} words" in policy.decide_text("the boat " * 8, 0.6, "abc").scope


def test_no_guarantee_is_claimed_for_a_text_far_longer_than_the_humans(bound):
    longest = bound.buckets[-1].longest
    within, beyond = (bound.decide_text("the boat " * n, 0.6, "abc") for n in (longest // 2, longest))
    assert "The guarantee" in within.scope and f"over {longest:,} words" in beyond.scope


def test_policy_of_format_1_still_opens(tmp_path):
    bucket = {"languages": ["en"], "humans": 299, "threshold": 0.5, "inconclusive_threshold": 0.4}
    content = {"format_version": 1, "fpr": 0.01, "model_hash": None, "text_rules": "1", "buckets": [bucket]}
    (tmp_path / "policy.json").write_text(json.dumps(content | {"release": "v1", "release_sha256": "00"}))
    assert decide(load_policy(tmp_path), [0.45, 0.6]) == ["inconclusive", "flagged"]


@pytest.mark.parametrize(
    ("content", "message"),
    [('{"format_version": 3}', "Upgrade"), ("[]", "not a policy"), ("{", "not a policy"), ("{}", "fpr")],
)
def test_unreadable_policy_is_named(tmp_path, content, message):
    (tmp_path / "policy.json").write_text(content)
    with pytest.raises(InputError, match=message):
        load_policy(tmp_path / "policy.json")
