"""What is known about one service, and what each of its responses means for a request.

The engines only carry requests there and back. Everything here runs in the build's own thread.
"""

import random
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic_core import to_json

from corpus.catalog.journal import Journal
from corpus.errors import EngineError
from corpus.generators.engines.budget import Budget
from corpus.generators.engines.prices import most_prompt_tokens, price_of
from corpus.generators.engines.reasoning import MOST_ROOM, ReasoningRoom, Spending
from corpus.generators.engines.services.client import Client
from corpus.generators.engines.services.dialect import CAP_FIELDS, SYSTEM_ROLE, Dialect, cap_in
from corpus.generators.engines.services.identity import check_identity, public_name
from corpus.generators.engines.services.responses import (
    Answer,
    Response,
    Trouble,
    Usage,
    describe,
    diagnose,
    read_answer,
    read_usage,
)
from corpus.progress import Progress
from corpus.recipe import Model, Recipe
from corpus.records import Reply, Request, digest

#: Asked in place of a prompt that keeps failing, to learn whether the fault is the prompt's or the service's.
_HARMLESS_PROMPT = "Say OK."
_HARMLESS_CAP = 16
#: Requests that may end without a word before the model has written any.
_SILENT_REPLIES = 3
_BYTES_A_TOKEN = 4
_MENDS = {
    Trouble.OUTAGE: "Check that the server is up.",
    Trouble.FAILURE: "Check that the server is up, and that url is its OpenAI-compatible address.",
    Trouble.NO_CREDIT: "Add credit to the account.",
    Trouble.ACCESS: "Check url (it usually ends in /v1), the model's name, and the key that api_key_env names.",
    Trouble.REFUSED: "It refuses any prompt. Check the key, the model's name, reasoning_effort and extra_body.",
}


@dataclass
class Call:
    """One request, over all its tries."""

    request: Request
    #: The fields of the latest try, and the most that it can cost.
    settings: dict[str, Any] = field(default_factory=dict)
    bound: float = 0.0
    #: What all its tries have used.
    used: Usage = field(default_factory=Usage)
    #: Fields that its refusals named. They are left out of other requests once it has succeeded without them.
    blamed: list[str] = field(default_factory=list)
    #: The highest cap that the service has not called too long.
    ceiling: int | None = None
    failures: int = 0
    #: Whether the next try asks the harmless prompt instead, and whether that has been answered.
    probing: bool = False
    probed: bool = False
    #: The seconds to wait before the next try.
    delay: float = 0.0

    @property
    def cap(self) -> int | None:
        """The token cap of the latest try."""
        return cap_in(self.settings)


