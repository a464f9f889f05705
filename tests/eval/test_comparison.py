import numpy as np
import pytest

from corpus.errors import InputError
from corpus.eval import compare


def figure(result, metric):
    return next(one for one in result.differences if (one.dimension, one.metric) == ("overall", metric))


def mended(study, count):
    """Predictions that catch `count` more of the AI rows."""
    missed = [
        row["id"] for row in study.rows if row["split"] == "test" and row["origin"] and row["score"] < 0.5
    ]
    return study.predictions(lambda row: 0.9 if row["id"] in missed[:count] else row["score"])


def test_rescaling_scores_makes_no_difference(typical):
    result = compare(
        typical.release(), typical.predictions(), typical.predictions(lambda row: 7 * row["score"])
    )
    assert {(one.difference, one.low, one.high) for one in result.differences} == {(0, 0, 0)}


def test_pairing_finds_a_gain_that_separate_intervals_would_miss(typical):
    recall = figure(compare(typical.release(), typical.predictions(), mended(typical, 6)), "recall")
    assert recall.difference == pytest.approx(0.03)
    assert 0 < recall.low < 0.03 < recall.high and recall.b < typical.evaluate().overall.recall.high


def test_seed_spread_stands_apart_from_sampling_error(typical):
    runs = [mended(typical, count) for count in (0, 10, 20)]
    result = compare(typical.release(), typical.predictions(), runs, draws=200)
    recall = figure(result, "recall")
    assert (recall.b, recall.seed_sd_a, recall.seed_sd_b) == (pytest.approx(0.95), None, pytest.approx(0.05))
    assert result.looks.count == 1
    with pytest.raises(InputError, match="3 runs and 1 policies"):
        compare(typical.release(), typical.predictions(), runs, policies_b=[typical.calibrate()])


def test_export_that_lifts_the_human_tail_shows_its_flips(study):
    study.calibration()
    study.add("test", "human", [*np.linspace(0, 0.4, 97), 0.499, 0.499, 0.499])
    study.add("test", "raw_ai", [0.9] * 10)
    lifted = study.predictions(lambda row: row["score"] + 0.002)
    exports = compare(study.release(), study.predictions(), lifted, exports=True, draws=100).exports
    assert [flip.model_dump() for flip in exports.flips] == [
        {"a": "inconclusive", "b": "flagged", "rows": 3, "humans": 3}
    ]
    (tail,) = exports.tails
    assert (tail.flagged_a, tail.flagged_b, tail.shift) == (0, 3, pytest.approx(0.002))
