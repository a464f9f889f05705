"""Rewriting by a model: of the whole text in one go, or sentence by sentence.

A whole edit is what a person would get, and its edit ratio is whatever the model made it. Editing by sentence
serves models that cannot edit a whole text, and bands that no instruction would hit: each reply is measured, and
edits are taken or sought until the whole is where it should be.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import ceil
from typing import NamedTuple

from corpus.generators.steering import FRAME_TOKENS, expected_tokens
from corpus.generators.writers import (
    FALLBACK_RETRY_FACTOR,
    FINAL_FINISHES,
    AcceptedText,
    ExpectedUsage,
    JobContext,
    PilotFindings,
    RejectedText,
    RejectionReason,
    Task,
)
from corpus.recipe import Recipe, Rewriter
from corpus.records import Row
from corpus.rewriters.alignment import edit_ratio, word_distance
from corpus.rewriters.methods import METHODS, TRAJECTORY, strengths_of
from corpus.rewriters.model_edits import EditCall, ModelEditor, SentenceEdits, unedited
from corpus.rewriters.rewriter import ANY_CHANGE, BaseRewriter, in_band
from corpus.thai import count_words, equivalent_words

#: The share of its words that sending a sentence is expected to change, failed replies included.
_YIELD = 0.25
_SENTENCE_WORDS = 22
#: The examples before a built-in edit of a sentence.
_EXAMPLE_TOKENS = 115
#: A model edits whole texts if this share of its pilot's first replies passed the gates.
_ABLE_SHARE = 0.6
_LEAST_SAMPLES = 4
#: The share of the content words that a pilot's whole edits have to keep. Most real edits do, while a small model
#: drifts off into a text of its own, which the usual limit would let through.
_PILOT_CONTENT = 0.3
#: The tries at a whole text of a job that can still go by sentence.
_TRIES_BEFORE_SENTENCES = 2
#: Faults that do not show whether a model can edit.
_NO_EVIDENCE = ("refusal", "engine_error", "error_message", "prompt_too_long")


class EditObservation(NamedTuple):
    """Why a pilot job's first reply was rejected, if it was."""

    reason: str | None


