"""A text as sentences that can be swapped one at a time."""

from random import Random

from corpus.generators.tasks import Written
from corpus.records import Reply
from corpus.thai import canonical, sentences, word_list

#: Shorter pieces are headings, citations and fragments, which models answer and do not edit.
MIN_WORDS = 4


def unedited(text: str) -> Written:
    return Written(text, text, (), words=word_list(text))


class Manuscript:
    def __init__(self, text: str, random: Random) -> None:
        self.text = text
        self._bounds = sentences(text)
        self.originals = [unedited(text[start:end]) for start, end in self._bounds]
        self.edits: dict[int, Written] = {}
        #: The sentences worth editing, in a seeded order.
        self.order = [index for index, one in enumerate(self.originals) if len(one.words) >= MIN_WORDS]
        random.shuffle(self.order)

    def sentence(self, index: int) -> Written:
        return self.edits.get(index) or self.originals[index]

    def assemble(self, replies: list[Reply] | None = None) -> Written:
        """The text with its edits in place. `replies` defaults to those of every edit."""
        clean, raw, position = [], [], 0
        for index, edit in sorted(self.edits.items()):
            start, end = self._bounds[index]
            clean += [self.text[position:start], edit.text]
            raw += [self.text[position:start], edit.raw_text]
            position = end
        rest = self.text[position:]
        if replies is None:
            replies = [reply for edit in self.edits.values() for reply in edit.replies]
        return Written(canonical("".join(clean) + rest, "none"), "".join(raw) + rest, replies)
