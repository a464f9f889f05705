"""What drafting and rewriting have in common.

A task is a Python generator that yields requests and is sent their replies. It never calls a model, so the
same code runs against a live engine and against the journal, and one engine serves many tasks at once.
"""

from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from random import Random
from typing import Any, NamedTuple, TypeVar

from pydantic_core import to_json

from corpus.generators.prompts import Prompt
from corpus.recipe import Model, Sampling
from corpus.records import Reply, Request, digest, sha256

T = TypeVar("T")
Task = Generator[list[Request], list[Reply], T]


class Fault(NamedTuple):
    reason: str
    detail: str | None = None


class Expectation(NamedTuple):
    """What a reply has to be. `original` is the text that it edits, or that it must not copy."""

    prompt: Prompt
    original: str
    language: str | None
    #: The band of the reply's length, in words.
    words: tuple[float, float]
    #: Set for drafts: the length in characters to cut to.
    chars: int | None = None
    #: Set for edits: the least share of the original's content words that has to remain.
    content: float | None = None
    #: The words of `original`, where the caller has them already.
    original_words: Sequence[str] = ()


class Verdict(NamedTuple):
    """A reply's text, cleaned and in canonical form, and what is wrong with it."""

    text: str
    fault: Fault | None
    words: Sequence[str] = ()


class Dropped(NamedTuple):
    fault: Fault
    raw_text: str | None = None
    replies: Sequence[Reply] = ()


class Written(NamedTuple):
    text: str
    raw_text: str
    replies: Sequence[Reply]
    #: The columns of the new row that only the task knows.
    columns: Mapping[str, Any] = {}
    #: The words of `text`, on the pieces of an edit.
    words: Sequence[str] = ()


@dataclass
class Desk:
    """One job's seed, its gates, and the replies that it has dropped so far."""

    key: str
    screen: Callable[[Reply, Expectation], Verdict]
    dropped: list[Dropped] = field(default_factory=list)

    @cached_property
    def random(self) -> Random:
        return Random(self.key)

    def judge(self, reply: Reply, expectation: Expectation) -> Verdict:
        verdict = self.screen(reply, expectation)
        if verdict.fault:
            self.dropped.append(Dropped(verdict.fault, reply.text, [reply]))
        return verdict


class Asker:
    """Makes the requests of one prompt, model and decoding setting."""

    def __init__(self, key: str, model: Model, prompt: Prompt, sampling: Sampling) -> None:
        self.prompt = prompt
        self._model = model
        self._key = key
        self._sampling = sampling.model_dump()
        self._examples = prompt.examples if model.kind == "chat" else ()
        self._shared = digest(key, model.identity, self._examples, self._sampling)

    def request(self, turn: str, max_tokens: float, **values: object) -> Request:
        """`turn` tells this request from the job's others, and so gives it a seed of its own."""
        text, cap = self.prompt.fill(**values), int(max_tokens)
        # Hashed, since vLLM gives neighbouring seeds to the samples of one request.
        seed = int(sha256(self._key + turn)[:8], 16) >> 1
        name = sha256(to_json([self._shared, text, cap, seed]).decode())[:20]
        return Request(name, self._model.name, text, self._examples, self._sampling, cap, seed)
