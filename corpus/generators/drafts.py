"""Raw drafts: from a topic or a brief, or as the continuation of an opening.

A draft is a model's whole reply, steered to its original's length and taken if it comes near. It is cut only to
match a passage from inside a document, or as the fallback for a model that does not keep to a length.
"""

from collections.abc import Sequence
from math import exp
from typing import Any

from corpus.generators.briefs import brief_workload, write_brief
from corpus.generators.cuts import Excerpt, cut_ends, lacks_end, lacks_start, without_ending
from corpus.generators.prompts import LANGUAGE_NAMES, Prompt, genre_phrase, own_values
from corpus.generators.steering import (
    FRAME_TOKENS,
    LENGTH_BAND,
    LengthSample,
    LengthSteering,
    expected_tokens,
    steer,
)
from corpus.generators.styles import DraftPrompts
from corpus.generators.writers import (
    FINAL_FINISHES,
    PILOT_SIZE,
    AcceptedText,
    CheckedReply,
    JobContext,
    Lesson,
    RejectedText,
    ReplyRequirements,
    RequestBuilder,
    Task,
    Workload,
    Writer,
)
from corpus.recipe import Generator, Model, Recipe, Sampling
from corpus.records import Reply, Row
from corpus.schema import RAW_AI
from corpus.sources import model_family
from corpus.thai import cut, equivalent_words

_OPENING_WORDS = 30
_LARGEST_PILOT = 128
#: How much more to ask for, for each end that a passage's draft will lose.
_SURPLUS_AN_END = 0.3
#: How much more to ask of a model whose drafts are cut, so that few fall short.
_SURPLUS_TO_CUT = 1.4
#: The token cap, over the tokens that the text should need: where the ending is kept, and where it is not.
_ROOM_TO_END = 2.0
_ROOM_TO_CUT = 1.2
_TOO_LONG = ("too_long", "cut_off")


