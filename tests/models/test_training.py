import json
import os
import shutil
import socket
import subprocess
import sys

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file

from corpus.errors import CheckError, InputError
from corpus.models import load_config, open_detector, predict, train
from corpus.models.detectors.detector import EncoderDetector
from corpus.models.detectors.manifest import Inputs, read_manifest
from corpus.models.detectors.network import Network
from corpus.models.training.network_setup import choose_weights
from corpus.progress import Progress
from corpus.releases import open_release

NO_DROPOUT = {"hidden_dropout_prob": 0.0}


def weights(folder):
    found = load_file(f"{folder}/model.safetensors")
    return {name.removeprefix("roberta."): tensor for name, tensor in found.items()}


def changed(base, out):
    after = weights(out)
    return {
        name for name, old in weights(base).items() if name in after and not torch.equal(old, after[name])
    }


def test_a_student_learns_and_records_what_it_came_from(trained, release, synthetic, scores):
    human, ai = scores(trained, [synthetic.plain(), synthetic.ornate()])
    record = read_manifest(trained).training
    assert human < 0 < ai
    assert (record["release_sha256"], record["recipe"]) == (open_release(release).sha256, {"seed": 7})
    assert record["base_revision"] and record["config"]["seed"] == 0
    assert {path.suffix for path in trained.iterdir()} == {".json", ".parquet", ".safetensors"}


def test_transformers_gives_a_trained_classifier_the_same_score(trained, synthetic, scores):
    text = synthetic.ornate(2)
    (found,) = transformers.pipeline("text-classification", str(trained))(text)
    assert found["label"] == "ai"
    assert found["score"] == pytest.approx(1 / (1 + np.exp(-scores(trained, [text])[0])), abs=1e-5)


def test_training_needs_neither_calibration_nor_test_and_checks_the_rest(release, quick, tmp_path):
    copy = shutil.copytree(
        release, tmp_path / "copy", ignore=shutil.ignore_patterns("test.*", "calibration.*")
    )
    assert train(copy, quick(max_steps=1), tmp_path / "a").training["steps"] == 1
    shutil.copy(copy / "dev.parquet", copy / "train.parquet")
    with pytest.raises(CheckError, match="differs from the hash"):
        train(copy, quick(), tmp_path / "b")


def test_an_interrupted_run_resumes_to_the_same_model(release, quick, trained, tmp_path):
    class Interrupt(Progress):
        def update(self, done):
            if done == 11:
                raise KeyboardInterrupt

    class Steps(Progress):
        def update(self, done):
            steps.append(done)

    out, steps = tmp_path / "out", []
    with pytest.raises(KeyboardInterrupt):
        train(release, quick(checkpoint_steps=5), out, Interrupt())
    assert not out.exists()
    with pytest.raises(InputError, match="another release, model or settings"):
        train(release, quick(seed=1), out)
    resumed = train(release, quick(), out, Steps())
    assert steps[0] == 11
    assert resumed.model_hash == read_manifest(trained).model_hash
    assert list(tmp_path.iterdir()) == [out]


def test_the_weights_kept_are_those_that_did_best_on_dev(release, quick, tmp_path, monkeypatch):
    for name, marks in {"early": [0.9, 0.6], "late": [0.6, 0.9]}.items():
        results = iter({"partial_auroc": mark, "loss": 0.0} for mark in marks)
        monkeypatch.setattr(
            "corpus.models.training.loop.dev_result", lambda *_, results=results: next(results)
        )
        manifest = train(release, quick(max_steps=4, evaluations=2), tmp_path / name)
        assert manifest.training["dev"]["step"] == {"early": 2, "late": 4}[name]
    assert changed(tmp_path / "early", tmp_path / "late")


def test_accumulation_and_several_processes_leave_the_result_alone(
    release, tiny, quick, synthetic, scores, tmp_path
):
    # An epoch ends in a batch of one, which leaves the second process with nothing.
    config = quick(base=tiny(**NO_DROPOUT), batch_size=19, max_steps=7)
    train(release, config, tmp_path / "whole")
    settings = config.model_dump(exclude_defaults=True) | {"micro_batch": 4}
    (tmp_path / "c.toml").write_text(
        "\n".join(f"{key} = {json.dumps(value)}" for key, value in settings.items())
    )
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    shared = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port, "WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "2"}
    shared |= {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""}
    command = [sys.executable, "-m", "corpus.cli", "train", release, "--config", "c.toml", "--out", "split"]
    ranks = [os.environ | shared | {"RANK": rank, "LOCAL_RANK": rank} for rank in "01"]
    processes = [subprocess.Popen(command, cwd=tmp_path, env=env) for env in ranks]
    try:
        assert [process.wait(300) for process in processes] == [0, 0]
    finally:
        for process in processes:
            process.kill()
    texts = [synthetic.plain(), synthetic.ornate()]
    assert read_manifest(tmp_path / "split").training["device"] == "2 x cpu"
    assert scores(tmp_path / "split", texts) == pytest.approx(scores(tmp_path / "whole", texts), abs=1e-3)


def test_bf16_learns_and_saves_fp32_weights(release, quick, trained, tmp_path):
    manifest = train(release, quick(precision="bf16"), tmp_path / "out")
    assert (manifest.training["precision"], manifest.training["dev"]["auroc"]) == ("bf16", 1)
    assert manifest.model_hash != read_manifest(trained).model_hash
    assert {tensor.dtype for tensor in weights(tmp_path / "out").values()} == {torch.float32}


def test_only_the_last_layers_move(release, base, quick, tmp_path):
    train(release, quick(tune="last", last_layers=1, max_steps=2), tmp_path / "out")
    assert {name[:15] for name in changed(base, tmp_path / "out")} == {"encoder.layer.1"}


