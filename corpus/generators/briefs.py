"""Briefs: what a text is about and what it sets out to do, in a model's words and not the writer's."""

from corpus.generators.prompts import Prompt, built_in, built_in_choices
from corpus.generators.steering import FRAME_TOKENS, expected_tokens
from corpus.generators.writers import (
    FINAL_FINISHES,
    AcceptedText,
    ExpectedUsage,
    JobContext,
    ReplyRequirements,
    RequestBuilder,
    Task,
)
from corpus.recipe import Model, Sampling
from corpus.records import Row, digest
from corpus.thai import sentences

#: What to ask for in each try. A model that cannot write a brief can often still name a topic.
_TRIES = ("brief", "brief", "topic", "topic")
#: A long text is shown by its start and its end, since a stance is stated in one or the other.
_START_CHARS = 900
_END_CHARS = 300
_WORDS = (2, 80)
_MAX_TOKENS = {"en": 100, "th": 300, "th-en": 300}
_EXPECTED_TOKENS = {"en": 35, "th": 80, "th-en": 80}


def write_brief(context: JobContext, original: Row, model: Model, seed: int) -> Task[AcceptedText | None]:
    """The original's brief, or None if no reply was of use."""
    # Keyed by the original and not by the job, so that a group's drafts share one brief.
    key = digest(seed, original["id"])
    values = {"text": _shown(original["text"])}
    for attempt, kind in enumerate(_TRIES):
        prompt = _prompt(kind, model, original["language"])
        builder = RequestBuilder(key, model, prompt, Sampling(temperature=0.5))
        (reply,) = yield [builder.request(str(attempt), _MAX_TOKENS[original["language"]], values)]
        required = ReplyRequirements("brief", prompt, original["text"], None, _WORDS)
        text, fault, _ = context.check(reply, required)
        if not fault:
            return AcceptedText(text, reply.text, [reply])
        if reply.finish_reason in FINAL_FINISHES:
            break
    return None


def brief_workload(original: Row, model: Model) -> ExpectedUsage:
    prompt = _prompt("brief", model, original["language"])
    sent = [prompt.template, _shown(original["text"]), *(turn for pair in prompt.examples for turn in pair)]
    prompt_tokens = FRAME_TOKENS + sum(map(expected_tokens, sent))
    return ExpectedUsage(model.name, 1, prompt_tokens, _EXPECTED_TOKENS[original["language"]])


def _prompt(kind: str, model: Model, language: str) -> Prompt:
    table = built_in()["base"]["topic"] if model.kind == "base" else built_in()[kind]
    return built_in_choices(table, language)[0]


def _shown(text: str) -> str:
    if len(text) <= _START_CHARS + _END_CHARS:
        return text
    bounds = sentences(text)
    head = max((end for _, end in bounds if end <= _START_CHARS), default=_START_CHARS)
    tail = min((start for start, _ in bounds if start >= len(text) - _END_CHARS), default=len(text))
    return f"{text[:head]} ... {text[tail:]}".rstrip()