class DraftWriter(Writer):
    """Writes the raw draft that is matched to a human original."""

    versions = 1
    needs_pilot = True
    step: Generator

    def __init__(self, step: Generator, recipe: Recipe) -> None:
        self.step = step
        self.model = recipe.model(step.model)
        self._recipe = recipe
        self._families = {model.name: model_family(model.name, recipe) for model in recipe.models}
        self._prompts = DraftPrompts(step, recipe)

    def topic_writer(self, original: Row) -> Model | None:
        """The model that writes the original's brief, if it needs one.

        That is the source's `topic_writer`. The generator's own model stands in where that one is held out.
        """
        name = self._recipe.source(original["source"]).topic_writer
        if self.step.method == "continuation" or not self._prompts.needs_topic(original):
            return None
        if name is None:
            return None if original["topic"] else self.model
        if original["split"] != "test" and self._families[name] in self._recipe.splits.hold_out.machines:
            return self.model
        return self._recipe.model(name)

    def lineage(self, parent: Row) -> Row:
        topic_writer = self.topic_writer(parent)
        return {
            "provenance": RAW_AI,
            "parent_id": None,
            "generator": self.step.name,
            "generator_family": self._families[self.model.name],
            "method": self.step.method,
            "topic_writer_family": topic_writer and self._families[topic_writer.name],
        }

    def workload(self, parent: Row) -> list[Workload]:
        tokens = expected_tokens(parent["text"]) * _surplus(parent)
        if topic_writer := self.topic_writer(parent):
            brief = brief_workload(parent, topic_writer)
            return [brief, Workload(self.model.name, 1, FRAME_TOKENS + brief.completion_tokens, tokens)]
        return [Workload(self.model.name, 1, FRAME_TOKENS + expected_tokens(parent["topic"] or ""), tokens)]

    def pilot_size(self, jobs: int) -> int:
        """A pilot's error is in every later draft, and a large corpus would show even a small one."""
        return min(max(PILOT_SIZE, jobs // 10), _LARGEST_PILOT)

    def learn(self, samples: Sequence[LengthSample]) -> Lesson:
        steering = steer(samples)
        if steering is None:
            return {"steering": None}
        if steering.whole and self.model.kind != "base":
            says = f"writes whole drafts, whose lengths vary by {steering.spread:.0%}."
        else:
            says = (
                "does not keep to a length, so its long drafts are cut, and the rest of their groups alike."
            )
        return {"steering": steering._asdict(), "says": f'Generator "{self.step.name}" {says}'}

    def write(self, context: JobContext, parent: Row) -> Task[list[AcceptedText]]:
        """One draft about as long as the original, or none."""
        original = parent
        prompt = self._prompts.draw(original, context.random)
        sampling = context.random.choice(self.step.sampling or [Sampling()])
        topic = " ".join((original["topic"] or "").split())
        brief = None
        if topic_writer := self.topic_writer(original):
            brief = yield from write_brief(context, original, topic_writer, self._recipe.seed)
            if brief is None:
                return []
            topic = brief.text
        values = own_values(original) | {
            "topic": topic,
            "genre": genre_phrase(original["domain"], original["language"]),
            "language": LANGUAGE_NAMES[original["language"]],
            "opening": _opening(original) if self.step.method == "continuation" else "",
        }
        search = DraftSearch(context, original, self._requirements(original, prompt, values), self.model)
        builder = RequestBuilder(context.key, self.model, prompt, sampling)
        draft = yield from search.run(builder, values, tries=self.step.retries + 1)
        if brief is None:
            return [draft] if draft else []
        if draft is None:
            context.reject_earlier(brief)
            return []
        replies = [*brief.replies, *draft.replies]
        return [draft._replace(replies=replies, columns={**draft.columns, "topic": topic})]

    def _requirements(self, original: Row, prompt: Prompt, values: dict[str, Any]) -> ReplyRequirements:
        words = original["words"]
        scale = words / equivalent_words(words, original["language"])
        fewest, most = self._recipe.word_limits(original["source"])
        is_on_topic = "topic" in prompt.fields and self.step.method == "draft"
        return ReplyRequirements(
            "draft",
            prompt,
            original["text"],
            original["language"],
            words=(fewest * scale, max(most * scale, words)),
            brief=values["topic"] if is_on_topic else "",
            opening=values["opening"],
        )


class DraftSearch:
    """One job's tries at a draft of the right length."""

    def __init__(self, context: JobContext, original: Row, required: ReplyRequirements, model: Model) -> None:
        self._context = context
        self._original = original
        self._required = required
        self._cut = original.get("cut")
        self._steering = LengthSteering(chars_per_word=original["chars"] / original["words"])
        if learnt := (context.lesson or {}).get("steering"):
            self._steering = LengthSteering(**learnt)
        self._cuts_at_once = model.kind == "base" or not self._steering.whole

    def run(self, builder: RequestBuilder, values: dict[str, Any], tries: int) -> Task[AcceptedText | None]:
        """The first reply that passes as it is, or failing that one that passes once it is cut."""
        context = self._context
        chars = self._aim() * _surplus(self._original)
        keeps_ending = not self._cuts_at_once and not lacks_end(self._cut)
        bytes_a_char = len(self._original["text"].encode()) / self._original["chars"]
        cap = chars * bytes_a_char * self._steering.tokens_per_byte
        cap = cap * (_ROOM_TO_END if keeps_ending else _ROOM_TO_CUT) + 20
        ask = self._steering.words_for(chars) * (_SURPLUS_TO_CUT if self._cuts_at_once else 1)
        # A pilot's model may be one that never keeps to a length, so its jobs give up on that sooner.
        whole_tries = 1 if self._cuts_at_once else min(tries, 2) if context.lesson is None else tries
        long_replies: list[Reply] = []
        for attempt in range(tries):
            asked = _round_number(ask)
            (reply,) = yield [builder.request(str(attempt), cap, values | {"words": asked})]
            checked = context.check(reply, self._as_original())
            if context.lesson is None and attempt == 0:
                context.pilot_sample = self._sample(asked, reply, checked, keeps_ending)
            if not checked.fault:
                return self._accepted(checked, reply, lost_ending=False)
            if checked.fault.reason in _TOO_LONG and not lacks_end(self._cut):
                long_replies.append(reply)
            while long_replies and attempt + 1 >= whole_tries:
                if draft := self._cut_short(long_replies.pop()):
                    return draft
            if reply.finish_reason in FINAL_FINISHES:
                break
            ask *= self._correction(reply, checked, attempt)
            if reply.finish_reason == "length" and len(reply.text) < chars * _ROOM_TO_CUT:
                cap *= 1.5
        return None

    def _aim(self) -> float:
        """The length to steer for: the original's, or further from a limit on words that is close to it."""
        fewest, most = self._required.words
        margin = min(exp(min(self._steering.spread, 0.15)), (most / fewest) ** 0.5)
        words = min(max(self._original["words"], fewest * margin), most / margin)
        return float(self._original["chars"] * words / self._original["words"])

    def _as_original(self) -> ReplyRequirements:
        """What a draft has to be that lacks no more than its original does."""
        chars = self._original["chars"]
        # A continuation has no start to lose.
        cut = cut_ends(start=lacks_start(self._cut) and not self._required.opening, end=lacks_end(self._cut))
        return self._of_length(chars, cut)

    def _of_length(self, chars: int, cut: str | None) -> ReplyRequirements:
        band = (chars * LENGTH_BAND[0], chars * LENGTH_BAND[1])
        return self._required._replace(chars=band, excerpt=Excerpt(cut, chars) if cut else None)

    def _cut_short(self, reply: Reply) -> AcceptedText | None:
        """The fallback: as much of a long reply as the original will have once it too has lost its ending."""
        context = self._context
        cut = cut_ends(start=lacks_start(self._cut) and not self._required.opening, end=True)
        chars = len(without_ending(self._original["text"]))
        checked = context.gates(reply, self._of_length(chars, cut))
        if checked.fault and checked.fault.reason == "too_short":
            checked = context.gates(reply, self._of_length(round(self._aim()), cut))
        context.rejected = [lost for lost in context.rejected if reply not in lost.replies]
        if checked.fault:
            context.rejected.append(RejectedText(checked.fault, reply.text, [reply]))
            return None
        return self._accepted(checked, reply, lost_ending=True)

    def _accepted(self, checked: CheckedReply, reply: Reply, *, lost_ending: bool) -> AcceptedText:
        start = lacks_start(self._cut) or bool(self._required.opening)
        columns = {
            "generator_revision": reply.revision,
            "prompt_style": self._required.prompt.style,
            "cut": cut_ends(start=start, end=lost_ending or lacks_end(self._cut)),
        }
        return AcceptedText(checked.text, reply.text, [reply], columns)

    def _correction(self, reply: Reply, checked: CheckedReply, attempt: int) -> float:
        """By how much to change the length asked for, after a miss."""
        reason = checked.fault.reason if checked.fault else None
        if reason not in ("too_short", "too_long") and reply.finish_reason != "length":
            return 1
        if self._cuts_at_once or self._cut:
            return 1.4 if reason == "too_short" else 1
        miss = self._aim() / max(len(checked.text or reply.text), 1)
        # Once a model is steered, a first miss is mostly chance, and following it in full would overshoot.
        trust = 0.3 if self._context.lesson and attempt == 0 else 0.8
        return float(min(max(miss, 0.4), 2.5) ** trust)

    def _sample(self, asked: int, reply: Reply, checked: CheckedReply, keeps_ending: bool) -> LengthSample:
        capped = reply.finish_reason == "length"
        is_text = not checked.fault or checked.fault.reason in ("too_short", *_TOO_LONG, "looping")
        chars = len(reply.text if self._cut or capped else checked.text) if is_text else 0
        tokens = reply.completion_tokens - reply.reasoning_tokens
        return LengthSample(asked, chars, len(reply.text.encode()), tokens, capped and keeps_ending)


def _surplus(original: Row) -> float:
    """How long a reply has to be, over its original, to leave enough once it has lost the same ends."""
    cut = original.get("cut")
    return 1 + _SURPLUS_AN_END * (lacks_start(cut) + lacks_end(cut))


def _round_number(words: float) -> int:
    """A length as a person would ask for it."""
    step = 5 if words < 150 else 10
    return max(10, round(words / step) * step)


def _opening(original: Row) -> str:
    return cut(original["text"], min(_OPENING_WORDS, original["words"] // 4))
