"""Reading a service's response. Nothing in it is trusted to have the documented shape."""

import json
import re
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, NamedTuple

from corpus.generators.engines.reasoning import answer_start
from corpus.generators.engines.soundness import as_count, as_dollars, as_finish, as_name, as_text

_NO_CREDIT = re.compile(r"insufficient.(quota|balance|credit|fund)|credit balance|billing_hard_limit", re.I)
_FILTERED = re.compile(
    r"content.?(filter|policy|management|exists risk)|invalid_prompt|flagged|moderation|usage polic"
    r"|prohibited|data_inspection|safety (system|filter|setting)",
    re.I,
)
_TOO_LONG = re.compile(
    r"context.(length|window|size)|too (long|large|many tokens)|maximum.{0,30}(length|allowed|tokens)"
    r"|max_model_len|max_new_tokens.{0,20}must be <|less than or equal to `?\d{4}",
    re.I,
)
#: How reasoning begins where a chat template has swallowed its opening mark.
_MUSING = re.compile(
    r"\s*((okay|alright|hmm|first)\b.{0,200})?the user (wants|ask|is asking|has asked)"
    r"|\s*we need to (write|produce|rewrite) ",
    re.I | re.S,
)
_PASSING_FINISHES = ("error", "abort", "insufficient_system_resource")


class Response(NamedTuple):
    """One HTTP response. The status is 0 where none came, and the body then says why."""

    status: int
    body: Any
    retry_after: float = 0.0
    #: Whether the service may have done the work although nothing came back.
    may_be_billed: bool = False


class Trouble(Enum):
    """Why a response holds no answer."""

    RATE_LIMIT = auto()
    #: The service is down or full.
    OUTAGE = auto()
    #: It failed at this request, which may or may not happen again.
    FAILURE = auto()
    NO_CREDIT = auto()
    #: The key, the address or the model's name is wrong.
    ACCESS = auto()
    FILTERED = auto()
    TOO_LONG = auto()
    #: It refused the request for another reason.
    REFUSED = auto()


@dataclass
class Usage:
    """Tokens and dollars. The completion's tokens include the reasoning."""

    prompt_tokens: int = 0
    completion_tokens: int = 0
    reasoning_tokens: int = 0
    dollars: float | None = None

    def add(self, other: "Usage") -> None:
        self.prompt_tokens += other.prompt_tokens
        self.completion_tokens += other.completion_tokens
        self.reasoning_tokens += other.reasoning_tokens
        if other.dollars is not None:
            self.dollars = (self.dollars or 0) + other.dollars


class Answer(NamedTuple):
    text: str
    finish: str
    #: The name that the service answered under.
    model: str | None
    #: The characters of the reasoning that came with it, in whatever form.
    reasoning_chars: int


def parse_body(content: bytes) -> Any:
    """JSON, or the text where it is none, such as a proxy's page."""
    text = content.decode(errors="replace")
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def find(value: Any, *path: str | int) -> Any:
    """The part of a JSON value at this path, or None."""
    for step in path:
        if isinstance(value, dict):
            value = value.get(step)
        elif isinstance(value, list) and isinstance(step, int) and step < len(value):
            value = value[step]
        else:
            return None
    return value


def read_answer(response: Response, prompt: str = "") -> Answer | None:
    choice = find(response.body, "choices", 0)
    if response.status != 200 or not isinstance(choice, dict) or choice.get("error"):
        return None
    finish = as_finish(choice.get("finish_reason"))
    message = choice.get("message")
    content = find(message, "content") if "message" in choice else choice.get("text")
    if find(message, "refusal"):
        finish = "content_filter"
    is_hollow = content is None and message is None and finish == "stop"
    if finish in _PASSING_FINISHES or is_hollow:
        return None
    text, thoughts = _parts(content)
    thoughts += as_text(find(message, "reasoning_content") or find(message, "reasoning"))
    is_musing = finish == "length" and not thoughts and bool(_MUSING.match(text))
    start = answer_start(text, already_open=is_musing, prompt=prompt)
    answer = text[start:].lstrip() if start else text
    return Answer(answer, finish, as_name(find(response.body, "model")), len(thoughts) + start)


def _parts(content: Any) -> tuple[str, str]:
    """The text of a message's content, and what its other parts hold."""
    text = ""
    other = ""
    for part in content if isinstance(content, list) else [content]:
        if not isinstance(part, dict):
            text += as_text(part)
        elif part.get("type") in ("text", "output_text", None) and not part.get("thought"):
            text += as_text(part.get("text"))
        else:
            other += str(part)
    return text, other


def read_usage(response: Response) -> tuple[Usage, int]:
    """What the service says that it used, and how many of the prompt's tokens it had cached."""
    stated = find(response.body, "usage")
    prompt = as_count(find(stated, "prompt_tokens"))
    completion = as_count(find(stated, "completion_tokens"))
    reasoning = as_count(find(stated, "completion_tokens_details", "reasoning_tokens"))
    # Gemini and xAI bill reasoning, and count it in the total alone.
    uncounted = max(as_count(find(stated, "total_tokens")) - prompt - completion, 0) if prompt else 0
    completion = max(completion + uncounted, reasoning)
    usage = Usage(prompt, completion, max(reasoning, uncounted), as_dollars(find(stated, "cost")))
    return usage, min(as_count(find(stated, "prompt_tokens_details", "cached_tokens")), prompt)


def describe(response: Response) -> str:
    """The service's own words for what went wrong, without the prompt that some of them quote."""
    error = _error(response)
    if not isinstance(error, dict):
        return str(error)
    message = error.get("message") or error.get("detail") or error
    details = find(message, "detail") or message
    if isinstance(details, list):  # a validation error of FastAPI's
        message = "; ".join(f"{find(one, 'loc')}: {find(one, 'msg')}" for one in details)
    # OpenRouter passes its provider's words on as `raw`.
    notes = [error.get("param"), error.get("code"), error.get("type"), find(error, "metadata", "raw")]
    known = ", ".join(dict.fromkeys(note for note in notes if isinstance(note, str)))
    return f"{message} ({known})" if known else str(message)


def diagnose(response: Response) -> Trouble:
    status = response.status
    if status == 200:  # OpenRouter has sent its headers by the time that a provider fails
        status = as_count(find(_error(response), "code")) or 500
    words = describe(response)
    if status == 402 or _NO_CREDIT.search(words):
        return Trouble.NO_CREDIT
    if status == 429 and "request too large" not in words.lower():
        return Trouble.RATE_LIMIT
    if status == 500:
        return Trouble.FAILURE
    if status in (0, 408, 409) or status > 500:
        return Trouble.OUTAGE
    if status == 451 or (status in (400, 403, 422) and _FILTERED.search(words)):
        return Trouble.FILTERED
    if status in (413, 429) or (status in (400, 422) and _TOO_LONG.search(words)):
        return Trouble.TOO_LONG
    if status in (400, 403, 422):
        return Trouble.REFUSED
    return Trouble.ACCESS


def _error(response: Response) -> Any:
    # Gemini wraps its errors in a list.
    body = find(response.body, 0) or response.body
    error = find(body, "error") or find(body, "choices", 0, "error")
    if error is None and response.status == 200:
        return "the response holds no answer"
    return error or body
