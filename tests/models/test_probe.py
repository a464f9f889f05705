import json
import shutil

import numpy as np
import onnx
import pytest
import torch

from corpus import open_release
from corpus.columns import to_table
from corpus.errors import InputError
from corpus.eval import evaluate, load_policy
from corpus.models import CalibratedDetector, export, load_config, open_detector, predict, score, train
from corpus.models.detectors.frozen_base import FrozenBase, Reading, spread_windows
from corpus.models.training.balance import balanced_weights
from corpus.releases.folder import ROWS


def frozen(base, **probe):
    return load_config(preset="frozen", base=base, probe={"window_tokens": 32} | probe)


@pytest.fixture(scope="module")
def decoder(tiny):
    return tiny("llama")


@pytest.fixture(scope="module")
def probe(release, decoder, tmp_path_factory):
    out = tmp_path_factory.mktemp("probe") / "detector"
    train(release, frozen(decoder), out)
    return out


def test_with_no_option_the_settings_are_a_probes():
    assert (load_config().kind, load_config().probe.minutes) == ("probe", 30)
    with pytest.raises(InputError, match="max_steps is for tuning an encoder"):
        load_config(max_steps=2)


def test_one_command_gives_a_detector_that_answers_and_tells_help_from_origin(
    probe, release, synthetic, tmp_path
):
    detector = CalibratedDetector(probe)
    answers = [one.decision for one in detector.detect_all([synthetic.ornate(), synthetic.plain(), ""])]
    assert answers[::2] == ["flagged", "unsupported"] and answers[1] in ("unflagged", "inconclusive")
    score(probe, release, tmp_path / "scores.csv", ["test"])
    result = evaluate(release, tmp_path / "scores.csv", probe, draws=100)
    assert result.by("provenance")["raw_ai"].recall.value == 1 and set(result.by("kind")) == {"farm"}
    assert result.assisted["ai_edited_human"].value > result.assisted["human"].value


@pytest.mark.parametrize("architecture", ["llama", "xlm-roberta"])
def test_the_export_is_one_graph_of_8_bit_weights_with_the_same_answers(
    architecture, probe, tiny, release, synthetic, tmp_path
):
    if architecture != "llama":
        probe = tmp_path / "pruned"
        train(release, frozen(tiny(architecture), vocabulary=300), probe)
    manifest = export(probe, tmp_path / "web")
    graph = onnx.load(tmp_path / "web" / "model.onnx").graph
    assert [put.name for put in graph.input] == ["input_ids"] and manifest.export["int8_matrices"] >= 5
    assert manifest.export["pruned"] == (architecture != "llama")
    texts = ["cat", synthetic.plain(), synthetic.ornate(40), "<s> ภาษาไทย", ""]
    ours, theirs = (predict(open_detector(model), texts) for model in (probe, tmp_path / "web"))
    assert ours["kind"] == theirs["kind"]
    for column in ("score", "assistance", "p_ai"):
        np.testing.assert_allclose(ours[column].to_numpy(), theirs[column].to_numpy(), atol=1e-3)
    assert CalibratedDetector(tmp_path / "web").detect(synthetic.ornate()).decision == "flagged"


def test_the_fast_export_is_calibrated_on_its_own_scores(release, tiny, cli, scores, tmp_path):
    train(release, frozen(tiny("llama", num_hidden_layers=1, intermediate_size=128)), tmp_path / "probe")
    fast = tmp_path / "fast"
    code, _, _ = cli(
        "export", tmp_path / "probe", "--out", fast, "--precision", "int8-dynamic", "--release", release
    )
    humans = open_release(release).read("calibration")["text"].to_pylist()
    own = scores(fast, humans)
    (bucket,) = CalibratedDetector(fast).policy.buckets
    assert code == 0 and bucket.threshold == np.sort(own)[bucket.rank - 1]
    assert 0 < np.abs(own - scores(tmp_path / "probe", humans)).max() < 0.5


def test_a_probe_that_learns_in_bf16_is_calibrated_in_the_precision_of_its_answers(
    release, decoder, scores, tmp_path
):
    humans = open_release(release).read("calibration")["text"].to_pylist()
    found = {}
    for precision in ("bf16", "fp32"):
        train(release, frozen(decoder).model_copy(update={"precision": precision}), tmp_path / precision)
        found[precision] = scores(tmp_path / precision, humans)
        (bucket,) = load_policy(tmp_path / precision).buckets
        assert bucket.threshold == np.sort(found[precision])[bucket.rank - 1]
    assert 0 < np.abs(found["bf16"] - found["fp32"]).max() < 0.3


