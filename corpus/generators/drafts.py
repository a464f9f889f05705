"""Raw drafts: from a topic alone, or as the continuation of an opening."""

from collections.abc import Sequence

from corpus.generators.prompts import Prompts, built_in, genre_phrase
from corpus.generators.steering import (
    FRAME_TOKENS,
    PRIOR,
    LengthSample,
    LengthSteering,
    expected_tokens,
    steer,
)
from corpus.generators.writers import (
    AcceptedText,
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
from corpus.records import Row, digest
from corpus.schema import RAW_AI
from corpus.sources import model_family
from corpus.thai import count_words, cut, equivalent_words

#: A draft's length in words, over its original's.
LENGTH_BAND = (0.8, 1.25)
LANGUAGE_NAMES = {"en": "English", "th": "Thai", "th-en": "Thai mixed with English"}
_OPENING_WORDS = 30
_TOPIC_EXCERPT_WORDS = 120
_TOPIC_TRIES = 3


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
        fields = ["topic", "words", "genre", "language"]
        if step.method == "continuation":
            fields.insert(0, "opening")
        self._prompts = self._prompts_for(step.method, self.model, step.prompts, fields)

    def _prompts_for(self, method: str, model: Model, given: tuple[str, ...], fields: list[str]) -> Prompts:
        defaults = built_in()["base"] if model.kind == "base" else built_in()
        return Prompts(defaults[method], given, self._recipe.folder, f'generator "{self.step.name}"', fields)

    def topic_writer(self, original: Row) -> Model | None:
        """The source's `topic_writer`. The generator's own model stands in where that one is held out."""
        name = self._recipe.source(original["source"]).topic_writer
        if self.step.method == "continuation":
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
        draft = Workload(self.model.name, 1, FRAME_TOKENS, expected_tokens(parent["text"]))
        if topic_writer := self.topic_writer(parent):
            return [Workload(topic_writer.name, 1, FRAME_TOKENS, 0), draft]
        return [draft]

    def learn(self, samples: Sequence[LengthSample]) -> Lesson:
        return steer(samples)._asdict()

    def write(self, context: JobContext, parent: Row) -> Task[list[AcceptedText]]:
        """One draft as long as the original, or none."""
        original = parent
        language = original["language"]
        steering = LengthSteering(**context.lesson) if context.lesson else PRIOR
        topic = None
        if topic_writer := self.topic_writer(original):
            topic = yield from self._topic(context, original, topic_writer)
            if topic is None:
                return []
        values = {
            "topic": topic.text if topic else " ".join((original["topic"] or "").split()),
            "genre": genre_phrase(original["domain"], language),
            "language": LANGUAGE_NAMES[language],
            "opening": _opening(original) if self.step.method == "continuation" else "",
        }
        prompt = context.random.choice(self._prompts.choices(language, original["domain"]))
        builder = RequestBuilder(
            context.key, self.model, prompt, context.random.choice(self.step.sampling or [Sampling()])
        )
        expected = ReplyRequirements(
            prompt, original["text"], language, self._band(original), original["chars"]
        )
        ask = original["words"] * steering.ask
        # The margin leaves room to finish the sentence that crosses the target.
        cap = len(original["text"].encode()) * steering.tokens_per_byte * 1.08 + 12
        for attempt in range(self.step.retries + 1):
            asked = max(10, int(round(ask, -1)))
            (reply,) = yield [builder.request(str(attempt), cap, words=asked, **values)]
            text, fault, _ = context.check(reply, expected)
            if context.lesson is None and attempt == 0:
                context.pilot_sample = LengthSample(
                    asked=asked,
                    words=count_words(reply.text),
                    size=len(reply.text.encode()),
                    tokens=reply.completion_tokens,
                    capped=reply.finish_reason == "length",
                )
            if not fault:
                columns = {"generator_revision": reply.revision}
                if topic:
                    return [
                        AcceptedText(
                            text, reply.text, [*topic.replies, reply], columns | {"topic": topic.text}
                        )
                    ]
                return [AcceptedText(text, reply.text, [reply], columns)]
            if fault.reason == "prompt_too_long":
                break
            if fault.reason == "too_short":
                ask *= 1.4
            if reply.finish_reason == "length" and fault.reason in ("cut_off", "empty"):
                cap *= 1.4
        if topic:
            context.rejected.insert(
                -1, RejectedText(context.rejected[-1].fault, topic.raw_text, topic.replies)
            )
        return []

    def _band(self, original: Row) -> tuple[float, float]:
        words = original["words"]
        limits = self._recipe.text
        scale = words / equivalent_words(words, original["language"])
        low = max(words * LENGTH_BAND[0], limits.min_words * scale)
        return low, min(words * LENGTH_BAND[1], max(words, limits.max_words * scale))

    def _topic(self, context: JobContext, original: Row, writer: Model) -> Task[AcceptedText | None]:
        (prompt,) = self._prompts_for("topic", writer, (), ["text"]).choices(original["language"], None)
        # Keyed by the original and not by the job, so that a group's drafts share one topic.
        builder = RequestBuilder(
            digest(self._recipe.seed, original["id"]), writer, prompt, Sampling(temperature=0.5)
        )
        excerpt = cut(original["text"], _TOPIC_EXCERPT_WORDS)
        cap = 40 if original["language"] == "en" else 120
        for attempt in range(_TOPIC_TRIES):
            (reply,) = yield [builder.request(str(attempt), cap, text=excerpt)]
            text, fault, _ = context.check(reply, ReplyRequirements(prompt, original["text"], None, (1, 25)))
            if not fault:
                return AcceptedText(text, reply.text, [reply])
        return None


def _opening(original: Row) -> str:
    return cut(original["text"], min(_OPENING_WORDS, original["words"] // 4))
