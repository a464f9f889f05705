import json
import shutil
import subprocess
import sys

import numpy as np
import onnx
import pytest
from tokenizers import Tokenizer

from corpus import thai
from corpus.errors import CheckError, InputError
from corpus.models import export, load_config, open_detector, predict, train
from corpus.models.detectors.manifest import read_manifest
from corpus.models.exports import graphs, vocabulary


@pytest.fixture
def texts(synthetic):
    return [synthetic.plain(1), synthetic.ornate(40), "เรือออกจากท่า " + synthetic.plain(3)]


def test_int8_holds_every_large_matrix_in_8_bits_and_scores_as_torch_does(exported, trained, texts, scores):
    tensors = onnx.load(exported / "model.onnx").graph.initializer
    assert max(np.prod(t.dims) for t in tensors if t.data_type == onnx.TensorProto.FLOAT) < graphs.SMALLEST
    assert scores(exported, texts) == pytest.approx(scores(trained, texts), abs=0.05)
    assert read_manifest(exported).export["source_hash"] == read_manifest(trained).model_hash
    assert b"site-packages" not in (exported / "model.onnx").read_bytes()


@pytest.mark.parametrize(("architecture", "head"), [("modernbert", "mean"), ("deberta-v2", "classifier")])
def test_other_architectures_export_exactly(
    release, tiny, quick, texts, scores, tmp_path, architecture, head
):
    train(release, quick(base=tiny(architecture), head=head, max_tokens=200, max_steps=4), tmp_path / "model")
    export(tmp_path / "model", tmp_path / "out", "fp32")
    assert scores(tmp_path / "out", texts) == pytest.approx(scores(tmp_path / "model", texts), abs=1e-4)


def test_integer_products_score_a_text_alike_in_any_company(trained, texts, scores, tmp_path):
    export(trained, tmp_path / "out", "int8-dynamic")
    together = scores(tmp_path / "out", texts)
    assert list(together) == [scores(tmp_path / "out", [text])[0] for text in texts]
    assert together == pytest.approx(scores(trained, texts), abs=0.2)


def test_the_last_layer_works_on_the_first_token_alone(exported):
    nodes = onnx.load(exported / "model.onnx").graph.node
    cut = [node for node in nodes if node.op_type == "Slice" and "first_token" in node.output[0]]
    assert len(cut) == 2  # The attention's result, and the states that it is added to.


def test_scoring_an_export_imports_no_torch(exported, release, tmp_path):
    code = "import sys, corpus.models as m; m.score(*sys.argv[1:], ['dev']); print(*sys.modules)"
    arguments = [exported, release, tmp_path / "p.csv"]
    loaded = subprocess.run(
        [sys.executable, "-c", code, *arguments], capture_output=True, text=True
    ).stdout.split()
    assert "onnxruntime" in loaded and not {"torch", "transformers", "sklearn"} & set(loaded)


def test_a_changed_file_or_setting_is_refused(exported, tmp_path):
    copy = shutil.copytree(exported, tmp_path / "copy")
    (copy / "tokenizer.json").write_text("{}")
    with pytest.raises(CheckError, match=r"tokenizer\.json is missing or differs"):
        open_detector(copy)
    manifest = json.loads((copy / "detector.json").read_text())
    (copy / "detector.json").write_text(json.dumps(manifest | {"labels": ["ai", "human"]}))
    with pytest.raises(CheckError, match="was changed"):
        open_detector(copy)
    (copy / "detector.json").write_text(json.dumps(manifest | {"format_version": 99}))
    with pytest.raises(InputError, match="Upgrade"):
        open_detector(copy)


