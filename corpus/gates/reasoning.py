"""Removing a model's reasoning, its control tokens and any further turns of the chat from a reply."""

import re

_NAME = r"(?:\w+:)?(?:think|thinking|thoughts?|reasoning|scratchpad)"
_OPENS = "|".join(
    [
        rf"<{_NAME}>|\[THINK\]|◁think▷|<\|(?:begin_of_thought|start_thinking|{_NAME})\|>",
        r"<\|channel>thought|<\|channel\|>(?:analysis|commentary)",
        # What is left of those channels when special tokens are skipped.
        r"(?-i:\A\s*(?:assistant)?analysis(?![a-z ,:.])|\A\s*thought\n)",
    ]
)
_CLOSES = "|".join(
    [
        rf"</{_NAME}>|\[/THINK\]|◁/think▷|<\|(?:end_of_thought|end_thinking|/{_NAME})\|>",
        r"<channel\|>|<\|channel\|>final(?:<\|message\|>)?",
        r"(?-i:assistantfinal|\A\s*final(?=[A-Z]))",
    ]
)
_MARK = re.compile(rf"(?P<opens>{_OPENS})|{_CLOSES}", re.I)
_CONTROL = re.compile(
    r"(?:<\|(?:im_)?start(?:_header_id)?\|>|<start_of_turn>)(?:assistant|model)|<[|｜][\w▁]+[|｜]?>|<\w+\|>"
    r"|</?(?:s|answer|response)>|<(?:pad|bos|eos|\w+_of_turn)>|\[(?:BOS|EOS|/?INST)\]"
)
#: A model that runs on writes the user's next turn. A bare "Human:" may also be a line of a story.
_NEXT_TURN = re.compile(
    r"(?:<\|(?:im_)?start(?:_header_id)?\|>|<start_of_turn>)user|<\|user\|>"
    r"|Human:(?<=[.!?\"]Human:)|\n(?:#+ )?(?:Human|User):(?=[^\n]*+\n+(?:#+ )?Assistant:)"
)
_HINTS = ("<", "[", "◁", "assistantfinal", "Human:", "User:")


def without_reasoning(reply: str, original: str = "") -> str:
    """The answer in `reply`, which is empty if its reasoning never ends. Marks that `original` has are text."""
    is_channel = reply.lstrip().startswith(("analysis", "assistant", "thought", "final"))
    if not is_channel and not any(hint in reply for hint in _HINTS):
        return reply
    if not _MARK.search(original):
        reply = _answer(reply)
    if not _NEXT_TURN.search(original) and (turn := _NEXT_TURN.search(reply, 1)):
        reply = reply[: turn.start()]
    return reply if _CONTROL.search(original) else _CONTROL.sub("", reply)


def _answer(reply: str) -> str:
    parts = []
    position = 0
    is_reasoning = False
    for mark in _MARK.finditer(reply):
        if mark["opens"] and not is_reasoning:
            parts.append(reply[position : mark.start()])
        elif not is_reasoning:  # the chat template opened the reasoning, so the reply only closes it
            parts = []
        is_reasoning = bool(mark["opens"])
        position = mark.end()
    return "".join(parts) if is_reasoning else "".join([*parts, reply[position:]])
