"""The transformers engine: any causal or seq2seq model, in this process, sampled by each request's settings."""

import gc
from collections import Counter
from collections.abc import Sequence
from inspect import signature
from os.path import commonprefix
from typing import Any

import torch
import transformers

from corpus.errors import EngineError
from corpus.generators.engines.chat_templates import check_kind, count_reasoning, encode
from corpus.generators.engines.engine import Engine, locate_weights
from corpus.generators.engines.reasoning import MOST_ROOM, ReasoningRoom, Spending
from corpus.generators.engines.sampler import Sampler
from corpus.recipe import Model
from corpus.records import Reply, Request

#: Options that are ours, or vLLM's: with `auto` a recipe cannot know which engine will run it.
_LOADING_OPTIONS = ("dtype", "trust_remote_code", "attn_implementation", "device_map")


class TransformersEngine(Engine):
    name = "transformers"

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self._batch_size = int(model.options.get("batch_size", 32))
        self.capacity = 4 * self._batch_size
        self._room = ReasoningRoom(int(model.options.get("max_reasoning_tokens", MOST_ROOM)))
        weights = locate_weights(model)
        self.revision = weights.recorded_revision
        try:
            self._load(weights.commit)
        except (OSError, ValueError, RuntimeError) as error:
            raise EngineError(f'Cannot load "{model.model}" for model "{model.name}": {error}') from error
        check_kind(model, self._tokenizer)

    def _load(self, revision: str | None) -> None:
        name = self.model.model
        gpu = torch.cuda.is_available()
        options = {key: self.model.options[key] for key in _LOADING_OPTIONS if key in self.model.options}
        where = {"revision": revision, "trust_remote_code": options.pop("trust_remote_code", False)}
        config = transformers.AutoConfig.from_pretrained(name, **where)
        self._seq2seq = bool(config.is_encoder_decoder)
        loader = transformers.AutoModelForSeq2SeqLM if self._seq2seq else transformers.AutoModelForCausalLM
        # Most CPUs emulate 16-bit arithmetic, several times slower than 32-bit.
        self._network = loader.from_pretrained(
            name, **where, **{"dtype": "auto" if gpu else "float32"} | options
        )
        if gpu and "device_map" not in options:
            self._network.to("cuda")
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(name, **where)
        self._tokenizer.padding_side = "right" if self._seq2seq else "left"
        self._tokenizer.pad_token = self._tokenizer.pad_token or self._tokenizer.eos_token
        context = getattr(
            config.get_text_config(), "max_position_embeddings", self._tokenizer.model_max_length
        )
        self._context = int(self.model.options.get("max_model_len", context))
        # Only the special tokens are kept: the model's own penalties and beams would change the decoding.
        tokens = {
            k: v for k, v in self._network.generation_config.to_dict().items() if k.endswith("token_id")
        }
        self._network.generation_config = transformers.GenerationConfig(**tokens)
        self._network.generation_config.forced_eos_token_id = None
        ends = tokens.get("eos_token_id")
        self._ends = {self._tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])} - {None}

    def collect(self) -> list[Reply]:
        # A batch reads its examples once, and runs until its longest reply ends. So like goes with like.
        examples = Counter(request.examples for request in self._waiting).most_common(1)[0][0]
        self._waiting.sort(key=lambda request: (request.examples != examples, request.max_tokens))
        batch = [request for request in self._waiting[: self._batch_size] if request.examples == examples]
        del self._waiting[: len(batch)]
        return self.generate(batch)

    def generate(self, requests: Sequence[Request]) -> list[Reply]:
        prompts = [(request, encode(request, self.model, self._tokenizer)) for request in requests]
        fitting = [(request, ids) for request, ids in prompts if len(ids) < self._context]
        refused = [
            Reply(r.id, "", "prompt_too_long", len(ids)) for r, ids in prompts if len(ids) >= self._context
        ]
        return refused + (self._decode(fitting) if fitting else [])

    def _decode(self, prompts: list[tuple[Request, list[int]]]) -> list[Reply]:
        longest = max(len(ids) for _, ids in prompts)
        room = self._room.tokens
        caps = [min(request.max_tokens + room, self._free_tokens(ids)) for request, ids in prompts]
        if not self._seq2seq and longest + max(caps) > self._context:
            # Padding would push the short prompts' replies past the context.
            half = len(prompts) // 2
            return self._decode(prompts[:half]) + self._decode(prompts[half:])
        sampler = Sampler(prompts, caps, self._ends)
        try:
            self._network.generate(
                **self._inputs([ids for _, ids in prompts]),
                max_new_tokens=max(caps) + 1,
                logits_processor=[sampler],
                eos_token_id=sorted(self._ends),
                pad_token_id=self._tokenizer.pad_token_id,
            )
        except torch.OutOfMemoryError as error:
            raise EngineError(
                f'Model "{self.model.name}" ran out of memory. Set options = {{ batch_size = 8 }} in it.'
            ) from error
        replies = []
        starved = []
        for (request, ids), tokens in zip(prompts, sampler.written, strict=True):
            reply = self._reply(request, ids, tokens)
            capped = reply.finish_reason == "length" and len(tokens) < self._free_tokens(ids)
            if self._room.learn(Spending(room, reply.reasoning_tokens, capped)):
                starved.append((request, ids))
            else:
                replies.append(reply)
        return replies + (self._decode(starved) if starved else [])

    def _free_tokens(self, prompt: list[int]) -> int:
        return self._context - (1 if self._seq2seq else len(prompt))

    def _reply(self, request: Request, prompt: list[int], tokens: list[int]) -> Reply:
        reasoning = count_reasoning(prompt, tokens, self._tokenizer)
        text = self._tokenizer.decode(tokens[reasoning:], skip_special_tokens=True)
        if reasoning:
            text = text.lstrip()
        finish = "stop" if tokens[-1] in self._ends else "length"
        return Reply(request.id, text, finish, len(prompt), len(tokens), reasoning_tokens=reasoning)

    def _inputs(self, prompts: list[list[int]]) -> dict[str, Any]:
        """The batch, padded after the prefix that it shares, and with that prefix already read."""
        cache = None if self._seq2seq else transformers.DynamicCache(config=self._network.config)
        # Padding in mid-prompt is exact only where every layer attends to the whole past.
        plain = cache is not None and all(type(layer) is transformers.DynamicLayer for layer in cache.layers)
        shared = commonprefix([ids[:-1] for ids in prompts]) if plain and len(prompts) > 1 else []  # noqa: RUF071
        padded = self._tokenizer.pad(
            {"input_ids": [ids[len(shared) :] for ids in prompts]}, return_tensors="pt"
        )
        inputs = dict(padded.to(self._network.device))
        if cache is None or not shared:
            return inputs
        prefix = torch.tensor([shared], device=self._network.device)
        # transformers renamed this argument within the range of versions that we support.
        name = "cache" if "cache" in signature(self._network.forward).parameters else "past_key_values"
        with torch.no_grad():
            self._network.base_model(prefix, use_cache=True, **{name: cache})
        cache.batch_repeat_interleave(len(prompts))
        heads = {"input_ids": prefix, "attention_mask": torch.ones_like(prefix)}
        whole = {
            key: torch.cat([head.expand(len(prompts), -1), inputs[key]], 1) for key, head in heads.items()
        }
        return whole | {name: cache}

    def close(self) -> None:
        del self._network
        gc.collect()
        torch.cuda.empty_cache()
