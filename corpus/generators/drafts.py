"""Raw drafts: from a topic or a brief, or as the continuation of an opening."""

from collections.abc import Sequence
from functools import partial

from corpus.generators.briefs import brief_workload, write_brief
from corpus.generators.draft_search import DraftPrompt, DraftSearch, surplus
from corpus.generators.prompts import LANGUAGE_NAMES, genre_phrase, own_values
from corpus.generators.steering import (
    FRAME_TOKENS,
    LengthObservation,
    expected_tokens,
    steer,
)
from corpus.generators.styles import DraftPrompts
from corpus.generators.writers import (
    PILOT_SIZE,
    AcceptedText,
    ExpectedUsage,
    JobContext,
    PilotFindings,
    ReplyRequirements,
    RequestBuilder,
    Task,
    Writer,
)
from corpus.recipe import Generator, Model, Recipe, Sampling
from corpus.records import Request, Row
from corpus.schema import RAW_AI
from corpus.sources import model_family
from corpus.thai import cut, equivalent_words

_OPENING_WORDS = 30
_LARGEST_PILOT = 128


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

    def expected_usage(self, parent: Row) -> list[ExpectedUsage]:
        tokens = expected_tokens(parent["text"]) * surplus(parent)
        if topic_writer := self.topic_writer(parent):
            brief = brief_workload(parent, topic_writer)
            return [brief, ExpectedUsage(self.model.name, 1, FRAME_TOKENS + brief.completion_tokens, tokens)]
        return [
            ExpectedUsage(self.model.name, 1, FRAME_TOKENS + expected_tokens(parent["topic"] or ""), tokens)
        ]

    def pilot_size(self, jobs: int) -> int:
        """A pilot's error is in every later draft, and a large corpus would show even a small one."""
        return min(max(PILOT_SIZE, jobs // 10), _LARGEST_PILOT)

    def learn(self, samples: Sequence[LengthObservation]) -> PilotFindings:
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
        topic = " ".join((original["topic"] or "").split())
        brief = None
        if topic_writer := self.topic_writer(original):
            brief = yield from write_brief(context, original, topic_writer, self._recipe.seed)
            if brief is None:
                return []
            topic = brief.text
        draft = yield from self._search(context, original, topic)
        if brief is None:
            return [draft] if draft else []
        if draft is None:
            context.reject_earlier(brief)
            return []
        replies = [*brief.replies, *draft.replies]
        return [draft._replace(replies=replies, columns={**draft.columns, "topic": topic})]

    def preview(self, context: JobContext, parent: Row) -> Request | None:
        if self.topic_writer(parent) is None:
            return None
        return next(self._search(context, parent, "[the brief that is written first]"))[0]

    def _search(self, context: JobContext, original: Row, topic: str) -> Task[AcceptedText | None]:
        draw = partial(self._draw, context, original, topic)
        search = DraftSearch(context, original, draw, is_base=self.model.kind == "base")
        return search.run(self.step.retries)

    def _draw(self, context: JobContext, original: Row, topic: str) -> DraftPrompt:
        prompt = self._prompts.draw(original, context.random)
        sampling = context.random.choice(self.step.sampling or [Sampling()])
        language = original["language"]
        opening = _opening(original) if self.step.method == "continuation" else ""
        values = own_values(original) | {
            "topic": topic,
            "genre": genre_phrase(original["domain"], language),
            "language": LANGUAGE_NAMES[language],
            "opening": opening,
        }
        words = original["words"]
        scale = words / equivalent_words(words, language)
        fewest, most = self._recipe.word_limits(original["source"])
        required = ReplyRequirements(
            "draft",
            prompt,
            original["text"],
            language,
            words=(fewest * scale, max(most * scale, words)),
            brief=topic if "topic" in prompt.fields and not opening else "",
            opening=opening,
        )
        return DraftPrompt(RequestBuilder(context.key, self.model, prompt, sampling), values, required)


def _opening(original: Row) -> str:
    return cut(original["text"], min(_OPENING_WORDS, original["words"] // 4))
