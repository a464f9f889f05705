"""Having a model edit pieces of a text, and keeping the replies that pass the gates."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, floor

from corpus.generators.drafts import LANGUAGE_NAMES
from corpus.generators.prompts import Prompts
from corpus.generators.tasks import Asker, Desk, Dropped, Expectation, Task, Written
from corpus.recipe import Model, Sampling
from corpus.records import Reply, Row
from corpus.rewriters.methods import Method
from corpus.thai import count_words


@dataclass(frozen=True)
class Hop:
    """One model call on the way from a piece to its edit. A round trip has several."""

    model: Model
    prompts: Prompts
    #: The language to translate into; None for the parent's own.
    pivot: str | None = None


class Editor:
    """One job's use of one method."""

    def __init__(
        self, desk: Desk, parent: Row, method: Method, hops: Sequence[Hop], sampling: Sequence[Sampling]
    ) -> None:
        self.desk, self.method, self._language = desk, method, parent["language"]
        settings = desk.random.choice(sampling or [Sampling(temperature=method.temperature)])
        self._hops = []
        for hop in hops:
            prompt = desk.random.choice(hop.prompts.choices(self._language, parent["domain"]))
            self._hops.append((Asker(desk.key, hop.model, prompt, settings), hop.pivot))

    def edit(self, pieces: dict[int, Written], turn: str, *, whole: bool = False) -> Task[dict[int, Written]]:
        """The edits of those `pieces` whose replies pass. `turn` tells this try from the job's others."""
        current = {index: Written(piece.text, piece.text, ()) for index, piece in pieces.items()}
        for number, (asker, pivot) in enumerate(self._hops):
            into = pivot or LANGUAGE_NAMES[self._language]
            requests = [
                asker.request(
                    f"{turn}.{number}.{n}", self._cap(piece.text, pivot), text=piece.text, language=into
                )
                for n, piece in current.items()
            ]
            replies = yield requests
            passed = {}
            for (index, piece), reply in zip(current.items(), replies, strict=True):
                if pivot:
                    expected = Expectation(asker.prompt, "", None, (1, float("inf")))
                else:
                    expected = self._expectation(asker, pieces[index], whole)
                if edit := self._judge(reply, expected, piece):
                    passed[index] = edit
            current = passed
        return current

    def _judge(self, reply: Reply, expected: Expectation, before: Written) -> Written | None:
        text, fault, words = self.desk.judge(reply, expected)
        if not fault:
            return Written(text, reply.text, [*before.replies, reply], words=words)
        if before.replies:
            self.desk.dropped.insert(-1, Dropped(fault, before.raw_text, before.replies))
        return None

    def _expectation(self, asker: Asker, piece: Written, whole: bool) -> Expectation:
        words, (low, high) = count_words(piece.text, piece.words), self.method.length
        # One sentence of a code-switched text can be in either language.
        language = self._language if whole or self._language != "th-en" else None
        return Expectation(
            asker.prompt,
            piece.text,
            language,
            (floor(words * low), ceil(words * high)),
            content=self.method.content,
            original_words=piece.words,
        )

    def _cap(self, piece: str, pivot: str | None) -> float:
        """Enough tokens for the longest reply that could pass. Few tokenizers need over one in 3.5 bytes."""
        return len(piece.encode()) / 3.5 * self.method.length[1] * (3 if pivot else 1) + 12
