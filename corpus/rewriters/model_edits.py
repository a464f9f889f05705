"""Having a model edit a text or its sentences, and keeping the replies that pass the gates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import ceil, floor, inf
from random import Random
from typing import Any

from corpus.generators.cuts import without_ending
from corpus.generators.prompts import (
    LANGUAGE_NAMES,
    OwnPrompts,
    Prompt,
    built_in_choices,
    for_language,
    own_values,
)
from corpus.generators.steering import TOKENS_PER_BYTE
from corpus.generators.writers import AcceptedText, JobContext, ReplyRequirements, RequestBuilder, Task
from corpus.recipe import Model, Rewriter, Sampling
from corpus.records import Reply, Row
from corpus.rewriters.methods import Method
from corpus.thai import canonical, count_words, sentences, word_list

#: Some tokenizers take a token or more for each Thai letter.
_THAI_ROOM = 1.5


@dataclass(frozen=True)
class EditCall:
    """One model call on the way from a piece to its edit. A round trip has several."""

    model: Model
    own_prompts: OwnPrompts
    #: The method's table in prompts.toml.
    built_in: Mapping[str, Any]
    #: The language to translate into; None for the parent's own.
    pivot: str | None = None

    def prompts(self, parent: Row, strength: str | None) -> list[Prompt]:
        """The prompts for a whole text at this strength, or without one those for a sentence."""
        key = strength if strength in for_language(self.built_in, parent["language"]) else None
        own = self.own_prompts.choices(parent)
        return own or built_in_choices(self.built_in, parent["language"], key or "default")


class ModelEditor:
    """One job's use of one method: on the whole text if it is given a `strength`, and otherwise by sentence."""

    def __init__(
        self,
        context: JobContext,
        parent: Row,
        step: Rewriter,
        method: Method,
        stages: Sequence[EditCall],
        strength: str | None = None,
    ) -> None:
        self.context = context
        self.method = method
        #: The last reply that failed a gate.
        self.failed: Reply | None = None
        self._language = parent["language"]
        self._values = own_values(parent) if step.prompts else {}
        self._whole = strength is not None
        settings = context.random.choice(step.sampling or [Sampling(temperature=method.temperature)])
        self._stages = []
        for stage in stages:
            prompt = context.random.choice(stage.prompts(parent, strength))
            if step.system:
                prompt = replace(prompt, system=context.random.choice(step.system))
            self._stages.append((RequestBuilder(context.key, stage.model, prompt, settings), stage.pivot))

    def edit(self, pieces: dict[int, AcceptedText], turn: str) -> Task[dict[int, AcceptedText]]:
        """The edits of those `pieces` whose replies pass. `turn` tells this try from the job's others."""
        current = {index: AcceptedText(piece.text, piece.text, ()) for index, piece in pieces.items()}
        for number, (builder, pivot) in enumerate(self._stages):
            requests = []
            for index, piece in current.items():
                values = {"text": piece.text, "language": pivot or LANGUAGE_NAMES[self._language]}
                cap = self._cap(pieces[index].text, pivot)
                requests.append(builder.request(f"{turn}.{number}.{index}", cap, self._values | values))
            replies = yield requests
            passed = {}
            for (index, piece), reply in zip(current.items(), replies, strict=True):
                if pivot:
                    required = ReplyRequirements("translation", builder.prompt, "", None, (1, inf))
                else:
                    required = self._requirements(builder.prompt, pieces[index])
                if edit := self._judge(reply, required, piece):
                    passed[index] = edit
            current = passed
        return current

    def _judge(self, reply: Reply, required: ReplyRequirements, before: AcceptedText) -> AcceptedText | None:
        text, fault, words = self.context.check(reply, required)
        if not fault:
            return AcceptedText(text, reply.text, [*before.replies, reply], words=words)
        self.failed = reply
        if before.replies:
            self.context.reject_earlier(before)
        return None

    def _requirements(self, prompt: Prompt, piece: AcceptedText) -> ReplyRequirements:
        words = count_words(piece.text, piece.words)
        low, high = self.method.length
        # One sentence of a code-switched text can be in either language.
        language = self._language if self._whole or self._language != "th-en" else None
        return ReplyRequirements(
            "edit",
            prompt,
            piece.text,
            language,
            (floor(words * low), ceil(words * high)),
            content=self.method.whole_content if self._whole else self.method.content,
            original_words=piece.words,
        )

    def _cap(self, piece: str, pivot: str | None) -> float:
        """Enough tokens for the longest reply that could pass, and for a preamble to a whole text."""
        tokens = len(piece.encode()) * TOKENS_PER_BYTE * self.method.length[1] * (3 if pivot else 1)
        if self._language != "en":
            tokens *= _THAI_ROOM
        return tokens + (40 if self._whole else 12)


#: Shorter pieces are headings, citations and fragments, which models answer and do not edit.
MIN_WORDS = 4


def unedited(text: str) -> AcceptedText:
    return AcceptedText(text, text, (), words=word_list(text))


class SentenceEdits:
    """A text as its sentences, and the edits that have been taken for them."""

    def __init__(self, text: str, random: Random) -> None:
        self.text = text
        self._bounds = sentences(text)
        self.originals = [unedited(text[start:end]) for start, end in self._bounds]
        self.edits: dict[int, AcceptedText] = {}
        #: The sentences worth editing, in a seeded order.
        self.order = [index for index, one in enumerate(self.originals) if len(one.words) >= MIN_WORDS]
        random.shuffle(self.order)

    def spare_ending(self) -> None:
        """Edit the last sentences last, so that an edit is still one if its group has to lose its ending."""
        ending = len(without_ending(self.text))
        self.order.sort(key=lambda index: self._bounds[index][0] >= ending)

    def sentence(self, index: int) -> AcceptedText:
        return self.edits.get(index) or self.originals[index]

    def words_with(self, index: int, edit: AcceptedText) -> int:
        """How many words the text would have with this edit in place of its sentence."""
        others = sum(len(self.sentence(one).words) for one in range(len(self.originals)) if one != index)
        return others + len(edit.words)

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
        text = canonical("".join(clean) + rest, "none")
        return AcceptedText(text, "".join(raw) + rest, replies, {"edit_scope": "sentences"})
