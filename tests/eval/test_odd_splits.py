import json
import random

import pytest

from corpus.errors import InputError
from corpus.eval import compare, write_report
from corpus.eval.display.comparison_tables import comparison_tables
from corpus.eval.display.findings import opening_tables, tables_by
from corpus.schema import PROVENANCES


@pytest.mark.parametrize("seed", range(12))
def test_tiny_and_lopsided_splits_give_finite_results_or_a_clear_refusal(study, tmp_path, seed):
    pick = random.Random(seed).choice
    study.calibration()
    for _ in range(pick([1, 2, 4, 12])):
        columns = {
            "language": pick(["en", "en", "th", "other"]),
            "words": pick([0, 60, 900]),
            "cluster_id": pick("abc"),
            "perturbed": pick([False, False, True]),
            "edit_ratio": pick([None, 0.0, 1.0]),
            "track": pick([None, "seen", "unseen_source"]),
        }
        study.add(
            "test", pick([*PROVENANCES, None]), [pick([None, 0.0, 0.5, 0.5 + 1e-16, 1.0, -1e30])], **columns
        )
    try:
        result = study.evaluate(draws=100, resample_calibration=True)
    except InputError as error:
        assert any(cause in str(error) for cause in ("no labelled rows", "constant", "is invalid"))
        return
    both = compare(study.release(), study.predictions(), study.predictions(), exports=True, draws=100)
    write_report(result, tmp_path / "report.html")
    shown = (
        str([*[*opening_tables(result), *tables_by(result, ["all"])], *comparison_tables(both)])
        + (tmp_path / "report.html").read_text()
    )
    json.dumps([result.model_dump(), both.model_dump()], allow_nan=False)
    assert both.exports.flipped == 0 and "nan%" not in shown and '"nan' not in shown