class Service:
    def __init__(
        self, model: Model, recipe: Recipe, journal: Journal, budget: Budget, progress: Progress
    ) -> None:
        self.model = model
        self.client = Client(model)
        self.journal = journal
        self.budget = budget
        self.progress = progress
        self._recipe = recipe
        self._price = price_of(model)
        #: Names this model at this address in the journal.
        self.key = digest(model.url, model.model, model.kind, model.reasoning_effort)
        learnt = journal.notes.get(f"service {self.key}") or {}
        self._dialect = Dialect(model, self.client.owner() or learnt.get("owner"), learnt.get("refused", ()))
        most_room = int(model.options.get("max_reasoning_tokens", MOST_ROOM))
        self._room = ReasoningRoom(most_room, learnt.get("room", 0))
        self._answers_as: str | None = learnt.get("answers_as")
        #: Held on top for each request, once one has cost more than its bound: some services add a prompt.
        self._excess: float = learnt.get("excess", 0.0)
        #: Whether it has ever written a text. Until then, requests go one at a time.
        self.has_written = bool(learnt)
        self._silent_replies = 0
        self._told: set[str] = set()

    def prepare(self, call: Call, share: float = 1.0) -> dict[str, Any]:
        """The body of a call's next try. `share` is the part of the usual price that it will cost."""
        request = call.request
        cap = request.max_tokens + self._room.tokens
        if call.probing:
            request = replace(request, prompt=_HARMLESS_PROMPT, examples=(), system=None)
            cap = _HARMLESS_CAP
        call.settings = self._dialect.settings(request, min(cap, call.ceiling or cap), call.blamed)
        if ignored := self._dialect.ignored(request):
            self.tell(f"Ollama ignores {', '.join(ignored)}, so model {self.model.name} runs without.")
        if call.cap is None and self.budget.limit is not None:
            raise self.client.failure("it is sent no token cap", "A budget cannot be kept without one.")
        if self._price:
            most = self._price.of(most_prompt_tokens(request), call.cap or cap)
            call.bound = share * (most + self._excess)
        return self._dialect.body(request, call.settings)

    def settle(self, call: Call, response: Response, share: float = 1.0) -> Reply | None:
        """The call's reply, or None if it is to be tried again after its `delay`. An EngineError ends the build."""
        call.delay = 0.0
        answer = read_answer(response, call.request.prompt)
        used = self._usage(call, response, answer, share)
        call.used.add(used)
        if answer is None:
            return self._after_trouble(call, response)
        if answer.model:
            self._check_identity(public_name(answer.model))
        self._adopt(call.blamed)
        if call.probing:
            call.probing = False
            call.probed = True
            return None
        if self._needs_more_room(call, answer, used):
            return None
        self._check_writes(answer)
        return self._reply(call, answer.text, answer.finish, answer.model and public_name(answer.model))

    def tell(self, message: str) -> None:
        """Note something once."""
        if message not in self._told:
            self._told.add(message)
            self.progress.note(message)

    def _usage(self, call: Call, response: Response, answer: Answer | None, share: float) -> Usage:
        used, cached = read_usage(response)
        is_stated = used.prompt_tokens or used.completion_tokens
        if answer and not is_stated:
            used.prompt_tokens = len(call.request.prompt.encode()) // _BYTES_A_TOKEN
            used.completion_tokens = (len(answer.text.encode()) + answer.reasoning_chars) // _BYTES_A_TOKEN
        if answer and not used.reasoning_tokens:
            used.reasoning_tokens = _unstated_reasoning(answer, used.completion_tokens)
        if used.dollars is None and self._price:
            if is_stated:
                used.dollars = share * self._price.of(used.prompt_tokens, used.completion_tokens, cached)
            elif answer:
                used.dollars = call.bound
        if response.may_be_billed:
            self.budget.lose(call.bound)
        if self._price and used.dollars and used.dollars > call.bound:
            self._excess = max(self._excess, used.dollars / share)
        return used

    def _needs_more_room(self, call: Call, answer: Answer, used: Usage) -> bool:
        cap = call.cap
        if cap is None:
            return False
        capped = answer.finish == "length"
        # A cap that was reached without a word all went on reasoning, whatever the usage says.
        reasoning = cap if capped and not answer.text.strip() else used.reasoning_tokens
        starved = self._room.learn(Spending(max(cap - call.request.max_tokens, 0), reasoning, capped))
        if self._room.tokens:
            self.tell(
                f"Model {self.model.name} reasons before it writes, so its token caps leave room for that. "
                "A lower reasoning_effort costs less."
            )
        higher_cap = min(call.request.max_tokens + self._room.tokens, call.ceiling or 2**31)
        return starved and cap_in(self._dialect.settings(call.request, higher_cap, call.blamed)) != cap

    def _check_identity(self, answered: str) -> None:
        check_identity(answered, self._answers_as, self.model, self._recipe)
        self._answers_as = self._answers_as or answered

    def _check_writes(self, answer: Answer) -> None:
        self.has_written = self.has_written or bool(answer.text.strip())
        if self.has_written:
            self._save()
        elif answer.finish == "length":
            self._silent_replies += 1
        if not self.has_written and self._silent_replies >= _SILENT_REPLIES:
            raise EngineError(
                f'Model "{self.model.name}" reached its token cap without writing a word, on its first '
                f"{_SILENT_REPLIES} requests, with room for up to {self._room.tokens:,} tokens of reasoning. "
                'Set reasoning_effort = "low", or raise max_reasoning_tokens in its options.'
            )

    def _adopt(self, blamed: list[str]) -> None:
        if new := [name for name in blamed if name not in self._dialect.refused]:
            self._dialect.refused.update(new)
            for name in new:
                self.tell(f"Model {self.model.name} refuses {_instead_of(name)}.")

    def _save(self) -> None:
        learnt = {
            "owner": self._dialect.owner,
            "refused": sorted(self._dialect.refused),
            "room": self._room.tokens,
            "answers_as": self._answers_as,
            "excess": self._excess,
        }
        if learnt != self.journal.notes.get(f"service {self.key}"):
            self.journal.note(f"service {self.key}", learnt)

    def _after_trouble(self, call: Call, response: Response) -> Reply | None:
        trouble = diagnose(response)
        words = describe(response)
        if trouble is Trouble.RATE_LIMIT:
            return None
        if trouble is Trouble.FILTERED and not call.probing:
            return self._reply(call, "", "content_filter")
        if trouble is Trouble.TOO_LONG and not call.probing:
            return self._shorten(call)
        if trouble is Trouble.REFUSED and (name := self._dialect.blame(call.request, call.settings, words)):
            call.blamed.append(name)
            return None
        if trouble in (Trouble.OUTAGE, Trouble.FAILURE):
            call.failures += 1
            if call.failures <= int(self.model.options.get("max_retries", 6)):
                call.delay = min(response.retry_after, 60) or backoff(call.failures, most=8)
                return None
        if trouble in (Trouble.REFUSED, Trouble.FAILURE) and not call.probing:
            if call.probed:
                self.tell(
                    f"Model {self.model.name} answers other prompts, but not one: {self.client.quote(words)}"
                )
                return self._reply(call, "", "refused")
            call.probing = True
            call.blamed.clear()
            return None
        status = f"HTTP {response.status}: " if response.status else ""
        raise self.client.failure(status + words, _MENDS.get(trouble, _MENDS[Trouble.REFUSED]))

    def _shorten(self, call: Call) -> Reply | None:
        """It may be the cap that does not fit, and not the prompt. Refusals are free, so lower caps are tried."""
        cap = min(call.cap or 0, call.ceiling or 2**31)
        call.ceiling = cap * 3 // 4
        if call.ceiling < call.request.max_tokens / 2:
            return self._reply(call, "", "prompt_too_long")
        return None

    def _reply(self, call: Call, text: str, finish: str, revision: str | None = None) -> Reply:
        return Reply(
            call.request.id,
            text,
            finish,
            call.used.prompt_tokens,
            call.used.completion_tokens,
            revision,
            reasoning_tokens=call.used.reasoning_tokens,
            sent=to_json(call.settings).decode(),
            dollars=call.used.dollars,
        )


def backoff(tries: int, most: float) -> float:
    """Seconds to wait, which double with each try. The jitter keeps requests from coming back together."""
    return min(0.25 * 2.0 ** min(tries, 20), most) * random.uniform(0.75, 1)


def _unstated_reasoning(answer: Answer, completion_tokens: int) -> int:
    """The reasoning's part of the tokens, by its length, for a service that does not count it apart."""
    if answer.finish == "length" and not answer.text.strip():
        return completion_tokens
    if not answer.reasoning_chars:
        return 0
    return completion_tokens * answer.reasoning_chars // (answer.reasoning_chars + len(answer.text))


def _instead_of(name: str) -> str:
    if name == CAP_FIELDS[0]:
        return f"{name}, and gets {CAP_FIELDS[1]} instead"
    if name == SYSTEM_ROLE:
        return "system prompts, and gets each at the start of the first message"
    return f"{name}, so its requests go without"
