"""Rewriting to a band of edit ratio.

No instruction makes a model change a given share of a text. So it edits chosen sentences, each reply is
measured, and edits are taken or sought until the whole lies in the band.
"""

from collections.abc import Sequence

from corpus.generators.tasks import Desk, Dropped, Fault, Task, Written
from corpus.recipe import Rewriter
from corpus.records import Row
from corpus.rewriters.alignment import edit_ratio, word_distance
from corpus.rewriters.editing import Editor, Hop
from corpus.rewriters.methods import Method
from corpus.rewriters.sentences import Manuscript, unedited

#: The share of its words that sending a sentence is expected to change, failed replies included.
_YIELD = 0.25


def within(
    band: tuple[float, float], desk: Desk, written: Written, parent: str, ratio: float | None = None
) -> list[Written]:
    """`written` with its edit ratio, which is measured unless given; or nothing if that is outside `band`."""
    ratio = edit_ratio(written.text, parent) if ratio is None else ratio
    if written.text != parent and band[0] <= ratio <= band[1] and (ratio or not written.replies):
        return [written._replace(columns={**written.columns, "edit_ratio": ratio})]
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
            for whole in (
                yield from editor.edit({0: unedited(parent["text"])}, "whole", whole=True)
            ).values():
                if accepted := within(self._band, desk, whole, parent["text"]):
                    return accepted
        manuscript = Manuscript(parent["text"], desk.random)
        written, ratio = yield from self._edit_sentences(editor, manuscript)
        if not manuscript.edits and desk.dropped:
            return []
        return within(self._band, desk, written, parent["text"], ratio)

    def _edit_sentences(self, editor: Editor, manuscript: Manuscript) -> Task[tuple[Written, float]]:
        """The edited text and its edit ratio."""
        sizes = [len(sentence.words) for sentence in manuscript.originals]
        total = sum(sizes)
        low, high = self._band
        changes: dict[int, int] = {}
        tries = dict.fromkeys(manuscript.order, 0)
        wanted = total * max(editor.desk.random.uniform(*self._method.coverage), low / _YIELD)
        for turn in range(self.step.retries + 1):
            # Untried sentences first, then those changed least: they have the most to give.
            order = sorted(tries, key=lambda n: (changes.get(n, 0) / sizes[n], tries[n]))
            pieces = {}
            for index in order:
                if wanted > 0:
                    pieces[index] = manuscript.originals[index]
                    tries[index] += 1
                    wanted -= sizes[index]
            for index, edit in (yield from editor.edit(pieces, str(turn))).items():
                change = word_distance(edit.words, manuscript.originals[index].words)
                before = changes.get(index, 0)
                spare: Written | None = edit
                if before < change <= high * total - sum(changes.values()) + before:
                    spare, manuscript.edits[index], changes[index] = manuscript.edits.get(index), edit, change
                if spare:
                    fault = Fault("edit_ratio", "a sentence edit that did not help toward the band")
                    editor.desk.dropped.append(Dropped(fault, spare.raw_text, spare.replies))
            written = manuscript.assemble()
            ratio = edit_ratio(written.text, manuscript.text)
            if ratio >= low and changes:
                break
            wanted = max((low - ratio) * total / _YIELD, 1) * (turn + 1)
        return written, ratio
