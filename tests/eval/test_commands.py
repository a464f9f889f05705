import json
import re
import shlex
from pathlib import Path

import pytest

from corpus.eval.predictions import PredictionsMeta, write_predictions

PAGE = (Path(__file__).parents[2] / "docs" / "evaluation.md").read_text(encoding="utf-8")


@pytest.fixture
def project(typical, tmp_path, monkeypatch):
    typical.add("test", None, [0.3], benchmark=True, source="raid", source_id="official")
    for row in typical.rows:
        row["score"] = (
            min(row["score"], 0.45) if row["split"] == "dev" and not row["origin"] else row["score"]
        )
        row["score"] += 0.1 * (row["split"] == "dev" and row["origin"])
    typical.release()
    for name in ("scores", "other", "other-seed2", "int8"):
        write_predictions(
            typical.predictions(), tmp_path / f"{name}.parquet", PredictionsMeta(model_hash=name)
        )
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_everything_that_the_manual_shows_runs(project, cli):
    commands = "".join(re.findall(r"```sh\n(.*?)```", PAGE, re.S)).splitlines()
    outputs = [cli(*shlex.split(command)[1:]) for command in commands]
    assert [code for code, _, _ in outputs] == [0] * 7, outputs
    assert all("per cluster and per bucket" in out for _, out, _ in outputs[:5])
    assert outputs[1][1].startswith("Every target") and "Look 1 at this test split" in outputs[1][1]
    assert (project / "evaluation.html").is_file() and (project / "predictions.json").is_file()
    names = {}
    exec(re.search(r"```python\n(.*?)```", PAGE, re.S)[1], names)
    assert names["result"].looks.count == 5


def test_failed_target_exits_1_and_still_gives_the_results(project, cli):
    cli("calibrate", "v1", "scores.parquet", "--out", "policy.json")
    code, out, err = cli(
        "evaluate", "v1", "scores.parquet", "--policy", "policy.json", "--max-fpr", 0, "--json"
    )
    assert code == 1 and "false positives by row" in err
    assert json.loads(out)["overall"]["fpr"]["hits"] == 1


def test_too_few_humans_exits_2_and_writes_nothing(project, cli):
    code, _, err = cli("calibrate", "v1", "scores.parquet", "--fpr", 0.001, "--out", "policy.json")
    assert code == 2 and "needs 2,696 more" in err and not (project / "policy.json").exists()


def test_output_never_replaces_an_input_or_a_file_of_the_release(project, cli):
    for name in ("scores.parquet", "scores.parquet.meta.json", "releases/v1/manifest.json"):
        before = (project / name).read_bytes()
        assert cli("calibrate", "v1", "scores.parquet", "--out", name)[0] == 2
        assert (project / name).read_bytes() == before


def test_attached_policy_is_found_in_the_artifact(project, cli):
    (project / "artifact").mkdir()
    (project / "artifact" / "detector.json").write_text('{"model_hash": "scores"}')
    assert cli("calibrate", "v1", "scores.parquet", "--attach", "artifact")[0] == 0
    assert cli("evaluate", "v1", "scores.parquet", "--policy", "artifact")[0] == 0
    assert cli("evaluate", "v1", "other.parquet", "--policy", "artifact")[0] == 2
