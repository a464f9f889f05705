"""Turning a request into the tokens of a local model."""

from typing import Any

from corpus.errors import EngineError
from corpus.recipe import Model
from corpus.records import Request


def check_kind(model: Model, tokenizer: Any) -> None:
    if model.kind == "chat" and not tokenizer.chat_template:
        raise EngineError(
            f'"{model.model}" has no chat template. Set kind = "base" or "seq2seq" in model "{model.name}".'
        )


def encode(request: Request, model: Model, tokenizer: Any) -> list[int]:
    if model.kind != "chat":
        return list(tokenizer.encode(request.prompt))
    text = tokenizer.apply_chat_template(
        request.messages, tokenize=False, add_generation_prompt=True, enable_thinking=False
    )
    return list(tokenizer.encode(text, add_special_tokens=False))
