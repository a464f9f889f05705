"""Turning a request into the tokens of a local model, and its tokens into an answer."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import Any

from jinja2 import TemplateError

from corpus.errors import EngineError
from corpus.generators.engines.engine import without_system_role
from corpus.generators.engines.reasoning import answer_start, leaves_reasoning_open, opens_reasoning
from corpus.recipe import Model
from corpus.records import Request

#: No mark of reasoning is longer than this many tokens.
_MARK_TOKENS = 8


def check_kind(model: Model, tokenizer: Any) -> None:
    if model.kind == "chat" and not _is_mistral_format(tokenizer) and not tokenizer.chat_template:
        raise EngineError(
            f'"{model.model}" has no chat template. Set kind = "base" or "seq2seq" in model "{model.name}".'
        )


def encode(request: Request, model: Model, tokenizer: Any) -> list[int]:
    if model.kind != "chat":
        return list(tokenizer.encode(request.prompt))
    if _is_mistral_format(tokenizer):
        # Its rendered text does not encode back to the same tokens, and it takes no settings.
        return list(tokenizer.apply_chat_template(request.messages, tokenize=True, return_dict=False))
    try:
        text = _render(request.messages, model, tokenizer)
    except TemplateError:
        text = _render(without_system_role(request.messages), model, tokenizer)
    return list(tokenizer.encode(text, add_special_tokens=False))


def count_reasoning(prompt: Sequence[int], written: Sequence[int], tokenizer: Any) -> int:
    """How many of the written tokens come before the answer. Its marks are often special tokens."""

    def spelled(tokens: Sequence[int]) -> str:
        return str(tokenizer.decode(list(tokens), skip_special_tokens=False))

    already_open = leaves_reasoning_open(spelled(prompt[-_MARK_TOKENS:]))
    if not already_open and not opens_reasoning(spelled(written[:_MARK_TOKENS])):
        return 0
    start = answer_start(spelled(written), already_open=already_open)
    return bisect_left(range(len(written)), start, key=lambda count: len(spelled(written[:count])))


def _render(messages: list[dict[str, str]], model: Model, tokenizer: Any) -> str:
    thinks = model.reasoning_effort not in (None, "none")
    return str(
        tokenizer.apply_chat_template(
            messages,
            tokenize=False,
            add_generation_prompt=True,
            enable_thinking=thinks,
            # gpt-oss cannot be told not to reason.
            reasoning_effort=model.reasoning_effort if thinks else "low",
        )
    )


def _is_mistral_format(tokenizer: Any) -> bool:
    # Both vLLM and transformers wrap mistral-common, under names that change between their versions.
    return "Mistral" in type(tokenizer).__name__
