import shutil

import numpy as np
import pyarrow.parquet as pq
import pytest
import torch
import transformers

from corpus import thai
from corpus.errors import CheckError, InputError
from corpus.eval.predictions import read_meta
from corpus.models import fit_stack, open_detector, predict, score
from corpus.models.detectors.manifest import read_manifest
from corpus.models.detectors.stack import Blend
from corpus.models.detectors.tfidf import terms


def test_every_split_but_train_is_scored_under_the_models_hash(exported, release, tmp_path):
    score(exported, release, tmp_path / "p.parquet")
    held = [pq.read_table(release / f"{split}.parquet")["id"] for split in ("dev", "calibration", "test")]
    meta = read_meta(tmp_path / "p.parquet")
    assert pq.read_table(tmp_path / "p.parquet")["id"].to_pylist() == [
        i for ids in held for i in ids.to_pylist()
    ]
    assert (meta.model_hash, meta.text_rules) == (read_manifest(exported).model_hash, thai.TEXT_RULES)


@pytest.mark.parametrize("model", ["trained", "exported", "tfidf"])
def test_layout_changes_no_score_and_an_empty_text_is_invalid(request, synthetic, model):
    text = synthetic.ornate()
    texts = [text, "**" + text.replace(". ", ".\r\n\r\n\u200b") + "**", " \u200b"]
    found = predict(open_detector(request.getfixturevalue(model)), texts).to_pydict()
    assert found["score"][0] == pytest.approx(found["score"][1], abs=1e-5) and found["score"][0] > 0
    assert (found["score"][2], found["invalid"]) == (None, [None, None, "no text"])


def test_tfidf_reads_thai_words_and_punctuation():
    assert {"ภาษา", "ภาษาไทย"} & set(terms("เราเรียนภาษาไทย")) and "well ," in terms("Well, yes.")


@pytest.mark.parametrize("architecture", ["bert", "roberta", "xlm-roberta", "modernbert"])
def test_a_hub_classifier_scores_padded_texts_as_transformers_does_single_ones(
    tiny, synthetic, scores, architecture
):
    labels = {"id2label": {0: "Fake", 1: "Real"}, "initializer_range": 0.2}
    name = tiny(architecture, "AutoModelForSequenceClassification", **labels)
    model, tokenizer = (
        transformers.AutoModelForSequenceClassification.from_pretrained(name),
        synthetic.tokenizer(),
    )
    texts = [synthetic.plain(2), synthetic.ornate(3)]
    expected = [-model(torch.tensor([tokenizer.encode(text).ids])).logits.diff().item() for text in texts]
    assert scores(name, texts) == pytest.approx(expected, abs=1e-4)


def test_an_encoder_without_a_head_is_no_detector(base):
    with pytest.raises(InputError, match="no trained classification head"):
        open_detector(base)


@pytest.fixture(scope="module")
def language_models(tiny):
    return [tiny("gpt2", "AutoModelForCausalLM", seed, initializer_range=0.2) for seed in (1, 2)]


def test_zero_shot_scores_are_those_of_their_definitions(language_models, synthetic, scores):
    text, (first, second) = synthetic.plain(3), language_models
    ids = torch.tensor(synthetic.tokenizer().encode(text).ids)
    models = [transformers.AutoModelForCausalLM.from_pretrained(name) for name in language_models]
    one, two = (
        torch.distributions.Categorical(logits=model(ids[None]).logits[0, :-1].detach()) for model in models
    )
    ranks = (one.logits.argsort(descending=True) == ids[1:, None]).nonzero()[:, 1] + 1.0
    torch.manual_seed(0)
    sampled = two.log_prob(one.sample((20_000,))).sum(1)
    expected = {
        f"log-rank:{first}": -ranks.log().mean(),
        f"gltr:{first}": np.mean([(ranks <= band).float().mean() for band in (10, 100, 1000)]),
        f"fast-detectgpt:{first},{second}": (two.log_prob(ids[1:]).sum() - sampled.mean()) / sampled.std(),
        f"binoculars:{first},{second}": -two.log_prob(ids[1:]).mean()
        / (one.probs * two.logits).sum(1).mean(),
    }
    for name, value in expected.items():
        assert scores(name, [text])[0] == pytest.approx(float(value), abs=0.04 if "fast" in name else 1e-4)


def test_a_real_language_model_knows_its_own_text(scores):
    name = "distilbert/distilgpt2"
    options = {"max_new_tokens": 24, "do_sample": False, "repetition_penalty": 1.1}
    own = transformers.pipeline("text-generation", name)("The weather", **options)[0]["generated_text"]
    likely, shuffled = scores(f"fast-detectgpt:{name}", [own, " ".join(sorted(own.split()))])
    assert likely > 0 > shuffled


def test_zero_shot_models_must_be_enough_and_share_a_tokenizer(language_models, tiny):
    with pytest.raises(InputError, match="binoculars:OBSERVER,PERFORMER"):
        open_detector(f"binoculars:{language_models[0]}")
    with pytest.raises(InputError, match="different tokenizers"):
        open_detector(
            f"binoculars:{language_models[0]},{tiny('gpt2', 'AutoModelForCausalLM', tokens='unigram')}"
        )


def test_a_stack_fits_on_dev_alone_and_moves_with_its_members(
    release, exported, tfidf, synthetic, scores, tmp_path
):
    only_dev = shutil.copytree(release, tmp_path / "r", ignore=shutil.ignore_patterns("t*.parquet", "cal*"))
    members = [shutil.copytree(model, tmp_path / "here" / model.name) for model in (exported, tfidf)]
    fit_stack(only_dev, members, tmp_path / "here" / "stack")
    there = (tmp_path / "here").rename(tmp_path / "there")
    human, ai, empty = scores(there / "stack", [synthetic.plain(), synthetic.ornate(), ""])
    assert human < 0 < ai and np.isnan(empty)
    shutil.copytree(exported, there / "tfidf", dirs_exist_ok=True)
    with pytest.raises(CheckError, match="has changed since"):
        open_detector(there / "stack")


def test_a_stack_sees_how_far_its_members_disagree():
    assert Blend(means=(1, 1), spreads=(2, 2)).features(np.array([[5.0, -1.0]])).tolist() == [[2, -1, 3]]
