"""Rewriting to a band of edit ratio.

No instruction makes a model change a given share of a text. So it edits chosen sentences, each reply is
measured, and edits are taken or sought until the whole lies in the band.
"""

from collections.abc import Sequence
from dataclasses import replace

from corpus.generators.tasks import Desk, Dropped, Fault, Task, Written
from corpus.recipe import Rewriter
from corpus.records import Row
from corpus.rewriters.alignment import edit_ratio, word_distance
from corpus.rewriters.editing import Editor, Hop
from corpus.rewriters.methods import Method
from corpus.rewriters.sentences import Manuscript
from corpus.thai import word_list

#: The share of its words that sending a sentence is expected to change, failed replies included.
_YIELD = 0.25


def within(band: tuple[float, float], desk: Desk, written: Written, parent: str) -> list[Written]:
    """`written` with its measured edit ratio, or nothing if that is outside `band`."""
    ratio = edit_ratio(written.text, parent)
    if written.text != parent and band[0] <= ratio <= band[1] and (ratio or not written.replies):
        return [replace(written, columns=written.columns | {"edit_ratio": ratio})]
    fault = (
        Fault("edit_ratio", f"{ratio:.3f}, outside {band[0]:g} to {band[1]:g}")
        if ratio
        else Fault("unchanged")
    )
    desk.dropped.append(Dropped(fault, written.raw_text, written.replies))
    return []


class BandedRewriter:
    versions = 1
    perturbs = False

    def __init__(self, step: Rewriter, method: Method, hops: Sequence[Hop]) -> None:
        self.step, self._method, self._hops = step, method, hops
        self._band = step.edit_ratio or method.band
        self.workload = len(hops) * (1 if step.scope == "text" else sum(method.coverage) / 2)

    def rewrite(self, desk: Desk, parent: Row) -> Task[list[Written]]:
        editor = Editor(desk, parent, self._method, self._hops, self.step.sampling)
        if self.step.scope == "text":
            for whole in (yield from editor.edit({0: parent["text"]}, "whole", whole=True)).values():
                if accepted := within(self._band, desk, whole, parent["text"]):
                    return accepted
        manuscript = Manuscript(parent["text"], desk.random)
        yield from self._edit_sentences(editor, manuscript)
        if not manuscript.edits and desk.dropped:
            return []
        return within(self._band, desk, manuscript.assemble(), parent["text"])

    def _edit_sentences(self, editor: Editor, manuscript: Manuscript) -> Task[None]:
        total = sum(map(len, manuscript.words))
        low, high = self._band
        changes: dict[int, int] = {}
        tries = dict.fromkeys(manuscript.order, 0)
        wanted = total * max(editor.desk.random.uniform(*self._method.coverage), low / _YIELD)
        for turn in range(self.step.retries + 1):
            # Untried sentences first, then those changed least: they have the most to give.
            order = sorted(tries, key=lambda n: (changes.get(n, 0) / len(manuscript.words[n]), tries[n]))
            pieces = {}
            for index in order:
                if wanted > 0:
                    pieces[index] = manuscript.originals[index]
                    tries[index] += 1
                    wanted -= len(manuscript.words[index])
            for index, edit in (yield from editor.edit(pieces, str(turn))).items():
                change = word_distance(word_list(edit.text), manuscript.words[index])
                spare: Written | None = edit
                if (
                    changes.get(index, 0)
                    < change
                    <= high * total - sum(changes.values()) + changes.get(index, 0)
                ):
                    spare, manuscript.edits[index], changes[index] = manuscript.edits.get(index), edit, change
                if spare:
                    fault = Fault("edit_ratio", "a sentence edit that did not help toward the band")
                    editor.desk.dropped.append(Dropped(fault, spare.raw_text, spare.replies))
            ratio = edit_ratio(manuscript.assemble().text, manuscript.text)
            if ratio >= low and changes:
                return
            wanted = max((low - ratio) * total / _YIELD, 1) * (turn + 1)
