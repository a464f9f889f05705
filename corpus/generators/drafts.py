"""Raw drafts: from a topic alone, or as the continuation of an opening."""

from corpus.generators.prompts import Prompts, built_in, genre_phrase
from corpus.generators.steering import Delivery, Steering
from corpus.generators.tasks import Asker, Desk, Dropped, Expectation, Task, Written
from corpus.recipe import Generator, Model, Recipe, Sampling
from corpus.records import Row, digest
from corpus.thai import count_words, cut, equivalent_words

#: A draft's length in words, over its original's.
LENGTH_BAND = (0.8, 1.25)
LANGUAGE_NAMES = {"en": "English", "th": "Thai", "th-en": "Thai mixed with English"}
_OPENING_WORDS = 30
_TOPIC_EXCERPT_WORDS = 120
_TOPIC_TRIES = 3


class Drafter:
    def __init__(self, step: Generator, recipe: Recipe) -> None:
        self.step = step
        self.model = recipe.model(step.model)
        self._recipe = recipe
        fields = ["topic", "words", "genre", "language"]
        fields = ["opening", *fields] if step.method == "continuation" else fields
        self._prompts = self._prompts_for(step.method, self.model, step.prompts, fields)

    def _prompts_for(self, method: str, model: Model, given: tuple[str, ...], fields: list[str]) -> Prompts:
        defaults = built_in()["base"] if model.kind == "base" else built_in()
        return Prompts(defaults[method], given, self._recipe.folder, f'generator "{self.step.name}"', fields)

    def draft(
        self,
        desk: Desk,
        original: Row,
        steering: Steering,
        writer: Model | None,
        seen: dict[str, Delivery | None] | None,
    ) -> Task[list[Written]]:
        """One draft as long as `original`, or none. `writer` writes the topic; `seen` collects deliveries."""
        language, topic = original["language"], None
        if writer and not (topic := (yield from self._topic(desk, original, writer))):
            return []
        values = {
            "topic": topic.text if topic else " ".join((original["topic"] or "").split()),
            "genre": genre_phrase(original["domain"], language),
            "language": LANGUAGE_NAMES[language],
            "opening": _opening(original) if self.step.method == "continuation" else "",
        }
        prompt = desk.random.choice(self._prompts.choices(language, original["domain"]))
        asker = Asker(desk.key, self.model, prompt, desk.random.choice(self.step.sampling or [Sampling()]))
        expected = Expectation(prompt, original["text"], language, self._band(original), original["chars"])
        ask = original["words"] * steering.ask
        # The margin leaves room to finish the sentence that crosses the target.
        cap = len(original["text"].encode()) * steering.tokens_per_byte * 1.08 + 12
        for attempt in range(self.step.retries + 1):
            asked = max(10, int(round(ask, -1)))
            (reply,) = yield [asker.request(str(attempt), cap, words=asked, **values)]
            text, fault, _ = desk.judge(reply, expected)
            if seen is not None and attempt == 0:
                size, capped = len(reply.text.encode()), reply.finish_reason == "length"
                seen[desk.key] = Delivery(
                    asked, count_words(reply.text), size, reply.completion_tokens, capped
                )
            if not fault:
                if topic:
                    return [Written(text, reply.text, [*topic.replies, reply], {"topic": topic.text})]
                return [Written(text, reply.text, [reply])]
            if fault.reason == "prompt_too_long":
                break
            ask *= 1.4 if fault.reason == "too_short" else 1
            cap *= 1.4 if reply.finish_reason == "length" and fault.reason in ("cut_off", "empty") else 1
        if topic:
            desk.dropped.insert(-1, Dropped(desk.dropped[-1].fault, topic.raw_text, topic.replies))
        return []

    def _band(self, original: Row) -> tuple[float, float]:
        words, limits = original["words"], self._recipe.text
        scale = words / equivalent_words(words, original["language"])
        low = max(words * LENGTH_BAND[0], limits.min_words * scale)
        return low, min(words * LENGTH_BAND[1], max(words, limits.max_words * scale))

    def _topic(self, desk: Desk, original: Row, writer: Model) -> Task[Written | None]:
        (prompt,) = self._prompts_for("topic", writer, (), ["text"]).choices(original["language"], None)
        # Keyed by the original and not by the job, so that a group's drafts share one topic.
        asker = Asker(digest(self._recipe.seed, original["id"]), writer, prompt, Sampling(temperature=0.5))
        excerpt = cut(original["text"], _TOPIC_EXCERPT_WORDS)
        cap = 40 if original["language"] == "en" else 120
        for attempt in range(_TOPIC_TRIES):
            (reply,) = yield [asker.request(str(attempt), cap, text=excerpt)]
            text, fault, _ = desk.judge(reply, Expectation(prompt, original["text"], None, (1, 25)))
            if not fault:
                return Written(text, reply.text, [reply])
        return None


def _opening(original: Row) -> str:
    return cut(original["text"], min(_OPENING_WORDS, original["words"] // 4))
