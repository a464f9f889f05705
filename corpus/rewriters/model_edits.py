"""Having a model edit a text or its sentences, and keeping the replies that pass the gates."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, floor
from random import Random

from corpus.generators.drafts import LANGUAGE_NAMES
from corpus.generators.prompts import Prompts
from corpus.generators.writers import (
    AcceptedText,
    JobContext,
    RejectedText,
    ReplyRequirements,
    RequestBuilder,
    Task,
)
from corpus.recipe import Model, Sampling
from corpus.records import Reply, Row
from corpus.rewriters.methods import Method
from corpus.thai import canonical, count_words, sentences, word_list


@dataclass(frozen=True)
class EditStage:
    """One model call on the way from a piece to its edit. A round trip has several."""

    model: Model
    prompts: Prompts
    #: The language to translate into; None for the parent's own.
    pivot: str | None = None


class ModelEditor:
    """One job's use of one method."""

    def __init__(
        self,
        context: JobContext,
        parent: Row,
        method: Method,
        stages: Sequence[EditStage],
        sampling: Sequence[Sampling],
    ) -> None:
        self.context = context
        self.method = method
        self._language = parent["language"]
        settings = context.random.choice(sampling or [Sampling(temperature=method.temperature)])
        self._stages = []
        for stage in stages:
            prompt = context.random.choice(stage.prompts.choices(self._language, parent["domain"]))
            self._stages.append((RequestBuilder(context.key, stage.model, prompt, settings), stage.pivot))

    def edit(
        self, pieces: dict[int, AcceptedText], turn: str, *, whole: bool = False
    ) -> Task[dict[int, AcceptedText]]:
        """The edits of those `pieces` whose replies pass. `turn` tells this try from the job's others."""
        current = {index: AcceptedText(piece.text, piece.text, ()) for index, piece in pieces.items()}
        for number, (builder, pivot) in enumerate(self._stages):
            into = pivot or LANGUAGE_NAMES[self._language]
            requests = [
                builder.request(
                    f"{turn}.{number}.{n}", self._cap(piece.text, pivot), text=piece.text, language=into
                )
                for n, piece in current.items()
            ]
            replies = yield requests
            passed = {}
            for (index, piece), reply in zip(current.items(), replies, strict=True):
                if pivot:
                    expected = ReplyRequirements(builder.prompt, "", None, (1, float("inf")))
                else:
                    expected = self._expectation(builder, pieces[index], whole)
                if edit := self._judge(reply, expected, piece):
                    passed[index] = edit
            current = passed
        return current

    def _judge(self, reply: Reply, expected: ReplyRequirements, before: AcceptedText) -> AcceptedText | None:
        text, fault, words = self.context.check(reply, expected)
        if not fault:
            return AcceptedText(text, reply.text, [*before.replies, reply], words=words)
        if before.replies:
            self.context.rejected.insert(-1, RejectedText(fault, before.raw_text, before.replies))
        return None

    def _expectation(self, builder: RequestBuilder, piece: AcceptedText, whole: bool) -> ReplyRequirements:
        words = count_words(piece.text, piece.words)
        (low, high) = self.method.length
        # One sentence of a code-switched text can be in either language.
        language = self._language if whole or self._language != "th-en" else None
        return ReplyRequirements(
            builder.prompt,
            piece.text,
            language,
            (floor(words * low), ceil(words * high)),
            content=self.method.content,
            original_words=piece.words,
        )

    def _cap(self, piece: str, pivot: str | None) -> float:
        """Enough tokens for the longest reply that could pass. Few tokenizers need over one in 3.5 bytes."""
        return len(piece.encode()) / 3.5 * self.method.length[1] * (3 if pivot else 1) + 12


#: Shorter pieces are headings, citations and fragments, which models answer and do not edit.
MIN_WORDS = 4


def unedited(text: str) -> AcceptedText:
    return AcceptedText(text, text, (), words=word_list(text))


class EditableText:
    def __init__(self, text: str, random: Random) -> None:
        self.text = text
        self._bounds = sentences(text)
        self.originals = [unedited(text[start:end]) for start, end in self._bounds]
        self.edits: dict[int, AcceptedText] = {}
        #: The sentences worth editing, in a seeded order.
        self.order = [index for index, one in enumerate(self.originals) if len(one.words) >= MIN_WORDS]
        random.shuffle(self.order)

    def sentence(self, index: int) -> AcceptedText:
        return self.edits.get(index) or self.originals[index]

    def assemble(self, replies: list[Reply] | None = None) -> AcceptedText:
        """The text with its edits in place. `replies` defaults to those of every edit."""
        clean = []
        raw = []
        position = 0
        for index, edit in sorted(self.edits.items()):
            start, end = self._bounds[index]
            clean += [self.text[position:start], edit.text]
            raw += [self.text[position:start], edit.raw_text]
            position = end
        rest = self.text[position:]
        if replies is None:
            replies = [reply for edit in self.edits.values() for reply in edit.replies]
        return AcceptedText(canonical("".join(clean) + rest, "none"), "".join(raw) + rest, replies)
