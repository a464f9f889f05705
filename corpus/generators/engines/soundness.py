"""Bringing whatever an engine hands back into a form that can be stored."""

import math
from numbers import Real

from corpus.records import Reply

#: No model writes more in one reply. A longer one is a fault, of which only the start is kept.
MOST_CHARS = 1_000_000
_KEPT_CHARS = 2000
_MOST_TOKENS = 10_000_000
_MOST_DOLLARS = 10_000
_NAME_CHARS = 200
#: Servers' and libraries' own words for how a reply ended.
_FINISHES = {
    **dict.fromkeys(("", "eos", "eos_token", "end_turn", "stop_sequence", "complete", "end"), "stop"),
    **dict.fromkeys(("max_tokens", "max_length", "model_length", "model_context_window_exceeded"), "length"),
    **dict.fromkeys(
        ("safety", "refusal", "recitation", "prohibited_content", "blocklist", "spii", "sensitive"),
        "content_filter",
    ),
}


def sound(reply: Reply) -> Reply:
    """The same reply, with each field of its type and within its range."""
    text = as_text(reply.text)
    finish = as_finish(reply.finish_reason)
    if not isinstance(reply.text, str | None):
        finish = "not_text"
    if len(text) > MOST_CHARS:
        text = text[:_KEPT_CHARS]
        finish = "oversized"
    completion_tokens = as_count(reply.completion_tokens)
    return Reply(
        reply.request_id,
        text,
        finish,
        as_count(reply.prompt_tokens),
        completion_tokens,
        as_name(reply.revision),
        reasoning_tokens=min(as_count(reply.reasoning_tokens), completion_tokens),
        sent=as_text(reply.sent)[:MOST_CHARS] or None,
        dollars=as_dollars(reply.dollars),
    )


def as_text(value: object) -> str:
    """Text that UTF-8 can hold: JSON can carry half of a surrogate pair."""
    if not isinstance(value, str):
        return ""
    return value.encode(errors="replace").decode()


def as_name(value: object) -> str | None:
    return as_text(value)[:_NAME_CHARS] or None


def as_finish(value: object) -> str:
    """`stop`, `length` or `content_filter` where the word means one of those, or else the word."""
    # Gemini adds a cause, as in "content_filter: PROHIBITED_CONTENT".
    word = (as_name(value) or "").lower().partition(":")[0].strip()
    return _FINISHES.get(word, word)


def as_count(value: object) -> int:
    """A number of tokens, or 0 for anything that cannot be one."""
    return int(_number(value, _MOST_TOKENS) or 0)


def as_dollars(value: object) -> float | None:
    return _number(value, _MOST_DOLLARS)


def _number(value: object, most: float) -> float | None:
    if isinstance(value, bool) or not isinstance(value, Real | str):
        return None
    try:
        number = float(value)
    except (ValueError, OverflowError):
        return None
    if math.isfinite(number) and 0 <= number <= most:
        return number
    return None
