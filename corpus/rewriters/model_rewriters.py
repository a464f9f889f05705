"""Rewriting to a band of edit ratio.

No instruction makes a model change a given share of a text. So it edits chosen sentences, each reply is
measured, and edits are taken or sought until the whole lies in the band.
"""

from collections.abc import Mapping, Sequence
from math import ceil

from corpus.generators.steering import FRAME_TOKENS, expected_tokens
from corpus.generators.writers import AcceptedText, Fault, JobContext, RejectedText, Task, Workload
from corpus.recipe import Recipe, Rewriter
from corpus.records import Row
from corpus.rewriters.alignment import edit_ratio, word_distance
from corpus.rewriters.methods import METHODS, TRAJECTORY, Method
from corpus.rewriters.model_edits import EditableText, EditStage, ModelEditor, unedited
from corpus.rewriters.rewriter import BaseRewriter, in_band

#: The share of its words that sending a sentence is expected to change, failed replies included.
_YIELD = 0.25
_SENTENCE_WORDS = 22
#: The examples before a built-in edit.
_EXAMPLE_TOKENS = 115


class BandedRewriter(BaseRewriter):
    """Has a model edit a text, whole or by sentence, until its edit ratio lies in a band."""

    def __init__(self, step: Rewriter, recipe: Recipe, method: Method, stages: Sequence[EditStage]) -> None:
        super().__init__(step, recipe)
        self._method = method
        self._stages = stages
        self._band = step.edit_ratio or method.band

    def workload(self, parent: Row) -> list[Workload]:
        share = 1 if self.step.scope == "text" else sum(self._method.coverage) / 2
        return [_workload(self.step, stage, parent, share) for stage in self._stages]

    def rewrite(self, context: JobContext, parent: Row) -> Task[list[AcceptedText]]:
        editor = ModelEditor(context, parent, self._method, self._stages, self.step.sampling)
        if self.step.scope == "text":
            edits = yield from editor.edit({0: unedited(parent["text"])}, "whole", whole=True)
            for whole in edits.values():
                if accepted := in_band(self._band, context, whole, parent["text"]):
                    return accepted
        editable = EditableText(parent["text"], context.random)
        written, ratio = yield from self._edit_sentences(editor, editable)
        if not editable.edits and context.rejected:
            return []
        return in_band(self._band, context, written, parent["text"], ratio)

    def _edit_sentences(
        self, editor: ModelEditor, editable: EditableText
    ) -> Task[tuple[AcceptedText, float]]:
        """The edited text and its edit ratio."""
        sizes = [len(sentence.words) for sentence in editable.originals]
        total = sum(sizes)
        low, high = self._band
        changes: dict[int, int] = {}
        tries = dict.fromkeys(editable.order, 0)
        wanted = total * max(editor.context.random.uniform(*self._method.coverage), low / _YIELD)
        for turn in range(self.step.retries + 1):
            # Untried sentences first, then those changed least: they have the most to give.
            order = sorted(tries, key=lambda n: (changes.get(n, 0) / sizes[n], tries[n]))
            pieces = {}
            for index in order:
                if wanted > 0:
                    pieces[index] = editable.originals[index]
                    tries[index] += 1
                    wanted -= sizes[index]
            for index, edit in (yield from editor.edit(pieces, str(turn))).items():
                change = word_distance(edit.words, editable.originals[index].words)
                before = changes.get(index, 0)
                spare: AcceptedText | None = edit
                if before < change <= high * total - sum(changes.values()) + before:
                    spare = editable.edits.get(index)
                    editable.edits[index] = edit
                    changes[index] = change
                if spare:
                    fault = Fault("edit_ratio", "a sentence edit that did not help toward the band")
                    editor.context.rejected.append(RejectedText(fault, spare.raw_text, spare.replies))
            written = editable.assemble()
            ratio = edit_ratio(written.text, editable.text)
            if ratio >= low and changes:
                break
            wanted = max((low - ratio) * total / _YIELD, 1) * (turn + 1)
        return written, ratio


class TrajectoryRewriter(BaseRewriter):
    """Eight cumulative versions of a text, each editing the sentences of the one before and some more."""

    versions = len(TRAJECTORY)

    def __init__(self, step: Rewriter, recipe: Recipe, stages: Mapping[str, EditStage]) -> None:
        super().__init__(step, recipe)
        self._stages = stages

    def workload(self, parent: Row) -> list[Workload]:
        return [_workload(self.step, self._stages["polish"], parent, sum(share for _, share in TRAJECTORY))]

    def rewrite(self, context: JobContext, parent: Row) -> Task[list[AcceptedText]]:
        """The versions in order, up to the first that fails."""
        editable = EditableText(parent["text"], context.random)
        versions: list[AcceptedText] = []
        for number, (method, share) in enumerate(TRAJECTORY, 1):
            editor = ModelEditor(context, parent, METHODS[method], [self._stages[method]], self.step.sampling)
            waiting = editable.order[: ceil(share * len(editable.order))]
            replies = []
            for turn in range(self.step.retries + 1):
                edits = yield from editor.edit(
                    {n: editable.sentence(n) for n in waiting}, f"v{number}.{turn}"
                )
                editable.edits |= edits
                replies += [reply for edit in edits.values() for reply in edit.replies]
                waiting = [index for index in waiting if index not in edits]
            version = editable.assemble(replies)._replace(columns={"method": f"trajectory_v{number}"})
            before = versions[-1].text if versions else parent["text"]
            versions += in_band(self.step.edit_ratio or (0, 1), context, version, before)
            if len(versions) < number:
                break
        return versions


def _workload(step: Rewriter, stage: EditStage, parent: Row, share: float) -> Workload:
    """Of sending `share` of the parent through one stage."""
    pieces = 1 if step.scope == "text" else parent["words"] / _SENTENCE_WORDS
    requests = max(round(pieces * share), 1)
    tokens = expected_tokens(parent["text"]) * share
    frame = FRAME_TOKENS
    if stage.model.kind == "chat" and not step.prompts:
        frame += _EXAMPLE_TOKENS
    return Workload(stage.model.name, requests, tokens + requests * frame, tokens)
