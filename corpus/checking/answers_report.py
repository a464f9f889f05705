"""The answers or the scores for many documents, as one HTML page."""

from collections import Counter
from collections.abc import Sequence
from typing import Final

import pyarrow as pa

from corpus.checking import wording
from corpus.checking.answers import UNREADABLE, Answer
from corpus.eval.thresholds.policy import Policy
from corpus.reports.page import (
    Block,
    Card,
    Cards,
    Paragraph,
    Passage,
    Passages,
    Section,
    Table,
    Tone,
    render_page,
)

#: The decisions in the order of the report.
_TONES: Final[dict[str, Tone]] = {
    "flagged": "warning",
    "assisted": "warning",
    "inconclusive": "plain",
    "unflagged": "plain",
    "unsupported": "plain",
}
_LANGUAGES: Final = {"en": "English", "th": "Thai", "th-en": "Thai with English"}


def answers_page(answers: Sequence[Answer], policy: Policy, model: str) -> str:
    """The page. It holds the documents' names, and none of their text but marked sentences."""
    counts = Counter(answer.decision for answer in answers)
    cards = [
        Card(wording.headline(name), f"{counts[name]:,}", tone=tone)
        for name, tone in _TONES.items()
        if counts[name]
    ]
    if counts[UNREADABLE]:
        cards.append(Card("Could not be read", f"{counts[UNREADABLE]:,}", tone="bad"))
    summary: list[Block] = [Paragraph(wording.caution(), "warning"), Cards(cards)]
    if chance := by_chance(answers, policy):
        summary.append(Paragraph(chance))
    notes = {text: number for number, text in enumerate(_coverages(answers), 1)}
    sections = [
        Section("Summary", summary),
        *_documents(answers, notes),
        Section("Marked sentences", _marked(answers)),
        Section("What the answers cover", _notes(notes, policy)),
    ]
    subtitle = (
        f"Documents: {len(answers):,}. Detector: {model}, version {(policy.model_hash or 'unknown')[:12]}."
    )
    return render_page("Signs of AI writing", subtitle, sections)


def by_chance(answers: Sequence[Answer], policy: Policy) -> str | None:
    """The warning that among many documents some strong signals are to be expected, if that applies."""
    judged = sum(answer.decision not in (UNREADABLE, "unsupported") for answer in answers)
    expected = round(judged * policy.fpr)
    if not expected or not policy.bounds_false_positives:
        return None
    return (
        f"Even if people wrote all {judged:,} documents that got an answer, about {expected:,} of them could get a "
        "strong signal by mistake, and more if they are unlike the writing that the detector was checked on."
    )


def scores_page(scores: pa.Table, model: str) -> str:
    rows = [list(row.values()) for row in scores.select(["name", "score", "invalid"]).to_pylist()]
    scale = (
        "A higher score is more like AI writing, on this detector's own scale. It is neither a probability nor the "
        "share of the text that AI wrote, and it says nothing about how often the detector is wrong. "
        "`corpus detect` gives answers that do."
    )
    table = Table("", ["Document", "Score", "Why it has none"], rows).without_empty_columns()
    blocks: list[Block] = [Paragraph(wording.caution(), "warning"), Paragraph(scale), table]
    return render_page(
        "Scores", f"Documents: {len(rows):,}. Detector: {model}.", [Section("Documents", blocks)]
    )


def _coverages(answers: Sequence[Answer]) -> list[str]:
    """In the order in which the tables refer to them."""
    ordered = (answer for name in _TONES for answer in answers if answer.decision == name)
    return list(dict.fromkeys(answer.coverage for answer in ordered if answer.coverage))


def _documents(answers: Sequence[Answer], notes: dict[str, int]) -> list[Section]:
    sections = []
    for decision in _TONES:
        rows = [
            [one.name, _LANGUAGES.get(one.language or "", "another"), one.words, notes[one.coverage or ""]]
            for one in answers
            if one.decision == decision
        ]
        if rows:
            table = Table("", ["Document", "Language", "Words", "Note"], rows)
            sections.append(
                Section(wording.headline(decision), [Paragraph(wording.meaning(decision)), table])
            )
    if unread := [[one.name, one.reason] for one in answers if one.decision == UNREADABLE]:
        sections.append(Section("Could not be read", [Table("", ["Document", "Why"], unread)]))
    return sections


def _marked(answers: Sequence[Answer]) -> list[Block]:
    blocks: list[Block] = []
    for answer in answers:
        if answer.marked:
            pieces = [("kept", " … ".join(answer.marked))]
            blocks.append(Passages(answer.name, [Passage(answer.answer, "", pieces, answer.language or "")]))
    about = "These sentences read as changed by a machine. It is not known how often a mark is wrong."
    return [Paragraph(about), *blocks] if blocks else []


def _notes(notes: dict[str, int], policy: Policy) -> list[Block]:
    if not notes:
        return []
    table = Table("", ["Note", "What it covers"], [[number, text] for text, number in notes.items()])
    return [table, Paragraph(f"In statistical terms: {policy.scope}")]