def test_an_export_that_fails_a_check_leaves_nothing(trained, exported, tmp_path, monkeypatch):
    graph = onnx.load(exported / "model.onnx")
    bias = next(tensor for tensor in graph.graph.initializer if tensor.name.endswith("out_proj.bias"))
    bias.raw_data = np.array([3, -3], np.float32).tobytes()
    monkeypatch.setattr("corpus.models.exports.graphs.trace", lambda *_: graph)
    monkeypatch.setattr("corpus.models.exports.first_token.skip_unread_tokens", lambda _: None)
    with pytest.raises(CheckError, match=r"over the limit of 0\.01 MB"):
        export(trained, tmp_path / "out", max_megabytes=0.01)
    with pytest.raises(CheckError, match="differ from torch"):
        export(trained, tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_only_an_encoder_is_exported(tfidf, tmp_path):
    with pytest.raises(InputError, match="of the kind tfidf"):
        export(tfidf, tmp_path / "out")


@pytest.mark.parametrize("kind", ["bpe", "unigram", "wordpiece"])
def test_pruning_drops_other_scripts_and_keeps_what_training_used(synthetic, kind):
    whole = synthetic.tokenizer(kind)
    used = np.isin(np.arange(whole.get_vocab_size()), whole.encode(synthetic.plain()).ids)
    sizes = []
    for limit, text in ((10_000, synthetic.ornate() + " ภาษาไทย เรือ"), (0, synthetic.plain())):
        kept = vocabulary.choose_tokens(whole.to_str(), used, limit, pad_id=1)
        pruned = Tokenizer.from_str(vocabulary.keep_tokens(whole.to_str(), kept))
        assert kept[pruned.encode(text).ids].tolist() == whole.encode(text).ids
        assert pruned.encode("привет").tokens != whole.encode("привет").tokens
        sizes.append(len(kept))
    assert whole.get_vocab_size() > sizes[0] > sizes[1]


def test_a_large_vocabulary_is_pruned_to_meet_the_size_limit(
    release, tiny, quick, synthetic, scores, tmp_path, monkeypatch
):
    monkeypatch.setattr("corpus.models.training.encoder_run.LARGE_VOCABULARY", 100)
    train(release, quick(base=tiny("xlm-roberta"), head="mean"), tmp_path / "model")
    record = export(tmp_path / "model", tmp_path / "out", max_megabytes=2).export
    texts = [synthetic.plain(), synthetic.ornate()]
    assert record["pruned"] and record["vocabulary"] < synthetic.tokenizer().get_vocab_size()
    assert scores(tmp_path / "out", texts) == pytest.approx(scores(tmp_path / "model", texts), rel=0.02)


def test_a_sentence_detector_finds_the_edited_sentence_and_so_does_its_export(
    release, base, synthetic, trained, cli, tmp_path
):
    settings = {"max_tokens": 64, "learning_rate": 5e-3, "head_learning_rate": 5e-3, "precision": "fp32"}
    settings["lora"] = {"targets": "all"}  # the preset tunes attention alone, too little for random weights
    train(release, load_config(preset="sentences", base=base, max_steps=40, **settings), tmp_path / "model")
    export(tmp_path / "model", tmp_path / "out")
    text = " ".join([synthetic.plain(6), synthetic.ornate(1), synthetic.plain(2)])
    perturbed = "\u200b".join(text)
    for model in ("model", "out"):
        found = predict(open_detector(tmp_path / model), [text, perturbed, ""])["sentence_scores"].to_pylist()
        assert [mark > 0 for mark in found[0]] == [place == 6 for place in range(9)]
        assert (len(found[1]), found[2]) == (len(thai.sentences(perturbed)), None)
    assert "sentence_scores" not in predict(open_detector(trained), [text]).column_names
    (tmp_path / "text.txt").write_text(text)
    cli("score", tmp_path / "out", release, "--out", tmp_path / "p.parquet")
    cli(
        "calibrate",
        release,
        tmp_path / "p.parquet",
        "--out",
        tmp_path / "p.json",
        "--attach",
        tmp_path / "out",
    )
    answer = json.loads(cli("detect", tmp_path / "out", tmp_path / "text.txt", "--json")[1])
    assert answer["marked"] == [synthetic.ornate(1)]
