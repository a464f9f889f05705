"""The local engines, on real small models. The vLLM test runs wherever vLLM is installed."""

import json
import shutil
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import torch

from corpus.errors import EngineError
from corpus.generators.engines.chat_templates import count_reasoning, encode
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
        ({"top_p": 1, "min_p": 0.4}, [0.625, 0.375, 0, 0]),
        ({"top_p": 1}, [0.5, 0.3, 0.15, 0.05]),
    ],
)
def test_the_sampler_draws_from_the_truncated_distribution(settings, expected):
    prompts = [(request(str(n), "", seed=n, temperature=1, **settings), []) for n in range(3000)]
    scores = torch.tensor([[0.5, 0.3, 0.15, 0.05]]).log().repeat(3000, 1)
    drawn = Sampler(prompts, [5] * 3000, {3})(None, scores).argmax(dim=1)
    assert np.bincount(drawn, minlength=4) / 3000 == pytest.approx(expected, abs=0.025)


def test_a_row_is_drawn_by_its_own_settings_and_seed_whatever_is_beside_it():
    scores = torch.randn(1, 50, generator=torch.Generator().manual_seed(0))
    settings = [{}, {"temperature": 0, "presence_penalty": 99}, {"top_p": 0.3}, {"repetition_penalty": 9}] * 2
    prompts = [(request(str(n), "", seed=n, **one), [1]) for n, one in enumerate(settings)]

    def written(batch):
        sampler = Sampler(batch, [6] * len(batch), {50})
        for _ in range(6):
            sampler(None, scores.repeat(len(batch), 1))
        return sampler.written

    together = written(prompts)
    assert together == [written([prompt])[0] for prompt in prompts]
    assert together[1] == scores[0].topk(6).indices.tolist()


@pytest.fixture(scope="module")
def marking_tokenizer():
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(CHAT)
    marks = [
        "<think>",
        "</think>",
        "[THINK]",
        "[/THINK]",
        "<|channel|>",
        "<|message|>",
        "<|end|>",
        "<|start|>",
    ]
    tokenizer.add_special_tokens({"additional_special_tokens": marks})
    return tokenizer


@pytest.mark.parametrize(
    ("prompt", "written", "answer"),
    [
        ("Hi", "The sea.", "The sea."),
        ("Hi", "[THINK]Plan it.[/THINK]ทะเล", "ทะเล"),
        ("Hi<think>\n", "Plan it.</think>The sea.", "The sea."),
        ("Hi<think>\n", "Plan it, and", ""),
        ("Hi<think></think>", "The sea.", "The sea."),
        ("Hi", "<|channel|>analysis<|message|>Plan it, and", ""),
        (
            "Hi",
            "<|channel|>analysis<|message|>Plan.<|end|><|start|>assistant<|channel|>final<|message|>The sea.",
            "The sea.",
        ),
    ],
)
def test_reasoning_is_told_by_its_special_tokens(marking_tokenizer, prompt, written, answer):
    tokens = marking_tokenizer.encode(written)
    reasoning = count_reasoning(marking_tokenizer.encode(prompt), tokens, marking_tokenizer)
    assert marking_tokenizer.decode(tokens[reasoning:], skip_special_tokens=True) == answer


def test_a_template_without_a_system_role_gets_that_prompt_in_the_first_message(marking_tokenizer):
    marking_tokenizer.chat_template = (
        "{% for m in messages %}{{ raise_exception('No') if m.role == 'system' else m.content }}{% endfor %}"
    )
    asked = replace(request("r", "Write."), system="Be brief.")
    tokens = encode(asked, Model(name="m", model=CHAT), marking_tokenizer)
    assert marking_tokenizer.decode(tokens) == "Be brief.\n\nWrite."


def test_a_local_model_that_reasons_gets_more_room_and_its_reasoning_is_no_text(tmp_path, marking_tokenizer):
    import transformers

    sizes = {"n_embd": 8, "n_layer": 1, "n_head": 1, "bos_token_id": 0, "eos_token_id": 0}
    network = transformers.GPT2LMHeadModel(
        transformers.GPT2Config(vocab_size=len(marking_tokenizer), **sizes)
    )
    network.save_pretrained(tmp_path / "thinker")
    marking_tokenizer.chat_template = "{{ messages[0].content }}<think>"
    marking_tokenizer.save_pretrained(tmp_path / "thinker")
    settings = {"model": "thinker", "engine": "transformers", "options": {"max_reasoning_tokens": 10}}
    reply = run(tmp_path, [request("r", "Write.", 12)], **settings)[1]["r"]
    assert (reply.text, reply.finish_reason, reply.reasoning_tokens) == ("", "length", 22)


def test_a_model_in_mistrals_own_format_runs_on_vllm(tmp_path):
    if not find_spec("vllm"):
        pytest.skip("vllm is not installed")
    import mistral_common
    from safetensors.torch import save_file

    folder = tmp_path / "mistral"
    folder.mkdir()
    shutil.copy(Path(mistral_common.__file__).parent / "data/tekken_240911.json", folder / "tekken.json")
    sizes = {"dim": 64, "head_dim": 64, "hidden_dim": 64, "n_layers": 1, "n_heads": 1, "n_kv_heads": 1}
    sizes |= {"vocab_size": 131_072, "norm_eps": 1e-5, "rope_theta": 1e6, "max_position_embeddings": 256}
    (folder / "params.json").write_text(json.dumps(sizes))
    square = [f"attention.w{name}" for name in "qkvo"] + [f"feed_forward.w{name}" for name in "123"]
    shapes = {f"layers.0.{name}": (64, 64) for name in square}
    shapes |= dict.fromkeys(["layers.0.attention_norm", "layers.0.ffn_norm", "norm"], (64,))
    shapes |= dict.fromkeys(["tok_embeddings", "output"], (131_072, 64))
    weights = {f"{name}.weight": torch.randn(shape) / 8 for name, shape in shapes.items()}
    save_file(weights, folder / "consolidated.safetensors")
    asked = replace(request("r", "Hello.", 5), system="Be brief.")
    _, replies = run(tmp_path, [asked], model="mistral", engine="vllm", options=ON_CPU)
    # <s>, [INST] and [/INST] are one token each only if the prompt was not encoded a second time.
    assert replies["r"].prompt_tokens <= 9
    assert replies["r"].completion_tokens == 5
    assert (tmp_path / "logs/vllm-m.log").stat().st_size
