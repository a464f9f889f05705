"""The one protocol of drafts and rewrites: a writer turns a parent row into new texts.

A writer never calls a model. Its `write` is a Python generator that yields requests and is sent their replies,
so the same code runs against a live engine and against the journal, and one engine serves many jobs at once.
"""

from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import inf
from random import Random
from typing import Any, Literal, NamedTuple, Protocol, TypeVar

from pydantic_core import to_json

from corpus.generators.cuts import Excerpt
from corpus.generators.prompts import Prompt
from corpus.recipe import Model, Sampling, Step
from corpus.records import Reply, Request, Row, digest, sha256

T = TypeVar("T")
#: Yields lists of requests, is sent their replies, and returns a T.
Task = Generator[list[Request], list[Reply], T]
#: What a writer learnt from its pilot jobs. The journal keeps it, so it holds only what JSON can.
PilotFindings = dict[str, Any]
PILOT_SIZE = 16
#: The fallbacks get this many times a step's retries, since their models fail often and cost little.
FALLBACK_RETRY_FACTOR = 2
#: The finish reasons that asking again would only bring back.
FINAL_FINISHES = ("prompt_too_long", "content_filter", "refused")


class RejectionReason(NamedTuple):
    """Why a reply or a text is rejected."""

    reason: str
    detail: str | None = None


class ReplyRequirements(NamedTuple):
    """What a reply has to be. `original` is the text that it edits, or that it must not copy."""

    kind: Literal["draft", "brief", "edit", "translation"]
    prompt: Prompt
    original: str
    language: str | None
    #: The band of the text's length, in words.
    words: tuple[float, float]
    #: The same in characters.
    chars: tuple[float, float] = (0, inf)
    #: For a draft: the part of the reply to keep, where that is not all of it.
    excerpt: Excerpt | None = None
    #: For a draft: the topic or brief that it has to be about.
    brief: str = ""
    #: For a continuation: the person's words that the model was given.
    opening: str = ""
    #: For an edit: the least share of the original's content words that has to remain.
    content: float = 0
    #: The words of `original`, where the caller has them already.
    original_words: Sequence[str] = ()


class CheckedReply(NamedTuple):
    """A reply's text, cleaned and in canonical form, and what is wrong with it."""

    text: str
    fault: RejectionReason | None
    words: Sequence[str] = ()


class RejectedText(NamedTuple):
    fault: RejectionReason
    raw_text: str | None = None
    replies: Sequence[Reply] = ()


class AcceptedText(NamedTuple):
    """A text that has passed the gates, and the replies that it was made from."""

    text: str
    raw_text: str
    replies: Sequence[Reply]
    #: The columns of the new row that only the task knows.
    columns: Mapping[str, Any] = {}
    #: The words of `text`, on the pieces of an edit.
    words: Sequence[str] = ()


class ExpectedUsage(NamedTuple):
    """What one job is expected to ask of one model, before any retry."""

    model: str
    requests: float
    prompt_tokens: float
    completion_tokens: float


@dataclass
class JobContext:
    """What a writer is given for one job, and where it leaves what it rejected."""

    #: Seeds the job's choices and its requests.
    key: str
    gates: Callable[[Reply, ReplyRequirements], CheckedReply]
    #: None in a pilot job, and for a writer that needs no pilot.
    findings: PilotFindings | None = None
    #: A pilot job sets this to what its first reply showed. The writer's `learn` is given it.
    pilot_sample: Any = None
    rejected: list[RejectedText] = field(default_factory=list)

    @cached_property
    def random(self) -> Random:
        return Random(self.key)

    def check(self, reply: Reply, required: ReplyRequirements) -> CheckedReply:
        """Pass a reply through the gates, and record it if it fails."""
        checked = self.gates(reply, required)
        if checked.fault:
            self.rejected.append(RejectedText(checked.fault, reply.text, [reply]))
        return checked

    def reject_earlier(self, step: AcceptedText) -> None:
        """Record that a step which passed, such as a brief, was lost with the text that last failed."""
        self.rejected.insert(-1, RejectedText(self.rejected[-1].fault, step.raw_text, step.replies))


class Writer(Protocol):
    """A generator or a rewriter of the recipe, ready to work."""

    #: How many rows a job makes, each the child of the one before.
    versions: int
    step: Step
    #: Whether its other jobs in a language wait until `learn` has seen the first few.
    needs_pilot: bool = False

    def lineage(self, parent: Row) -> Row:
        """The columns that say who made the new rows. Those that they inherit are left out."""
        ...

    def expected_usage(self, parent: Row) -> list[ExpectedUsage]:
        """One entry for each model that a job calls, in the order of calling."""
        ...

    def write(self, context: JobContext, parent: Row) -> Task[list[AcceptedText]]:
        """The new texts. If there are too few, the last entry of `context.rejected` says why."""
        ...

    def preview(self, context: JobContext, parent: Row) -> Request | None:
        """For a dry run: the job's main request, where that has to wait for another's reply. It is never sent."""
        return None

    def pilot_size(self, jobs: int) -> int:
        """How many of its `jobs` in one language make up the pilot."""
        return PILOT_SIZE

    def learn(self, samples: Sequence[Any]) -> PilotFindings:
        """What the later jobs should know, from the `pilot_sample` of each pilot job that set one."""
        return {}


class RequestBuilder:
    """Makes one job's requests for one prompt, model and decoding setting."""

    def __init__(self, key: str, model: Model, prompt: Prompt, sampling: Sampling) -> None:
        self.prompt = prompt
        self._model = model
        self._key = key
        self._sampling = sampling.model_dump()
        self._examples = prompt.examples if model.kind == "chat" else ()
        self._system = prompt.system if model.kind == "chat" else None
        self._shared = digest(key, model.identity, self._examples, self._system, self._sampling)

    def request(self, turn: str, max_tokens: float, values: Mapping[str, object]) -> Request:
        """`turn` tells this request from the job's others, and so gives it a seed of its own."""
        text = self.prompt.fill(values)
        cap = int(max_tokens)
        # Hashed, since vLLM gives neighbouring seeds to the samples of one request.
        seed = int(sha256(self._key + turn)[:8], 16) >> 1
        request_id = sha256(to_json([self._shared, text, cap, seed]).decode())[:20]
        return Request(
            request_id, self._model.name, text, self._examples, self._sampling, cap, seed, self._system
        )
