"""The first screen of the curator's report: can this data set be trusted?"""

from typing import Any

from corpus.audit.shortcuts import unmatched_remark
from corpus.releases.verification import Violation
from corpus.reports.page import Block, Card, Cards, Paragraph, Section, Tone


def verdict(audit: dict[str, Any]) -> Section:
    cards = [check(audit) for check in (_leaks, _shortcuts, _groups, _calibration, _dates, _licenses)]
    failed, doubtful = (
        [card.label.lower() for card in cards if card.tone == tone] for tone in ("bad", "warning")
    )
    if failed:
        answer = Paragraph(
            f"Not yet. It fails on {' and '.join(failed)}, so it cannot be frozen as it is.", "bad"
        )
    elif doubtful:
        answer = Paragraph(
            f"Yes, with care. Every invariant holds; see the notes on {', '.join(doubtful)}.", "warning"
        )
    else:
        answer = Paragraph("Yes. Every invariant holds, and the classes look alike on the surface.", "good")
    blocks: list[Block] = [answer, Cards(cards)]
    if unmatched := audit["shortcuts"]["unmatched"]:
        blocks.append(Paragraph(unmatched_remark(unmatched), "warning"))
    blocks += [Paragraph(str(Violation(**violation)), "bad") for violation in audit["violations"]]
    return Section("Can I trust this data set?", blocks)


def _percent(share: float) -> str:
    """Rounded down, so that 100% means all."""
    return f"{int(share * 100)}%"


def _leaks(audit: dict[str, Any]) -> Card:
    if broken := len(audit["violations"]):
        return Card("Leaks and lineage", f"{broken} broken", "The rows are named below.", "bad")
    return Card(
        "Leaks and lineage",
        "No leaks",
        "All five invariants were checked again, from the stored rows.",
        "good",
    )


def _shortcuts(audit: dict[str, Any]) -> Card:
    shortcuts = audit["shortcuts"]
    if not (probe := shortcuts["probe"]):
        return Card(
            "Shortcuts", "Not tested", "Too few groups have both a human and a raw AI text.", "warning"
        )
    detail = f"AUROC from the surface alone ({probe['low']:.2f} to {probe['high']:.2f}); 0.5 is chance."
    guilty = [entry["source"] for entry in shortcuts["by_source"] if entry["low"] > shortcuts["limit"]]
    if guilty:
        detail += f" High in {', '.join(guilty)}."
    unmatched = shortcuts["unmatched"]
    doubtful = guilty or (
        unmatched and (not unmatched["probe"] or unmatched["probe"]["low"] > shortcuts["limit"])
    )
    tone: Tone = "bad" if not shortcuts["passed"] else "warning" if doubtful else "good"
    return Card("Shortcuts", f"{probe['auroc']:.2f}", detail, tone)


def _groups(audit: dict[str, Any]) -> Card:
    total, incomplete = audit["groups"]["matched"], audit["groups"]["incomplete"]
    if not total:
        return Card("Complete groups", "None", "No text has a counterpart of another class.", "warning")
    share = 1 - incomplete / total
    detail = f"{incomplete:,} of {total:,} matched groups lack a class that they were meant to have."
    return Card("Complete groups", _percent(share), detail, "good" if share >= 0.9 else "warning")


def _calibration(audit: dict[str, Any]) -> Card:
    entries = audit["calibration"]
    enough = [entry["language"] for entry in entries if entry["clusters"] >= entry["needed_for_1%"]]
    counts = ", ".join(f"{entry['language']} {entry['clusters']:,}" for entry in entries) or "none"
    detail = f"Human clusters by language: {counts}."
    if entries:
        detail += f" A guaranteed 1% needs {entries[0]['needed_for_1%']}."
    tone: Tone = "good" if enough and len(enough) == len(entries) else "warning"
    value = "Enough" if tone == "good" else f"{len(enough)} of {len(entries)}" if enough else "Too few"
    return Card("Calibration", value, detail, tone)


def _dates(audit: dict[str, Any]) -> Card:
    humans, late, undated = (
        sum(e[key] for e in audit["dates"]) for key in ("humans", "after_cutoff", "undated")
    )
    detail = f"of {humans:,} are dated after {audit['human_cutoff']}. {undated:,} have no date."
    return Card("Late human texts", f"{late:,}", detail, "warning" if late else "good")


def _licenses(audit: dict[str, Any]) -> Card:
    texts = {
        terms: sum(entry["texts"] for entry in audit["licenses"] if entry["terms"] == terms)
        for terms in ("open", "non-commercial", "unknown")
    }
    detail = f"{texts['non-commercial']:,} texts are non-commercial, and {texts['unknown']:,} unknown."
    share = texts["open"] / max(sum(texts.values()), 1)
    return Card("Open licences", _percent(share), detail, "good" if share == 1 else "warning")
