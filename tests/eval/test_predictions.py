import pyarrow as pa
import pytest

from corpus.errors import InputError
from corpus.eval import evaluate
from corpus.eval.predictions import PredictionsMeta, read_predictions, write_predictions


@pytest.mark.parametrize("name", ["p.parquet", "p.jsonl", "p.json", "p.csv"])
def test_every_format_keeps_every_digit(tmp_path, name):
    table = pa.table(
        {
            "id": ["007", "1e5", "ไทย"],
            "invalid": [None, None, "too long"],
            "score": pa.array([0.1, 1e-30, None], pa.float32()),
            "sentence_scores": [[0.25, 1 / 3], [], None],
        }
    )
    write_predictions(table, tmp_path / name, PredictionsMeta(model_hash="abc"))
    predictions = read_predictions(tmp_path / name)
    assert predictions.table.to_pylist() == table.to_pylist()
    assert predictions.meta.model_hash == "abc"


@pytest.mark.parametrize(
    "content",
    [
        "id,score\na,0.25\nb,0.5\n",
        "\ufeffID;Score\r\na;0,25\r\nb;0,5\r\n",
        "id,score,invalid\n a ,25%,FALSE\nb,50 %,\n\n",
        "id\tscore\na\t2.5E-01\nb\t.5\n",
    ],
)
def test_spreadsheet_spellings_give_the_same_scores(tmp_path, content):
    (tmp_path / "p.csv").write_text(content, encoding="utf-8")
    table = read_predictions(tmp_path / "p.csv").table
    assert table.to_pydict() == {"id": ["a", "b"], "invalid": [None, None], "score": [0.25, 0.5]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,score\na,0.1\na,0.2\n", 'repeated ids: "a"'),
        ("id,score\na,0.1\nb,NaN\n", 'NaN.* for id "b"'),
        ("id,score\na,0.1\nb,inf\n", 'for id "b"'),
        ("id,score\na,0.1\nb,\n", 'for id "b"'),
        ("id,score\na,0.1\nb,high\n", 'for id "b"'),
        ("id,score\na,0.1\n,0.2\n", "has no id"),
        ("id,score\na,0.5\nb,0.5\n", "constant"),
        ("id,score,invalid\na,,crashed\n", "Every row"),
        ("id,prob\na,0.1\n", r'"score" \(it has "id", "prob"\)'),
        ('id,score\na,"1,234"\nb,7\n', "decimals or thousands"),
    ],
)
def test_faulty_file_is_refused_by_name(tmp_path, content, message):
    (tmp_path / "p.csv").write_text(content)
    with pytest.raises(InputError, match=message):
        read_predictions(tmp_path / "p.csv")


def test_missing_and_unknown_ids_are_refused_by_name(typical):
    release, policy, table = typical.release(), typical.calibrate(), typical.predictions()
    with pytest.raises(InputError, match=f'missing 1 of the 550 test rows of v1: "{table["id"][-1]}"'):
        evaluate(release, table[:-1], policy)
    stranger = pa.Table.from_pylist([{"id": "stranger", "score": 0.1}], table.schema)
    with pytest.raises(InputError, match=r'unknown ids .*"stranger"'):
        evaluate(release, pa.concat_tables([table, stranger]), policy)


def test_scores_that_are_constant_on_test_alone_are_refused(typical):
    table = typical.predictions(lambda row: 1.0 if row["split"] == "test" else row["score"])
    with pytest.raises(InputError, match="constant"):
        evaluate(typical.release(), table, typical.calibrate())


def test_benchmark_row_may_be_named_by_its_official_id(typical):
    (row,) = typical.add("test", "raw_ai", [0.9], benchmark=True, source_id="official")
    release, policy = typical.release(), typical.calibrate()
    row["id"] = "official"
    assert evaluate(release, typical.predictions(), policy, draws=100).overall.recall.hits == 181
