"""One job's tries at a draft of the right length.

A draft is a model's whole reply, steered to its original's length and taken if it comes near. It is cut only to
match a passage from inside a document, or as the fallback for a model that does not keep to a length.
"""

from collections.abc import Callable, Mapping
from math import exp
from typing import NamedTuple

from corpus.generators.cuts import Excerpt, cut_ends, lacks_end, lacks_start, without_ending
from corpus.generators.steering import LENGTH_BAND, LengthObservation, LengthSteering
from corpus.generators.writers import (
    FALLBACK_RETRY_FACTOR,
    FINAL_FINISHES,
    AcceptedText,
    CheckedReply,
    JobContext,
    RejectedText,
    ReplyRequirements,
    RequestBuilder,
    Task,
)
from corpus.records import Reply, Row

#: How much more to ask for, for each end that a passage's draft will lose.
_SURPLUS_AN_END = 0.3
#: How much more to ask of a model whose drafts are cut, so that few fall short.
_SURPLUS_TO_CUT = 1.4
#: The token cap, over the tokens that the text should need: where the ending is kept, and where it is not.
_ROOM_TO_END = 2.0
_ROOM_TO_CUT = 1.2
#: A reply under this share of its length is no short draft, but a sign that the prompt was not understood.
_STUB = 0.35
_TOO_LONG = ("too_long", "cut_off")
_WRONG_LENGTH = ("too_short", *_TOO_LONG)


class DraftPrompt(NamedTuple):
    """A drawn prompt, ready to be asked for any length, and what its replies have to be apart from that."""

    builder: RequestBuilder
    values: Mapping[str, object]
    required: ReplyRequirements


def surplus(original: Row) -> float:
    """How long a reply has to be, over its original, to leave enough once it has lost the same ends."""
    cut = original.get("cut")
    return 1 + _SURPLUS_AN_END * (lacks_start(cut) + lacks_end(cut))


