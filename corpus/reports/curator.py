"""`corpus report`: the catalog on one page."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from corpus.catalog import connect
from corpus.catalog.overview import overview
from corpus.catalog.querying import describe, marked
from corpus.files import write_text
from corpus.records import PROVENANCES
from corpus.releases.auditing import audit_evidence, gather
from corpus.reports.axes import Axis
from corpus.reports.page import Block, Figure, Figures, Passage, Passages, Section, Table, render_page
from corpus.reports.plots import Interval, histogram, interval_plot
from corpus.reports.verdict import verdict

Entries = Sequence[dict[str, Any]]
_SHOWN_CHARACTERS = 4000


def write_report(out: str | Path = "report.html", folder: str | Path = ".") -> Path:
    """Write the report on the catalog of `folder`, as one file that needs no network."""
    evidence = gather(None, folder)
    audit = audit_evidence(evidence)
    with connect(folder) as connection:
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
            "Sources", _table("Dates of human texts", audit["dates"]) + _table("Licences", audit["licenses"])
        ),
        Section("Sample groups", [_group(texts) for texts in found["samples"]]),
    ]
    subtitle = f"{len(evidence.rows):,} texts in {audit['groups']['groups']:,} groups"
    write_text(Path(out), render_page(f"Corpus report: {Path(folder).resolve().name}", subtitle, sections))
    return Path(out)


def _table(title: str, entries: Entries, caption: str = "") -> list[Block]:
    if not entries:
        return []
    columns = [key if key in PROVENANCES else key.replace("_", " ") for key in entries[0]]
    return [Table(title, columns, [list(entry.values()) for entry in entries], caption)]


def _plots(found: dict[str, Any]) -> list[Block]:
    figures = []
    if found["lengths"]:
        bins, width = range(found["length_bins"]), found["lengths"][0]["width"]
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


def _losses(found: dict[str, Any], audit: dict[str, Any]) -> list[Block]:
    passages = "A long document is read as one row, and its passages are accepted or rejected one by one."
    replies = "Other replies are attempts that were retried, or sentence edits that were not used."
    return _table("From source rows to accepted rows", found["funnel"], passages) + _table(
        "Every rejection, by reason", audit["rejections"], replies
    )


def _splits(found: dict[str, Any], audit: dict[str, Any]) -> list[Block]:
    family = "The family is the rewriter's, else the generator's, else the source's."
    return [
        *_table("Split by class by family", found["families"], family),
        *_table("Test tracks", audit["balance"]["tracks"], "A track says what train lacks of a test row."),
        *_table("Languages", audit["balance"]["languages"]),
        *_table("More than 2 points from the requested shares", audit["uneven_strata"]),
    ]


def _shortcuts(shortcuts: dict[str, Any]) -> list[Block]:
    named = [("by class pair", " / ".join(entry["classes"]), entry) for entry in shortcuts["by_class_pair"]]
    named += [("human / raw_ai, by source", entry["source"], entry) for entry in shortcuts["by_source"]]
    rows = [
        Interval(name, entry["auroc"], entry["low"], entry["high"], heading) for heading, name, entry in named
    ]
    caption = "A classifier sees only length, layout, markup, openings and endings. The lines: chance, and the limit."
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
    pieces, room = [], _SHOWN_CHARACTERS
    for change, piece in marked(row, parent):
        if room > 0:
            pieces.append((change, piece if len(piece) <= room else piece[:room] + "…"))
        room -= len(piece)
    return Passage(
        row["provenance"] or "unlabelled", describe(row), pieces, row["language"].partition("-")[0]
    )