class ModelRewriter(BaseRewriter):
    """Has a model edit each text once."""

    def __init__(self, step: Rewriter, recipe: Recipe, stages: Sequence[EditCall]) -> None:
        super().__init__(step, recipe)
        self._method = METHODS[step.method]
        self._recipe = recipe
        self._stages = stages
        self._band = step.edit_ratio or ANY_CHANGE
        self._strengths = [one for one in strengths_of(step.method) if one in (step.strengths or [one])]
        self._scope = step.scope
        # These were trained on sentences, and drop most of a longer text.
        if step.scope == "auto" and any(stage.model.kind == "seq2seq" for stage in stages):
            self._scope = "sentences"
        self.needs_pilot = self._scope == "auto"

    def expected_usage(self, parent: Row) -> list[ExpectedUsage]:
        if self._scope == "sentences":
            share = sum(self._method.coverage) / 2
            return [_sentence_workload(self.step, stage, parent, share) for stage in self._stages]
        tokens = expected_tokens(parent["text"])
        low, high = self._method.length
        growth = (low * high) ** 0.5
        return [
            ExpectedUsage(stage.model.name, 1, FRAME_TOKENS + tokens, tokens * growth)
            for stage in self._stages
        ]

    def learn(self, samples: Sequence[EditObservation]) -> PilotFindings:
        reasons = [sample.reason for sample in samples if sample.reason not in _NO_EVIDENCE]
        # A text without mistakes rightly comes back from proofreading as it was.
        passed = reasons.count(None) + (reasons.count("unchanged") if self.step.method == "proofread" else 0)
        whole = len(reasons) < _LEAST_SAMPLES or passed >= _ABLE_SHARE * len(reasons)
        choice = "edits whole texts" if whole else "edits sentence by sentence"
        evidence = f"{passed} of its first {len(reasons)} whole edits passed the gates"
        return {"whole": whole, "says": f'Rewriter "{self.step.name}" {choice}: {evidence}.'}

    def rewrite(self, context: JobContext, parent: Row) -> Task[list[AcceptedText]]:
        if self._scope != "sentences" and (context.findings or {}).get("whole", True):
            accepted = yield from self._edit_whole(context, parent)
            if accepted or not self._can_go_by_sentence(context):
                return accepted
        editor = ModelEditor(context, parent, self.step, self._method, self._stages)
        editable = SentenceEdits(parent["text"], context.random)
        if self._scope == "auto":
            editable.spare_ending()
        written, ratio = yield from self._edit_sentences(editor, editable, self._fewest_words(parent))
        if not editable.edits and context.rejected:
            return []
        return in_band(self._band, context, written, parent["text"], ratio)

    def _fewest_words(self, parent: Row) -> float:
        fewest, _ = self._recipe.word_limits(parent["source"])
        return float(fewest / equivalent_words(1, parent["language"]))

    def _can_go_by_sentence(self, context: JobContext) -> bool:
        """Whether sentences may mend the job's last fault. An able model gets no such help with the gates."""
        reason = context.rejected[-1].fault.reason
        if self._scope != "auto" or reason == "refusal":
            return False
        return context.findings is None or reason in ("edit_ratio", "prompt_too_long")

    def _edit_whole(self, context: JobContext, parent: Row) -> Task[list[AcceptedText]]:
        original = unedited(parent["text"])
        level = context.random.randrange(len(self._strengths))
        method = self._method
        if self.needs_pilot and context.findings is None:
            stricter = min(method.content, _PILOT_CONTENT)
            method = replace(method, whole_content=max(method.whole_content, stricter))
        reasons = []
        for turn in range(self.step.retries + 1):
            editor = ModelEditor(context, parent, self.step, method, self._stages, self._strengths[level])
            edit = (yield from editor.edit({0: original}, f"whole{turn}")).get(0)
            if context.findings is None and turn == 0:
                context.pilot_sample = EditObservation(None if edit else context.rejected[-1].fault.reason)
            ratio = 0.0
            if edit and count_words(edit.text, edit.words) < self._fewest_words(parent):
                fault = RejectionReason("too_short", "fewer words than a text may have")
                context.rejected.append(RejectedText(fault, edit.raw_text, edit.replies))
            elif edit:
                ratio = edit_ratio(edit.text, original.text)
                edit = edit._replace(columns={"edit_scope": "text"})
                if accepted := in_band(self._band, context, edit, original.text, ratio):
                    return accepted
            reasons.append(context.rejected[-1].fault.reason)
            if reasons.count("unchanged") > 1 or (
                editor.failed and editor.failed.finish_reason in FINAL_FINISHES
            ):
                break
            if len(reasons) >= _TRIES_BEFORE_SENTENCES and self._can_go_by_sentence(context):
                break
            if ratio > self._band[1]:
                level = max(level - 1, 0)
            elif reasons[-1] in ("edit_ratio", "unchanged"):
                level = min(level + 1, len(self._strengths) - 1)
        return []

    def _edit_sentences(
        self, editor: ModelEditor, editable: SentenceEdits, fewest: float
    ) -> Task[tuple[AcceptedText, float]]:
        """The edited text, which keeps at least `fewest` words, and its edit ratio."""
        sizes = [len(sentence.words) for sentence in editable.originals]
        total = sum(sizes)
        low, high = self.step.edit_ratio or self._method.aim
        changes: dict[int, int] = {}
        tries = dict.fromkeys(editable.order, 0)
        wanted = total * max(editor.context.random.uniform(*self._method.coverage), low / _YIELD)
        for turn in range(self.step.retries * FALLBACK_RETRY_FACTOR + 1):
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
                helps = before < change <= high * total - sum(changes.values()) + before
                if helps and editable.words_with(index, edit) >= min(fewest, total):
                    spare = editable.edits.get(index)
                    editable.edits[index] = edit
                    changes[index] = change
                if spare:
                    fault = RejectionReason(
                        "edit_ratio",
                        "a sentence edit that did not help toward the band, or left too few words",
                    )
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

    def __init__(self, step: Rewriter, recipe: Recipe, stages: Mapping[str, EditCall]) -> None:
        super().__init__(step, recipe)
        self._stages = stages

    def expected_usage(self, parent: Row) -> list[ExpectedUsage]:
        shares = sum(share for _, share in TRAJECTORY)
        return [_sentence_workload(self.step, self._stages["polish"], parent, shares)]

    def rewrite(self, context: JobContext, parent: Row) -> Task[list[AcceptedText]]:
        """The versions in order, up to the first that fails."""
        editable = SentenceEdits(parent["text"], context.random)
        versions: list[AcceptedText] = []
        for number, (method, share) in enumerate(TRAJECTORY, 1):
            editor = ModelEditor(context, parent, self.step, METHODS[method], [self._stages[method]])
            waiting = editable.order[: ceil(share * len(editable.order))]
            replies = []
            for turn in range(self.step.retries + 1):
                edits = yield from editor.edit(
                    {n: editable.sentence(n) for n in waiting}, f"v{number}.{turn}"
                )
                editable.edits |= edits
                replies += [reply for edit in edits.values() for reply in edit.replies]
                waiting = [index for index in waiting if index not in edits]
            version = editable.assemble(replies)
            version = version._replace(columns={**version.columns, "method": f"trajectory_v{number}"})
            before = versions[-1].text if versions else parent["text"]
            versions += in_band(self.step.edit_ratio or ANY_CHANGE, context, version, before)
            if len(versions) < number:
                break
        return versions


def _sentence_workload(step: Rewriter, stage: EditCall, parent: Row, share: float) -> ExpectedUsage:
    """Of sending `share` of the parent's sentences through one stage."""
    requests = max(round(parent["words"] / _SENTENCE_WORDS * share), 1)
    tokens = expected_tokens(parent["text"]) * share
    frame = FRAME_TOKENS
    if stage.model.kind == "chat" and not step.prompts:
        frame += _EXAMPLE_TOKENS
    return ExpectedUsage(stage.model.name, requests, tokens + requests * frame, tokens)
