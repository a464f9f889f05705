"""`corpus report`: the catalog or a release on one page, which opens with whether the data set can be trusted."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from corpus.audit.balance import contacts_remark
from corpus.audit.findings import Audit, Shortcuts
from corpus.audit.shortcuts import unmatched_remark
from corpus.catalog.overview import overview
from corpus.catalog.querying import describe, marked
from corpus.files import check_output, write_text
from corpus.releases.auditing import audit_evidence, gather, stored_audit
from corpus.releases.evidence import from_release
from corpus.releases.folder import Release, chosen_release
from corpus.releases.queries import opened
from corpus.releases.verification import Violation
from corpus.reports.page import (
    Block,
    Card,
    Cards,
    Figure,
    Figures,
    Paragraph,
    Passage,
    Passages,
    Section,
    Table,
    Tone,
    render_page,
)
from corpus.reports.plots import Axis, Interval, histogram, interval_plot
from corpus.reports.remarks import groups_remark, lost_texts
from corpus.schema import PROVENANCES

Entries = Sequence[dict[str, Any]]
_SHOWN_CHARACTERS = 4000


def write_report(
    out: str | Path = "report.html", folder: str | Path = ".", *, release: str | Path | Release | None = None
) -> Path:
    """Write the report on `release`, or on the catalog of `folder`, as one file that needs no network."""
    check_output(Path(out))
    release = chosen_release(release, Path(folder))
    if release and not release.has_text:
        evidence = from_release(release)
        audit = stored_audit(release, evidence)
    else:
        evidence = gather(release, folder)
        audit = audit_evidence(evidence)
    with opened(release, folder) as connection:
        found = overview(connection)
    sections = [
        verdict(audit),
        Section("Shape", _plots(found) + _table("Texts by split", audit["balance"]["classes"])),
        Section("Losses", _losses(found, audit)),
        Section("Splits and tracks", _splits(found, audit)),
        Section("Shortcuts", _shortcuts(audit["shortcuts"])),
        Section("Clusters", _table("The largest, and why each is one", found["clusters"])),
        Section("Cost", _table("Tokens and time by model", evidence.facts["models"])),
        Section(
            "Sources",
            _table("Dates of human texts", audit["dates"])
            + _table("Licences", audit["licenses"])
            + _table("E-mail addresses and telephone numbers", audit["contacts"]),
        ),
        Section("Sample groups", [_group(texts) for texts in found["samples"]]),
    ]
    subtitle = f"{len(evidence.rows):,} texts in {audit['groups']['groups']:,} groups"
    name = release.name if release else Path(folder).resolve().name
    write_text(Path(out), render_page(f"Corpus report: {name}", subtitle, sections))
    return Path(out)


def _table(title: str, entries: Entries, caption: str = "") -> list[Block]:
    if not entries:
        return []
    columns = [key if key in PROVENANCES else key.replace("_", " ") for key in entries[0]]
    return [Table(title, columns, [list(entry.values()) for entry in entries], caption)]


def _plots(found: dict[str, Any]) -> list[Block]:
    figures = []
    if found["lengths"]:
        bins = range(found["length_bins"])
        width = found["lengths"][0]["width"]
        cells = {(entry["provenance"], entry["bin"]): entry["texts"] for entry in found["lengths"]}
        counts = {name: [cells.get((name, n), 0) for n in bins] for name in PROVENANCES}
        plot = histogram([n * width for n in (*bins, len(bins))], counts, "characters")
        figures.append(Figure("Length by class", plot, "The last bar holds all longer texts too."))
    if found["edits"]:
        rows = [
            Interval(f"{entry['method']} ({entry['texts']:,})", median, low, high, entry["provenance"])
            for entry in found["edits"]
            for low, median, high in [entry["quantiles"]]
        ]
        plot = interval_plot(rows, Axis("share of words changed", percent=True))
        figures.append(
            Figure("Edit strength by method", plot, "Median, and 5th to 95th percentile, as measured.")
        )
    return [Figures(figures)] if figures else []


def _losses(found: dict[str, Any], audit: Audit) -> list[Block]:
    passages = "A long document is read as one row, and its passages are accepted or rejected one by one."
    replies = "Other replies are attempts that were retried, or sentence edits that were not used."
    return _table("From source rows to accepted rows", found["funnel"], passages) + _table(
        "Every rejection, by reason", audit["rejections"], replies
    )


def _splits(found: dict[str, Any], audit: Audit) -> list[Block]:
    family = "The family is the rewriter's, else the generator's, else the source's."
    return [
        *_table("Split by class by family", found["families"], family),
        *_table("Test tracks", audit["balance"]["tracks"], "A track says what train lacks of a test row."),
        *_table("Languages", audit["balance"]["languages"]),
        *_table("More than 2 points from the requested shares", audit["uneven_strata"]),
    ]


def _shortcuts(shortcuts: Shortcuts) -> list[Block]:
    named = [("by class pair", " / ".join(entry["classes"]), entry) for entry in shortcuts["by_class_pair"]]
    named += [("human / raw_ai, by source", entry["source"], entry) for entry in shortcuts["by_source"]]
    rows = [
        Interval(name, entry["auroc"], entry["low"], entry["high"], heading) for heading, name, entry in named
    ]
    caption = "A classifier sees only length, layout, shapes, openings and closings. The lines: chance, and the limit."
    plot = interval_plot(rows, Axis("AUROC", 0.3, 1), [0.5, shortcuts["limit"]])
    at_fault = [{"probe": name} | feature for _, name, entry in named for feature in entry["features"]]
    left = [mark for mark in shortcuts["marks"] if mark["text"] >= 0.02 * mark["sampled"]]
    return [
        *([Figures([Figure("The shortcut probe", plot, caption)])] if rows else []),
        *_table("Features that give a class away on their own", at_fault),
        *_table(
            "Openings that many texts share",
            shortcuts["openings"],
            "A source's strip setting removes a template.",
        ),
        *_table(
            "Marks that 2% of texts still have in canonical form",
            left,
            "Counts of texts, as they arrived and now.",
        ),
    ]


def _group(texts: Entries) -> Passages:
    """One text of each class, with a rewrite next to the draft that it came from."""
    by_id = {row["id"]: row for row in texts}
    chosen = {row["provenance"]: row for row in reversed(texts)}
    for row in list(chosen.values()):
        if parent := by_id.get(row["parent_id"]):
            chosen[parent["provenance"]] = parent if parent["provenance"] != row["provenance"] else row
    shown = [chosen[name] for name in (*PROVENANCES, None) if name in chosen]
    passages = [_passage(row, by_id.get(row["parent_id"], {}).get("text", "")) for row in shown]
    return Passages(
        " · ".join(filter(None, (texts[0][key] for key in ("source", "split", "topic")))), passages
    )


def _passage(row: dict[str, Any], parent: str) -> Passage:
    pieces = []
    room = _SHOWN_CHARACTERS
    for change, piece in marked(row, parent):
        if room > 0:
            pieces.append((change, piece if len(piece) <= room else piece[:room] + "…"))
        room -= len(piece)
    return Passage(
        row["provenance"] or "unlabelled", describe(row), pieces, row["language"].partition("-")[0]
    )


def verdict(audit: Audit) -> Section:
    cards = [check(audit) for check in (_leaks, _shortcut_card, _groups, _calibration, _dates, _licenses)]
    if audit["class_gaps"]:
        cards.append(
            Card("Genres", f"{len(audit['class_gaps'])} lopsided", "They lack a class in train.", "warning")
        )
    failed, doubtful = (
        [card.label.lower() for card in cards if card.tone == tone] for tone in ("bad", "warning")
    )
    if failed:
        answer = Paragraph(
            f"Not yet. It fails on {' and '.join(failed)}, so it cannot be frozen as it is.", "bad"
        )
    elif doubtful:
        answer = Paragraph(
            f"Yes, with care. No check failed; see the notes on {', '.join(doubtful)}.", "warning"
        )
    else:
        answer = Paragraph("Yes. No check failed, and the classes look alike on the surface.", "good")
    blocks: list[Block] = [answer, Cards(cards)]
    if unmatched := audit["shortcuts"]["unmatched"]:
        blocks.append(Paragraph(unmatched_remark(unmatched), "warning"))
    remarks = [*audit["class_gaps"], contacts_remark(audit["contacts"])]
    blocks += [Paragraph(remark, "warning") for remark in remarks if remark]
    blocks += [Paragraph(str(Violation(**violation)), "bad") for violation in audit["violations"]]
    return Section("Can I trust this data set?", blocks)


def _percent(share: float) -> str:
    """Rounded down, so that 100% means all."""
    return f"{int(share * 100)}%"


def _leaks(audit: Audit) -> Card:
    if broken := len(audit["violations"]):
        return Card("Leaks and lineage", f"{broken} broken", "The rows are named below.", "bad")
    limits = [entry["reason"] for entry in audit["unchecked"]]
    detail = " ".join(["The invariants were checked again from the stored rows.", *limits])
    # With no holdout or no earlier release there is nothing to doubt.
    doubtful = any(not entry["wholly"] for entry in audit["unchecked"])
    return Card("Leaks and lineage", "No leaks found", detail, "warning" if doubtful else "good")


def _shortcut_card(audit: Audit) -> Card:
    shortcuts = audit["shortcuts"]
    if not (probe := shortcuts["probe"]):
        return Card("Shortcuts", "Not tested", "There are too few independent human and AI texts.", "warning")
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


def _groups(audit: Audit) -> Card:
    total = audit["groups"]["matched"]
    detail = groups_remark(audit["groups"], audit["rejections"])
    if not total:
        return Card("Complete groups", "None", detail, "warning")
    share = 1 - audit["groups"]["incomplete"] / total
    doubtful = share < 0.9 and lost_texts(audit["rejections"])
    return Card("Complete groups", _percent(share), detail, "warning" if doubtful else "good")


def _calibration(audit: Audit) -> Card:
    entries = audit["calibration"]
    enough = [entry["language"] for entry in entries if entry["clusters"] >= entry["needed_for_1%"]]
    counts = ", ".join(f"{entry['language']} {entry['clusters']:,}" for entry in entries) or "none"
    detail = f"Human clusters by language: {counts}."
    if entries:
        detail += f" A guaranteed 1% needs {entries[0]['needed_for_1%']}."
    tone: Tone = "good" if enough and len(enough) == len(entries) else "warning"
    value = "Enough" if tone == "good" else f"{len(enough)} of {len(entries)}" if enough else "Too few"
    return Card("Calibration", value, detail, tone)


def _dates(audit: Audit) -> Card:
    humans, late, undated = (
        sum(e[key] for e in audit["dates"]) for key in ("humans", "after_cutoff", "undated")
    )
    detail = f"of {humans:,} are dated after {audit['human_cutoff']}. {undated:,} have no date."
    return Card("Late human texts", f"{late:,}", detail, "warning" if late else "good")


def _licenses(audit: Audit) -> Card:
    texts = {
        terms: sum(entry["texts"] for entry in audit["licenses"] if entry["terms"] == terms)
        for terms in ("open", "non-commercial", "unknown")
    }
    detail = f"{texts['non-commercial']:,} texts are non-commercial, and {texts['unknown']:,} unknown."
    share = texts["open"] / max(sum(texts.values()), 1)
    return Card("Open licences", _percent(share), detail, "good" if share == 1 else "warning")
