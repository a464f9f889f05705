import numpy as np
import pytest

from corpus.errors import InputError
from corpus.eval import evaluate


def decided(policy, kind, scores, assistance=None):
    from corpus.eval.thresholds.policy import DECISIONS

    count = len(scores)
    codes = policy.decide(scores, ["en"] * count, [150] * count, [kind] * count, assistance)
    return [DECISIONS[code] for code in codes]


@pytest.fixture
def mixed(study):
    """Stories score low, and the 40 abstracts hide within the mix's 1%."""
    study.calibration(6000, top=0.5, kind="story", source_family="tales")
    study.add("calibration", "human", np.linspace(0.5, 0.8, 40), kind="abstract", source_family="papers")
    study.add("calibration", "human", np.linspace(0, 0.1, 40), kind="poem", source_family="verse")
    return study


def test_a_kind_that_scores_high_gets_a_higher_threshold_and_none_gets_a_lower(mixed):
    policy = mixed.calibrate(min_humans=10_000)
    assert decided(policy, "story", [0.45, 0.7]) == ["unflagged", "flagged"]
    assert decided(policy, "abstract", [0.7, 0.81]) == ["unflagged", "flagged"]
    assert decided(policy, "poem", [0.3, 0.7]) == ["unflagged", "flagged"]
    assert decided(policy, "never calibrated", [0.3, 0.7]) == ["unflagged", "flagged"]


def test_a_verdict_claims_a_kinds_guarantee_only_where_it_has_enough_humans(mixed):
    policy = mixed.calibrate()
    story, abstract = (
        policy.decide_text("the boat " * 70, 0.9, "", kind=kind) for kind in ("story", "abstract")
    )
    assert "6,000 calibration humans of that kind. One" in story.scope
    assert "too few for a guarantee of its own" in abstract.scope and abstract.threshold == 0.8


def test_the_policy_reports_false_positives_on_sources_left_out(mixed):
    policy = mixed.calibrate()
    assert {one.source: one.flagged for one in policy.left_out} == {"papers": 40, "verse": 0}
    assert "100.0% of the worst source's" in policy.scope


def test_predictions_without_kinds_are_refused_by_a_policy_with_them(mixed):
    mixed.add("test", "human", [0.1, 0.2], kind="story")
    with pytest.raises(InputError, match='no column "kind"'):
        evaluate(mixed.release(), mixed.predictions().drop_columns("kind"), mixed.calibrate())


def test_help_from_a_machine_is_an_answer_of_its_own(study):
    for row in study.calibration():
        row["assistance"] = row["score"] * 10
    study.add("test", "human", [0.1] * 10, assistance=1.0)
    study.add("test", "ai_edited_human", [0.3] * 8, assistance=6.0, edit_ratio=0.2)
    study.add("test", "ai_edited_human", [0.6] * 2, assistance=6.0, edit_ratio=0.2)
    study.add("test", "ai_edited_human", [0.6] * 5, assistance=6.0, edit_ratio=0.9, origin=None)
    study.add("test", "raw_ai", [0.9] * 10, assistance=9.0)
    result = study.evaluate()
    assert {name: rate.hits for name, rate in result.assisted.items()} == {
        "human": 0,
        "ai_edited_human": 8,
        "raw_ai": 0,
    }
    assert (result.lightly_edited_flagged.hits, result.lightly_edited_flagged.rows) == (2, 10)
    assert (result.overall.edited_flagged.hits, result.overall.edited_flagged.rows) == (7, 15)
    assert not any("unlabelled" in note for note in result.notes)


def test_scores_that_light_edits_reach_are_called_assisted_and_not_flagged(study):
    for row in study.calibration():
        row["assistance"] = row["score"]
    study.add("calibration", "ai_edited_human", np.linspace(0.4, 0.7, 20), assistance=1.0, edit_ratio=0.2)
    study.add("calibration", "ai_edited_human", [0.99] * 20, assistance=1.0, edit_ratio=0.8)
    assert decided(study.calibrate(), None, [0.6, 0.71], [1.0, 1.0]) == ["assisted", "flagged"]
