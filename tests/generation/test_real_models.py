"""The local engines, on real small models. The vLLM test runs wherever vLLM is installed."""

from importlib.util import find_spec

import numpy as np
import pytest
import torch

from corpus.errors import EngineError
from corpus.generators.engines.opening import open_here
from corpus.generators.engines.sampler import Sampler
from corpus.recipe import Model, Sampling
from corpus.records import Request

CHAT = "HuggingFaceTB/SmolLM2-135M-Instruct"
ON_CPU = {
    "dtype": "float32",
    "enforce_eager": True,
    "enable_chunked_prefill": False,
    "max_num_batched_tokens": 4096,
}


def request(name, prompt, max_tokens=12, seed=1, **sampling):
    return Request(name, "m", prompt, (), Sampling(**sampling).model_dump(), max_tokens, seed)


def run(folder, requests, **settings):
    engine = open_here(Model(name="m", **settings), folder, print)
    try:
        engine.submit(requests)
        replies = []
        while len(replies) < len(requests):
            replies += engine.collect()
    finally:
        engine.close()
    return engine, {reply.request_id: reply for reply in replies}


@pytest.mark.parametrize("name", ["transformers", "vllm"])
def test_a_chat_model_answers_within_each_cap_and_refuses_one_long_prompt(tmp_path, name):
    if not find_spec(name):
        pytest.skip(f"{name} is not installed")
    requests = [
        request("fact", "What is the capital of France?", 20, temperature=0),
        request("capped", "Write a long story.", 5),
        request("long", "word " * 400),
    ]
    engine, replies = run(
        tmp_path, requests, model=CHAT, engine=name, options=ON_CPU | {"max_model_len": 256}
    )
    assert engine.name == name and len(engine.revision) == 40
    assert "Paris" in replies["fact"].text
    assert (replies["capped"].finish_reason, replies["capped"].completion_tokens) == ("length", 5)
    assert replies["long"].finish_reason == "prompt_too_long"


def test_sharing_a_prefix_changes_no_reply(tmp_path):
    prompts = ["Name a colour.", "Name one very large animal that lives in the sea."]
    requests = [request(prompt, prompt, temperature=0) for prompt in prompts]
    settings = {"model": CHAT, "engine": "transformers"}
    assert (
        run(tmp_path, requests, **settings)[1]
        == run(tmp_path, requests, **settings, options={"batch_size": 1})[1]
    )


def test_a_seq2seq_model_is_known_by_its_name_and_translates(tmp_path):
    prompt = "translate English to German: The house is small."
    _, replies = run(tmp_path, [request("r", prompt, temperature=0)], model="google-t5/t5-small")
    assert (replies["r"].text, replies["r"].finish_reason) == ("Das Haus ist klein.", "stop")


def test_a_marian_folder_runs(tmp_path):
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained("google-t5/t5-small")
    sizes = {
        "d_model": 8,
        "encoder_layers": 1,
        "decoder_layers": 1,
        "encoder_attention_heads": 1,
        "decoder_attention_heads": 1,
    }
    ids = {"pad_token_id": 0, "decoder_start_token_id": 0, "eos_token_id": 1, "forced_eos_token_id": 1}
    transformers.MarianMTModel(
        transformers.MarianConfig(vocab_size=len(tokenizer), **sizes, **ids)
    ).save_pretrained(tmp_path / "opus-mt-x")
    tokenizer.save_pretrained(tmp_path / "opus-mt-x")
    engine, replies = run(
        tmp_path, [request("a", "Hello.", 3), request("b", "Hello again.", 6)], model="opus-mt-x"
    )
    assert [replies[name].completion_tokens for name in "ab"] == [3, 6] and engine.revision.startswith(
        "local-"
    )


def test_a_model_without_a_chat_template_is_told_its_kind(tmp_path):
    with pytest.raises(EngineError, match='kind = "base"'):
        run(tmp_path, [], model="google-t5/t5-small", kind="chat", engine="transformers")


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"top_p": 0.75}, [0.625, 0.375, 0, 0]),
        ({"top_p": 1, "top_k": 3}, [0.526, 0.316, 0.158, 0]),
        ({"top_p": 1}, [0.5, 0.3, 0.15, 0.05]),
    ],
)
def test_the_sampler_draws_from_the_truncated_distribution(settings, expected):
    prompts = [(request(str(n), "", seed=n, temperature=1, **settings), []) for n in range(3000)]
    scores = torch.tensor([[0.5, 0.3, 0.15, 0.05]]).log().repeat(3000, 1)
    drawn = Sampler(prompts, [5] * 3000, {3})(None, scores).argmax(dim=1)
    assert np.bincount(drawn, minlength=4) / 3000 == pytest.approx(expected, abs=0.025)
