"""Telling a model's reasoning from its answer, and leaving it room under the token cap."""

import re
from typing import NamedTuple

#: The tokens that open a model's reasoning, and those that close it.
_MARKS = {
    "<think>": "</think>",
    "<thinking>": "</thinking>",
    "<thought>": "</thought>",
    "<seed:think>": "</seed:think>",
    "[THINK]": "[/THINK]",
    "◁think▷": "◁/think▷",
    "<|START_THINKING|>": "<|END_THINKING|>",
    "<|channel>thought": "<channel|>",
    "<|channel|>": "<|channel|>final<|message|>",
}
#: gpt-oss, from a server that has dropped its special tokens.
_BARE_CHANNEL = re.compile(r"\s*analysis(?=[A-Z])")
_BARE_FINAL = "assistantfinal"

#: Fewer tokens are only the marks, as a model writes them when its thinking is off.
_EMPTY_BLOCK = 10
_FIRST_ROOM = 2048
#: The default of the option `max_reasoning_tokens`.
MOST_ROOM = 16_384


def opens_reasoning(text: str) -> bool:
    return text.lstrip().startswith(tuple(_MARKS)) or bool(_BARE_CHANNEL.match(text))


def leaves_reasoning_open(prompt: str) -> bool:
    """Whether a chat template has itself begun the reasoning, so that the reply has no opening mark."""
    return prompt.rstrip().endswith(tuple(_MARKS))


def answer_start(text: str, *, already_open: bool = False, prompt: str = "") -> int:
    """Where the answer begins: 0 without reasoning, and the end of the text if the reasoning never ends.

    A mark that the prompt itself quotes, as a text to edit can, closes nothing that was not opened.
    """
    is_open = already_open or opens_reasoning(text)
    for closer in (*_MARKS.values(), _BARE_FINAL):
        if closer in text and (is_open or closer not in prompt):
            return text.index(closer) + len(closer)
    return len(text) if is_open else 0


class Spending(NamedTuple):
    """What one try at a request did with its tokens."""

    #: The tokens that it was allowed for reasoning, on top of the request's own cap.
    room: int
    reasoning: int
    #: Whether it ran into the cap.
    capped: bool


class ReasoningRoom:
    """The tokens to add to each cap, so that reasoning does not use up those of the answer.

    It is nothing until the model has been seen to reason. Unused room costs nothing.
    """

    def __init__(self, most: int = MOST_ROOM, tokens: int = 0) -> None:
        self.most = most
        self.tokens = min(tokens, most)

    def learn(self, tried: Spending) -> bool:
        """Make room for reasoning like this. Returns whether it cut the answer short, and more room may help."""
        if tried.reasoning < _EMPTY_BLOCK:
            return False
        wanted = max(_FIRST_ROOM, 2 * tried.reasoning)
        starved = tried.capped and tried.reasoning > tried.room
        self.tokens = min(max(self.tokens, wanted), self.most)
        return starved and self.tokens > tried.room
