"""Class names, and which output of someone else's classifier means AI."""

import re
from collections.abc import Mapping
from typing import Final

from corpus.errors import InputError

BINARY: Final = ("human", "ai")
TERNARY: Final = ("human", "ai_edited_human", "ai")
_AI: Final = {"ai", "machine", "fake", "generated", "chatgpt", "gpt", "llm", "synthetic"}
_HUMAN: Final = {"human", "real"}


def class_names(policy: str) -> tuple[str, ...]:
    return TERNARY if policy == "ternary" else BINARY


def ai_index(model: str, id2label: Mapping[int, str], ai_label: str | None = None) -> int:
    """The output that means AI. Published detectors use both orders, so `LABEL_1` is never guessed at."""
    names = [str(id2label[index]) for index in range(len(id2label))]
    if ai_label is not None:
        found = [index for index, name in enumerate(names) if ai_label in (name, str(index))]
    else:
        meanings = [_meaning(name) for name in names]
        found = [index for index, meaning in enumerate(meanings) if meaning == "ai"]
        if not found and len(names) == 2 and meanings.count("human") == 1:
            found = [1 - meanings.index("human")]
    if len(found) != 1:
        raise InputError(
            f"Cannot tell which label of {model} means AI (it has {', '.join(names)}). "
            "Look it up in the model's card, and pass it as --ai-label."
        )
    return found[0]


def _meaning(name: str) -> str | None:
    words = set(re.findall("[a-z]+", name.lower()))
    if words & {"not", "non", "no"}:
        return "human" if words & _AI else None
    if words & _HUMAN:
        return None if words & (_AI - {"generated"}) else "human"
    return "ai" if words & _AI else None