class DraftSearch:
    """Asks for one original's draft until a reply will do. `draw` gives a new prompt each time it is called."""

    def __init__(
        self, context: JobContext, original: Row, draw: Callable[[], DraftPrompt], *, is_base: bool
    ) -> None:
        self._context = context
        self._original = original
        self._draw = draw
        self._prompt = draw()
        self._cut = original.get("cut")
        self._steering = LengthSteering(chars_per_word=original["chars"] / original["words"])
        if learnt := (context.findings or {}).get("steering"):
            self._steering = LengthSteering(**learnt)
        self._cuts_at_once = is_base or not self._steering.whole
        self._keeps_ending = not self._cuts_at_once and not lacks_end(self._cut)
        self._aim = self._length_to_aim_for()

    def run(self, retries: int) -> Task[AcceptedText | None]:
        """The first reply that passes as it is, or failing that one that passes once it is cut."""
        context = self._context
        tries = 1 + retries * (FALLBACK_RETRY_FACTOR if self._cuts_at_once else 1)
        chars = self._aim * surplus(self._original)
        cap = self._token_cap(chars)
        ask = self._steering.words_for(chars) * (_SURPLUS_TO_CUT if self._cuts_at_once else 1)
        long_replies: list[tuple[Reply, ReplyRequirements]] = []
        for attempt in range(tries):
            builder, values, required = self._prompt
            asked = _round_number(ask)
            (reply,) = yield [builder.request(str(attempt), cap, {**values, "words": asked})]
            checked = context.check(reply, self._of_length(required, self._original["chars"]))
            if context.findings is None and attempt == 0:
                context.pilot_sample = self._sample(asked, reply, checked)
            if not checked.fault:
                return self._accepted(checked, reply, required)
            reason = checked.fault.reason
            if reason in _TOO_LONG and not lacks_end(self._cut):
                long_replies.append((reply, required))
            while long_replies and attempt + 1 >= self._whole_tries(tries):
                if draft := self._cut_short(*long_replies.pop()):
                    return draft
            if reply.finish_reason in FINAL_FINISHES:
                break
            if reply.finish_reason == "length" and len(reply.text) < chars * _ROOM_TO_CUT:
                cap *= 1.5
            elif reason in _WRONG_LENGTH and len(reply.text) >= chars * _STUB:
                ask *= self._correction(len(checked.text or reply.text), reason, attempt)
            else:
                self._prompt = self._draw()
        return None

    def _whole_tries(self, tries: int) -> int:
        """After how many tries a long reply is cut."""
        if self._cuts_at_once:
            return 1
        # A pilot's model may be one that never keeps to a length, so its jobs give up on that sooner.
        return min(tries, 2) if self._context.findings is None else tries

    def _length_to_aim_for(self) -> float:
        """In characters: the original's, or further from a limit on words that is close to it."""
        fewest, most = self._prompt.required.words
        margin = min(exp(min(self._steering.spread, 0.15) / 2), (most / fewest) ** 0.5)
        words = min(max(self._original["words"], fewest * margin), most / margin)
        return float(self._original["chars"] * words / self._original["words"])

    def _token_cap(self, chars: float) -> float:
        bytes_a_char = len(self._original["text"].encode()) / len(self._original["text"])
        tokens = chars * bytes_a_char * self._steering.tokens_per_byte
        return tokens * (_ROOM_TO_END if self._keeps_ending else _ROOM_TO_CUT) + 20

    def _of_length(
        self, required: ReplyRequirements, chars: int, *, fallback: bool = False
    ) -> ReplyRequirements:
        """For a text that lacks the ends that its original lacks, and in the fallback its ending."""
        # A continuation has no start to lose.
        start = lacks_start(self._cut) and not required.opening
        cut = cut_ends(start=start, end=fallback or lacks_end(self._cut))
        band = (chars * LENGTH_BAND[0], chars * LENGTH_BAND[1])
        return required._replace(chars=band, excerpt=Excerpt(cut, chars) if cut else None)

    def _cut_short(self, reply: Reply, required: ReplyRequirements) -> AcceptedText | None:
        """The fallback: as much of a long reply as the original will have once it too has lost its ending."""
        context = self._context
        chars = len(without_ending(self._original["text"]))
        checked = context.gates(reply, self._of_length(required, chars, fallback=True))
        # That much can be under the fewest words that a text may have.
        if checked.fault and checked.fault.reason in ("too_short", "cut_off"):
            checked = context.gates(reply, self._of_length(required, round(self._aim), fallback=True))
        context.rejected = [lost for lost in context.rejected if reply not in lost.replies]
        if checked.fault:
            context.rejected.append(RejectedText(checked.fault, reply.text, [reply]))
            return None
        return self._accepted(checked, reply, required, fallback=True)

    def _accepted(
        self, checked: CheckedReply, reply: Reply, required: ReplyRequirements, *, fallback: bool = False
    ) -> AcceptedText:
        start = lacks_start(self._cut) or bool(required.opening)
        columns = {
            "generator_revision": reply.revision,
            "prompt_style": required.prompt.style,
            "cut": cut_ends(start=start, end=fallback or lacks_end(self._cut)),
        }
        return AcceptedText(checked.text, reply.text, [reply], columns)

    def _correction(self, chars: int, reason: str, attempt: int) -> float:
        """By how much to change the length asked for, after a reply of `chars` has missed."""
        if self._cuts_at_once or self._cut:
            return 1.4 if reason == "too_short" else 1
        # Once a model is steered, a first miss is mostly chance, and following it in full would overshoot.
        trust = 0.3 if self._context.findings and attempt == 0 else 0.8
        return float(min(max(self._aim / chars, 0.4), 2.5) ** trust)

    def _sample(self, asked: int, reply: Reply, checked: CheckedReply) -> LengthObservation:
        capped = reply.finish_reason == "length"
        chars = len(reply.text if self._cut or capped else checked.text)
        if checked.fault and checked.fault.reason not in (*_WRONG_LENGTH, "looping"):
            chars = 0
        tokens = reply.completion_tokens - reply.reasoning_tokens
        return LengthObservation(
            asked, chars, len(reply.text.encode()), tokens, capped and self._keeps_ending
        )


def _round_number(words: float) -> int:
    """A length as a person would ask for it."""
    step = 5 if words < 150 else 10
    return max(10, round(words / step) * step)