def test_lora_is_folded_into_plain_weights(release, base, quick, tmp_path):
    train(release, quick(tune="lora", max_steps=3), tmp_path / "out")
    moved = changed(base, tmp_path / "out")
    assert len(moved) == 12 and all(name.endswith(".weight") for name in moved)
    assert not any("lora" in name for name in weights(tmp_path / "out"))


@pytest.mark.parametrize("architecture", ["roberta", "modernbert"])
def test_a_student_can_keep_only_the_first_layers(
    release, tiny, quick, synthetic, scores, tmp_path, architecture
):
    train(release, quick(base=tiny(architecture), keep_layers=1, head="mean"), tmp_path / "out")
    assert transformers.AutoConfig.from_pretrained(tmp_path / "out").num_hidden_layers == 1
    assert np.diff(scores(tmp_path / "out", [synthetic.plain(), synthetic.ornate()])) > 1


def test_draftmark_trains_the_published_number_of_parameters():
    sizes = transformers.RobertaConfig(vocab_size=50265, max_position_embeddings=514, type_vocab_size=1)
    with torch.device("meta"):
        encoder = transformers.RobertaForSequenceClassification(sizes)
    network = Network(encoder, Inputs(head="classifier", max_tokens=384, pad_id=1), 2)
    choose_weights(network, load_config(preset="draftmark"))
    assert sum(p.numel() for p in network.parameters() if p.requires_grad) == 28_943_618


def relabelled(trained, folder, names, swap):
    model = transformers.AutoModelForSequenceClassification.from_pretrained(trained)
    model.config.id2label, model.config.label2id = dict(enumerate(names)), {n: i for i, n in enumerate(names)}
    for parameter in model.classifier.out_proj.parameters() if swap else ():
        parameter.data = parameter.data.flip(0)
    model.save_pretrained(folder)
    transformers.AutoTokenizer.from_pretrained(trained).save_pretrained(folder)
    return str(folder)


def test_a_warm_start_with_ai_first_is_put_in_our_order(release, trained, quick, synthetic, scores, tmp_path):
    start = relabelled(trained, tmp_path / "theirs", ["Fake", "Real"], swap=True)
    train(release, quick(base=start, max_steps=1, learning_rate=1e-9), tmp_path / "out")
    texts = [synthetic.plain(2), synthetic.ornate(2)]
    for model in (tmp_path / "out", start):
        assert scores(model, texts) == pytest.approx(scores(trained, texts), abs=1e-4)


def test_a_warm_start_with_unclear_or_wrong_labels_is_refused(release, trained, quick, tmp_path):
    unclear = relabelled(trained, tmp_path / "unclear", ["LABEL_0", "LABEL_1"], swap=True)
    with pytest.raises(InputError, match="--ai-label"):
        train(release, quick(base=unclear), tmp_path / "out")
    with pytest.raises(CheckError, match="scores humans above AI"):
        train(
            release,
            quick(base=relabelled(trained, tmp_path / "wrong", ["human", "ai"], True)),
            tmp_path / "out",
        )
    told = train(release, quick(base=unclear, ai_label="LABEL_0", max_steps=1), tmp_path / "out")
    assert told.training["dev"]["auroc"] == 1


@pytest.mark.parametrize("term", ["consistency", "ranking", "teacher"])
def test_each_extra_loss_works_alone(release, quick, trained, tfidf, tmp_path, term):
    teacher = {"teacher": str(tfidf), "distillation": {"cache": str(tmp_path / "cache")}}
    manifest = train(
        release, quick(**teacher if term == "teacher" else {"losses": {term: 0.5}}), tmp_path / "out"
    )
    assert manifest.training["dev"]["auroc"] == 1
    assert manifest.model_hash != read_manifest(trained).model_hash


def test_a_teacher_is_asked_once_and_never_answers_for_another(
    release, quick, trained, tfidf, tmp_path, monkeypatch
):
    def distil(teacher, name):
        settings = quick(teacher=str(teacher), distillation={"cache": str(tmp_path / "cache")}, max_steps=2)
        return train(release, settings, tmp_path / name).model_hash

    first, original = distil(trained, "first"), EncoderDetector.predict

    def only_students(detector, texts):
        assert not detector.model_hash
        return original(detector, texts)

    monkeypatch.setattr(EncoderDetector, "predict", only_students)
    assert distil(trained, "again") == first != distil(tfidf, "other")


def test_a_teacher_with_other_classes_is_refused(release, quick, trained, tmp_path):
    with pytest.raises(InputError, match="teacher's classes are human, ai"):
        train(release, quick(teacher=str(trained), labels="ternary"), tmp_path / "out")


@pytest.mark.parametrize("baseline", [False, True])
def test_three_classes_give_three_probabilities(release, quick, synthetic, tmp_path, baseline):
    train(
        release,
        load_config(base="tfidf", labels="ternary") if baseline else quick(labels="ternary"),
        tmp_path / "o",
    )
    (found,) = predict(open_detector(tmp_path / "o"), [synthetic.ornate()]).to_pylist()
    assert found["p_human"] + found["p_ai_edited_human"] + found["p_ai"] == pytest.approx(1)
    assert found["score"] == pytest.approx(np.log(found["p_ai"] / (1 - found["p_ai"])), abs=1e-4)


def test_an_existing_folder_is_never_overwritten(release, quick, trained):
    with pytest.raises(InputError, match="already exists"):
        train(release, quick(), trained)


def test_a_real_encoder_learns_in_a_few_steps(release, quick, tmp_path):
    config = quick(
        base="sentence-transformers/all-MiniLM-L6-v2", keep_layers=2, learning_rate=2e-4, max_steps=4
    )
    record = train(release, config, tmp_path / "out").training
    assert record["dev"]["auroc"] == 1 and len(record["base_revision"]) == 40