def test_a_second_run_reads_no_text_again_and_checking_a_text_caches_nothing(
    probe, release, decoder, synthetic, cache_home, tmp_path, monkeypatch
):
    before = {path: path.read_bytes() for path in cache_home.rglob("*.sqlite")}
    CalibratedDetector(probe).detect(synthetic.ornate(9))
    assert before and before == {path: path.read_bytes() for path in before}
    monkeypatch.delattr(FrozenBase, "states")
    again = train(release, frozen(decoder), tmp_path / "again")
    assert again.model_hash == json.loads((probe / "detector.json").read_text())["model_hash"]


def test_a_probe_teaches_a_smaller_probe_and_an_encoder(probe, release, decoder, quick, tmp_path):
    taught = {"teacher": str(probe), "distillation": {"cache": str(tmp_path / "logits")}}
    small = load_config(preset="small", base=decoder, probe={"window_tokens": 32}, **taught)
    alone = train(release, frozen(decoder, layers=[1]), tmp_path / "alone")
    student = train(release, small, tmp_path / "small")
    assert student.model_hash != alone.model_hash and student.training["dev"]["auroc"] > 0.95
    assert train(release, quick(max_steps=1, **taught), tmp_path / "encoder").training["teacher_hash"]


def test_with_no_time_it_reads_the_least_that_gives_a_calibrated_detector(
    release, decoder, tmp_path, monkeypatch
):
    monkeypatch.setattr("corpus.models.training.probe_run.FEWEST_TRAIN", 64)
    manifest = train(release, frozen(decoder, minutes=1e-9), tmp_path / "quick")
    assert manifest.training["rows_read"] == 64 and load_policy(tmp_path / "quick").buckets


@pytest.mark.parametrize("length", [1, 16, 17, 33, 48, 500])
def test_windows_cover_a_text_or_reach_from_its_start_to_its_end(length):
    settings = {"base": "", "revision": "", "layers": [1], "pad_id": 0, "prefix": [-1], "suffix": []}
    windows = spread_windows(torch.arange(length), Reading(window_tokens=16, max_windows=3, **settings))
    assert (windows[:, 0] == -1).all() and (windows[0, 1], windows[-1, -1]) == (0, length - 1)
    assert len(windows[:, 1:].unique()) >= min(length - 2, 48)


def test_genre_and_length_give_the_class_away_in_no_matched_cell():
    sizes = {("essay", 100, 0): 90, ("essay", 100, 1): 5, ("news", 700, 0): 4, ("news", 700, 1): 60}
    sizes["law", 100, 0] = 5000
    cells = [cell for cell, size in sizes.items() for _ in range(size)]
    rows = [
        {"group_id": str(n), "domain": one[0], "words": one[1], "language": "en"}
        for n, one in enumerate(cells)
    ]
    weights = balanced_weights(
        to_table(rows, ROWS), np.array([one[2] == 1 for one in cells]), np.ones(len(rows))
    )
    mass = {cell: weights[[one == cell for one in cells]].sum() for cell in sizes}
    assert mass["essay", 100, 0] == pytest.approx(mass["essay", 100, 1])
    assert mass["news", 700, 0] == pytest.approx(mass["news", 700, 1])
    assert 0.05 < mass["law", 100, 0] < 0.15


def test_recalibrating_on_a_folder_of_own_texts_keeps_the_earlier_policy(cli, tfidf, tmp_path):
    rng = np.random.default_rng(0)
    model = shutil.copytree(tfidf, tmp_path / "model")
    (model / "policy.json").write_text("earlier")
    (own := tmp_path / "own").mkdir()
    for number in range(120):
        words = [
            f"{rng.choice(['the cat and', 'of the dog', 'with a robust'])} {rng.integers(10**9)}"
            for _ in range(20)
        ]
        (own / f"{number}.txt").write_text(" ".join(words))
        if number == 50:
            code, _, error = cli("recalibrate", model, own)
            assert code == 2 and "needs 99 human texts" in error
    shutil.copy(own / "0.txt", own / "copy.txt")
    code, out, _ = cli("recalibrate", model, own)
    assert code == 0 and "too few of them for a guarantee" in out
    assert load_policy(model).buckets[0].humans == 120
    assert [path.read_text() for path in model.glob("policy.*.json")] == ["earlier"]


def test_scoring_resumes_after_a_kill(tfidf, release, tmp_path):
    from corpus.progress import Progress

    class Counting:
        def __init__(self):
            self.inner = open_detector(tfidf)
            self.texts = 0

        def __getattr__(self, name):
            return getattr(self.inner, name)

        def predict(self, texts):
            self.texts += len(texts)
            return self.inner.predict(texts)

    class Killed(Progress):
        def update(self, done, tokens=0):
            raise KeyboardInterrupt

    detector = Counting()
    with pytest.raises(KeyboardInterrupt):
        score(detector, release, tmp_path / "scores.csv", progress=Killed())
    table = score(detector, release, tmp_path / "scores.csv")
    assert detector.texts == len(table) and len(list(tmp_path.iterdir())) == 2
    assert table == score(tfidf, release, tmp_path / "whole.csv")
